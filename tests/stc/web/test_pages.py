import pytest

import stc
from stc.evaluation import Entry, Qrels, Run
from stc.judging import JudgmentStore, pool_pairs, summarise

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=45_000)
pytestmark = pytest.mark.browser

HOSTILE = "下雪 </script><script>alert(1)</script><img src=x onerror=alert(2)>"
POSTS = {"t1": "下雪了 <b>真冷</b>", "t2": "晚饭吃什么"}
LEVELS = {HOSTILE: "0", "多穿点": "2", "吃饺子": "2", "不知道": "1"}
GOOD = Run("Us-C-G1", {"t1": [Entry(None, "多穿点")], "t2": [Entry(None, "吃饺子")]})
BAD = Run("Us-C-G2", {"t1": [Entry(None, HOSTILE)], "t2": [Entry(None, "不知道")]})


def sign_in(page, url, name):
    page.goto(url)
    page.get_by_label("Your name").fill(name)
    page.keyboard.press("Enter")


def test_judge_reload_export_and_score(page, start, tmp_path):
    (tmp_path / "topics").write_text("".join(f"{topic}\t{post}\n" for topic, post in POSTS.items()), "utf-8")
    runs = [run.save(tmp_path, name=run.name) for run in (GOOD, BAD)]
    url, _ = start("judge", *runs, "--topics", tmp_path / "topics", "-w", tmp_path / "workspace")
    sign_in(page, url, "Mei")
    count, reply = page.locator("#count"), page.locator("#replies p")
    expect(count).to_have_text("0 of 4")
    first = reply.text_content()
    page.keyboard.press("1")
    expect(count).to_have_text("1 of 4")
    page.keyboard.press("u")
    expect(reply).to_have_text(first)
    for done in range(4):
        if done == 2:
            page.reload()
        expect(count).to_have_text(f"{done} of 4")
        assert "Us-C" not in page.content()
        page.keyboard.press(LEVELS[reply.text_content()])
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    report = stc.evaluate(download.value.path(), runs)
    assert [(means["nG@1"], means["unjudged@1"]) for means in report.values()] == [(1, 0), (pytest.approx(1 / 6), 0)]


def test_pairwise_judging_behind_a_token(page, start, tmp_path):
    store = JudgmentStore(tmp_path)
    pool_pairs(store, [GOOD, BAD], {topic: ["你好", post] for topic, post in POSTS.items()})
    url, _ = start("judge", "-w", tmp_path, "--token", "sesame")
    page.goto(url)
    page.get_by_label("Token").fill("sesame")
    page.keyboard.press("Enter")
    sign_in(page, url, "Mei")
    for done in range(2):
        expect(page.locator("#count")).to_have_text(f"{done} of 2")
        left, right = page.locator("#replies p").all_text_contents()
        page.keyboard.press("ArrowLeft" if LEVELS[left] > LEVELS[right] else "ArrowRight")
    expect(page.locator("#tables")).to_contain_text("100.0%")
    assert [(row["system"], row["win"]) for row in summarise(store).pairwise] == [("Us-C-G1", 2)]


def test_playground_and_openapi_page(page, start, tmp_path):
    (tmp_path / "pairs.tsv").write_text(f"post\tcomment\n天气 <i>冷</i>\t{HOSTILE}\n晚饭\t饺子真好吃\n", "utf-8")
    stc.index(tmp_path / "pairs.tsv", tmp_path / "workspace")
    url, _ = start("serve", "-w", tmp_path / "workspace")
    page.goto(url + "docs")
    expect(page.get_by_text("/v1/chat/completions")).to_be_visible()
    page.goto(url)
    page.get_by_label("Your post").fill("下雪了")
    page.keyboard.press("Enter")
    expect(page.locator(".reply p")).to_have_text(HOSTILE)
    expect(page.locator(".why")).to_contain_text("天气 <i>冷</i>")

    page.get_by_label("Chat").check()
    page.get_by_label("Your post").fill("饺子呢")
    page.keyboard.press("Enter")
    expect(page.locator(".bubble")).to_have_text(["饺子呢", "饺子真好吃"])
    page.get_by_role("slider").fill("1.5")
    expect(page.locator("#system-R2")).to_have_attribute("aria-busy", "false")
    page.get_by_label("Your post").fill("下雪了")
    with page.expect_request("**/reply") as request:
        page.keyboard.press("Enter")
    sent = request.value.post_data_json
    assert (sent["context"], sent["noise"]) == (["饺子呢", "饺子真好吃", "下雪了"], 1.5)


def test_report(page, tmp_path):
    qrels = Qrels({"t2": {"吃饺子": 2, "不知道": 1}, "t1": {"多穿点": 2, HOSTILE: 0}})
    named = Run("<img/src=x/onerror=alert(3)>", BAD.entries, HOSTILE)
    page.goto(stc.compare(qrels, [GOOD, named]).save_html(tmp_path / "report.html", POSTS).as_uri())
    topics = page.locator("#topics article")
    expect(topics.locator("h3")).to_have_text([POSTS["t1"] + "t1", POSTS["t2"] + "t2"])
    expect(topics.first.locator("li")).to_have_text(["L2多穿点", f"L0{HOSTILE}"])
    expect(page.locator("#pair-0-1")).to_contain_text("+0.833")
    page.locator("#pair-1-0").press("Enter")
    expect(page.locator("#tally")).to_contain_text("behind on 2")
    page.get_by_label("Sort by").select_option("first run ahead")
    expect(topics.locator("header .tag")).to_have_text(["−0.667", "−1.000"])
    page.get_by_role("searchbox").fill("饺子")
    expect(topics).to_have_count(1)
