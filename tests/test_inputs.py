"""Inputs and mistakes that users really bring, from file to reply."""

import asyncio
import json
from collections import Counter
from threading import Event

import httpx
import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

import stc
from stc.cli.main import app
from stc.judging import write_sheet
from stc.web.api import reply_app
from stc.web.batching import MAX_BATCH, MAX_WAITING
from stc.web.guard import Access

ACCESS = Access("127.0.0.1", None, ())
COMMENTS = [
    "周末去爬黄山",
    "晚饭吃饺子",
    "我的ＩＰｈｏｎｅ５坏了",
    "颱風要來了",
    "我在 New York",
    "我也是",
    "NA",
    "007",
]


@pytest.fixture
def odd(tmp_path):
    comments = [*COMMENTS, "回复@某人:收到 //@别人:秘密 http://t.cn/xxxxxx", *["熊猫真可爱"] * 50]
    rows = [f"p{at}\t帖子{at}\tc{at}\t{comment}\n" for at, comment in enumerate(comments)]
    (tmp_path / "pairs.tsv").write_text("post_id\tpost\tcomment_id\tcomment\n" + "".join(rows), "utf-8")
    return stc.index(tmp_path / "pairs.tsv", tmp_path / "工作 区")


def invoke(*arguments, **options):
    return json.loads(
        CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False, **options).stdout
    )


def test_python_the_command_line_and_http_give_the_right_replies(odd):
    expected = {
        **{post: ["周末去爬黄山"] for post in ["黄山好玩吗", '"黄山 AND * ( \\', "黄山\u2028"]},
        **{post: ["我的ＩＰｈｏｎｅ５坏了"] for post in ["ＩＰｈｏｎｅ５", "iPhone5", "IPHONE5"]},
        **{post: ["颱風要來了"] for post in ["颱風", "台风"]},
        **{post: [] for post in ["", "😀", "[哈哈]", "qzxv", "秘密", "@某人", "晚饭吃饺子"]},
        "york": ["我在 New York"],
        "我呢": ["我也是"],
        "na 007": ["NA", "007"],
        "#收到了#": ["收到"],
        "熊猫": ["熊猫真可爱"],
    }
    with TestClient(reply_app(odd, ACCESS, ["R2"]), base_url="http://127.0.0.1") as client:
        for post, texts in expected.items():
            assert [reply.text for reply in odd.reply(post, "R2", k=500)] == texts, post
            assert [reply["text"] for reply in invoke("reply", post, "-s", "R2", "-w", odd.path)] == texts
            assert [reply["text"] for reply in client.post("/reply", json={"context": post}).json()["replies"]] == texts


def test_a_full_queue_gives_429_and_recovers(odd):
    served, free, answer = reply_app(odd, ACCESS, ["R2"]), Event(), odd.reply_many
    odd.reply_many = lambda *given, **options: free.wait(30) and answer(*given, **options)

    async def statuses():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(served), base_url="http://127.0.0.1") as client:
            body = {"contexts": ["黄山"] * MAX_BATCH}
            count = MAX_WAITING // MAX_BATCH + 2
            asked = [asyncio.create_task(client.post("/reply/batch", json=body)) for _ in range(count)]
            await asyncio.wait(asked, return_when=asyncio.FIRST_COMPLETED)
            free.set()
            return [*await asyncio.gather(*asked), await client.post("/reply/batch", json=body)]

    codes = [response.status_code for response in asyncio.run(statuses())]
    assert set(Counter(codes)) == {200, 429}
    assert codes[-1] == 200


def test_a_setting_of_a_needed_part_retrains_it_only_when_it_changes(odd):
    odd.feedback("黄山", COMMENTS[0], "up")
    odd.feedback("黄山", COMMENTS[1], "down")
    assert odd.train("R4", settings={"dual_dimensions": 8}) == ["dual-encoder", "ranksvm"]
    assert odd.train("R4", settings={"dual_dimensions": 8}) == odd.train("R4") == ["ranksvm"]
    assert odd.train("R4", settings={"dual_dimensions": 16}) == ["dual-encoder", "ranksvm"]


def test_the_environments_workspace_matches_texts_once_it_is_indexed(odd, tmp_path):
    (tmp_path / "labels").write_text("t1 c0 L2\n")
    (tmp_path / "Us-C-G1.txt").write_text("t1 0 周末去爬黄山 1 1.0 Us-C-G1\n", "utf-8")
    for folder, score in ((tmp_path / "later", 0), (odd.path, 1)):
        means = invoke("evaluate", tmp_path / "labels", tmp_path / "Us-C-G1.txt", env={"STC_WORKSPACE": str(folder)})
        assert means["Us-C-G1"]["nG@1"] == score


def test_an_unreadable_array_of_the_right_size_names_the_cure(odd):
    for file in odd.path.glob("corpus/*/*.npy"):
        size = file.stat().st_size
        file.unlink()
        file.write_bytes(bytes(size))
    with pytest.raises(stc.StcError, match=r"changed.*run `stc index"):
        stc.open(odd.path)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda ws: ws.reply_many({"t1": "黄山"}), "not a dict"),
        (lambda ws: ws.reply({"role": "user", "content": "黄山"}), "not a dict"),
        (lambda ws: ws.reply("黄山", temperature=1), "no option 'temperature'"),
        (lambda ws: ws.reply("黄山", topic="1"), "whole number"),
        (lambda ws: ws.run("topics", k=5), "ten replies"),
        (lambda ws: ws.train("G1", epochs=1), "no option 'epochs'.*settings"),
        (lambda ws: ws.train("R1", seed=-1), "seed"),
        (lambda ws: stc.index("pairs.tsv", ws.path, encodng="gbk"), "no option 'encodng'"),
        (lambda ws: write_sheet(ws.path / "pool.xlsx", []), r"\.csv"),
        (lambda ws: stc.Run("R2", {}).save(ws.path / "STC-WORKSPACE"), "is a file"),
    ],
)
def test_mistakes_are_named(odd, call, message):
    with pytest.raises(stc.StcError, match=message):
        call(odd)
