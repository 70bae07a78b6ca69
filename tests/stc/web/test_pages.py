import pytest

import stc
from stc.evaluation import Entry, Qrels, Run

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.browser

HOSTILE = "下雪 </script><script>alert(1)</script><img src=x onerror=alert(2)>"
POSTS = {"t1": "下雪了 <b>真冷</b>", "t2": "晚饭吃什么"}
GOOD = Run("Us-C-G1", {"t1": [Entry(None, "多穿点")], "t2": [Entry(None, "吃饺子")]})
BAD = Run("Us-C-G2", {"t1": [Entry(None, HOSTILE)], "t2": [Entry(None, "不知道")]})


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
