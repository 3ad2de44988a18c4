"""What stands before every route: the key, its role, its rate, and the size of the body, in that order."""

import errno
import math
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from starlette.requests import ClientDisconnect
from starlette.types import Message

from fakesift.domain.errors import OverloadError, StoreError, StoreFullError
from fakesift.domain.service import Role
from fakesift.store.keys import key_with_secret
from fakesift.store.schema import Key
from fakesift_services.schemas import Problem
from fakesift_services.service.core import Service

MOST_UPLOADS_AT_ONCE = 128
_MOST_TEXT_BYTES = 256 * 1024
_bearer = HTTPBearer(auto_error=False, description="A key from `fakesift keys create`.")


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _caller(request: Request, _: Annotated[Any, Depends(_bearer)]) -> Key:
    key: Key = request.state.key
    return key


Running = Annotated[Service, Depends(_service)]
Caller = Annotated[Key, Depends(_caller)]


@dataclass
class Traffic:
    """Of this process. Each key has a bucket that holds a minute's requests, and refills evenly."""

    uploads: int = 0
    _buckets: dict[int, tuple[float, float]] = field(default_factory=dict)

    def admit(self, key: Key) -> None:
        if not (rate := key.requests_a_minute):
            return
        left, then = self._buckets.get(key.id, (rate, now := time.monotonic()))
        if (left := min(rate, left + (now - then) * rate / 60)) < 1:
            raise OverloadError(f"This key is limited to {rate} requests a minute.", math.ceil((1 - left) * 60 / rate))
        self._buckets[key.id] = left - 1, now


class _GuardedRoute(APIRoute):
    """Not a dependency, since FastAPI reads the whole body before it runs those."""

    role: ClassVar[Role]
    takes_files: ClassVar[bool]

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            service, traffic = await _service(request), request.app.state.traffic
            request.state.key = key = await _key_of(request, service)
            if not Role(key.role).includes(self.role):
                raise HTTPException(403, f"This needs the role {self.role}, and the key has the role {key.role}.")
            traffic.admit(key)
            if not self.takes_files:
                return await handle(
                    _limited(request, _MOST_TEXT_BYTES, "A request without a file is limited to 256 KiB.")
                )
            request = _limited(request, service.max_upload_bytes + _MOST_TEXT_BYTES, too_large(service).detail)
            await _receive_form(request, traffic)
            return await handle(request)

        return guarded


def router_for(role: Role, tag: str, takes_files: bool = False) -> APIRouter:
    route_class = type("Route", (_GuardedRoute,), {"role": role, "takes_files": takes_files})
    refusals: dict[int | str, dict[str, Any]] = {
        "4XX": {"model": Problem, "description": f"Refused. It needs a key with at least the role {role}."},
        "5XX": {"model": Problem, "description": "The store is full or unavailable, or the service is stopping."},
    }
    return APIRouter(route_class=route_class, tags=[tag], dependencies=[Depends(_caller)], responses=refusals)


def too_large(service: Service) -> HTTPException:
    return HTTPException(413, f"The file is too large: the limit is {service.max_upload_bytes // 1024**2} MiB.")


async def _key_of(request: Request, service: Service) -> Key:
    if (given := await _bearer(request)) and (key := await service.rows.read(key_with_secret, given.credentials)):
        return key
    cause = "The key is unknown or was revoked." if given else "Send a key, as the header `Authorization: Bearer KEY`."
    raise HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})


def _limited(request: Request, most_bytes: int, cause: str) -> Request:
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise HTTPException(413, cause)
    received = 0

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        if (received := received + len(message.get("body", b""))) > most_bytes:  # A chunked body states no length.
            raise HTTPException(413, cause)
        return message

    return Request(request.scope, receive)


async def _receive_form(request: Request, traffic: Traffic) -> None:
    """Here, since FastAPI would report a full disk as a malformed request."""
    if traffic.uploads >= MOST_UPLOADS_AT_ONCE:
        raise OverloadError(f"The service is already receiving {MOST_UPLOADS_AT_ONCE} uploads.", 1)
    traffic.uploads += 1
    try:
        await request.form(max_files=1, max_fields=20, max_part_size=_MOST_TEXT_BYTES)
    except ClientDisconnect as error:
        raise HTTPException(400, "The upload broke off.") from error
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise StoreFullError("The disk for temporary files is full.") from error
        raise StoreError(f"The upload cannot be received: {error.strerror}.") from error
    finally:
        traffic.uploads -= 1
