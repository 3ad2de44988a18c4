"""Serving the API beside the service's background work."""

import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import FrameType

import uvicorn

from fakesift_services.api.app import create_app
from fakesift_services.service.core import Service

_GRACE_S = 5
_THREADS = 32  # For the store, which may be slow to answer


class _Server(uvicorn.Server):
    def __init__(self, service: Service) -> None:
        options = {"log_config": None, "access_log": False, "server_header": False, "lifespan": "off", "ws": "none"}
        super().__init__(uvicorn.Config(create_app(service), timeout_graceful_shutdown=_GRACE_S, **options))  # type: ignore[arg-type]
        self._service = service

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Unlike uvicorn's own, this tells waiting callers, and does not raise the signal again afterwards."""
        self.should_exit = self._service.stopping = True


def serve_api(service: Service, listener: socket.socket) -> None:
    """Until Ctrl-C or SIGTERM."""
    asyncio.run(_serve(service, listener))


async def _serve(service: Service, listener: socket.socket) -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
    server, background = _Server(service), asyncio.create_task(service.run())
    listener.listen()
    host, port = listener.getsockname()[:2]
    print(f"fakesift is up at http://{f'[{host}]' if ':' in host else host}:{port}, and its routes are at /docs.")
    try:
        await server.serve([listener])
    finally:
        background.cancel()
        with suppress(asyncio.CancelledError):
            await background
