"""The console in Chromium, against a running service. Each test goes on from the one before."""

import csv
import io
import re
import socket
import subprocess
import sys
from zipfile import ZipFile

import httpx2
import numpy as np
import pytest
from playwright.sync_api import expect

from browser import PAGES, Tab, chromium
from clips import movie, panning, recording, speech
from fakesift.domain.service import PENDING
from fakesift_services.demo.media import cut_video, jpeg, snapshot, with_copied_region
from fakesift_services.schemas import ItemQuery
from pictures import SHARED, encoded
from running import Running
from servers import answers, eventually

HOSTILE = "![a](http://127.0.0.1:9/a.png) **b** <img src=x onerror=alert(1)> :smile: www.example.test $x$"


@pytest.fixture(scope="module")
def up(no_route_out, tmp_path_factory):
    with Running(tmp_path_factory.mktemp("up")) as service:
        service.connect()
        service.admin.set_policy(audit_share=0)
        eventually(lambda: answers("GET", f"{service.console_url}/_stcore/health"))
        yield service


@pytest.fixture(scope="module")
def browser(up):
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def admin(up, browser):
    return Tab(browser, up.console_url, up.keys["admin"])


@pytest.fixture(autouse=True)
def nothing_loads_from_outside(admin):
    yield
    assert admin.faults == []


def drop(up, tab, files):
    named = [{"name": name, "mimeType": "application/octet-stream", "buffer": one} for name, one in files.items()]
    tab.page.locator("input[type=file]").set_input_files(named)
    for name in files:
        card(tab, name).wait_for()
    caught_up(up)


def caught_up(up):
    """Scans and rounds yield to all else on the machine, so the page's own timeout starts only once they are done."""
    eventually(
        lambda: not any(one.status in PENDING for one in up.admin.items().items + up.admin.rounds().items), every_s=1
    )


def card(tab, name):
    return tab.page.locator(".stVerticalBlock").filter(has=tab.page.locator(".name", has_text=name)).last


def is_shown(media):
    """Decoded by the browser, whether a picture, a video or a sound."""
    return eventually(lambda: media.evaluate("one => one.naturalWidth > 0 || one.readyState >= 2"), 60)


def reviewed_name(tab):
    tab.settled()
    return tab.page.locator(".name").inner_text()


def decide(tab, key):
    """The name of the item that it labelled, once the next has come."""
    name = reviewed_name(tab)
    tab.page.keyboard.press(key)
    expect(tab.page.locator(".name").filter(has_text=name)).to_have_count(0)
    tab.settled()
    return name


def label_of(up, name):
    return up.admin.items(ItemQuery(search=name)).items[0].reviewer_label


def test_every_page_says_that_it_is_empty(admin):
    for title, text in zip(
        PAGES,
        (
            "Drop pictures",
            "Nothing is waiting",
            "Nothing has been uploaded",
            "Nothing has been scanned",
            "None yet",
            "first-admin",
        ),
        strict=True,
    ):
        admin.open(title)
        admin.sees(text)
        admin.photograph(f"empty-{title}")


def test_sign_in_needs_a_key_and_pages_follow_its_role(up, browser):
    tab = Tab(browser, up.console_url)
    tab.sign_in("fs_wrong")
    tab.sees("unknown or was revoked")
    tab.photograph("sign-in")

    tab.sign_in(f" {up.keys['submitter']} ")
    tab.settled("Scan")

    assert re.findall(r"[A-Z]\w+", tab.page.get_by_test_id("stSidebarNav").inner_text()) == ["Scan", "Items"]
    assert up.keys["submitter"] not in str(tab.page.context.cookies())
    tab.press("Sign out")
    expect(tab.page.locator("input[type=password]")).to_be_visible()
    tab.page.close()


def test_dropped_files_are_scanned_explained_and_shown(up, admin):
    admin.open("Scan")
    drop(
        up,
        admin,
        {
            "copied.jpg": jpeg(with_copied_region(0)),
            "cut.mp4": cut_video(),
            "voice.wav": recording(speech(4, voice=1)),
            "plain.jpg": jpeg(snapshot(0)),
            "silence.wav": recording(np.zeros(16_000)),
            "letter.txt": b"no picture",
        },
    )

    for name, words in {
        "copied.jpg": ("Flag", "Cloned: something was copied", "Suspicion", "Copied region", "Not checked"),
        "cut.mp4": ("Frames cut out at 0:02.0",),
        "voice.wav": ("Synthetic speech from",),
        "plain.jpg": ("Clear", "does not prove it authentic"),
        "silence.wav": ("Inconclusive", "silent"),
        "letter.txt": ("not a supported media file",),
    }.items():
        for text in words:
            expect(card(admin, name)).to_contain_text(text)
    for name in ("copied.jpg", "cut.mp4", "voice.wav"):
        assert is_shown(card(admin, name).locator(".frame > :is(img, video, audio)"))
        assert is_shown(card(admin, name).locator(".evidence img").last)

    card(admin, "copied.jpg").get_by_role("button", name="Hide overlays").click()
    expect(card(admin, "copied.jpg").locator(".box").first).to_be_hidden()
    video = card(admin, "cut.mp4").locator("video")
    video.evaluate("one => { one.playbackRate = 0.1 }")
    card(admin, "cut.mp4").get_by_role("button", name="Frames cut out at").first.click()
    assert video.evaluate("one => one.currentTime") == pytest.approx(1.7, abs=0.25)
    admin.page.reload()
    expect(card(admin, "copied.jpg")).to_contain_text("Flag")


