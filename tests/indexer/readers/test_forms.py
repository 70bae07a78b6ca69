"""Forms that are easy to misread. The files in cases/ are model-written."""

import json
from pathlib import Path

import pytest

from indexer.readers import ReadOptions, preview, read_corpus, read_dialogues
from indexer.readers.dictionary import read_user_dictionary
from indexer.text import Pipeline
from stc_core.errors import StcError

CASES = Path(__file__).parent / "cases"
SNOW, KITE, SOUP = ["今天终于下雪了", "记得多穿点"], ["my kite tore", "tape will mend it"], ["汤太咸了", "加点水"]
DIALOGUES = {
    "alpaca.csv": [["Say hi", "Hi"], ["Translate cat", "chat"], ["Name a fruit", "Apple"]],
    "bars.csv": [["风筝破了", "用胶带补一补"], ["山路很滑,怎么办", "穿上高筒靴"], ["汤太咸了", "加点水,再煮一会"]],
    "blank-separated.txt": [["风筝破了", "用胶带补一补", "好的"], SOUP],
    "chat-header.csv": [["hi there", "hello", "dinner?", "sure"]],
    "chosen.json": [SOUP],
    "column-lists.json": [["hi", "hello"], ["dinner?", "noodles"], ["bye", "see you"]],
    "content-parts.jsonl": [KITE],
    "context-label.csv": [["my printer hums", "which model", "the grey one", "unplug the printer first"]],
    "count-column.csv": [SNOW],
    "dolly.jsonl": [
        ["Why is the sky blue?", "Scattering."],
        ["When did it open? The shop opened in 1990.", "In 1990."],
    ],
    "label-last.csv": [["hi", "hello"]],
    "lists.yml": [KITE, ["the soup is salty", "add some water"]],
    "marked.conv": [["风筝破了", "用胶带补一补"], SOUP],
    "mixed.tsv": [["今天 deadline 到了", "加油 bro"], ["这个 bug 太难 fix 了", "先 debug 一下"]],
    "multiline-nohdr.csv": [["line one\nline two", "reply\nmore"], ["bb", "cc"], ["dd", "ee"]],
    "numbered-turns.txt": [
        [
            *("my kite tore today", "tape will mend a kite", "the tape fell off", "try thread then"),
            *("thread worked well", "fly it on the hill", "the hill is muddy", "wear tall boots"),
        ]
    ],
    "rowlike-en.tsv": [["hi", "hello"], ["how are you", "fine"], ["Question?", "Answer!"], ["bye", "see you"]],
    "same-speaker.json": [["my fern is drooping the fern is also yellow", "give it less water"]],
    "source-column.csv": [SNOW],
    "speaker-rows.csv": [KITE],
    "tool-turns.json": [["when is high tide", "high tide is at noon"]],
    "tool-turns.jsonl": [["where is my card order", "shipped"]],
    "turn-rows.csv": [["Guess what, my goat won", "Which fair was it", "The one by the river"]],
    "whatsapp.txt": [["hi there", "hello", "dinner tonight?", "sure", "see you at 7", "ok"]],
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="corpus", **options):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
        return spelt(read_dialogues(tmp_path / name, ReadOptions(**options)))

    return read


def spelt(dialogues):
    return " / ".join(map(">".join, dialogues))


def chat(*turns, key="role"):
    return [{key: speaker, "content": text} for speaker, text in turns]


@pytest.mark.parametrize("name", DIALOGUES)
def test_cases(name):
    assert list(read_dialogues(CASES / name)) == DIALOGUES[name]


def test_an_unknown_header_is_refused_with_its_columns_and_the_cure_works():
    with pytest.raises(StcError, match=r"'用户名', '标题', '留言'.*--post-column"):
        list(read_dialogues(CASES / "unknown-header.tsv"))
    named = ReadOptions(post_column="标题", comment_column="留言")
    assert list(read_dialogues(CASES / "unknown-header.tsv", named)) == [SNOW]


