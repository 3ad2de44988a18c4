"""A client of the API. It imports nothing of the models."""

import io
import json
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Self, TypedDict, TypeVar, Unpack

import httpx2
from pydantic import BaseModel, TypeAdapter

from fakesift.domain.classes import Profile
from fakesift.domain.errors import FakesiftError
from fakesift.domain.service import PENDING, Role
from fakesift_services.schemas import (
    Appeal,
    AppealQuery,
    AuditEntry,
    AuditQuery,
    CreatedKey,
    CreatedWebhook,
    Erasure,
    Item,
    ItemQuery,
    Job,
    Key,
    Labelling,
    Model,
    Page,
    Problem,
    Retention,
    ReviewerLabel,
    ScanReport,
    Webhook,
)

Parsed = TypeVar("Parsed")
File = str | os.PathLike[str] | bytes


class Details(TypedDict, total=False):
    """What may be sent with a file."""

    filename: str
    external_id: str
    uploader_id: str
    metadata: dict[str, Any]
    idempotency_key: str
    profile: Profile


class ApiError(FakesiftError):
    """`status` is None if no answer came. `id` is that of an upload which was stored all the same."""

    def __init__(
        self, detail: str, status: int | None = None, id: str | None = None, retry_after_s: int | None = None
    ) -> None:
        super().__init__(detail)
        self.status, self.id, self.retry_after_s = status, id, retry_after_s