def test_heic_hevc_and_amr_can_be_seen_or_heard(up, admin):
    files = {
        "made.mp4": movie(panning(10), container="mp4", codec="libx265"),
        "made.amr": b"#!AMR\n" + (b"\x3c" + bytes(range(31))) * 100,
    }
    if (formats := SHARED / "formats").exists():
        files |= {name: (formats / name).read_bytes() for name in ("heic-still.heic", "amr-narrowband.amr")}
    else:  # Nothing here writes HEIC, so its relative stands in.
        files["made.avif"] = encoded(snapshot(2), "AVIF")
    admin.press("Clear this list")
    admin.sees("Each file gets one of these decisions")

    drop(up, admin, files)

    for name in files:
        assert is_shown(card(admin, name).locator(".frame > :is(img, video, audio)"))


def test_media_is_not_served_without_signing_in(up, admin):
    address = admin.page.locator(".frame > img").first.evaluate("one => one.src")
    cookies = {one["name"]: one["value"] for one in admin.page.context.cookies()}

    assert httpx2.get(address, cookies=cookies).headers["content-type"] == "image/jpeg"
    assert httpx2.get(address, cookies=cookies, headers={"Origin": "http://127.0.0.1:9"}).status_code == 403
    assert httpx2.get(f"{up.console_url}/files/keys", cookies=cookies).status_code == 404
    for url in (address, f"{up.console_url}/files/export", f"{up.console_url}/_stcore/upload_file/a/b"):
        assert httpx2.get(url, cookies=dict.fromkeys(cookies, "guess")).status_code == 401


def test_review_is_blurred_and_decided_by_keyboard_and_a_reload_loses_nothing(up, browser, admin):
    admin.open("Review")
    admin.sees("among the most suspect")
    frame = admin.page.locator(".frame")
    expect(frame).to_have_css("filter", re.compile("blur"))
    admin.photograph("blurred")
    admin.page.keyboard.press("v")
    expect(frame).to_have_css("filter", "none")
    other = Tab(browser, up.console_url, up.keys["reviewer"])
    other.open("Review")
    assert reviewed_name(other) != reviewed_name(admin)
    other.page.close()

    admin.page.get_by_label("Note, saved").fill("seen twice")
    admin.page.keyboard.press("Tab")
    first = decide(admin, "4")
    second = reviewed_name(admin)
    admin.page.reload()
    admin.settled("Review")

    (label,) = up.admin.labels(up.admin.items(ItemQuery(search=first)).items[0].id)
    assert (label.label, label.note, label.reviewer, reviewed_name(admin)) == (
        "cloned",
        "seen twice",
        "first-admin",
        second,
    )
    expect(frame).to_have_css("filter", re.compile("blur"))
    decide(admin, "z")
    assert (reviewed_name(admin), label_of(up, first)) == (first, None)
    assert [label_of(up, decide(admin, key)) for key in "1us"] == ["real", "unsure", None]
    name = reviewed_name(admin)
    admin.confirm("Quarantine")
    admin.sees("Quarantined.")
    assert up.admin.items(ItemQuery(quarantined=True)).items[0].filename == name


def test_audit_hides_the_verdict_and_its_evidence(up, admin):
    up.admin.set_policy(audit_share=0.9)
    seeds = iter(range(1, 200, 2))
    while not up.admin.queue().entries.get("audit"):
        for seed in (next(seeds) for _ in range(8)):
            up.submitter.scan(jpeg(snapshot(seed)), filename=f"drawn-{seed}.jpg")
        up.admin.check_drift()  # It draws the audits first.

    admin.settled()
    while not admin.page.get_by_text("drawn at random").count():
        decide(admin, "1") if admin.page.locator(".name").count() else (admin.page.reload(), admin.settled("Review"))

    admin.sees("verdict is hidden during your audit")
    assert not re.search("Suspicion|Evidence|Clear", admin.page.locator(".stMain").inner_text())
    admin.photograph("audit")
    decide(admin, "1")
    up.admin.set_policy(audit_share=0)


