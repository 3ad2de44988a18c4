"""On a test's PYTHONPATH, this stops and records any Python process that reaches past loopback."""

import os
import sys

_LOOPBACK = ("127.0.0.1", "::1", "localhost", None)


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