def test_rows_without_a_post_are_named_or_filled_down(caplog):
    assert list(read_dialogues(CASES / "merged.csv")) == [SNOW]
    assert "no post on line 3, 4" in caplog.text and "--fill-down" in caplog.text
    filled = read_dialogues(CASES / "merged.csv", ReadOptions(fill_down=True))
    assert list(filled) == [[SNOW[0], comment] for comment in (SNOW[1], "好想去堆雪人", "拍照了吗")]


def test_a_user_dictionary_takes_effect_or_names_the_line(caplog):
    pipeline = Pipeline("zh", frozenset(), read_user_dictionary(CASES / "dict-tabs.txt"))
    assert pipeline.words(["喝蓝莓啵啵茶"]) == [["喝", "蓝莓啵啵茶"]]
    assert read_user_dictionary(CASES / "dict-symbols.txt") == ()
    assert "line 1 (星舟7-2型)" in caplog.text


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("chat_id,turn,speaker,text\n1,2,B,b\n2,1,A,c\n1,1,A,a\n2,2,B,d\n", "a>b / c>d"),
        ("role,content\nsystem,be kind\nuser,a\ntool,x\nassistant,b\n", "a>b"),
        ("post,user,text\na,Ann,b\nc,Bob,d\n", "a>b / c>d"),
        ("question,answer,label\na,b,billing\nc,d,7\n", "a>b / c>d"),
        ("post,reply,label\na,b,1.0E+00\na,c,0.0E+00\na,d,０\na,e,L0\na,f,L2\n", "a>b / a>f"),
        ("a|b\nc | d|e\n", "a>b / c>d|e"),
        ("7\t1\ta\tb\t2024-01-01\n8\t0\ta\tc\t2024-01-02\n", "a>b"),
        ("ticket id,sender,message\n1,Ann,a\n1,Bob,b\n2,Cy,c\n2,Bob,d\n", "a>b / c>d"),
        ("[10:00] Ann: a\n[10:01] Bob: b\n", "a>b"),
        ("Q1: a\nA1: b\n\n- c\n- d\n- e\n\nQ2: f\nA2: g\n", "a>b\n\n- c\n- d\n- e / f>g"),
        (
            chat(("Ann", "a"), ("Bob", ["b", {"type": "link", "text": "c"}, {"type": "reasoning", "text": "x"}])),
            "a>b c",
        ),
        ("Ann: a\nBob: b\n\nCy: c\nDee: d\n\nEd: e\nFay: f\n", "a>b / c>d / e>f"),
        ("张三 2024-01-01 10:00:00\n甲\n乙\n\n李四 2024-01-01 10:01:00\n丙\n", "甲\n乙>丙"),
        ("消息记录\n\n2024-01-01 9:00:00 张三(12)\n甲\n\n2024-01-01 9:01:00 李四(34)\n乙\n", "甲>乙"),
        ({"intents": [{"patterns": ["a", "b"], "responses": ["c", "d"]}]}, "a>c / a>d / b>c / b>d"),
        ("source\ttarget\na\tb\n", "a>b"),
        ("post | comment\na, a | b\n", "a, a>b"),
        ("a\tb\t1\na\tc\t0\nd\te\t1\n", "a>b / d>e"),
        ("1\ta __eou__ b __eou__\tc __eou__\n0\ta\td\n", "a>b>c"),
        ("2024-01-01 10:00\ta\tb\n2024-01-02 11:00\tc\td\n", "a>b / c>d"),
        ("Q: a\nA: b\nmore: b\n\nQ: c\nA: d\nQ: e\nA: f\n", "a>b\nmore: b / c>d / e>f"),
        ("问：甲\n答：乙\n问：丙\n答：丁\n", "甲>乙 / 丙>丁"),
        ("Ann: a\nAnn: b\nBob: c\n\nBob: d\nAnn: e\n", "a b>c / d>e"),
        ("[1/2/24, 9:00:01 AM] Ann: a\nb\n[1/2/24, 9:01:00 AM] Ann left\n[1/2/24, 9:02:00 AM] Bob: c\n", "a\nb>c"),
        ("1 __SILENCE__\ta\t\tx|a\n2 b\tc\t\tx|c\n1 d\te\t\tx|e\n", "a>b>c / d>e"),
        ({"dialog": chat(("user", "a"), ("system", "b"), key="speaker")}, "a>b"),
        (chat(("system", "x"), ("user", "a"), ("assistant", None), ("assistant", "b")), "a>b"),
        ([{"log": chat(("user", "a"), ("bot", "b"))}, {"log": chat(("user", "c"), ("bot", "d"))}], "a>b / c>d"),
        ({"prompt": "a", "chosen": chat(("user", "a"), ("assistant", "b")), "rejected": "x"}, "a>b"),
        ({"messages": chat(("user", [{"type": "image", "value": "x"}, {"text": "a"}]), ("assistant", "b"))}, "a>b"),
        ({"context": ["a", "b"], "responses": ["c", "d"]}, "a>b>c / a>b>d"),
        ({"questions": ["a", "b"], "answer": "c"}, "a>c / b>c"),
        ({"post": {"0": "a", "1": "c"}, "comment": {"0": "b", "1": "d"}}, "a>b / c>d"),
        ({"columns": ["reply", "post"], "index": [0], "data": [["b", "a"]]}, "a>b"),
        ([["reply", "post"], ["b", "a"]], "a>b"),
        ([["A!", "The", "a"], ["b", "c"]], "A!>The>a / b>c"),
        ([["Question?", "Answer!"], ["b", "c"]], "Question?>Answer! / b>c"),
        ([{"context": "a", "response": "b", "label": True}, {"context": "a", "response": "c", "label": 0}], "a>b"),
    ],
)
def test_kindred_forms(read, content, expected):
    assert read(content) == expected


