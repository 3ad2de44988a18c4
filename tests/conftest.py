import os
import signal
import sys
from dataclasses import dataclass
from functools import partial

import pytest
from hypothesis import settings

from clips import movie, portrait, recording, speech, swaying
from fakesift import Scanner
from fakesift.features.pipeline import Pipeline
from fakesift.learning.labels import training_files
from fakesift.learning.train import train_bundle
from fakesift.models.bundle import save_bundle
from fakesift_services.cli.main import main
from pictures import blobs, photo_crop, write_classes
from servers import Postgres, isolated_network
from stores import Store

# Inherited by the workers. Threads that spin while they wait would starve the other one.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("RAY_worker_niceness", "0")  # At Ray's own 15, the other one would starve a cluster.
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FAKESIFT_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture(scope="session")
def scanner():
    """The default model, with no cache to hide a difference between two scans."""
    return Scanner(runner=partial(Pipeline, cache=False))


@pytest.fixture(scope="session")
def toy_folder(tmp_path_factory):
    return write_classes(tmp_path_factory.mktemp("toy"), {"real": photo_crop, "AI-generated": blobs}, range(15))


@pytest.fixture(scope="session")
def toy_bundle(toy_folder, tmp_path_factory):
    """The path of a model that flags `blobs`."""
    path = tmp_path_factory.mktemp("model") / "toy.fakesift"
    save_bundle(train_bundle(training_files(toy_folder)).bundle, path)
    return path


@pytest.fixture(scope="session")
def media_folder(tmp_path_factory):
    root = write_classes(
        tmp_path_factory.mktemp("media"), {"real": portrait, "deepfake": partial(portrait, swapped=True)}, range(1, 13)
    )
    makers = {
        "real/{}.mkv": lambda seed: movie(swaying(portrait(seed), 2)),
        "deepfake/{}.mkv": lambda seed: movie(swaying(portrait(seed, swapped=True), 2)),
        "ai_generated/{}.mkv": lambda seed: movie(swaying(blobs(seed), 1)),
        "real/{}.wav": lambda seed: recording(speech(3, seed)),
        "cloned/{}.wav": lambda seed: recording(speech(3, seed, voice=1)),
    }
    for name, make in makers.items():
        (root / name).parent.mkdir(exist_ok=True)
        for seed in range(1, 11):
            (root / name.format(seed)).write_bytes(make(seed))
    return root


@pytest.fixture(scope="session")
def media_bundle(media_folder, tmp_path_factory):
    """The path of a model that flags swapped portraits, videos of `blobs`, and voice 1."""
    path = tmp_path_factory.mktemp("model") / "media.fakesift"
    save_bundle(train_bundle(training_files(media_folder)).bundle, path)
    return path


@pytest.fixture(scope="module")
def no_route_out(scanner):
    """Whether this module's tests, and all that they start, are in a network namespace with only loopback."""
    speech(1), speech(1, voice=1)  # The voices and backbones are downloaded by now.
    with isolated_network() as isolated:
        yield isolated


@pytest.fixture(scope="module")
def postgres(no_route_out):
    with Postgres.running() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request, tmp_path):
    on_disk = request.param == "sqlite"
    url = f"sqlite:///{tmp_path}/store" if on_disk else request.getfixturevalue("postgres").new_database()
    store = Store(url, tmp_path / "media [1]")
    yield store
    store.database.engine.dispose()


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the command in this process, which saves importing torch each time."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["fakesift", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Outcome(stopped.value.code, *capsys.readouterr())

    handler = signal.getsignal(signal.SIGTERM)
    yield run
    signal.signal(signal.SIGTERM, handler)
