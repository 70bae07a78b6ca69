import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import stc

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PATIENCE_MS = 180_000  # a system's first reply may have to import torch and compile kernels


def starter():
    """Starts `stc ARGS...` on a free loopback port; gives its address and its process."""
    processes = []

    def started(*args, **options):
        command = [sys.executable, "-m", "stc", *map(str, args), "--port", "0"]
        processes.append(
            subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=Path(stc.__file__).parents[1], **options)
        )
        return re.search(r"http://\S+", processes[-1].stdout.readline())[0], processes[-1]

    yield started
    for process in processes:
        process.kill()
        process.communicate()


start = pytest.fixture(starter, name="start")
start_shared = pytest.fixture(starter, name="start_shared", scope="module")


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which(os.environ.get("STC_CHROMIUM", "chromium"))
    if chromium is None:
        pytest.skip("no chromium on PATH, and no STC_CHROMIUM")
    api = pytest.importorskip("playwright.sync_api")
    api.expect.set_options(timeout=PATIENCE_MS)
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    """A phone's screen. The test fails on a script error, a dialog, an outside request or a sideways scroll."""
    page = browser.new_page(viewport={"width": 375, "height": 740}, color_scheme="dark")
    page.set_default_timeout(PATIENCE_MS)
    faults = []
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    page.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), lambda route: (faults.append(route.request), route.abort()))
    yield page
    width = page.evaluate("document.documentElement.scrollWidth")
    page.close()
    assert (faults, width) == ([], 375)
