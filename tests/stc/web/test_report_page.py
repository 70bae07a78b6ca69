import shlex

import pytest
from typer.testing import CliRunner

import stc
from stc.cli.scoring import app
from stc.evaluation import Entry, Qrels, Run

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.browser

QRELS = Qrels({"t1": {"多穿点": 2, "喝热水": 1}, "t2": {"吃饺子": 2}})
GOOD = Run.from_replies("good", "", {"t1": ["多穿点", "一", "二", "藏起来"], "t2": ["吃饺子"]})
BAD = Run.from_replies("bad", "", {"t1": ["喝热水", "多穿点"], "t2": ["不知道"]})


def show(page, tmp_path, qrels, runs, **options):
    page.goto(stc.compare(qrels, runs, trials=100, **options).save_html(tmp_path / "report.html").as_uri())


def test_back_and_reload_keep_controls_and_content_together(page, tmp_path):
    show(page, tmp_path, QRELS, [GOOD, BAD], measures="RR")
    page.locator("#measure").get_by_text("RR", exact=True).click()
    page.get_by_role("link", name="Topics").click()
    page.locator("#pair-1-0").click()
    page.get_by_role("searchbox").fill("饺子")

    def elsewhere_and_back():
        page.goto("about:blank")
        page.go_back()

    for leave in (page.reload, elsewhere_and_back):
        leave()
        expect(page.locator("#tally")).to_contain_text("RR of bad minus good")
        expect(page.get_by_role("radio", name="RR", exact=True)).to_be_checked()
        expect(page.get_by_role("searchbox")).to_have_value("饺子")
        expect(page.locator("#topics article")).to_have_count(1)
    page.go_back()
    expect(page.locator("#tally")).to_contain_text("RR of good minus bad")
    expect(page.locator("#run-a :checked")).to_have_text("good")
    expect(page.locator("#topics article")).to_have_count(2)
    page.goto(page.url.split("#")[0] + "#measure=99&run-a=x&order=y")
    expect(page.locator("#tally")).to_contain_text("nG@1 of good minus bad")


def test_the_search_matches_only_what_is_shown(page, tmp_path):
    show(page, tmp_path, QRELS, [GOOD, BAD])
    page.get_by_role("searchbox").fill("藏起来")
    expect(page.locator("#topics")).to_have_text("No topic matches.")
    page.locator("#depth").select_option("10 replies")
    expect(page.locator("#topics article")).to_contain_text("藏起来")


def test_kinds_are_captioned_and_told_apart(page, tmp_path):
    retrieved = Entry("c1", "多穿点")
    runs = [GOOD, BAD, Run("bm25", {"t1": [retrieved]}), Run("hybrid", {"t1": [retrieved, Entry(None, "好")]})]
    show(page, tmp_path, QRELS, runs)
    table = page.get_by_role("table", name="Means over the runs of each kind")
    expect(table.locator("td:first-child")).to_have_text(["retrieval (1)", "generation (2)", "mixed (1)"])
    expect(table.locator("td:nth-child(2)")).to_have_text(["0.5000", "0.5833", "0.5000"])
    expect(table.locator("td:last-child")).to_have_text(["bm25 (0.5000)", "good (1.0000)", "hybrid (0.5000)"])


def test_values_are_rounded_once(page, tmp_path):
    gain = 0.32146  # .3215 to four places, and then .322
    show(page, tmp_path, {"t1": QRELS.levels["t1"]}, {"a": {"t1": ["喝热水"]}, "b": {"t1": ["嗯"]}}, gains=[gain, 1])
    expect(page.locator("#pair-0-1")).to_contain_text("+0.321")
    expect(page.locator("#topics h4").first).to_have_text("a0.321")


def test_a_run_is_not_compared_with_itself(page, tmp_path):
    show(page, tmp_path, QRELS, BAD)
    expect(page.locator("#topics h4")).to_have_text(["bad0.000", "bad0.333"])
    expect(page.locator("#matrix, #tally, #run-b:visible, #topics header .tag")).to_have_count(0)
    page.locator("#measure").get_by_text("P+").click()
    expect(page.locator("#topics h4").last).to_have_text("bad0.750")


def test_the_page_gives_the_command_that_made_it(page, tmp_path):
    files = [QRELS.save(tmp_path / "my labels"), GOOD.save(tmp_path), BAD.save(tmp_path)]
    report = tmp_path / "report.html"
    words = ["compare", *map(str, files), "-m", "P(rel=2)@1", "--html", str(report), "--seed", "3", "--json"]
    CliRunner().invoke(app, words, catch_exceptions=False)
    page.goto(report.as_uri())
    assert shlex.split(page.locator("#command").inner_text()) == ["stc", *words]
