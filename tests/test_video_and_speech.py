"""Whole scans of faces, video and speech, mostly with a toy model whose classes are plain to see."""

import json

import numpy as np
import pytest

from clips import movie, music, panning, portrait, recording, side_by_side, speech, swaying, with_packets_ruined
from fakesift import Scanner
from fakesift.media.parts import SAMPLE_RATE
from pictures import blobs, encoded, photo_crop

NEW = 20  # Seeds and sentences from here on are not trained on.


@pytest.fixture(scope="module")
def toy(media_bundle):
    return Scanner(media_bundle)


def skips(report):
    return {skip.analysis: (skip.reason, skip.failed) for skip in report.skipped}


def test_each_class_is_learned_in_each_modality(toy):
    files = [
        encoded(portrait(NEW)),
        encoded(portrait(NEW, swapped=True)),
        movie(swaying(portrait(NEW), 3)),
        movie(swaying(portrait(NEW, swapped=True), 3)),
        movie(swaying(blobs(NEW), 3)),
        recording(speech(4, NEW)),
        recording(speech(4, NEW, voice=1)),
    ]

    said = [toy.scan(content).label for content in files]

    assert said == ["real", "deepfake", "real", "deepfake", "ai_generated", "real", "cloned"]


def test_only_the_swapped_face_of_several_gets_a_finding(toy):
    report = toy.scan(encoded(side_by_side(portrait(NEW), portrait(NEW + 1, swapped=True), portrait(NEW + 2))))

    (finding,) = report.findings
    assert (report.label, finding.technique, finding.start_s) == ("deepfake", "face_swap", None)
    assert 256 < finding.box[0] < finding.box[2] < 512


@pytest.mark.long
def test_ten_seconds_of_fake_face_in_five_minutes_are_found_and_placed(toy):
    real, fake = portrait(NEW), portrait(NEW, swapped=True)

    report = toy.scan(movie([*swaying(real, 171, 2), *swaying(fake, 10, 2), *swaying(real, 119, 2)], rate=2))

    (finding,) = (one for one in report.findings if one.technique == "face_swap")
    assert (report.decision, report.label, report.duration_s) == ("flag", "deepfake", 300)
    assert (finding.start_s, finding.end_s) == pytest.approx((171, 181), abs=2.5)
    assert 342 <= finding.frame < 362
    assert finding.box is not None


def test_ten_seconds_of_fake_voice_in_five_minutes_are_found_and_placed(toy):
    report = toy.scan(recording(np.concatenate([speech(200, NEW), speech(10, NEW, voice=1), speech(90, NEW)])))

    (finding,) = report.findings
    assert (report.decision, finding.technique, finding.box) == ("flag", "synthetic_speech", None)
    assert (finding.start_s, finding.end_s) == pytest.approx((200, 210), abs=2.5)
    assert "advisory" in finding.summary


def test_fake_voice_over_real_footage_is_found(toy):
    report = toy.scan(movie(swaying(portrait(NEW), 4), [speech(4, NEW, voice=1)]))

    assert (report.modality, report.label) == ("video", "cloned")
    assert {finding.technique for finding in report.findings} == {"synthetic_speech"}


@pytest.mark.parametrize("kind", ["PNG", "WEBP", "GIF"])
def test_late_frames_of_an_animation_are_seen(toy_bundle, kind):
    frames = [*map(photo_crop, range(100, 109)), *map(blobs, range(100, 106))]

    report = Scanner(toy_bundle).scan(encoded(frames[0], kind, save_all=True, append_images=frames[1:], duration=2000))

    assert (report.modality, report.duration_s, report.label) == ("image", None, "ai_generated")
    assert all(finding.frame >= 9 and finding.end_s > 18 for finding in report.findings)


def test_every_page_of_a_tiff_is_seen(toy_bundle):
    report = Scanner(toy_bundle).scan(encoded(photo_crop(100), "TIFF", save_all=True, append_images=[blobs(100)]))

    assert (report.label, [finding.frame for finding in report.findings]) == ("ai_generated", [1])


def test_no_face_and_no_sound_are_skips_that_leave_a_video_clear(scanner):
    report = scanner.scan(movie(swaying(photo_crop(0), 2)))

    assert report.decision == "clear"
    assert skips(report).items() >= {"face_swap": ("no face", False), "synthetic_speech": ("no sound", False)}.items()


