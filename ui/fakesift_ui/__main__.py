"""The console's process, as `fakesift up` starts it. It ends when its standard input does."""

import argparse
import os
import socket
import sys
import threading

from fakesift_ui.server import serve
from fakesift_ui.visits import Site


def _end_with_parent() -> None:
    sys.stdin.read()
    os._exit(0)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("api_url")
parser.add_argument("socket", type=int, help="The descriptor of a bound socket.")
parser.add_argument("--max-upload-mb", type=int, required=True)
parser.add_argument("--demo", action="store_true")
given = parser.parse_args()
threading.Thread(target=_end_with_parent, daemon=True).start()
serve(Site(given.api_url, given.max_upload_mb, given.demo), socket.socket(fileno=given.socket))
