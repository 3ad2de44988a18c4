"""The container of a bundle: a ZIP file whose members are all listed with their checksums."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

from fakesift.domain.errors import BundleError
from fakesift.domain.files import replacing

DEFAULT_BUNDLE = Path(__file__).with_name("default.fakesift")
FORMAT_VERSION = 4
CHECKSUMS = "checksums.json"
MAX_UNPACKED_BYTES = 1024**3


def fingerprint(members: Mapping[str, bytes]) -> str:
    return hashlib.sha256(_checksums(members)).hexdigest()[:12]


def write_archive(members: Mapping[str, bytes], path: Path) -> None:
    with replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, content in {CHECKSUMS: _checksums(members), **members}.items():
            archive.writestr(
                zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED
            )  # No date: equal models, equal files.


def read_archive(path: Path) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise BundleError(f"The model bundle {path} unpacks to more than {MAX_UNPACKED_BYTES:,} bytes.")
            members = {name: archive.read(name) for name in archive.namelist()}
    except OSError as error:
        raise BundleError(f"Cannot read the model bundle {path}: {error.strerror or error}.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise BundleError(f"{path} is damaged or is not a model bundle: {error}.") from error
    if members.pop(CHECKSUMS, None) != _checksums(members):
        raise BundleError(f"{path} is damaged or is not a model bundle: its checksums do not match its contents.")
    return members


def require_format(stated: int, path: Path) -> None:
    if stated != FORMAT_VERSION:
        remedy = "Train it again" if stated < FORMAT_VERSION else "It needs a newer fakesift"
        raise BundleError(f"{path} has bundle format {stated}, not {FORMAT_VERSION}. {remedy}.")


def is_archive(path: Path) -> bool:
    return zipfile.is_zipfile(path) and zipfile.Path(path, CHECKSUMS).exists()


def _checksums(members: Mapping[str, bytes]) -> bytes:
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in members.items()}
    return json.dumps(digests, indent=1, sort_keys=True).encode()