def test_music_under_a_video_is_not_judged_as_a_voice(scanner):
    report = scanner.scan(movie(swaying(photo_crop(0), 3), [music(3)]))

    assert (report.decision, skips(report)["synthetic_speech"]) == (
        "clear",
        ("no speech was found in the sound", False),
    )


def test_broken_soundtrack_keeps_a_video_from_clear_but_a_finding_stands(toy):
    real, fake = (
        toy.scan(with_packets_ruined(movie(swaying(portrait(NEW, swapped), 4), [speech(4, NEW)]), "audio"))
        for swapped in (False, True)
    )

    assert (real.decision, real.score, real.skipped[0].analysis) == ("inconclusive", None, "synthetic_speech")
    assert (fake.label, real.skipped[0].failed, fake.skipped[0].failed) == ("deepfake", True, True)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: recording(np.zeros(3 * SAMPLE_RATE)), "silent"),
        (lambda: recording(music(6)), "no speech"),
        (lambda: recording(speech(0.6)), "too short"),
        (lambda: movie([photo_crop(0)] * 2), "too short"),
        (lambda: movie([photo_crop(0).resize((48, 48))] * 20), "too small"),
    ],
)
def test_clip_with_nothing_to_judge_is_inconclusive_rather_than_real(scanner, make, reason):
    report = scanner.scan(make())

    assert (report.decision, report.label, report.score) == ("inconclusive", None, None)
    assert reason in report.skipped[0].reason


def test_model_that_knows_only_pictures_clears_no_video(toy_bundle):
    report = Scanner(toy_bundle).scan(movie(swaying(photo_crop(100), 2)))

    assert (report.decision, report.skipped[0].reason) == ("inconclusive", "this model was not trained on any video")


def test_default_model_suspects_a_stock_voice_whatever_its_level_rate_and_layout(scanner):
    sound = speech(8, NEW, voice=1)
    files = [
        recording(sound),
        recording(sound / 20),
        recording(sound, sound_rate=48_000, layout="stereo"),
        recording(sound, container="flac", sound_codec="flac", sound_rate=44_100, layout="5.1"),
    ]

    reports = [scanner.scan(content) for content in files]

    assert {report.decision for report in reports} <= {"flag", "review"}
    assert [report.score for report in reports] == pytest.approx([reports[0].score] * 4, abs=0.04)


def test_report_is_the_same_from_the_cache_and_in_a_batch(scanner, tmp_path):
    for name in "ab":
        (tmp_path / name).write_bytes(movie(swaying(portrait(ord(name)), 3), [speech(3)]))
    caching = Scanner()

    fresh, cached = ({report.path: report for report in caching.scan_many([tmp_path])} for _ in range(2))

    assert fresh == cached
    assert {path: scanner.scan(path).score for path in fresh} == pytest.approx(
        {path: report.score for path, report in fresh.items()}, abs=0.01
    )


def test_model_that_knows_no_cuts_says_so(cli, toy, media_bundle, tmp_path):
    (path := tmp_path / "a.mkv").write_bytes(movie(panning(10)))

    outcome = cli("scan", path, "--model", media_bundle, "--profile", "continuous")

    assert (outcome.status, "trained to find cuts" in outcome.err) == (2, True)
    assert "frame_cut" in skips(toy.scan(path))


def test_evaluation_gives_each_modality_and_each_head_a_figure(cli, media_folder, media_bundle, tmp_path):
    rows = [f"{path},{path.parent.name}" for path in sorted(media_folder.glob("*/[1-5].*"))]
    (sheet := tmp_path / "labels.csv").write_text("\n".join(["path,label", *rows]))

    evaluation = json.loads(cli("evaluate", sheet, "--model", media_bundle, "--json").out)

    assert evaluation["figures"]["by_modality"].keys() == {"image", "video", "audio"}
    assert {one["head"] for one in evaluation["heads"]} >= {"vit", "face_vit", "temporal", "whisper", "acoustics"}
    assert evaluation["cross_validation"]["auc"]["value"] > 0.8


def test_recording_labelled_deepfake_is_explained_before_any_work(cli, tmp_path):
    (tmp_path / "set" / "deepfake").mkdir(parents=True)
    (tmp_path / "set" / "deepfake" / "call.wav").write_bytes(recording(speech(2)))

    outcome = cli("train", tmp_path / "set", "--out", tmp_path / "model")

    assert (outcome.status, "Label an imitated voice cloned" in outcome.err) == (2, True)
