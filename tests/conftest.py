import signal
import sys
from dataclasses import dataclass
from functools import partial

import pytest
from hypothesis import settings

from fakesift import Scanner
from fakesift.features.pipeline import Pipeline
from fakesift.learning.labels import training_files
from fakesift.learning.train import train_bundle
from fakesift.models.bundle import save_bundle
from fakesift_services.cli.main import main
from pictures import blobs, photo_crop, write_classes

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
