"""The console's process, beside the API's."""

import asyncio
import logging
import socket
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from fakesift_services.service.logs import log

_PAUSE_S = 2


async def keep_console(listener: socket.socket, api_url: str, options: Sequence[str]) -> None:
    """Until it is cancelled. One that dies, as too large an upload might make it, is started again."""
    listener.listen()
    command = [sys.executable, "-P", "-m", "fakesift_ui", api_url, str(listener.fileno()), *options]
    pipes: dict[str, Any] = {
        "stdin": asyncio.subprocess.PIPE,
        "stdout": asyncio.subprocess.PIPE,
        "stderr": asyncio.subprocess.STDOUT,
    }
    while True:
        # In a session of its own, so that Ctrl-C reaches only the service, which then ends it.
        process = await asyncio.create_subprocess_exec(
            *command, pass_fds=[listener.fileno()], start_new_session=True, **pipes
        )
        try:
            assert process.stdout
            async for line in process.stdout:
                log("console", logging.WARNING, line=line.decode(errors="replace").rstrip())
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
        log("console stopped", logging.ERROR, status=process.returncode)
        await asyncio.sleep(_PAUSE_S)
