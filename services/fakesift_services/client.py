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

from fakesift.domain.classes import Modality, Profile
from fakesift.domain.errors import FakesiftError
from fakesift.domain.service import PENDING, Role
from fakesift_services.loop_schemas import (
    DriftCheck,
    Forecast,
    MapPoint,
    Monitor,
    NumberedQuery,
    Policy,
    QueueState,
    Round,
    Turn,
)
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
    ItemSearch,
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

    def __init__(self, url: str, key: str, timeout_s: float = 600, use_proxy: bool = True) -> None:
        """Unless `use_proxy` is off, it follows HTTP_PROXY and the like."""
        if not re.fullmatch(r"\w+", key := key.strip(), re.ASCII):
            raise ApiError("That is not a key.", 401)
        timeout = httpx2.Timeout(timeout_s, connect=10)
        self._http = httpx2.Client(
            base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=timeout, trust_env=use_proxy
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def forget_key(self) -> None:
        """Every later call is refused."""
        self._http.headers.pop("Authorization", None)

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

    def preview(self, id: str, part: int = 0) -> bytes:
        return self._send("GET", _item(id, "preview"), params={"part": part})

    def export(self, search: ItemSearch | None = None) -> bytes:
        return self._send("GET", "/v1/export", params=_fields(search))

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

    def queue(self) -> QueueState:
        return self._ask(QueueState, "GET", "/v1/queue")

    def claim(self) -> Turn:
        return self._ask(Turn, "POST", "/v1/queue/claims")

    def decide(self, task_id: int, label: ReviewerLabel, note: str | None = None, with_duplicates: bool = True) -> None:
        verdict = {"label": label, "note": note, "with_duplicates": with_duplicates}
        self._send("POST", f"/v1/queue/{task_id:d}/decision", json=verdict)

    def skip(self, task_id: int) -> None:
        self._send("POST", f"/v1/queue/{task_id:d}/skip")

    def undo(self) -> None:
        self._send("POST", "/v1/queue/undo")

    def ask_second_opinion(self, id: str) -> None:
        self._send("POST", _item(id, "second-opinion"))

    def monitor(self, days: int = 30) -> Monitor:
        return self._ask(Monitor, "GET", "/v1/monitor", params={"days": days})

    def drift_checks(self, query: NumberedQuery | None = None) -> Page[DriftCheck]:
        return self._ask(Page[DriftCheck], "GET", "/v1/drift", params=_fields(query))

    def check_drift(self) -> list[DriftCheck]:
        return self._ask(list[DriftCheck], "POST", "/v1/drift")

    def map(self, modality: Modality = Modality.IMAGE, by_class: bool = False) -> list[MapPoint]:
        return self._ask(list[MapPoint], "GET", "/v1/map", params={"modality": str(modality), "by_class": by_class})

    def models(self, item_id: str | None = None) -> list[Model]:
        return self._ask(list[Model], "GET", "/v1/models", params={} if item_id is None else {"item_id": item_id})

    def importance(self, version: str) -> dict[str, float]:
        return self._ask(dict[str, float], "GET", f"/v1/models/{_part(version)}/importance")

    def promote(self, version: str) -> Model:
        return self._ask(Model, "POST", f"/v1/models/{_part(version)}/promote")

    def roll_back(self) -> Model:
        return self._ask(Model, "POST", "/v1/models/rollback")

    def retrain(self) -> Round:
        return self._ask(Round, "POST", "/v1/rounds")

    def rounds(self, query: NumberedQuery | None = None) -> Page[Round]:
        return self._ask(Page[Round], "GET", "/v1/rounds", params=_fields(query))

    def round(self, id: int) -> Round:
        return self._ask(Round, "GET", f"/v1/rounds/{id:d}")

    def set_budget(self, flag: float, review: float) -> Round:
        return self._ask(Round, "PUT", "/v1/budget", json={"flag": flag, "review": review})

    def forecast(self, flag: float, review: float) -> Forecast:
        return self._ask(Forecast, "GET", "/v1/budget/forecast", params={"flag": flag, "review": review})

    def policy(self) -> Policy:
        return self._ask(Policy, "GET", "/v1/policy")

    def set_policy(self, **changes: Any) -> Policy:
        return self._ask(Policy, "PATCH", "/v1/policy", json=changes)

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
