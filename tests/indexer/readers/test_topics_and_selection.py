import json

import pytest

from indexer.readers import Selection, read_selection, read_topics
from stc_core.errors import StcError

TOPICS = {"001": "今天终于下雪了", "1": "晚饭吃什么好呢", "t-3": "周末去爬黄山"}


def lines(template):
    return "\n".join(template.format(*topic) for topic in TOPICS.items())


def read(reader, tmp_path, text):
    (tmp_path / "f").write_text(text, encoding="utf-8")
    return reader(tmp_path / "f")


@pytest.mark.parametrize(
    "text",
    [
        lines("{}\t{}"),
        lines("{},{}"),
        lines("{1}\t{0}"),
        lines("{}\t{}\tchecked"),
        "Test topics\t\n\n" + lines('"{}"\t"{}"'),
        "Post;Topic ID\n" + lines("{1};{0}"),
        json.dumps(TOPICS),
        json.dumps([{"id": topic, "post": post} for topic, post in TOPICS.items()]),
        "001\t今天 终于 下雪 了\n1\t晚饭 吃 什么 好 呢\nt-3\t周末 去 爬 黄山",
    ],
)
def test_topic_forms(tmp_path, text):
    assert list(read(read_topics, tmp_path, text).items()) == list(TOPICS.items())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("t1\t甲\nt1\t乙\n", "line 2: the id t1 already belongs"),
        ("t1\t甲\n下半句\n", "line 2: expected an id"),
        ("今天下雪了\n", "line 1: expected an id"),
        ("t1\t张三\t甲\nt2\t李四\t乙\nt3\t王五\t丙\n", "more than one id or text"),
        ("1\tt1\t甲\n2\tt2\t乙\n3\tt3\t丙\n", "more than one id or text"),
        ("t1 甲\n", "expected an id, a tab"),
        ("t 1\t甲\n", "without spaces"),
        ("\n", "no topics"),
        ("id\nt1\nt2\n", "no topics"),
    ],
)
def test_bad_topics(tmp_path, text, message):
    with pytest.raises(StcError, match=message):
        read(read_topics, tmp_path, text)


def test_douban_lines_group_by_context_and_lose_the_segmenters_spaces(tmp_path):
    text = "1\t今天 天气 不错\t是 啊\t出去 走走\n0\t今天 天气 不错\t是 啊\t我 吃 过 了\n0\t你 好\t再见\t\n"
    expected = Selection([["今天天气不错", "是啊"], ["你好"]], [["出去走走", "我吃过了"], ["再见"]], [[1, 0], [0]])
    assert read(read_selection, tmp_path, text) == expected


def test_a_context_that_stands_twice_in_a_row_makes_two_groups_of_ten(tmp_path):
    text = "".join(f"{int(n == 0)}\t{context}\treply {n}\n" for context in "aabc" for n in range(10))
    assert read(read_selection, tmp_path, text).contexts == [["a"], ["a"], ["b"], ["c"]]


def test_selection_from_json(tmp_path):
    record = {"context": ["a", "b"], "positive_responses": ["c"], "adversarial_negative_responses": ["d", "e"]}
    assert read(read_selection, tmp_path, json.dumps(record)) == Selection([["a", "b"]], [["d", "e", "c"]], [[0, 0, 1]])


def test_a_selection_file_with_an_added_column_needs_a_header(tmp_path):
    text = "".join(f"{n % 2}\ta\t{reply}\t2024-01-0{n + 1}\n" for n, reply in enumerate("bcdef"))
    with pytest.raises(StcError, match="add a header"):
        read(read_selection, tmp_path, text)
    headed = read(read_selection, tmp_path, "label\tcontext\tcandidate\tdate\n" + text)
    assert headed == Selection([["a"]], [list("bcdef")], [[0, 1, 0, 1, 0]])


def test_a_selection_line_needs_a_label(tmp_path):
    with pytest.raises(StcError, match="line 2: expected a label"):
        read(read_selection, tmp_path, "1\ta\tb\nyes\ta\tc\n")
