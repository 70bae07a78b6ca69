import gzip
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indexer import files
from indexer.readers import (
    ReadOptions,
    find_corpora,
    json_values,
    read_corpus,
    read_dialogues,
    read_referenced_dialogues,
)
from stc_core.errors import StcError

PAIRS = [
    ("[哈哈]今天终于下雪了", "快去堆个雪人吧"),
    ("NA", "null"),
    ("233", "007"),
    ("晚饭吃什么好呢", "New York 的披萨"),
]


def lines(template, rows=PAIRS):
    return "".join(template.format(*row, n=n) + "\n" for n, row in enumerate(rows))


def objects(make):
    return [make(post, comment) for post, comment in PAIRS]


def json_lines(values):
    return "".join(json.dumps(value) + "\n" for value in values)


def pairs_of(batches):
    return [pair for batch in batches for pair in zip(batch.posts, batch.comments, strict=True)]


@pytest.fixture
def write(tmp_path):
    def write(text, name="corpus"):
        (tmp_path / name).write_text(text, encoding="utf-8", newline="")
        return tmp_path / name

    return write


FORMS = {
    "tabs.txt": lines("{}\t{}"),
    "numbered.txt": lines("{n}\t{}\t{}"),
    "with-ids.txt": lines("p{n}\t{}\tc{n}\t{}"),
    "bare.csv": lines("{},{}"),
    "comma.csv": "Post,Comment\n" + lines("{},{}"),
    "semicolon.csv": "微博语料;;\n\n回答;点赞;问题\n" + lines("{1};{n};{0}"),
    "header.tsv": "text\treply\n" + lines("{}\t{}"),
    "eou.txt": lines("{} __eou__ {} __eou__"),
    "turns.jsonl": json_lines(PAIRS),
    "pairs.jsonl": json_lines(objects(lambda post, comment: {"Answer": comment, "likes": [1], "Question": post})),
    "lists.json": json_lines(objects(lambda post, comment: {"weibo": post, "resp": [comment]})),
    "chat.jsonl": json_lines(
        objects(lambda *turns: {"messages": [{"role": "system", "content": "x"}, *({"content": t} for t in turns)]})
    ),
    "lccc.json": json.dumps(PAIRS, indent=1, ensure_ascii=False),
    "one-line.json": json.dumps(objects(lambda post, comment: {"query": post, "response": comment})),
    "splits.json": json.dumps({"version": 1, "train": PAIRS[:3], "valid": PAIRS[3:]}, indent=2),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_pairs(write, name):
    path = write(FORMS[name], name)
    assert pairs_of(read_corpus(path)) == PAIRS
    from_windows = "\ufeff" + FORMS[name].replace("\n", "\r\n\r\n").rstrip()
    path.write_bytes(gzip.compress(from_windows.encode("gb18030")))
    assert list(read_dialogues(path, ReadOptions(encoding="gb18030"))) == [list(pair) for pair in PAIRS]


def test_turns_pair_with_their_neighbours_and_a_lone_turn_is_left_to_be_counted(write):
    [batch] = read_corpus(write("甲\t乙\t丙\n丁\t戊\t\n己\n\t庚\n"))
    assert pairs_of([batch]) == [("甲", "乙"), ("乙", "丙"), ("丁", "戊"), ("己", ""), ("", "庚")]
    assert batch.dialogues == [["甲", "乙", "丙"]]


def test_odd_characters_and_stray_quotes_stay_inside_their_pair(write):
    rows = [('"甲', "a\u2028b\x85c\x0cd\re"), ("乙", '"丙'), ("丁", '戊"'), ('"己', '庚"')]
    assert pairs_of(read_corpus(write(lines("{}\t{}", rows)))) == rows


def test_json_numbers_stay_as_written_and_half_an_emoji_is_dropped(write):
    path = write('{"post": 1.10}\n{"post": 1.10, "comment": 233}\n{"post": "a\\ud83d", "comment": "b"}\n')
    assert pairs_of(read_corpus(path)) == [("", ""), ("1.10", "233"), ("a", "b")]


def test_json_ids_stay_with_their_texts(write):
    record = {"post_id": 1, "post": "a", "comments": [{"id": "001", "text": "b"}, {"text": "c"}]}
    batches = read_corpus(write(json_lines([record, ["d", "e"]])))
    assert [(b.post_ids, b.comment_ids, b.comments) for b in batches] == [
        (["1"], ["001"], ["b"]),
        (["1"], None, ["c"]),
        (None, None, ["e"]),
    ]


@pytest.mark.parametrize("text", ["left,right,post\na,b,c\n", '{"left": "a", "right": "b", "post": "c"}'])
def test_options_name_other_columns(write, text):
    with pytest.raises(StcError, match="--post-column"):
        list(read_corpus(write(text)))
    assert pairs_of(read_corpus(write(text), ReadOptions(post_column="right", comment_column="Left"))) == [("b", "a")]


def test_several_references(write):
    turns = [{"text": "Hi .", "responses": ["hello .", "go away"]}, {"text": "Hello.", "responses": ["bye"]}]
    first, second = read_referenced_dialogues(write(json_lines([{"dialogue": turns}, ["a", "b", "c"]])))
    assert (first.turns, first.references) == (["Hi .", "Hello."], [["Hello.", "go away"]])
    assert second.references == [["b"], ["c"]]


def test_an_ntcir_folder_gives_its_repository_alone(write, tmp_path):
    write("001\t甲\n\n1\t乙\t丙\n2\t\n", "repos-id-post")
    (tmp_path / "repos-id-cmnt.gz").write_bytes(gzip.compress("c1\t丁\nc2\t戊\nc3\t己".encode()))
    write("t1\t庚\n", "test-id-post")
    [batch] = read_corpus(tmp_path)
    assert (batch.post_ids, batch.comment_ids) == (["001", "1", "2"], ["c1", "c2", "c3"])
    assert pairs_of([batch]) == [("甲", "丁"), ("乙\t丙", "戊"), ("", "己")]


def test_parallel_files_are_found_by_name_and_blank_lines_keep_their_place(write, tmp_path):
    posts, comments = write("甲\n\n乙\n", "train_post"), write("丙\n丁\n戊\n\n\n", "train_response")
    other = write("己\t庚\n", "post-and-comment.txt")
    assert find_corpora([comments, other, posts]) == [other, (posts, comments)]
    assert pairs_of(read_corpus(tmp_path)) == [("己", "庚"), ("甲", "丙"), ("", "丁"), ("乙", "戊")]


@pytest.mark.parametrize("template", ["帖子{n}", "p{n}\t帖子"])
def test_parallel_files_of_different_lengths_give_both_counts(write, template):
    short, long = write(lines(template, [()] * 9000), "a"), write(lines(template, [()] * 20000), "b")
    with pytest.raises(StcError, match=r"has 9000 lines but .* has 20000"):
        list(read_corpus((short, long)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("今天下雪了\n晚饭吃什么\n", "--posts FILE --comments FILE"),
        (lines("post-{n}\t{}", PAIRS * 2), "--posts FILE --comments FILE"),
        ("left\tright\n甲\t乙\n丙\t丁\n", "--post-column"),
        ("post_id,post,comment\n1,a,b\n,c,d\n", "'c' has no id"),
        ('["a", "b"]\n["c", "d"\n', "line 2: broken JSON"),
        ('[\n["a", "b"],\n["c", "d"]\n', "broken JSON"),
        ('[\n["a", "b"]\n["c", "d"]]', "line 3: broken JSON"),
        ('["a", "b"]\n' + "[" * 5000 + "]" * 5000, "line 2: .*too deeply"),
        ('{"a":' * 1_000_000, "too deeply"),
        ("[" * 1_000_000, "too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals_name_the_cure(write, text, message):
    with pytest.raises(StcError, match=message):
        list(read_corpus(write(text)))


def test_one_json_value_has_a_limit_but_an_array_has_none(write, monkeypatch):
    monkeypatch.setattr(files, "CHUNK", 64)
    monkeypatch.setattr(json_values, "MAX_VALUE", 500)
    assert pairs_of(read_corpus(write(json.dumps(PAIRS * 50)))) == PAIRS * 50
    with pytest.raises(StcError, match="limit of 500"):
        list(read_corpus(write(json.dumps({"data": PAIRS * 50}))))


TEXT = st.text(st.sampled_from('ab好"\\[]{},\n\t😀'), min_size=1, max_size=9).map(str.strip).filter(bool)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(
    dialogues=st.lists(st.lists(TEXT, min_size=2, max_size=4), min_size=1, max_size=8),
    indent=st.sampled_from([None, 1]),
    escaped=st.booleans(),
    chunk=st.integers(16, 60),
)
def test_a_json_array_streams_wherever_the_chunks_are_cut(tmp_path_factory, dialogues, indent, escaped, chunk):
    path = tmp_path_factory.getbasetemp() / "array"
    path.write_text(json.dumps(dialogues, indent=indent, ensure_ascii=escaped), encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "CHUNK", chunk)
        assert list(read_dialogues(path)) == dialogues


PIECES = [*'[]{}",;:\t\n\r 1a好', "null", '"post"', '"comments"', '"turns"', '"text"', "post", "reply", "__eou__", "p1"]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(pieces=st.lists(st.sampled_from(PIECES), max_size=25))
def test_any_text_is_read_or_refused_in_one_line(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "anything"
    path.write_text("".join(pieces), encoding="utf-8", newline="")
    for batches in (read_corpus(path), read_corpus((path, path))):
        try:
            assert all(isinstance(text, str) for pair in pairs_of(batches) for text in pair)
        except StcError as error:
            assert str(path) in str(error) and "\n" not in str(error)
