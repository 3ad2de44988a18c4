"""Sending files in, and getting their reports."""

import json
from typing import Annotated, Any

from fastapi import Depends, Form, Header, HTTPException, Request, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from pydantic import AfterValidator, Field, Json

from fakesift.domain.classes import Modality, Profile
from fakesift.domain.errors import MediaError, StoreError
from fakesift.domain.service import PENDING, Role
from fakesift.media.sniffing import likely_modality
from fakesift.media.sources import content_hash, mime_type
from fakesift.store import schema
from fakesift.store.intake import Upload
from fakesift.store.items import find_job
from fakesift_services import schemas
from fakesift_services.api.guard import Caller, Running, router_for, too_large
from fakesift_services.api.views import item_view, item_viewer
from fakesift_services.schemas import Job, Name, Problem, ScanReport
from fakesift_services.service.core import Service

_MOST_METADATA_BYTES = 16 * 1024
uploads, jobs = router_for(Role.SUBMITTER, "scans", takes_files=True), router_for(Role.SUBMITTER, "scans")


def _storable(metadata: dict[str, Any]) -> dict[str, Any]:
    if len(json.dumps(metadata, allow_nan=False, ensure_ascii=False).encode()) > _MOST_METADATA_BYTES:
        raise ValueError(f"it is limited to {_MOST_METADATA_BYTES // 1024} KiB")
    return metadata


class Submission(schemas.Request):
    file: UploadFile
    external_id: Name | None = Field(None, description="Your own id for the file.")
    uploader_id: Name | None = Field(None, description="Your own id for whoever uploaded it.")
    metadata: Annotated[Json[dict[str, Any]], AfterValidator(_storable)] | None = Field(
        None, description="A JSON object."
    )
    idempotency_key: Name | None = Field(None, description="A repeat with the same key gets the same item.")
    profile: Profile = Profile.DEFAULT


async def _submission(
    form: Annotated[Submission, Form(media_type="multipart/form-data")],
    idempotency_key: Annotated[Name | None, Header()] = None,
) -> Submission:
    if idempotency_key and form.idempotency_key not in (None, idempotency_key):
        raise HTTPException(422, "The header and the form give different idempotency keys.")
    return form.model_copy(update={"idempotency_key": form.idempotency_key or idempotency_key or None})


Submitted = Annotated[Submission, Depends(_submission)]


@uploads.post("/v1/scans", response_model=ScanReport)
async def scan(submission: Submitted, request: Request, service: Running, key: Caller) -> ScanReport | Response:
    """Scan a file and wait for its report. It goes ahead of queued jobs, and is finished even if you hang up."""
    item = await _accept(submission, service, key, patient=False)
    try:
        while item.scan.status in PENDING and not service.stopping and not await request.is_disconnected():
            item = await service.after_a_while(item, key)
    except StoreError as error:
        return _problem(503, f"{error} The file was accepted: ask for its job later.", item)
    if not (report := item_view(item).report):
        return _problem(503, "The service is stopping. The file was accepted: ask for its job later.", item)
    return _problem(422, report.error, item) if report.error else report


@uploads.post("/v1/jobs", status_code=202)
async def submit(submission: Submitted, response: Response, service: Running, key: Caller) -> Job:
    """Queue a file. By the time this answers, the file and its job are stored and will survive a crash."""
    item = await _accept(submission, service, key, patient=True)
    response.headers["Location"] = f"/v1/jobs/{item.id}"
    return item_view(item)


@jobs.get("/v1/jobs/{id}")
async def job(id: Name, service: Running, key: Caller) -> Job:
    """A job's status, and its report once it is done or has failed."""
    return await service.rows.read(lambda session: item_viewer(session, key)(find_job(session, key, id)))


async def _accept(submission: Submission, service: Service, key: schema.Key, patient: bool) -> schema.Item:
    if (submission.file.size or 0) > service.max_upload_bytes:
        raise too_large(service)
    if submission.profile is Profile.CONTINUOUS and not service.finds_cuts:
        raise HTTPException(422, "The continuous profile needs a model that was trained to find cuts.")
    # Large files and a slow store keep these threads long, so they are not the ones that the dispatcher needs.
    item = await run_in_threadpool(lambda: service.intake.accept(_upload(submission, patient), key))
    await submission.file.close()
    service.dispatcher.wake(Modality(item.scan.modality))
    return item


def _upload(submission: Submission, patient: bool) -> Upload:
    file = submission.file.file
    if not submission.file.size:
        raise HTTPException(422, "the file is empty")
    try:
        modality = likely_modality(file)
    except MediaError as error:
        raise HTTPException(415, str(error)) from error
    return Upload(
        file=file,
        sha256=content_hash(file),
        size_bytes=submission.file.size,
        mime_type=mime_type(file),
        modality=modality,
        patient=patient,
        filename=(submission.file.filename or "").replace("\0", "")[-255:] or None,
        **submission.model_dump(exclude={"file"}),
    )


def _problem(status: int, detail: str, item: schema.Item) -> Response:
    return JSONResponse(Problem(detail=detail, id=item.id).model_dump(), status)
