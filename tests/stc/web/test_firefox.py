"""The pages' main paths in a stock Firefox, which Playwright cannot drive. The other tests use Chromium."""

import os
import re
import shutil
import socket

import pytest

import stc
from stc.evaluation import Qrels, Run

marionette = pytest.importorskip("marionette_driver.marionette")
Wait = pytest.importorskip("marionette_driver.wait").Wait
pytestmark = pytest.mark.browser

PATIENCE = 180  # seconds
ENTER = "\ue007"
MARKUP = "下雪 <b>多穿点</b>"
PAIRS = [("天气冷", MARKUP), ("晚饭", "饺子真好吃"), ("晚饭", "饺子，蘸醋，再来点蒜"), ("找谁", "外卖请打13812345678")]
GOOD = Run.from_replies("good", "", {"t1": [MARKUP], "t2": ["吃饺子"]})
BAD = Run.from_replies("bad", "", {"t1": ["喝热水"], "t2": ["不知道"]})
POSTS = {"t1": "下雪了", "t2": "晚饭吃什么"}


class Page:
    def __init__(self, driver):
        self.driver = driver

    def find(self, selector):
        """Waits until it is shown: a page's forms are hidden until its first request has been answered."""
        element = self.driver.find_element("css selector", selector)
        Wait(self.driver, PATIENCE).until(lambda _: element.is_displayed(), message=f"{selector} stays hidden")
        return element

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((each) => each.innerText)"
        return self.driver.execute_script(script, [selector])

    def shows(self, selector, *patterns):
        """Waits until the selected elements' texts match the patterns, one each."""

        def matches(_):
            texts = self.texts(selector)
            return len(texts) == len(patterns) and all(map(re.search, patterns, texts))

        Wait(self.driver, PATIENCE).until(matches, message=f"{selector} does not show {patterns}")

    def say(self, text):
        """Waits for every column, since one that fills late moves what a click aims at."""
        self.find("#text").clear()
        self.find("#text").send_keys(text + ENTER)
        self.find("#columns > section")
        self.shows("[aria-busy=true]")


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    program = shutil.which(os.environ.get("STC_FIREFOX", "firefox-esr"))
    if program is None:
        pytest.skip("no firefox-esr on PATH, and no STC_FIREFOX")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    folder = str(tmp_path_factory.mktemp("firefox"))
    driver = marionette.Marionette(bin=program, port=port, headless=True, workspace=folder, gecko_log=folder)
    driver.start_session()
    driver.timeout.implicit = PATIENCE
    yield Page(driver)
    driver.quit(in_app=False)
    driver.cleanup()


@pytest.fixture(scope="module")
def playground(start_shared, tmp_path_factory):
    path = stc.index(PAIRS, tmp_path_factory.mktemp("playground") / "w").path
    return start_shared("serve", "-w", path, "-s", "R2", "-s", "hybrid")[0]


def test_a_post_gets_replies_with_confidence_or_the_reason_for_none(firefox, playground):
    firefox.driver.navigate(playground)
    firefox.say("下雪了")
    firefox.shows("#system-R2 .reply", MARKUP)
    firefox.shows("#system-R2 .why", "天气冷")
    firefox.say("晚饭")
    firefox.shows("#system-hybrid li:first-child .reply", "饺子")
    firefox.shows("#system-hybrid li:first-child .confidence", r"\d+% sure")
    firefox.say("找谁")
    firefox.shows("#system-hybrid .reason", "withheld")
    assert "138" not in firefox.find("#system-hybrid > div").text  # the heading may say "138 ms"


def test_a_chat_goes_on_from_a_pick_and_outlasts_reload_and_back(firefox, playground):
    firefox.driver.navigate(playground)
    firefox.shows("#systems button", "R2", "hybrid")
    firefox.find("label:has(#chatting)").click()
    firefox.say("饺子呢")
    firefox.shows(".bubble", "饺子呢", PAIRS[1][1])
    firefox.find("#system-R2 li:nth-child(2) .use").click()
    firefox.say("下雪了")
    firefox.shows(".bubble", "饺子呢", PAIRS[2][1], "下雪了", MARKUP)
    firefox.driver.refresh()
    firefox.shows(".bubble", "饺子呢", PAIRS[2][1], "下雪了", MARKUP)
    firefox.driver.go_back()
    firefox.shows(".bubble", "饺子呢", PAIRS[2][1])


def test_the_reports_controls_work_and_outlast_a_reload(firefox, tmp_path):
    qrels = Qrels({"t1": {MARKUP: 2, "喝热水": 1}, "t2": {"吃饺子": 2}})
    report = stc.compare(qrels, [GOOD, BAD], trials=100).save_html(tmp_path / "report.html", POSTS)
    firefox.driver.navigate(report.as_uri())
    firefox.shows("#topics h3", "下雪了|晚饭", "下雪了|晚饭")
    firefox.shows("#pair-0-1", r"\+0\.833")
    firefox.find("#measure label:nth-of-type(2)").click()
    firefox.find("#pair-1-0").click()
    firefox.find("[type=search]").send_keys("多穿点")
    for _ in range(2):
        firefox.shows("#tally", r"P\+ of bad minus good")
        firefox.shows("#topics li", "喝热水", MARKUP)
        assert firefox.find("[type=search]").get_property("value") == "多穿点"
        firefox.driver.refresh()


def test_an_assessor_labels_with_the_keys(firefox, start, tmp_path):
    (tmp_path / "topics").write_text("t1\t下雪了\nt2\t晚饭吃什么\n", "utf-8")
    url, _ = start("judge", GOOD.save(tmp_path), "--topics", tmp_path / "topics", "-w", tmp_path / "w")
    firefox.driver.navigate(url)
    firefox.find("#name").send_keys("Mei" + ENTER)
    firefox.shows("#count", "0 of 2")
    firefox.driver.actions.sequence("key", "keyboard").send_keys("2").perform()
    firefox.shows("#count", "1 of 2")
    firefox.driver.refresh()
    firefox.shows("#count", "1 of 2")
