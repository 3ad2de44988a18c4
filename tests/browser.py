"""Debian's Chromium, at the console."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

PAGES = ("Scan", "Review", "Items", "Monitor", "Models", "Settings")
expect.set_options(timeout=60_000)


@contextmanager
def chromium():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs Debian's chromium")
    with sync_playwright() as playwright:
        resolves_nothing = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=program, args=[resolves_nothing])


class Tab:
    """`faults` collects requests to other hosts, what the page's policy blocked, script errors and dialogs."""

    def __init__(self, browser, url, key=None):
        self.url, self.faults = url, []
        self.page = page = browser.new_page(viewport={"width": 1366, "height": 850})
        page.set_default_timeout(60_000)
        page.on("request", lambda one: self._is_own(one.url) or self.faults.append(one.url))
        page.on("console", lambda one: "Content Security Policy" in one.text and self.faults.append(one.text))
        page.on("pageerror", self.faults.append)
        page.on("dialog", self.faults.append)
        page.goto(url)
        if key:
            self.sign_in(key)
            self.settled("Scan")

    def sign_in(self, key):
        self.page.locator("input[type=password]").fill(key)
        self.page.keyboard.press("Enter")

    def open(self, title):
        self.page.get_by_test_id("stSidebarNav").get_by_role("link", name=title).click()
        self.settled(title)

    def settled(self, title=None):
        if title:
            self.page.get_by_role("heading", name=title, exact=True, level=1).wait_for()
        self.page.locator("[data-test-script-state=notRunning]").wait_for()
        assert not self.page.get_by_test_id("stException").count()

    def sees(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def press(self, title):
        self.page.get_by_role("button", name=title).first.click()

    def confirm(self, title):
        self.press(title)
        self.press("Yes, ")

    def photograph(self, name):
        """Only if SCREENSHOTS names a folder."""
        if folder := os.environ.get("SCREENSHOTS"):
            self.page.wait_for_timeout(1500)
            self.page.screenshot(path=Path(folder, f"{name}.png"))

    def _is_own(self, url):
        return url.startswith(("data:", "blob:")) or urlsplit(url).netloc == urlsplit(self.url).netloc
