"""The application: its routes, what becomes of their errors, and the record of each request."""

import logging
import time
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fakesift.domain.errors import (
    BundleError,
    ClusterError,
    ConflictError,
    FakesiftError,
    NotFoundError,
    OverloadError,
    StoreError,
    StoreFullError,
    WeightsError,
)
from fakesift_services.api import admin, export, items, models, monitor, review, review_queue, scans, status
from fakesift_services.api.guard import Traffic
from fakesift_services.service import metrics
from fakesift_services.service.core import Service
from fakesift_services.service.logs import log

_STATUS_OF = {
    NotFoundError: 404,
    ConflictError: 409,
    OverloadError: 429,
    StoreFullError: 507,
    StoreError: 503,
    ClusterError: 503,
    WeightsError: 503,
    BundleError: 500,
    FakesiftError: 422,
}
_OUTAGE_RETRY_S = 5
_ON_EVERY_ANSWER = [(b"x-content-type-options", b"nosniff"), (b"cache-control", b"no-store")]


def create_app(service: Service) -> FastAPI:
    app = FastAPIOffline(
        title="fakesift",
        version=version("fakesift"),
        summary="Tell real pictures, video and speech from fakes.",
        redoc_url=None,  # It loads a logo from its makers.
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service, app.state.traffic = service, Traffic()
    for router in (
        *(scans.uploads, scans.jobs, items.own, items.cases, export.router),
        *(review.submitters, review.reviewers, review.admins, admin.router),
        *(review_queue.router, models.reviewers, models.admins, monitor.reviewers, monitor.admins),
        *(status.anyone, status.submitters, status.reviewers),
    ):
        app.include_router(router)
    app.exception_handler(FakesiftError)(_refusal)
    app.exception_handler(RequestValidationError)(_invalid)
    app.exception_handler(Exception)(_fault)
    app.add_middleware(_Recorded)
    return app


async def _refusal(request: Request, error: FakesiftError) -> Response:
    code, detail = next(code for kind, code in _STATUS_OF.items() if isinstance(error, kind)), str(error)
    if code >= 500:
        log("request refused", logging.WARNING, cause=detail)
        detail = f"{detail.partition(':')[0].rstrip('.')}."  # The rest names hosts and paths.
    wait_s = error.retry_after_s if isinstance(error, OverloadError) else _OUTAGE_RETRY_S
    return JSONResponse({"detail": detail}, code, {"Retry-After": str(wait_s)} if code in (429, 503) else None)


async def _invalid(request: Request, error: RequestValidationError) -> Response:
    causes = (f"{'.'.join(map(str, one['loc'][1:])) or 'body'!a}: {one['msg']}" for one in error.errors())
    return JSONResponse({"detail": "; ".join(causes)}, 422)


async def _fault(request: Request, error: Exception) -> Response:
    return JSONResponse({"detail": "The service met a fault of its own, which is in its log."}, 500)


class _Recorded:
    """By the route's pattern, since a path or query may hold a user's text."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, code = time.monotonic(), 500

        async def noting(message: Message) -> None:
            nonlocal code
            if message["type"] == "http.response.start":
                code, message["headers"] = message["status"], [*message["headers"], *_ON_EVERY_ANSWER]
            await send(message)

        try:
            await self._app(scope, receive, noting)
        finally:
            route, key = scope.get("route"), scope.get("state", {}).get("key")
            known = route and scope["method"] in getattr(route, "methods", ())
            method, path = (scope["method"], route.path) if route and known else ("other", "other")
            metrics.REQUESTS.labels(method, path, code).inc()
            metrics.REQUEST_SECONDS.labels(method, path).observe(seconds := round(time.monotonic() - started, 3))
            if (path, code) != ("/healthz", 200):
                log("request", method=method, route=path, status=code, seconds=seconds, key_id=key and key.id)
