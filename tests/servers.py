"""Real servers for tests: PostgreSQL, SeaweedFS, `fakesift up`, and a receiver of webhooks."""

import ctypes
import ipaddress
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
import uuid
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

import fsspec.asyn
import httpx2
import psutil
import psycopg
import pytest
from s3fs import S3FileSystem

FAKESIFT = [sys.executable, "-m", "fakesift_services"]
GUARD = os.pathsep.join(filter(None, [str(Path(__file__).with_name("guard")), os.environ.get("PYTHONPATH")]))
HOLD_A_CLUSTER = """
import os, sys
from fakesift_services.ray_runtime import LOCAL, ray_session
with ray_session(LOCAL, cpus=2):
    import ray
    print(ray.get_runtime_context().gcs_address, os.environ["RAY_AUTH_TOKEN"], flush=True)
    sys.stdin.read()
"""
TLS = httpx2.create_ssl_context()  # Making one for each request costs a polling test a quarter of a core.
_NEW_NETWORK = 0x40000000


@contextmanager
def isolated_network():
    """Moves this thread, where the system allows it. Yields whether it did."""
    libc = ctypes.CDLL(None)
    with open("/proc/thread-self/ns/net") as outside:
        if not shutil.which("ip") or libc.unshare(_NEW_NETWORK):
            yield False
            return
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            # fsspec's one thread would stay in the namespace where it was started, and s3fs at its first endpoint.
            fsspec.asyn.reset_after_fork()
            S3FileSystem.clear_instance_cache()
            yield True
        finally:
            assert libc.setns(outside.fileno(), _NEW_NETWORK) == 0


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def eventually(condition, timeout_s=180, every_s=0.2):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(every_s)
    return result


def is_loopback(address):
    return ipaddress.ip_address(address.removeprefix("::ffff:")).is_loopback


def still_running(family):
    alive = psutil.wait_procs(family, timeout=15)[1]
    return [member.name() for member in alive if member.status() != psutil.STATUS_ZOMBIE]


def answers(method, url, **options):
    with suppress(httpx2.TransportError):
        return httpx2.request(method, url, trust_env=False, verify=TLS, **options).is_success


class Postgres:
    def __init__(self, programs, folder):
        self._programs, self._folder, (self._port,) = programs, folder, free_ports(1)
        self._user = "postgres" if os.geteuid() == 0 else None

    @classmethod
    @contextmanager
    def running(cls):
        if not (programs := max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)):
            pytest.skip("needs Debian's postgresql")
        with TemporaryDirectory() as folder:
            server = cls(programs.parent, folder)
            if server._user:
                shutil.chown(folder, server._user)
            server._run("initdb", "--auth=trust", "--username=fakesift", "--encoding=UTF8", "--no-sync")
            server.start()
            try:
                yield server
            finally:
                server.stop()

    def start(self):
        options = f"-p {self._port} -h 127.0.0.1 -k {self._folder}"
        self._run("pg_ctl", "start", "--wait", "--log", f"{self._folder}/log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--mode=immediate")

    def new_database(self):
        server, name = f"postgresql://fakesift@127.0.0.1:{self._port}", f"test_{uuid.uuid4().hex}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", self._folder, *arguments]
        subprocess.run(command, user=self._user, cwd="/", check=True, stdout=subprocess.DEVNULL)


