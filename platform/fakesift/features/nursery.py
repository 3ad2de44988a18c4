"""A process that loads the networks once and forks workers, which then share them.

The caller's own process is never forked, since its other threads may hold locks. Python's fork server would do, but
it imports the caller's script again in each worker.
"""

import atexit
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection, wait

_MAIN = "import sys; sys.path[:] = sys.argv[1:]; from fakesift.features.worker import nurse; nurse()"
_lock = threading.Lock()
_nurseries: dict[int, tuple[subprocess.Popen[bytes], socket.socket]] = {}  # By the process that started each


def start_nursery() -> socket.socket:
    """Returns at once. Calling it early lets the nursery import torch while the caller does something else."""
    with _lock:
        # It never writes, so a readable line is a closed one. That comes before its process can be seen to have ended.
        if (known := _nurseries.get(os.getpid())) and wait([known[1]], 0):
            known[0].kill()
            known[0].wait()
            known = None
        if not known:
            ours, theirs = socket.socketpair()
            with theirs:
                process = subprocess.Popen(
                    [sys.executable, "-c", _MAIN, *map(os.path.abspath, sys.path)],
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
                    process_group=0,  # Ctrl-C is for the caller.
                )
            known = _nurseries[os.getpid()] = process, ours
        return known[1]


def call_nursery() -> Connection:
    """A line that the nursery answers, and then hands on to a new worker."""
    ours, theirs = socket.socketpair()
    with ours, theirs:
        socket.send_fds(start_nursery(), [b"."], [theirs.fileno()])
        ours.setblocking(True)  # Whatever the program's default timeout
        return Connection(ours.detach())


@atexit.register
def _stop() -> None:
    if (known := _nurseries.pop(os.getpid(), None)) and known[0].poll() is None:
        with suppress(ProcessLookupError):
            os.killpg(known[0].pid, signal.SIGKILL)
        known[0].wait()