class Client:
    """Every method raises ApiError if it is refused. Threads may share one client."""

    def __init__(self, url: str, key: str, timeout_s: float = 600) -> None:
        if not re.fullmatch(r"\w+", key := key.strip(), re.ASCII):
            raise ApiError("That is not a key.", 401)
        timeout = httpx2.Timeout(timeout_s, connect=10)
        self._http = httpx2.Client(base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def me(self) -> Key:
        return self._ask(Key, "GET", "/v1/me")

    def scan(self, file: File, **details: Unpack[Details]) -> ScanReport:
        with _form(file, details) as form:
            return self._ask(ScanReport, "POST", "/v1/scans", **form)

    def submit(self, file: File, **details: Unpack[Details]) -> Job:
        with _form(file, details) as form:
            return self._ask(Job, "POST", "/v1/jobs", **form)

    def job(self, id: str) -> Job:
        return self._ask(Job, "GET", f"/v1/jobs/{_part(id)}")

    def wait(self, id: str, timeout_s: float = 600) -> Job:
        """Until the job is done or has failed. Raises TimeoutError."""
        deadline, pause_s = time.monotonic() + timeout_s, 0.1
        while (job := self.job(id)).status in PENDING:
            if time.monotonic() > deadline:
                raise TimeoutError(f"Job {id} is still {job.status}.")
            time.sleep(pause_s := min(2, 1.3 * pause_s))
        return job

    def items(self, query: ItemQuery | None = None) -> Page[Item]:
        return self._ask(Page[Item], "GET", "/v1/items", params=_fields(query))

    def item(self, id: str) -> Item:
        return self._ask(Item, "GET", _item(id))

    def media(self, id: str) -> bytes:
        return self._send("GET", _item(id, "media"))

    def evidence(self, id: str) -> dict[str, bytes]:
        """PNG pictures, by name."""
        names = self._ask(list[str], "GET", _item(id, "evidence"))
        return {name: self._send("GET", _item(id, "evidence", name)) for name in names}

    def case_file(self, id: str) -> bytes:
        return self._send("GET", _item(id, "case"))

    def label(self, id: str, label: ReviewerLabel, note: str | None = None) -> Labelling:
        return self._ask(Labelling, "POST", _item(id, "labels"), json={"label": label, "note": note})

    def labels(self, id: str) -> list[Labelling]:
        return self._ask(list[Labelling], "GET", _item(id, "labels"))

    def appeal(self, id: str, reason: str) -> Appeal:
        return self._ask(Appeal, "POST", _item(id, "appeals"), json={"reason": reason})

    def appeals(self, query: AppealQuery | None = None) -> Page[Appeal]:
        return self._ask(Page[Appeal], "GET", "/v1/appeals", params=_fields(query))

    def decide_appeal(self, id: int, granted: bool, answer: str | None = None) -> Appeal:
        return self._ask(Appeal, "POST", f"/v1/appeals/{id:d}/decision", json={"granted": granted, "answer": answer})

    def quarantine(self, id: str, on: bool = True) -> None:
        self._send("PUT" if on else "DELETE", _item(id, "quarantine"))

    def hold(self, id: str, on: bool = True) -> None:
        self._send("PUT" if on else "DELETE", _item(id, "hold"))

    def retry(self, id: str) -> Job:
        return self._ask(Job, "POST", _item(id, "retry"))

    def erase(self, id: str, duplicates: bool = False) -> Erasure:
        return self._ask(Erasure, "DELETE", _item(id), params={"duplicates": duplicates})

    def models(self) -> list[Model]:
        return self._ask(list[Model], "GET", "/v1/models")

    def audit(self, query: AuditQuery | None = None) -> Page[AuditEntry]:
        return self._ask(Page[AuditEntry], "GET", "/v1/audit", params=_fields(query))

    def keys(self) -> list[Key]:
        return self._ask(list[Key], "GET", "/v1/keys")

    def create_key(self, name: str, role: Role, requests_a_minute: int | None = None) -> CreatedKey:
        new = {"name": name, "role": role, "requests_a_minute": requests_a_minute}
        return self._ask(CreatedKey, "POST", "/v1/keys", json=new)

    def limit_key(self, id: int, requests_a_minute: int | None) -> Key:
        return self._ask(Key, "PATCH", f"/v1/keys/{id:d}", json={"requests_a_minute": requests_a_minute})

    def revoke_key(self, id: int) -> None:
        self._send("DELETE", f"/v1/keys/{id:d}")

    def webhooks(self) -> list[Webhook]:
        return self._ask(list[Webhook], "GET", "/v1/webhooks")

    def add_webhook(self, url: str) -> CreatedWebhook:
        return self._ask(CreatedWebhook, "POST", "/v1/webhooks", json={"url": url})

    def resend(self, webhook_id: str) -> None:
        self._send("POST", f"/v1/webhooks/{_part(webhook_id)}/resend")

    def remove_webhook(self, id: str) -> None:
        self._send("DELETE", f"/v1/webhooks/{_part(id)}")

    def retention_days(self) -> int | None:
        return self._ask(Retention, "GET", "/v1/retention").days

    def set_retention(self, days: int | None) -> None:
        self._send("PUT", "/v1/retention", json={"days": days})

    def _ask(self, kind: type[Parsed], method: str, path: str, **options: Any) -> Parsed:
        parsed: Parsed = _adapter(kind).validate_json(self._send(method, path, **options))
        return parsed

    def _send(self, method: str, path: str, **options: Any) -> bytes:
        try:
            response = self._http.request(method, path, **options)
        except httpx2.TransportError as error:
            raise ApiError(f"fakesift at {self._http.base_url} did not answer: {error}") from error
        if response.is_success:
            return response.content
        try:
            problem = Problem.model_validate_json(response.content)
        except ValueError:  # From a proxy
            problem = Problem(detail=f"HTTP {response.status_code} {response.reason_phrase}")
        wait_s = response.headers.get("Retry-After", "")
        raise ApiError(problem.detail, response.status_code, problem.id, int(wait_s) if wait_s.isdigit() else None)


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def _part(text: str) -> str:
    """So that no id can lead to another route, as one with a slash would even if it were escaped."""
    if not re.fullmatch(r"\w[\w.-]*", text, re.ASCII):
        raise ApiError(f"Nothing has the id or name {text!r}.", 404)
    return text


def _item(*parts: str) -> str:
    return "/v1/items/" + "/".join(map(_part, parts))


def _fields(query: BaseModel | None) -> dict[str, Any]:
    return query.model_dump(mode="json", exclude_none=True) if query else {}


@contextmanager
def _form(file: File, details: Details) -> Iterator[dict[str, Any]]:
    fields = {name: json.dumps(one) if name == "metadata" else one for name, one in details.items() if one is not None}
    name = fields.pop("filename", "upload" if isinstance(file, bytes) else Path(file).name)
    with io.BytesIO(file) if isinstance(file, bytes) else open(file, "rb") as content:
        yield {"files": {"file": (name, content)}, "data": fields}
