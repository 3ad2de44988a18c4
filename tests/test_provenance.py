import io
import json
from datetime import UTC, datetime, timedelta
from functools import partial

import c2pa
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding
from PIL import ExifTags, Image
from PIL.PngImagePlugin import PngInfo

from clips import movie, panning
from fakesift import FakesiftError, Scanner
from fakesift.features.pipeline import Pipeline
from pictures import SHARED, encoded, photograph, with_copy
from servers import receiver

IPTC = "http://cv.iptc.org/newscodes/digitalsourcetype/"
SETTINGS = "a lake\nSteps: 20, Sampler: Euler a, CFG scale: 7"
USES = (
    "content_commitment",
    "key_encipherment",
    "data_encipherment",
    "key_agreement",
    "encipher_only",
    "decipher_only",
)


def certificate(name, key, issuer=None, issuer_key=None):
    subject = x509.Name.from_rfc4514_string(f"CN={name},O={name}")
    is_root, issuer_key, now = issuer is None, issuer_key or key, datetime.now(UTC)
    usage = x509.KeyUsage(digital_signature=True, key_cert_sign=is_root, crl_sign=is_root, **dict.fromkeys(USES, False))
    builder = (
        x509.CertificateBuilder(issuer or subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(1))
        .not_valid_after(now + timedelta(1))
        .add_extension(x509.BasicConstraints(is_root, None), True)
        .add_extension(usage, True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()), False)
    )
    if not is_root:
        builder = builder.add_extension(x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.EMAIL_PROTECTION]), False)
    return builder.sign(issuer_key, hashes.SHA256())


class Authority:
    def __init__(self, name):
        root_key, self._key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
        root = certificate(f"{name} root", root_key)
        self.root_pem = root.public_bytes(Encoding.PEM)
        self._leaf_pem = certificate(name, self._key, root.subject, root_key).public_bytes(Encoding.PEM).decode()

    def sign(self, jpeg, source_type=None, remote_url=None):
        """With no `source_type`, as an editor that only opened the file."""
        actions = [{"action": "c2pa.created", "digitalSourceType": f"{IPTC}{source_type}"}]
        manifest = {"assertions": [{"label": "c2pa.actions", "data": {"actions": actions}}]} if source_type else {}
        sign = partial(self._key.sign, signature_algorithm=ec.ECDSA(hashes.SHA256()))
        context = c2pa.Context.from_dict({"verify": {"remote_manifest_fetch": False, "verify_after_sign": False}})
        with c2pa.Builder(manifest, context=context) as builder:
            if not source_type:
                builder.set_intent(c2pa.C2paBuilderIntent.EDIT)
            if remote_url:
                builder.set_no_embed()
                builder.set_remote_url(remote_url)
            signer = c2pa.Signer.from_callback(sign, c2pa.C2paSigningAlg.ES256, self._leaf_pem)
            builder.sign(signer, "image/jpeg", io.BytesIO(jpeg), signed := io.BytesIO())
        return signed.getvalue()


TRUSTED, STRANGER = Authority("Maker"), Authority("Stranger")
PHOTO = encoded(photograph(), "JPEG", quality=92)


@pytest.fixture(scope="module")
def trusting(tmp_path_factory):
    path = tmp_path_factory.mktemp("trust") / "list.pem"
    path.write_bytes(b"\xef\xbb\xbf# Ours\r\n" + TRUSTED.root_pem.replace(b"\n", b"\r\n"))
    return Scanner(trust_list=path, runner=partial(Pipeline, cache=False))


def tampered(jpeg):
    return jpeg[:-400] + bytes([jpeg[-400] ^ 1]) + jpeg[-399:]