@pytest.mark.parametrize(
    ("content", "message", "cure", "expected"),
    [
        ("question,answer,comment\na,b,c\n", "'answer' and 'comment'", {"comment_column": "answer"}, "a>b"),
        ({"query": "a", "prompt": "x", "reply": "b"}, "'query' and 'prompt'", {"post_column": "query"}, "a>b"),
        ("weibo\tcomments\na\t12\n", "--comment-column", {"comment_column": "comments"}, "a>12"),
        (
            "微博,评论\n" + "a,12\nb,评论\n" * 5,
            "--comment-column",
            {"comment_column": "评论"},
            " / ".join(["a>12 / b>评论"] * 5),
        ),
        ("常见问题\t办法\na\tb\n", "--post-column", {"post_column": "常见问题", "comment_column": "办法"}, "a>b"),
        (
            '"Question\n(EN)","Answer\n(EN)"\na,b\n',
            "--post-column",
            {"post_column": "Question (EN)", "comment_column": "Answer (EN)"},
            "a>b",
        ),
        ("x,b,a\ny,d,c\n" * 3, "3 = 'a'", {"post_column": "3", "comment_column": "2"}, " / ".join(["a>b / c>d"] * 3)),
        (
            ",0,1\n" + "5,a,b\n" * 5,
            "--post-column",
            {"post_column": "0", "comment_column": "1"},
            " / ".join(["a>b"] * 5),
        ),
        ("source\tcomment\na\tb\n", "--post-column", {"post_column": "source"}, "a>b"),
        ("name\tsaid\nAnn\ta\nAnn\tb\nBob\tc\n", "--turn-column", {"turn_column": "said"}, "a b>c"),
        ("a\tb\npost\treply\nc\td\n", "--format table", {"format": "table"}, "c>d"),
        ("a\tb\npost\treply\nc\td\n", "--format tsv", {"format": "tsv"}, "a>b / post>reply / c>d"),
        (
            "顾客\t咨询\t处理\n张三\t快递到了吗\t到了\n",
            "顾客",
            {"post_column": "咨询", "comment_column": "处理"},
            "快递到了吗>到了",
        ),
        ("Ann\ta\nBob\tb\nAnn\tc\nBob\td\n", "speakers' names", {"format": "tsv"}, "Ann>a / Bob>b / Ann>c / Bob>d"),
        ("post,reply,label\na,b,0\nc,d,5\n", "line 3: .*--ignore-labels", {"ignore_labels": True}, "a>b / c>d"),
        ({"post": ["a", "b"], "reply": "c"}, "--post-column post", {"post_column": "post"}, "a>b>c"),
        ("a?\tb.\tbilling\n" * 5, "categories", {"format": "tsv"}, " / ".join(["a?>b.>billing"] * 5)),
        ("Hi, a\n" * 5, "--format blocks", {"format": "blocks"}, ">".join(["Hi, a"] * 5)),
    ],
)
def test_two_plausible_readings_are_refused_with_a_cure_that_works(read, content, message, cure, expected):
    with pytest.raises(StcError, match=message):
        read(content)
    assert read(content, **cure) == expected


