"""C2PA Content Credentials, as far as they can be checked without fetching anything."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import c2pa
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from fakesift.domain.errors import FakesiftError

# By default the library fetches a manifest that a file only names, and the documents of a signer's identity.
_OFFLINE = {"verify": {"remote_manifest_fetch": False, "ocsp_fetch": False}, "core": {"allowed_network_hosts": []}}
_BY_GENERATIVE_AI = "trainedalgorithmicmedia"  # Ends IPTC's source types for both the made and the edited


@dataclass(frozen=True)
class Credentials:
    """`trusted` is about the declaration if there is one, and otherwise about the last signer."""

    intact: bool
    declares_ai: bool
    trusted: bool
    signer: str


def read_trust_list(path: Path | None) -> str:
    """The certificates in a PEM file, in one spelling."""
    try:
        certificates = x509.load_pem_x509_certificates(path.read_bytes()) if path else []
    except OSError as error:
        raise FakesiftError(f"Cannot read the trust list {path}: {error.strerror}.") from error
    except ValueError as error:
        raise FakesiftError(f"The trust list {path} is not a file of PEM certificates, in ASCII or UTF-8.") from error
    return b"".join(one.public_bytes(Encoding.PEM) for one in certificates).decode()


class CredentialReader:
    def __init__(self, trusted_pem: str = "") -> None:
        trust = {"trust": {"user_anchors": trusted_pem, "allowed_list": trusted_pem}} if trusted_pem else {}
        self._context = c2pa.Context.from_dict(_OFFLINE | trust)

    def read(self, file: BinaryIO) -> Credentials | None:
        """None if the file holds none that can be parsed."""
        file.seek(0)
        try:
            with c2pa.Reader(file, context=self._context) as reader:
                text = reader.json()
        except c2pa.C2paError:
            return None
        store = json.loads(text)
        manifests, state = store["manifests"], store["validation_state"]
        last = manifests.get(store.get("active_manifest"), {})
        declaring = next(filter(_declares_ai, [last, *manifests.values()]), None)
        passed = store.get("validation_results", {}).get("activeManifest", {}).get("success", [])
        trusted = state != "Invalid" and any(one["code"] == "signingCredential.trusted" for one in passed)
        if declaring and declaring is not last:
            # A trusted editor will sign anything that is opened in it, and only notes an untrusted ingredient.
            trusted = state == "Trusted" and "signingCredential.untrusted" not in text
        signer = (declaring or last).get("signature_info", {}).get("issuer") or "an unnamed signer"
        return Credentials(state != "Invalid", bool(declaring), trusted, signer[:80])


def _declares_ai(node: Any) -> bool:
    if isinstance(node, list):
        return any(map(_declares_ai, node))
    return isinstance(node, dict) and any(
        (name.lower().endswith("digitalsourcetype") and str(value).lower().endswith(_BY_GENERATIVE_AI))
        or _declares_ai(value)
        for name, value in node.items()
    )
