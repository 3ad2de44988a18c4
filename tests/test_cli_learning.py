import json
import shutil

import pytest

from fakesift import Scanner
from fakesift.models.bundle import load_bundle
from pictures import blobs, encoded, photo_crop, stripes, write_classes


def write_sheet(folder, path, collection_of):
    rows = [f"{file},{file.parent.name},{collection_of(file)}" for file in sorted(folder.glob("*/*.jpg"))]
    path.write_text("\n".join(["path,label,collection", *rows]))
    return path


def test_model_learns_several_classes_and_leaves_out_what_it_cannot_use(cli, tmp_path):
    folder = write_classes(tmp_path / "set", {"real": photo_crop, "ai_generated": blobs, "cloned": stripes}, range(12))
    (folder / "real" / "broken.jpg").write_bytes(b"\xff\xd8\xff")
    shutil.copy(folder / "cloned" / "0.jpg", folder / "real" / "mislabelled.jpg")

    outcome = cli("train", folder, "--out", tmp_path / "model", "--views", 1)

    assert outcome.status == 0
    assert all(text in outcome.err for text in ("broken.jpg", "mislabelled.jpg", "too few to be sure"))
    scanner = Scanner(tmp_path / "model")
    said = [scanner.scan(encoded(make(100))).label for make in (photo_crop, blobs, stripes)]
    assert said == ["real", "ai_generated", "cloned"]


def test_whole_collections_are_held_out_when_there_are_enough(cli, toy_folder, tmp_path):
    sheet = write_sheet(toy_folder, tmp_path / "labels.csv", lambda file: f"source-{int(file.stem) % 3}")

    outcome = cli("train", sheet, "--out", tmp_path / "model", "--flag-budget", 0.1, "--review-budget", 0.2)

    bundle = load_bundle(tmp_path / "model")
    assert "without its collection" in outcome.out
    assert (bundle.budget.flag, bundle.budget.review) == (0.1, 0.2)
    replayed, kept = ({case.group for case in one} for one in (bundle.memory.replay, bundle.memory.reference))
    assert (len(replayed), len(kept), replayed & kept) == (15, 15, set())
    assert len(bundle.training["figures"]["by_collection"]) == 3


def test_training_again_gives_the_same_model(cli, toy_folder, toy_bundle, tmp_path):
    shutil.copy(toy_bundle, tmp_path / "model")

    outcome = cli("train", toy_folder, "--out", tmp_path / "model")

    assert load_bundle(toy_bundle).version in outcome.out
    assert (tmp_path / "model").read_bytes() == toy_bundle.read_bytes()


@pytest.mark.parametrize("makers", [{"real": photo_crop}, {"real": photo_crop, "cloned": lambda _: stripes(0)}])
def test_too_little_to_learn_from_is_said(cli, tmp_path, makers):
    outcome = cli("train", write_classes(tmp_path / "set", makers, range(4)), "--out", tmp_path / "model")

    assert (outcome.status, (tmp_path / "model").exists()) == (2, False)
    assert "Training on image files needs real ones and at least one class of fake" in outcome.err


def test_out_never_replaces_the_labels(cli, toy_folder, tmp_path):
    sheet = write_sheet(toy_folder, tmp_path / "labels.csv", lambda _: "")

    assert cli("train", sheet, "--out", sheet).status == 2
    assert sheet.read_text().startswith("path,label")


def test_evaluation_gives_figures_and_a_page_in_which_names_stay_text(cli, toy_bundle, tmp_path):
    folder = write_classes(tmp_path / "set", {"real": photo_crop, "ai_generated": blobs}, range(100, 110))
    (folder / "real" / "<b>empty.jpg").touch()
    sheet = write_sheet(folder, tmp_path / "labels.csv", lambda file: "<script>x</script>")

    outcome = cli("evaluate", sheet, "--model", toy_bundle, "--json", "--report", tmp_path / "page.html")

    evaluation, page = json.loads(outcome.out), (tmp_path / "page.html").read_text()
    overall = evaluation["figures"]["overall"]
    assert (overall["reals"], overall["fakes"], overall["auc"]["value"]) == (10, 10, 1)
    assert overall["auc"]["low"] < 1
    assert evaluation["confusion"]["ai_generated"]["ai_generated"] == 10 * overall["recall"]["value"] > 0
    assert evaluation["cross_validation"]["auc"]["value"] > 0.9
    assert [one["reason"] for one in evaluation["left_out"]] == ["the file is empty"]
    assert page.count("<img") == 4
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    assert "<b>" not in page


def test_real_files_alone_give_a_false_alarm_rate(cli, toy_bundle, tmp_path):
    folder = write_classes(tmp_path / "set", {"real": photo_crop}, range(100, 104))

    outcome = cli("evaluate", folder, "--model", toy_bundle, "--report", tmp_path / "page.html")

    assert outcome.status == 0
    assert "Reals flagged      0.000 (0.000-0.602)" in outcome.out
    assert "No cross-validation" in outcome.out
