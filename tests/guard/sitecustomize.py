"""On a test's PYTHONPATH, this stops and records any Python process that reaches past loopback."""

import os
import re
import signal
import sys

_LOOPBACK = ("127.0.0.1", "::1", "localhost", None, *os.environ.get("OWN_NODES", "").split())


def _guard(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in _LOOPBACK:
        with open(os.environ["OUTSIDE_LOG"], "a") as log:
            print(event, host, sys.argv[0], file=log)
        raise ConnectionRefusedError(host)


sys.addaudithook(_guard)


def _poison(event, arguments):
    """Stands in for a decoder that a certain upload crashes, hangs or bloats. The upload is known by its size."""
    stored = event == "open" and re.search(r"/original$|^/dev/fd/", str(arguments[0]))
    match os.stat(arguments[0]).st_size - int(os.environ["POISON_BYTES"]) if stored else None:
        case 0:
            signal.raise_signal(signal.SIGSEGV)  # In this thread, or it would go on while Ray prints its stacks.
        case 1:
            signal.pause()
        case 2:
            bytearray(2 * 1024**3)


if "POISON_BYTES" in os.environ and any(re.search("default_worker|nurse", word) for word in sys.orig_argv):
    sys.addaudithook(_poison)