@pytest.mark.parametrize(
    ("make", "decision", "said"),
    [
        (lambda: TRUSTED.sign(PHOTO, "trainedAlgorithmicMedia"), "flag", "is on the trust list"),
        (lambda: TRUSTED.sign(PHOTO, "compositeWithTrainedAlgorithmicMedia"), "flag", "is on the trust list"),
        (lambda: STRANGER.sign(PHOTO, "trainedAlgorithmicMedia"), "review", "is not on the trust list"),
        (lambda: TRUSTED.sign(STRANGER.sign(PHOTO, "trainedAlgorithmicMedia")), "review", '"Stranger", which is not'),
        (lambda: tampered(TRUSTED.sign(PHOTO, "trainedAlgorithmicMedia")), "review", "invalid"),
        (lambda: TRUSTED.sign(PHOTO, "algorithmicMedia"), "clear", "no generative AI"),
        (lambda: tampered(TRUSTED.sign(PHOTO, "digitalCapture")), "clear", "invalid"),
    ],
)
def test_only_a_trusted_declaration_flags_and_none_moves_the_score(trusting, make, decision, said):
    report = trusting.scan(make())

    assert (report.decision, report.label) == (decision, "real" if decision == "clear" else "ai_generated")
    assert [(one.technique, said in one.summary) for one in report.findings] == [("c2pa", True)]
    assert report.score == pytest.approx(trusting.scan(PHOTO).score, abs=0.02)


def test_nobody_is_trusted_by_default(scanner):
    assert scanner.scan(TRUSTED.sign(PHOTO, "trainedAlgorithmicMedia")).decision == "review"


def test_trusted_camera_does_not_lower_a_decision(trusting):
    forged = encoded(with_copy(photograph(), (130, 170, 220, 260), (430, 260))[0], "JPEG", quality=92)

    plain, signed = trusting.scan(forged), trusting.scan(TRUSTED.sign(forged, "digitalCapture"))

    assert (signed.decision, signed.label, signed.score) == ("flag", "cloned", plain.score)


def test_remote_manifest_is_not_fetched(trusting):
    with receiver() as (url, calls):
        signed = TRUSTED.sign(PHOTO, "trainedAlgorithmicMedia", remote_url=url)
        report = trusting.scan(signed)

    assert url.encode() in signed
    assert (calls, report.decision) == ([], "clear")


def png_with(picture, name, text):
    (info := PngInfo()).add_text(name, text, zip=True)
    return encoded(picture, pnginfo=info)


def jpeg_with_comment(text):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.UserComment] = b"UNICODE\0" + text.encode("utf-16-be")
    return encoded(photograph(), "JPEG", quality=92, exif=exif)


def video_with_comment(text):
    return movie(panning(20), prepare=lambda stream: stream.container.metadata.update(comment=text))


@pytest.mark.parametrize(
    "make",
    [
        lambda: png_with(photograph(), "parameters", SETTINGS),
        lambda: png_with(photograph(), "prompt", '{"3": {"class_type": "KSampler"}}'),
        lambda: png_with(Image.new("RGB", (20, 20)), "parameters", SETTINGS),
        lambda: jpeg_with_comment(SETTINGS),
        lambda: encoded(photograph(), "WEBP", quality=95, xmp=f"<x a='{IPTC}trainedAlgorithmicMedia'/>".encode()),
        lambda: video_with_comment(json.dumps({"prompt": '{"3": {"class_type": "KSampler"}}'})),
    ],
)
def test_generator_metadata_reaches_review_and_no_further(trusting, make):
    report = trusting.scan(make())

    assert (report.decision, report.label) == ("review", "ai_generated")
    assert "generator_metadata" in [one.technique for one in report.findings]


def test_ordinary_caption_is_no_generator(trusting):
    report = trusting.scan(jpeg_with_comment("Steps: 200 to the temple. A midjourney rest, no AI."))

    assert (report.decision, report.findings) == ("clear", ())


@pytest.mark.skipif(not (SHARED / "formats").is_dir(), reason="needs the shared samples")
@pytest.mark.parametrize(
    ("name", "score", "invalid"),
    [
        ("declares-ai.jpg", 0.5, False),
        ("declares-algorithmic-not-ai.jpg", 0, False),
        ("valid.jpg", 0, False),
        ("video.mp4", 0, False),
        *((f"tampered-{part}.jpg", 0, True) for part in ("assertion", "content", "signature")),
    ],
)
def test_signed_samples(scanner, name, score, invalid):
    findings = scanner.scan(SHARED / "formats" / f"c2pa-{name}").findings

    assert [(one.score, "invalid" in one.summary) for one in findings if one.technique == "c2pa"] == [(score, invalid)]


def test_trust_list_that_is_no_pem_is_refused(tmp_path):
    (tmp_path / "list.pem").write_text("Adobe\n")

    with pytest.raises(FakesiftError, match="not a file of PEM certificates"):
        Scanner(trust_list=tmp_path / "list.pem")
