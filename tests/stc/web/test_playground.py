import json
import re
import tarfile
from pathlib import Path

import pytest

import stc

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.browser

HOSTILE = "下雪 </script><script>alert(1)</script><img src=x onerror=alert(2)>"
PAIRS = [
    ("天气 <i>冷</i>", HOSTILE),
    ("晚饭", "饺子真好吃"),
    ("晚饭", "饺子，蘸醋，再来点蒜"),
    ("找谁", "外卖请打13812345678"),
]
# Counts the words in explanations that are set on more than one line.
BROKEN_WORDS = """() => [...document.querySelectorAll(".why dt, .features span")].flatMap(({firstChild: text}) =>
    [...text.data.matchAll(/[A-Za-z]+/g)].filter((word) => {
      const range = new Range();
      range.setStart(text, word.index);
      range.setEnd(text, word.index + word[0].length);
      return range.getClientRects().length > 1;
    })).length"""


@pytest.fixture(scope="module")
def small(start_shared, tmp_path_factory):
    path = stc.index(PAIRS, tmp_path_factory.mktemp("playground") / "w").path
    return start_shared("serve", "-w", path, "-s", "R2", "-s", "hybrid")[0]


@pytest.fixture(scope="module")
def trained(start_shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("generators")
    with tarfile.open(Path(__file__).parents[2] / "released/workspace.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return start_shared("serve", "-w", folder / "workspace")[0]


def settled(page):
    expect(page.locator("#columns > section").first).to_be_visible()
    expect(page.locator("[aria-busy=true]")).to_have_count(0)


def say(page, text):
    def is_about_it(request):  # a changed setting asks again about the post before
        return request.url.endswith("/reply") and request.post_data_json["context"][-1] == text

    page.get_by_label("Your post").fill(text)
    with page.expect_request(is_about_it) as request:
        page.keyboard.press("Enter")
    settled(page)
    return request.value.post_data_json


def chat(page, url):
    page.goto(url)
    expect(page.locator("#systems button").first).to_be_visible()
    page.get_by_label("Chat").check()


def test_texts_stay_text_and_a_wrong_post_gets_a_message(page, small):
    page.goto(small)
    say(page, "下雪了")
    expect(page.locator("#system-R2 .reply")).to_have_text(HOSTILE)
    expect(page.locator("#system-R2 .why")).to_contain_text("天气 <i>冷</i>")
    for text, message in (("   ", "Write something"), ("好" * 12_300, "12,300 characters")):
        page.get_by_label("Your post").fill(text)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text(message)
    expect(page.get_by_label("Your post")).to_have_value(text)


def test_a_slow_start_keeps_the_post_and_takes_no_choice_that_it_would_undo(page, small):
    held = []
    page.route("**/systems", lambda route: held.append(route))
    page.goto(small)
    page.get_by_label("Chat").click(force=True)
    expect(page.get_by_label("Chat")).not_to_be_checked()
    page.get_by_label("Your post").fill("下雪了")
    page.keyboard.press("Enter")
    while not held:
        page.wait_for_timeout(20)
    held[0].continue_()
    expect(page.locator("#system-R2 .reply")).to_have_text(HOSTILE)


def test_confidence_and_what_was_withheld(page, small):
    page.goto(small)
    say(page, "晚饭")
    expect(page.locator("#system-hybrid .confidence").first).to_have_text(re.compile(r"\d+% sure"))
    say(page, "找谁")
    expect(page.locator("#system-hybrid .reason")).to_contain_text("withheld")
    expect(page.locator("#system-hybrid .withheld")).to_contain_text("(1)")
    expect(page.locator("#system-hybrid > div")).not_to_contain_text("138")  # the heading may say "138 ms"


def test_a_pick_stays_through_settings_and_back(page, small):
    chat(page, small)
    say(page, "饺子呢")
    expect(page.locator(".bubble")).to_have_text(["饺子呢", PAIRS[1][1]])
    page.locator("#system-R2 .use").nth(1).click()
    page.get_by_label("Replies").select_option("3")
    page.get_by_role("link", name="API").click()
    expect(page.get_by_text("/v1/chat/completions")).to_be_visible()
    page.go_back()
    settled(page)
    expect(page.locator(".bubble.picked")).to_have_text(PAIRS[2][1])
    expect(page.locator("#system-R2 .use").nth(1)).to_have_attribute("aria-pressed", "true")
    expect(page.get_by_label("Replies")).to_have_value("3")
    assert say(page, "下雪了")["context"] == ["饺子呢", PAIRS[2][1], "下雪了"]
    page.go_back()
    expect(page.locator(".bubble")).to_have_text(["饺子呢", PAIRS[2][1]])


def test_turns_keep_their_speakers_when_one_gets_no_reply_or_fails(page, small):
    chat(page, small)
    say(page, "qzxv")
    page.route("**/reply", lambda route: route.abort())
    say(page, "下雪了")
    assert say(page, "下雪了")["context"] == ["qzxv", "下雪了"]
    page.unroute("**/reply")
    page.get_by_role("button", name="Retry").first.click()
    expect(page.locator(".bubble:not(.mine)")).to_have_text([HOSTILE])
    expect(page.locator(".bubble.mine")).to_have_text(["qzxv", "下雪了"])


def test_a_thumb_down_takes_the_reply_away(page, small):
    page.goto(small)
    say(page, "饺子好不好")
    thumb = page.locator("#system-R2").get_by_label("Bad reply").first
    thumb.click()
    expect(thumb).to_have_attribute("aria-pressed", "true")
    page.reload()
    expect(page.locator("#system-R2 .reply")).to_have_text([PAIRS[2][1]])
    expect(page.locator("#system-R2 .reason")).to_contain_text("thumbs down")


def test_generators_take_a_topic_and_a_seed_and_say_so(page, trained):
    page.goto(trained)
    say(page, "今天终于下雪了")
    expect(page.locator("#topic option").nth(3)).to_have_text(re.compile(r"2:( \S+){6}"))
    page.get_by_role("slider").fill("1.5")
    page.locator("#topic").select_option("2")
    page.locator("#seed").fill("7")
    sent = say(page, "明天就要考试了")
    assert (sent["noise"], sent["topic"], sent["seed"]) == (1.5, 2, 7)
    expect(page.locator("#system-G1 .about")).to_contain_text("with topic 2 and noise N(0, 1.5)")


@pytest.mark.parametrize("width", [1920, 1200, 375])
def test_four_columns_with_reasons_are_readable(page, trained, width):
    page.set_viewport_size({"width": width, "height": 900})
    page.goto(f"{trained}#{json.dumps({'systems': ['hybrid', 'R4', 'G1', 'dawnet']})}")
    say(page, "今天终于下雪了，好冷")
    expect(page.locator("#system-R4 .features").first).to_be_visible()
    expect(page.locator("#system-dawnet .why").first).to_contain_text("predicted keywords")
    assert page.evaluate(BROKEN_WORDS) == 0
    page.set_viewport_size({"width": 375, "height": 740})


def test_the_column_of_hybrid_large(page, start, workspace, sample, tiny_bert):
    labels = {"topics": sample / "train-id-post", "labels": sample / "train-label"}
    workspace.train("hybrid-large", model=str(tiny_bert), minutes=0.02, **labels)
    page.goto(start("serve", "-w", workspace.path, "-s", "hybrid-large")[0])
    say(page, "明天就要考试了，好紧张")
    expected = workspace.reply("明天就要考试了，好紧张", "hybrid-large", 5)
    expect(page.locator("#system-hybrid-large .reply")).to_have_text([reply.text for reply in expected])
    expect(page.locator(".confidence")).to_have_count(5)
    expect(page.locator(".features").first).to_contain_text("cross-encoder")