def test_users_text_stays_text_in_pages_and_exports(up, admin):
    details = {"uploader_id": "=cmd|' /C calc'!A0", "external_id": "@SUM(1)", "metadata": {HOSTILE: HOSTILE}}
    item = up.submitter.scan(jpeg(with_copied_region(5)), filename=f"+{HOSTILE}", **details).id
    (
        up.reviewer.label(item, "cloned", HOSTILE),
        up.submitter.appeal(item, HOSTILE),
        up.admin.create_key(HOSTILE, "admin"),
    )

    def assert_only_text(least):
        eventually(lambda: admin.page.locator(".stMain").inner_text().count(HOSTILE) >= least, 60)
        assert not admin.page.locator("img[src=x], img[src*='a.png'], a[href*='example.test'], .katex").count()

    admin.open("Settings")
    assert_only_text(1)
    admin.photograph("settings")
    admin.open("Items")
    admin.page.get_by_label("Search").fill("**B** <")
    admin.page.keyboard.press("Enter")
    expect(admin.page.locator("table.rows tr")).to_have_count(2)
    with admin.page.expect_download() as export:
        admin.page.get_by_text("Export all that match").click()
    (row,) = csv.DictReader(io.StringIO(export.value.path().read_text("utf-8-sig")))
    assert (row["id"], row["filename"], row["external_id"]) == (item, f"'+{HOSTILE}", "'@SUM(1)")
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in row.values())
    admin.page.locator("table.rows a").click()
    assert_only_text(5)


def test_item_can_be_appealed_exported_held_and_erased(up, admin):
    item = admin.page.url.rpartition("=")[2]
    admin.settled()
    admin.photograph("item")
    admin.press("Grant")
    admin.sees("The appeal is decided")
    with admin.page.expect_download() as case:
        admin.page.get_by_text("Download the case file").click()
    assert ("media.jpg" in ZipFile(case.value.path()).namelist(), up.admin.item(item).reviewer_label) == (True, "real")

    admin.press("Legal hold")
    expect(admin.page.get_by_role("button", name="Erase")).to_be_disabled()
    admin.press("Lift the hold")
    admin.confirm("Erase")
    admin.sees("Erased.")
    assert up.admin.items(ItemQuery(id=[item])).items == []


def test_retrain_promote_roll_back_and_set_a_budget(up, admin):
    for seed in range(100, 124, 2):  # Enough that some are for training
        up.reviewer.label(up.submitter.scan(jpeg(snapshot(seed))).id, "ai_generated")
    (base,) = up.admin.models()
    admin.open("Models")

    admin.press("Retrain now")
    eventually(lambda: up.admin.rounds().items)
    caught_up(up)
    admin.sees("Not enough evidence")
    admin.settled()
    admin.confirm("Promote")
    admin.sees("Promoted.")
    assert [one.version != base.version for one in up.admin.models() if one.live] == [True]
    admin.confirm("Roll back")
    admin.sees("Rolled back.")
    assert [one.version for one in up.admin.models() if one.live] == [base.version]

    admin.page.get_by_label("Flagged or sent to review").fill("20")
    admin.page.keyboard.press("Enter")
    admin.sees("reviews a day")
    admin.press("Apply this budget")
    eventually(lambda: [one.summary["budget"]["review"] for one in up.admin.models() if one.live] == [0.2])
    expect(admin.page.locator("table.rows tr", has_text="A new budget")).to_contain_text("Promoted")
    admin.settled()


def test_monitor_and_settings(up, admin):
    admin.open("Monitor")
    admin.sees("between ")
    expect(admin.page.get_by_test_id("stVegaLiteChart")).to_have_count(2)

    admin.open("Settings")
    admin.page.get_by_label("Name").fill("Night shift")
    admin.press("Create a key")
    admin.sees(re.compile(r"fs_\w+"))
    for part, text in (
        ("Webhooks", "A secret signs"),
        ("Retention", "for ever"),
        ("Audit log", "Key created"),
        ("Queue and", "Share of them"),
    ):
        admin.page.get_by_text(part).first.click()
        admin.sees(text)
        admin.photograph(f"settings-{part}")
    for schedule, answer in (("nightly", "not like cron"), ("0 4 * * 1", re.compile("^Saved"))):
        admin.page.get_by_label("Schedule, as for cron").fill(schedule)
        admin.press("Save")
        admin.sees(answer)
    assert (up.admin.policy().schedule, up.events("console")) == ("0 4 * * 1", [])


def test_every_page_says_when_the_api_is_down(up, browser):
    """With a console of its own, since that of `up` stops with it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, "-m", "fakesift_ui", up.url, str(listener.fileno()), "--max-upload-mb=1"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=[listener.fileno()], env=up.environment):
            tab = Tab(browser, f"http://127.0.0.1:{listener.getsockname()[1]}", up.keys["admin"])
            assert up.stop() == 0

            for title in (*PAGES[1:], PAGES[0]):
                tab.open(title)
                tab.sees("The service is not answering")
                tab.photograph(f"down-{title}")
            tab.press("Sign out")
            tab.sign_in(up.keys["admin"])
            tab.sees("The service is not answering")
