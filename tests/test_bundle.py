import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fakesift import BundleError, Scanner
from fakesift.learning.adapt import adapt
from fakesift.models.archive import read_archive, write_archive
from fakesift.models.bundle import load_bundle, save_bundle
from fakesift.models.thresholds import Budget
from sketches import base_memory, sketches_of, traffic


def with_manifest(source, target, change):
    members = read_archive(source)
    manifest = json.loads(members["manifest.json"])
    change(manifest)
    write_archive(members | {"manifest.json": json.dumps(manifest).encode()}, target)
    return target


def test_round_trip_keeps_everything(media_bundle, tmp_path):
    first = load_bundle(media_bundle)

    save_bundle(first, tmp_path / "again")

    before, after = read_archive(media_bundle), read_archive(tmp_path / "again")
    assert before.keys() == after.keys()
    # LightGBM rewrites the comments of a model that it has loaded.
    assert all(before[name] == after[name] for name in before if not name.endswith(".txt"))
    trees = [bundle.classifier.detectors[0].ensemble.forest for bundle in (first, load_bundle(tmp_path / "again"))]
    assert trees[0].dump_model()["tree_info"] == trees[1].dump_model()["tree_info"]


@pytest.fixture(scope="module")
def memory():
    return base_memory()


@settings(max_examples=8)
@given(st.integers(0, 999), st.integers(0, 12), st.floats(0.001, 0.05), st.floats(1, 9))
def test_any_adapted_bundle_judges_alike_after_a_round_trip(toy_bundle, memory, seed, labels, flag, ratio):
    taught = adapt(memory, traffic(seed, labels, new=12 - labels)).memory
    before = load_bundle(toy_bundle).adapted(taught, Budget(flag, flag * ratio))

    save_bundle(before, path := toy_bundle.with_name("adapted"))

    after, probes = load_bundle(path), sketches_of(traffic(seed + 1, 5, 5, 5))
    assert (after.version, after.budget, after.thresholds) == (before.version, before.budget, before.thresholds)
    assert after.memory.log_odds(probes) == pytest.approx(before.memory.log_odds(probes), abs=1e-4)


def test_bundle_holds_only_data(toy_bundle):
    assert {name.rsplit(".")[-1] for name in zipfile.ZipFile(toy_bundle).namelist()} == {"json", "safetensors", "txt"}


@given(st.data())
def test_changed_byte_is_an_error_or_changes_nothing(toy_bundle, data):
    content = bytearray(toy_bundle.read_bytes())
    # The ZIP structure sits at both ends.
    content[data.draw(st.integers(-700, 700) | st.integers(0, len(content) - 1))] ^= data.draw(st.integers(1, 255))
    damaged = toy_bundle.with_name("damaged")
    damaged.write_bytes(content)

    try:
        version = load_bundle(damaged).version
    except BundleError:
        return
    assert version == load_bundle(toy_bundle).version


def test_member_swapped_inside_a_valid_zip_is_an_error(toy_bundle, tmp_path):
    with zipfile.ZipFile(toy_bundle) as source, zipfile.ZipFile(tmp_path / "edited", "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b'"prior_real": 0.5', b'"prior_real": 0.9'))

    with pytest.raises(BundleError, match="checksums"):
        load_bundle(tmp_path / "edited")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda manifest: manifest.update(format=5), "newer fakesift"),
        (lambda manifest: manifest.update(format=3), "Train it again"),
        (lambda manifest: manifest["extractors"][0].update(version=99), "version 99 of the extractor 'vit'"),
        (lambda manifest: manifest.pop("thresholds"), "damaged"),
    ],
)
def test_bundle_that_this_release_cannot_run_says_why(toy_bundle, tmp_path, change, message):
    with pytest.raises(BundleError, match=message):
        Scanner(with_manifest(toy_bundle, tmp_path / "other", change))
