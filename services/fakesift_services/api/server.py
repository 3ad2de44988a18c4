"""Serving the API, beside the console and the service's background work."""

import asyncio
import socket
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import FrameType

import uvicorn

from fakesift.domain.home import home
from fakesift_services.api.app import create_app
from fakesift_services.service.console import keep_console
from fakesift_services.service.core import Service
from fakesift_services.service.settings import DEMO_MARK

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


def serve(
    service: Service, listener: socket.socket, console: socket.socket | None, on_ready: Callable[[str], None]
) -> None:
    """Until Ctrl-C or SIGTERM."""
    asyncio.run(_serve(service, listener, console, on_ready))


async def _serve(
    service: Service, listener: socket.socket, console: socket.socket | None, on_ready: Callable[[str], None]
) -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
    server, background = _Server(service), [asyncio.create_task(service.run())]
    listener.listen()
    print(f"The API is up at {_url(listener)}, and its routes are at /docs.")
    if console:
        options = [
            f"--max-upload-mb={service.max_upload_bytes // 1024**2}",
            *["--demo"] * (home() / DEMO_MARK).exists(),
        ]
        background.append(asyncio.create_task(keep_console(console, _url(listener), options)))
        print(f"The console is at {_url(console)}")
    on_ready(_url(listener))
    try:
        await server.serve([listener])
    finally:
        for task in background:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task


def _url(listener: socket.socket) -> str:
    """As this machine reaches it."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"
