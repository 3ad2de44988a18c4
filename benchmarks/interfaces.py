"""Each way in to a scan, started on an empty home so that nothing is cached."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from playwright.sync_api import Page, sync_playwright

from fakesift import Scanner
from fakesift.features.workers import Workers
from fakesift_services.client import Client
from timing import gigabytes, seconds

FAKESIFT = [sys.executable, "-m", "fakesift_services"]
ON_RAY = ("--ray-address", "local")


@contextmanager
def empty_home() -> Iterator[dict[str, str]]:
    """The environment for it."""
    own = {name: value for name, value in os.environ.items() if not name.endswith(("_DATABASE_URL", "_MEDIA_URL"))}
    with TemporaryDirectory() as home:
        yield own | {"FAKESIFT_HOME": home}


@cache
def scanner() -> Scanner:
    return Scanner(runner=partial(Workers, cache=False))


def time_library(files: list[str]) -> float:
    """For each file, from its path to its report."""
    started = time.perf_counter()
    if unjudged := [report for report in scanner().scan_many(files) if report.error]:
        sys.exit(f"A file that is not read is quick for the wrong reason: {unjudged[0]}")
    return (time.perf_counter() - started) / len(files)


def time_command(*arguments: object) -> float:
    with empty_home() as environment:
        command, quiet = [*FAKESIFT, *map(str, arguments)], subprocess.DEVNULL
        return seconds(partial(subprocess.run, command, env=environment, stdout=quiet, stderr=quiet, check=True))


def time_and_weigh(*arguments: object) -> tuple[float, float]:
    """Seconds, and gigabytes at the peak."""
    started, peak = time.perf_counter(), 0.0
    with empty_home() as environment:
        process = psutil.Popen([*FAKESIFT, *map(str, arguments)], env=environment, stdout=subprocess.DEVNULL)
        while process.poll() is None:
            peak = max(peak, gigabytes(process))
            time.sleep(0.5)
    assert process.returncode == 0
    return time.perf_counter() - started, peak


def unseen(path: str) -> bytes:
    """Or the service would know it, and not scan it again. Decoders pass over what is added."""
    return Path(path).read_bytes() + b"\0\0\0\x10free" + os.urandom(8)


@dataclass
class Service:
    process: psutil.Popen
    home: str
    client: Client
    key: str
    console_url: str

    @contextmanager
    def console(self) -> Iterator[Page]:
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.set_default_timeout(300_000)
            page.goto(self.console_url)
            page.locator("input[type=password]").fill(self.key)
            page.keyboard.press("Enter")
            yield page


@contextmanager
def service() -> Iterator[Service]:
    with ExitStack() as stack:
        with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
            port, console_port = one.getsockname()[1], other.getsockname()[1]
        environment = stack.enter_context(empty_home())
        command = [*FAKESIFT, "up", f"--port={port}", f"--console-port={console_port}"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        up = stack.enter_context(psutil.Popen(command, env=environment, **pipes))
        stack.callback(up.terminate)
        (key,) = re.findall(r"fs_\w+", up.stdout.readline() + up.stdout.readline())
        client = Client(f"http://127.0.0.1:{port}", key)
        client.set_policy(labels_to_retrain=None, schedule=None, auto_promote=False, drift_window=10**6)
        yield Service(up, environment["FAKESIFT_HOME"], client, key, f"http://127.0.0.1:{console_port}")
