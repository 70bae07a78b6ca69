import socket
import threading
from types import SimpleNamespace

import httpx
import pytest
import uvicorn

import stc
from stc.evaluation import Entry, Qrels, Run
from stc.judging import JudgmentStore, pool_pairs, pool_replies
from stc.web.guard import Access
from stc.web.judge import judging_app

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.browser

HOSTILE = "下雪 </script><script>alert(1)</script><img src=x onerror=alert(2)>"
POSTS = {"t1": "下雪了 <b>真冷</b>", "t2": "晚饭吃什么"}
LEVELS = {HOSTILE: "0", "多穿点": "2", "吃饺子": "2", "不知道": "1"}
GOOD = Run("Us-C-G1", {"t1": [Entry(None, "多穿点")], "t2": [Entry(None, "吃饺子")]})
BAD = Run("Us-C-G2", {"t1": [Entry(None, HOSTILE)], "t2": [Entry(None, "不知道")]})


def sign_in(page, url, name="Mei"):
    page.goto(url)
    page.get_by_label("Your name").fill(name)
    page.keyboard.press("Enter")


def press(page, keys, done=0, total=4):
    """Labels one item with each key; returns the replies that were shown."""
    shown = []
    for count, key in enumerate(keys, done):
        expect(page.locator("#count")).to_have_text(f"{count} of {total}")
        shown.append(page.locator("#replies p").first.text_content())
        page.keyboard.press(key)
    expect(page.locator("#count")).to_have_text(f"{done + len(keys)} of {total}")
    return shown


