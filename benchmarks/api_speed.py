"""Time the API beside the library on the same pictures, and weigh the idle service.

    python benchmarks/api_speed.py FOLDER [--video FILE]

It starts `fakesift up` on an empty home. The library and 8 clients take turns, each on all cores and on the same
pictures, and the clients run on this machine too. With --video, one client is also timed while that is being scanned.
"""

import argparse
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from fakesift.media.sources import walk
from fakesift_services.client import Client
from timing import seconds, time_library

CLIENTS = 8


@contextmanager
def service():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with TemporaryDirectory() as home:
        own = {name: value for name, value in os.environ.items() if not name.endswith(("_DATABASE_URL", "_MEDIA_URL"))}
        command, started = (
            [sys.executable, "-m", "fakesift_services", "up", "--no-console", "--port", str(port)],
            time.monotonic(),
        )
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        with psutil.Popen(command, env=own | {"FAKESIFT_HOME": home}, **pipes) as process:
            try:
                key, _ = process.stdout.readline().split()[-1], process.stdout.readline()
                print(f"Up in {time.monotonic() - started:.0f} s.")
                yield Client(f"http://127.0.0.1:{port}", key), process
            finally:
                process.terminate()


def print_memory(when, process):
    uses = [member.memory_full_info() for member in (process, *process.children(recursive=True))]
    shared, summed = (sum(getattr(use, kind) for use in uses) / 1e9 for kind in ("pss", "rss"))
    print(f"Idle {when}: {shared:.2f} GB in {len(uses)} processes, or {summed:.2f} counting shared pages in each.")


def unseen(path):
    """Or the service would know it, and not scan it again."""
    return Path(path).read_bytes() + os.urandom(8)


def print_latency(when, client, files):
    times = [1000 * seconds(partial(client.scan, unseen(path))) for path in files]
    print(f"One client, {when}: median {np.median(times):.0f} ms, 95th percentile {np.quantile(times, 0.95):.0f} ms.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--files", type=int, default=150, help="in each round")
    parser.add_argument("--video")
    arguments = parser.parse_args()
    files = list(walk([arguments.folder]))
    with service() as (client, process), ThreadPoolExecutor(CLIENTS) as pool:
        print_memory("at the start", process)
        time_library(files[:16])
        list(pool.map(client.scan, map(unseen, files[:16])))
        for number in range(arguments.rounds):
            some = files[number :: arguments.rounds][: arguments.files]
            library = time_library(some)
            api = seconds(lambda some=some: list(pool.map(client.scan, map(unseen, some)))) / len(some)
            print(f"Library {1000 * library:.0f} ms a picture, API {1000 * api:.0f}: {library / api:.0%}.")
        print_latency("alone", client, files[:30])
        if arguments.video:
            job = client.submit(arguments.video)
            print_latency("beside the video", client, files[:30])
            print(f"The video was still {client.job(job.id).status}.")
            client.wait(job.id, 3600)
        print_memory("after that work", process)


if __name__ == "__main__":
    main()
