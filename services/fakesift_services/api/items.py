"""Items, with their media and evidence."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Annotated

from fastapi import Header, Query, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from sqlalchemy.orm import Session

from fakesift.domain.classes import Modality
from fakesift.domain.errors import ConflictError, NotFoundError
from fakesift.domain.service import Role
from fakesift.store import schema
from fakesift.store.audit import record
from fakesift.store.claims import blind_group
from fakesift.store.files import original_of
from fakesift.store.items import ItemFilter, find_item, list_items
from fakesift_services.api.case_file import case_file, media_name
from fakesift_services.api.guard import Caller, Running, router_for
from fakesift_services.api.views import item_viewer, page_view
from fakesift_services.schemas import Item, ItemQuery, Name, Page

own, cases = router_for(Role.SUBMITTER, "items"), router_for(Role.REVIEWER, "items")


@own.get("/v1/items")
def items(query: Annotated[ItemQuery, Query()], service: Running, key: Caller) -> Page[Item]:
    """A submitter sees only what its own key sent."""
    wanted = ItemFilter(**query.model_dump(exclude={"after", "limit"}))
    with service.database.reading() as session:
        return page_view(list_items(session, key, wanted, query.after, query.limit), item_viewer(session, key))


@own.get("/v1/items/{id}")
def item(id: Name, service: Running, key: Caller) -> Item:
    with service.database.reading() as session:
        return item_viewer(session, key)(find_item(session, key, id))


@own.get("/v1/items/{id}/media", response_class=Response)
def media(id: Name, service: Running, key: Caller) -> Response:
    """The file as it was uploaded."""
    with service.database.writing() as session:
        content = find_item(session, key, id).scan.content
        record(session, key, "media.read", id)
    chunks = service.files.chunks(original_of(content.id))
    download = _download(chunks, media_name(content), content.mime_type or "application/octet-stream")
    download.headers["Content-Length"] = str(content.size_bytes)
    return download


@own.get("/v1/items/{id}/preview", response_class=Response)
async def preview(
    id: Name,
    service: Running,
    key: Caller,
    part: Annotated[int, Query(ge=0)] = 0,
    still: bool = False,
    range: Annotated[str, Header(include_in_schema=False)] = "",
) -> Response:
    """The file as any browser can show it: JPEG for a picture or a `still`, or else WebM.

    Video comes in parts of 20 s, and sound in parts of 120 s.
    """
    scan = (await service.rows.read(find_item, key, id)).scan
    still = still or scan.modality == Modality.IMAGE
    content, media_type = await service.preview(scan, None if still else part), "image/jpeg" if still else "video/webm"
    asked = re.fullmatch(r"bytes=(\d{1,12})-(\d{0,12})", range)
    first, last = (int(asked[1]), min(int(asked[2] or len(content)), len(content) - 1)) if asked else (0, -1)
    if not first:
        await service.rows.write(record, key, "media.read", id)
    if first > last:  # A server may ignore any range.
        return Response(content, media_type=media_type, headers={"Accept-Ranges": "bytes"})
    return Response(
        content[first : last + 1], 206, {"Content-Range": f"bytes {first}-{last}/{len(content)}"}, media_type
    )


@own.get("/v1/items/{id}/evidence")
async def evidence(id: Name, service: Running, key: Caller) -> list[str]:
    """The names of the pictures that show its findings. The first call draws them."""
    found = await service.rows.read(_with_evidence, key, id)
    return (await service.evidence(found.scan)).namelist()


@own.get("/v1/items/{id}/evidence/{name}", response_class=Response)
async def evidence_picture(id: Name, name: Name, service: Running, key: Caller) -> Response:
    found = await service.rows.read(_with_evidence, key, id)
    if name not in (pictures := await service.evidence(found.scan)).namelist():
        raise NotFoundError("This item has no evidence of that name.")
    await service.rows.write(record, key, "evidence.read", id)
    return Response(pictures.read(name), media_type="image/png")


@cases.get("/v1/items/{id}/case", response_class=Response)
async def case(id: Name, service: Running, key: Caller) -> Response:
    """A ZIP file of the media, evidence, report, labels, appeals and audit entries, with checksums."""
    found = await service.rows.read(_with_evidence, key, id)
    pictures = await service.evidence(found.scan)
    await service.rows.write(record, key, "case.exported", id)
    return await run_in_threadpool(
        _download, case_file(service, key, id, pictures), f"case-{id}.zip", "application/zip"
    )


def _with_evidence(session: Session, key: schema.Key, item_id: str) -> schema.Item:
    if (found := find_item(session, key, item_id)).scan.content.group_id == blind_group(session, key):
        raise ConflictError("You are auditing this item, so its evidence is hidden until you have decided.")
    return found


def _download(chunks: Iterator[bytes], name: str, media_type: str) -> Response:
    """The first chunk is taken now, while a fault can still set the status. `name` is ours, never the uploader's."""
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Content-Security-Policy": "sandbox"}
    return StreamingResponse(chain([next(chunks)], chunks), media_type=media_type, headers=headers)