PAIRS = [(f"is it {word}?", f"yes, {word}.") for word in ("hot", "cold", "far", "near", "late", "wet")]


def with_column(path, place, cells):
    rows = ([*pair[:place], cell, *pair[place:]] for pair, cell in zip(PAIRS, cells, strict=True))
    path.write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")
    return path


def pairs(path, **options):
    return [
        pair
        for batch in read_corpus(path, ReadOptions(**options))
        for pair in zip(batch.posts, batch.comments, strict=True)
    ]


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize("cells", [["12", "", "3", "1.2万", "n/a", "70"], ["2024-01-01T10:00:00+08:00"] * 6])
def test_an_added_column_of_no_text_is_left_out(tmp_path, place, cells):
    assert pairs(with_column(tmp_path / "f", place, cells)) == PAIRS


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize("cells", [["checked"] * 6, [f"note {letter}." for letter in "abcdef"]])
def test_a_third_column_of_text_is_refused_and_numbers_settle_it(tmp_path, place, cells):
    path = with_column(tmp_path / "f", place, cells)
    with pytest.raises(StcError, match=f"{place + 1} = '{cells[0]}'.*--post-column"):
        pairs(path)
    post, comment = (str(at + 1) for at in range(3) if at != place)
    assert pairs(path, post_column=post, comment_column=comment) == PAIRS


def test_where_dialogues_are_asked_for_they_may_all_have_one_length(tmp_path):
    path = with_column(tmp_path / "f", 2, letters := "abcdef")
    assert list(read_dialogues(path)) == [[*pair, last] for pair, last in zip(PAIRS, letters, strict=True)]


def test_subtitles_are_not_taken_for_dialogues(read):
    with pytest.raises(StcError):
        read("1\n00:00:01,000 --> 00:00:02,000\nhi\n\n2\n00:00:03,000 --> 00:00:04,000\nhello\n")


def test_yaml_scalars_stay_text_and_aliases_are_refused(read):
    assert read("- [007, no]\n", "a.yaml") == "007>no"
    for text, message in (("- &a [x, y]\n- *a\n", "line 2: a YAML alias"), ("- [a, b]\n- a: b: c\n", "line 2: broken")):
        with pytest.raises(StcError, match=message):
            read(text, "a.yaml")


@pytest.mark.parametrize("delimiter", ",\t")
def test_a_long_quoted_cell_is_whole(read, delimiter):
    long = "line\n" * 250_000 + "end"
    assert read(f'post{delimiter}comment\na{delimiter}"{long}"\nb{delimiter}c\n') == f"a>{long} / b>c"


@pytest.mark.parametrize("name", ["stc2-repos-id-{}", "repos-id-{}-cn"])
def test_ntcirs_real_names_give_the_repository_alone(tmp_path, name):
    for file in (name, name.replace("repos", "train"), name.replace("repos", "test")):
        for side in ("post", "cmnt"):
            (tmp_path / file.format(side)).write_text(f"{side}1\t{file.format(side)}\n")
    [batch] = read_corpus(tmp_path)
    assert (batch.post_ids, batch.posts, batch.comments) == (["post1"], [name.format("post")], [name.format("cmnt")])
    (tmp_path / "repos-id-post-en").touch()
    with pytest.raises(StcError, match="name the two"):
        list(read_corpus(tmp_path))


def test_the_preview_names_the_columns_and_shows_the_first_pairs(caplog):
    path = CASES / "source-column.csv"
    assert str(preview(path)) == f"{path}: post = 'text', comment = 'reply'\n  今天终于下雪了 → 记得多穿点"
    with caplog.at_level("INFO", "stc"):
        list(read_corpus(path))
    assert caplog.messages == [str(preview(path))]
