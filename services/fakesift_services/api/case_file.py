"""Everything known of one item, in a file that can be handed over."""

import hashlib
from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile
from zipfile import ZipFile

import filetype
from pydantic_core import to_json
from sqlalchemy import select

from fakesift.store import schema
from fakesift.store.files import original_of
from fakesift.store.items import find_item
from fakesift.store.labels import label_history
from fakesift_services.api.views import audit_view, item_view, label_view
from fakesift_services.schemas import Appeal, Model
from fakesift_services.service.core import Service

_CHUNK_BYTES = 1024**2


def media_name(content: schema.Content) -> str:
    kind = filetype.get_type(content.mime_type)
    return f"media.{kind.extension if kind else 'bin'}"


def case_file(service: Service, key: schema.Key, item_id: str, evidence: ZipFile) -> Iterator[bytes]:
    with service.database.reading() as session:
        item = find_item(session, key, item_id)
        appeals = select(schema.Appeal).filter_by(item_id=item_id).order_by(schema.Appeal.id)
        entries = select(schema.AuditEntry).filter_by(subject=item_id).order_by(schema.AuditEntry.id)
        case = {
            "item": item_view(item),
            "model": Model.model_validate(session.get(schema.Model, item.scan.model)),
            "labels": [label_view(one) for one in label_history(session, item)],
            "appeals": [Appeal.model_validate(one) for one in session.scalars(appeals)],
            "audit": [audit_view(one) for one in session.scalars(entries)],
        }
    members: dict[str, Iterable[bytes]] = {
        "case.json": [to_json(case, indent=1)],
        media_name(item.scan.content): service.files.chunks(original_of(item.scan.content_id)),
        **{f"evidence/{name}": [evidence.read(name)] for name in evidence.namelist()},
    }
    with TemporaryFile() as file:
        with ZipFile(file, "w") as archive:
            sums = [f"{_add(archive, name, chunks)}  {name}\n" for name, chunks in members.items()]
            archive.writestr("SHA256SUMS", "".join(sums))
        file.seek(0)
        yield from iter(lambda: file.read(_CHUNK_BYTES), b"")


def _add(archive: ZipFile, name: str, chunks: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    with archive.open(name, "w", force_zip64=True) as member:
        for chunk in chunks:
            digest.update(chunk)
            member.write(chunk)
    return digest.hexdigest()
