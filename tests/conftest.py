import os
import signal
import sys
from dataclasses import dataclass
from functools import partial

import pytest
from filelock import FileLock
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


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="also run the scenarios that take minutes each")


def pytest_runtest_setup(item):
    if item.get_closest_marker("long") and not item.config.getoption("--long"):
        pytest.skip("takes minutes: run with --long")


@pytest.fixture(scope="session")
def run_folder(tmp_path_factory):
    """Shared by xdist's workers, so that neither makes what the other has."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


def made_once(path, make):
    with FileLock(f"{path}.lock"):
        if not path.exists():
            make(path)
    return path


def trained_on(folder):
    return made_once(
        folder.with_suffix(".fakesift"), lambda path: save_bundle(train_bundle(training_files(folder)).bundle, path)
    )


@pytest.fixture(scope="session", autouse=True)
def private_home(run_folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FAKESIFT_HOME", str(run_folder / "home"))
        yield


@pytest.fixture(scope="session")
def scanner():
    """The default model, with no cache to hide a difference between two scans."""
    return Scanner(runner=partial(Pipeline, cache=False))


@pytest.fixture(scope="session")
def toy_folder(run_folder):
    makers = {"real": photo_crop, "AI-generated": blobs}
    return made_once(run_folder / "toy", partial(write_classes, makers=makers, seeds=range(15)))


@pytest.fixture(scope="session")
def toy_bundle(toy_folder):
    """The path of a model that flags `blobs`."""
    return trained_on(toy_folder)


def write_media(root):
    write_classes(root, {"real": portrait, "deepfake": partial(portrait, swapped=True)}, range(1, 13))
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


@pytest.fixture(scope="session")
def media_folder(run_folder):
    return made_once(run_folder / "media", write_media)


@pytest.fixture(scope="session")
def media_bundle(media_folder):
    """The path of a model that flags swapped portraits, videos of `blobs`, and voice 1."""
    return trained_on(media_folder)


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