class Seaweed:
    """An S3 server. `environment` leads to its bucket."""

    def __init__(self, folder, address="127.0.0.1"):
        if not (
            weed := shutil.which("weed", path=os.pathsep.join([f"{sys.prefix}/seaweedfs/bin", os.environ["PATH"]]))
        ):
            pytest.skip("needs SeaweedFS")
        names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
        ports = dict(zip(names, free_ports(len(names)), strict=True))
        self._command = [weed, "server", "-s3", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
        self._command += [
            f"-s3.ip.bind={address}",
            "-s3.port.iceberg=0",
            "-master.telemetry=false",
            "-master.peers=none",
        ]
        self._command += ["-master.volumeSizeLimitMB=64", "-volume.max=50"]
        self._command += [f"-{name}={port}" for name, port in ports.items()]
        self._folder, self._bucket = folder, f"http://127.0.0.1:{ports['filer.port']}/buckets/media/"
        self.environment = {
            "AWS_ACCESS_KEY_ID": "tester",
            "AWS_SECRET_ACCESS_KEY": "made-up",
            "AWS_ENDPOINT_URL": f"http://{address}:{ports['s3.port']}",
            "FAKESIFT_MEDIA_URL": "s3://media/team",
        }

    def __enter__(self):
        self.start()
        eventually(lambda: answers("POST", self._bucket))
        eventually(lambda: answers("PUT", f"{self._bucket}ready", content=bytes(4096)))  # Once it has a volume
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        with (self._folder / "log").open("a") as log:
            where = {"cwd": self._folder, "env": os.environ | self.environment}
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log, **where)
        eventually(lambda: answers("GET", f"{self.environment['AWS_ENDPOINT_URL']}/healthz"))

    def stop(self):
        self._process.kill()
        self._process.wait()


class Up:
    """`fakesift up`, in which reaching past loopback is stopped and fails the test."""

    def __init__(self, folder, *options, **environment):
        self.home, self._outside, (port, console_port) = folder / "home", folder / "outside.log", free_ports(2)
        self.console_url = f"http://127.0.0.1:{console_port}"
        self.out, self.log, self.url = folder / "out", folder / "log", f"http://127.0.0.1:{port}"
        self._outside.touch()
        own = {"PYTHONPATH": GUARD, "OUTSIDE_LOG": str(self._outside), "FAKESIFT_HOME": str(self.home)}
        self._ray_folder = TemporaryDirectory(prefix="")  # What a killed Ray leaves
        self.environment = os.environ | own | {"RAY_TMPDIR": self._ray_folder.name} | environment
        self.command = [*FAKESIFT, "up", "--port", str(port), "--console-port", str(console_port), *map(str, options)]
        self.process = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process and self.process.poll() is None:
            self.kill()
        self._ray_folder.cleanup()
        assert self._outside.read_text() == ""

    def start(self):
        with self.out.open("a") as out, self.log.open("a") as log:
            # Linux shares the cores between sessions first, so other tests cannot starve its low-priority processes.
            own = {"env": self.environment, "stdout": out, "stderr": log, "start_new_session": True}
            self.process = psutil.Popen(self.command, **own)
        eventually(lambda: self.process.poll() is not None or answers("GET", f"{self.url}/healthz"), 300)
        assert self.process.poll() is None, self.log.read_text()

    def run(self, *arguments):
        return subprocess.check_output([*FAKESIFT, *arguments], env=self.environment, text=True)

    def family(self):
        return [self.process, *self.process.children(recursive=True)]

    def replica(self, modality):
        def is_it(member):
            with suppress(psutil.NoSuchProcess):
                return f"{modality}-extractors" in " ".join(member.cmdline())

        return next(filter(is_it, self.family()))

    def kill(self):
        for member in (family := self.family()):
            with suppress(psutil.NoSuchProcess):
                member.kill()
        assert still_running(family) == []

    def stop(self, number=signal.SIGTERM):
        """Its exit status. Ctrl-C goes to the whole group, as from a terminal."""
        children = self.family()[1:]
        (os.killpg if number == signal.SIGINT else os.kill)(self.process.pid, number)
        status = self.process.wait(120)
        assert not (left := still_running(children)), left
        return status


@contextmanager
def receiver(statuses=()):
    """Yields its address and the list of headers and bodies that it got. It answers with `statuses`, then 200."""
    calls, waiting = [], iter(statuses)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            calls.append((dict(self.headers), self.rfile.read(int(self.headers.get("Content-Length", 0)))))
            self.send_response(next(waiting, 200))
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        do_GET = do_POST  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/hook", calls
        server.shutdown()