@pytest.fixture
def desk(page, tmp_path):
    """Mei at four replies and two pairs. The server runs in this process, which is quicker than the command."""
    store = JudgmentStore(tmp_path)
    items = pool_replies(store, [GOOD, BAD], POSTS)
    pool_pairs(store, [GOOD, BAD], POSTS)
    server = uvicorn.Server(uvicorn.Config(judging_app(store, Access(), "secret"), log_level="warning", ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        sign_in(page, url)
        expect(page.locator("#count")).to_have_text("0 of 4")
        texts = {item.key: item.replies[0] for item in items}

        def labels():
            return {texts.get(key, key): label for key, label in store.labels_of("Mei").items()}

        with httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
            yield SimpleNamespace(url=url, post=client.post, store=store, keys=list(texts), labels=labels)
        server.should_exit = server.force_exit = True
        thread.join()


def test_judge_reload_export_and_score(page, start, tmp_path):
    (tmp_path / "topics").write_text("".join(f"{topic}\t{post}\n" for topic, post in POSTS.items()), "utf-8")
    runs = [run.save(tmp_path, name=run.name) for run in (GOOD, BAD)]
    earlier = Qrels({"t2": {"吃饺子": 2}}).save(tmp_path / "earlier")
    url, server = start(
        "judge", *runs, "--topics", tmp_path / "topics", "--qrels", earlier, "-w", tmp_path / "w", "--token", "sesame"
    )
    page.goto(url)
    page.get_by_label("Token").fill("sesame ")
    page.keyboard.press("Enter")
    page.get_by_label("Your name").fill("Mei")
    page.keyboard.press("Enter")
    (first,) = press(page, "1", total=3)
    page.keyboard.press("u")
    expect(page.locator("#replies p")).to_have_text(first)
    for done in range(3):
        if done == 2:
            page.reload()
        expect(page.locator("#count")).to_have_text(f"{done} of 3")
        press(page, LEVELS[page.locator("#replies p").text_content()], done, 3)
    page.goto(server.stdout.readline().split()[-1])
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    report = stc.evaluate(download.value.path(), runs)
    assert [(means["nG@1"], means["unjudged@1"]) for means in report.values()] == [(1, 0), (pytest.approx(1 / 6), 0)]


def test_systems_are_named_only_when_no_label_can_be_given(page, desk):
    pool_pairs(desk.store, [GOOD, Run("Us-C-G3", GOOD.entries)], POSTS)
    page.get_by_label("Pairwise").click()
    expect(page.locator("#count")).to_have_text("0 of 2")
    left, right = page.locator("#replies p").all_text_contents()
    press(page, ["ArrowLeft" if LEVELS[left] > LEVELS[right] else "ArrowRight"], total=2)
    assert "Us-C" not in page.content()
    page.goto(desk.url + "results#secret")
    expect(page.locator("#tables")).to_contain_text("1 of 2")
    assert "Us-C" not in page.content()
    page.get_by_role("button", name="End judging").click()
    rows = page.locator("tr", has_text="Us-C-G1")
    expect(rows.first.locator("td")).to_contain_text(["Us-C-G2", "100.0%", "0.0%", "0.0%", "1", "0"])
    expect(rows.last.locator("td")).to_contain_text(["Us-C-G3", "-", "-", "-", "0", "2"])
    late = {"assessor": "Mei", "mode": "graded", "item": desk.keys[0], "label": "1"}
    assert desk.post("api/judge", json=late).status_code == 400
    page.goto(desk.url)
    expect(page.locator("#finished")).to_contain_text("ended")


def test_results_are_the_organisers(page, desk):
    press(page, "1")
    page.goto(desk.url + "results#guess")
    expect(page.get_by_role("alert")).to_contain_text("organiser's")
    for path in ("api/export", "api/end"):
        assert desk.post(path, json={"assessors": ["Mei"]}).status_code == 403


def test_the_organiser_picks_assessors_and_is_told_what_is_left_out(page, desk):
    desk.store.record([*((key, name, "1") for key in desk.keys for name in ("Li", "Mei")), (desk.keys[0], "Bo", "2")])
    page.goto(desk.url + "results#secret")
    page.get_by_label("How labels are combined").select_option("sum")
    expect(page.locator("#notes")).to_contain_text("Left out 3 of 4 replies")
    page.get_by_label("Bo (1 of 4)").uncheck()
    expect(page.locator("#notes")).to_contain_text("Left out the labels of Bo")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert len(Qrels.read(download.value.path())) == 4


def test_one_deliberate_action_gives_one_label(page, desk):
    button, count = page.locator("#choices .label-2"), page.locator("#count")
    button.click()
    expect(count).to_have_text("1 of 4")
    page.wait_for_function("() => !document.getElementById('choices').ariaDisabled")
    button.dispatch_event("click", {"detail": 2})  # the second half of a slow double click
    button.focus()
    page.keyboard.down("Enter")
    expect(count).to_have_text("2 of 4")
    for _ in range(5):
        page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    page.evaluate("""() => new MutationObserver(() => document.querySelector("#choices .label-2")
        .dispatchEvent(new MouseEvent("click", {detail: 1}))).observe($("replies"), {childList: true})""")
    press(page, "0", done=2)  # a tap lands as the next item appears
    page.get_by_role("button", name="My labels").click()
    expect(page.locator("#label-list b")).to_have_text(["L0", "L2", "L2"])


def test_any_label_can_be_changed(page, desk):
    shown = press(page, "000")
    page.get_by_role("button", name="My labels").click()
    page.locator("#label-list button").last.click()
    expect(page.locator("#choices [aria-pressed]")).to_contain_text("L0")
    page.keyboard.press("2")
    expect(page.locator("#undo")).to_contain_text("L2")
    assert desk.labels() == dict(zip(shown, "200", strict=True))
    page.keyboard.press("u")
    expect(page.locator("#replies p")).to_have_text(shown[0])
    assert desk.labels() == dict(zip(shown, "000", strict=True))


def test_a_failure_is_in_view_and_the_label_can_be_sent_again(page, desk):
    page.set_viewport_size({"width": 375, "height": 400})
    page.evaluate("() => { const real = AbortSignal.timeout; AbortSignal.timeout = () => (window.cut = "
                  "new AbortController()).signal; window.restore = () => AbortSignal.timeout = real; }")  # fmt: skip
    page.route("**/api/judge", lambda route: None)  # the server hangs
    page.locator("#choices .label-1").click()
    assert page.evaluate("scrollY") > 0
    expect(page.locator("#status")).to_contain_text("Saving")
    page.evaluate("() => { cut.abort(); restore(); }")  # the time is up
    expect(page.locator("#status")).to_contain_text("Not saved")
    expect(page.locator("#status")).to_be_in_viewport(ratio=1)
    page.unroute("**/api/judge")
    page.get_by_role("button", name="Retry").click()
    expect(page.locator("#count")).to_have_text("1 of 4")
    assert list(desk.labels().values()) == ["1"]


def test_a_call_that_was_given_up_does_not_overwrite_a_later_one(desk):
    for serial, label in ((2, "2"), (1, "0")):
        call = {"assessor": "Mei", "mode": "graded", "item": desk.keys[0], "label": label, "tab": "a", "serial": serial}
        desk.post("api/judge", json=call).raise_for_status()
    assert list(desk.labels().values()) == ["2"]


def test_undo_withdraws_the_label_that_it_names_once(page, desk):
    shown = press(page, "01")
    (other, *_) = desk.store.unjudged(desk.store.items("graded"), "Mei")
    desk.store.record([(other.key, "mei", "2")])  # from another browser
    expect(page.locator("#undo")).to_contain_text(f"L1 “{shown[1]}”")
    page.route("**/api/undo", lambda route: (route.fetch(), route.abort()), times=1)
    page.keyboard.press("u")
    expect(page.locator("#status")).to_contain_text("Not saved")
    page.keyboard.press("u")
    expect(page.locator("#replies p")).to_have_text(shown[1])
    assert desk.labels() == {shown[0]: "0", other.replies[0]: "2"}


def test_item_and_buttons_agree_when_a_switch_fails(page, desk):
    page.route("**/api/next", lambda route: route.abort(), times=1)
    page.get_by_label("Pairwise").click()
    expect(page.locator("#status")).to_contain_text("Not loaded")
    expect(page.get_by_label("Graded")).to_be_checked()
    expect(page.locator("#replies p")).to_have_count(1)
    expect(page.locator("#choices")).to_contain_text("L0")
    page.get_by_role("button", name="Retry").click()
    expect(page.locator("#replies p")).to_have_count(2)
    expect(page.locator("#choices")).to_contain_text("A is better")


def test_keys_act_only_on_what_is_in_view(page, desk):
    page.get_by_role("button", name="My labels").click()
    expect(page.locator("#labels")).to_be_visible()
    page.keyboard.press("2")
    page.get_by_role("button", name="Back to judging").click()
    expect(page.locator("#desk")).to_be_visible()
    page.set_viewport_size({"width": 375, "height": 200})
    page.locator("#criteria dd").last.scroll_into_view_if_needed()
    page.keyboard.press("1")
    expect(page.locator("#replies p")).to_be_in_viewport()
    press(page, "0")
    assert list(desk.labels().values()) == ["0"]


def test_the_end_says_what_is_left(page, desk):
    press(page, "0000")
    expect(page.locator("#finished")).to_contain_text("Left for you in the pairwise pool: 2")
    page.get_by_role("button", name="Go on").click()
    press(page, "00", total=2)
    expect(page.locator("#finished")).to_contain_text("All judged")
    pool_replies(desk.store, [Run("more", {"t1": [Entry(None, "真冷")]})], POSTS)
    expect(page.locator("#finished")).to_contain_text("Left for you in the graded pool: 1")


def test_a_withdrawn_pool_leaves_the_page(page, desk):
    pool_replies(desk.store, [GOOD], POSTS)
    desk.store.withdraw([1])
    page.reload()
    expect(page.locator("#count")).to_have_text("0 of 2")
