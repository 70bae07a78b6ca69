"""Workbooks are written by openpyxl and Parquet by pyarrow, neither of which reads them here."""

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from indexer.readers import ReadOptions, read_corpus, read_topics
from stc_core.errors import StcError

PAIRS = [("今天下雪了", '他说"多穿点",\n好吗'), ("NA", "007"), ("233", "null")]
ROWS = [{"reply": comment, "likes": 1.5, "question": post} for post, comment in PAIRS]
TOPICS = {"1": "今天下雪了", "2": "晚饭吃什么"}


def pairs(corpus, **options):
    batches = read_corpus(corpus, ReadOptions(**options))
    return [pair for batch in batches for pair in zip(batch.posts, batch.comments, strict=True)]


def workbook(path, merge=None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        if merge:
            sheet.merge_cells(merge)
    book.save(path)
    return path


class Dataset:
    """What is used of Hugging Face's."""

    column_names = tuple(ROWS[0])

    def __iter__(self):
        return iter(ROWS)


@pytest.mark.parametrize(
    "make",
    [
        lambda: PAIRS,
        lambda: iter(PAIRS),
        lambda: (row for row in ROWS),
        lambda: pd.DataFrame(ROWS),
        lambda: pd.DataFrame(PAIRS),
        lambda: pd.DataFrame(ROWS).set_index("question"),
        lambda: pd.DataFrame(ROWS).itertuples(),
        lambda: pd.DataFrame(ROWS).to_dict("list"),
        lambda: pd.DataFrame(PAIRS).to_numpy(),
        lambda: [pd.DataFrame(ROWS[:1]), pd.DataFrame(ROWS[1:])],
        lambda: pa.Table.from_pylist(ROWS),
        Dataset,
    ],
)
def test_objects_give_their_pairs(make):
    assert pairs(make()) == PAIRS


def test_a_frames_gaps_are_empty_and_its_numbers_are_as_typed():
    frame = pd.DataFrame({"post_id": [7, None, 9], "post": ["a", "b", pd.NA], "comment": ["c", float("nan"), "d"]})
    first, *rest = read_corpus(frame)
    assert (first.post_ids, first.posts, first.comments) == (["7"], ["a"], ["c"])
    assert [text for batch in rest for text in batch.comments] == ["", ""]


@pytest.mark.parametrize(
    ("corpus", "message"),
    [
        (pd.DataFrame({"left": ["a"], "right": ["b"]}), r"DataFrame, record 1: .*'left', 'right'"),
        ({"train": Dataset(), "test": Dataset()}, r"give one, such as \['train'\]"),
        ([(0, "a", "b")], "a number among the turns"),
        ([("a", "b"), "c"], "record 2: a lone text"),
        (7, "not int"),
    ],
)
def test_doubtful_objects_are_refused(corpus, message):
    with pytest.raises(StcError, match=message):
        pairs(corpus)


@pytest.mark.parametrize(
    "topics",
    [
        TOPICS,
        list(TOPICS.items()),
        list(TOPICS.values()),
        pd.Series(list(TOPICS.values()), index=[1, 2]),
        [{"qid": int(topic), "query": post} for topic, post in TOPICS.items()],
        {"id": list(TOPICS), "post": list(TOPICS.values())},
        pd.DataFrame({"query": TOPICS.values(), "qid": TOPICS.keys()}),
    ],
)
def test_topics_from_objects(topics):
    assert read_topics(topics) == TOPICS


@pytest.mark.parametrize("topics", [pd.DataFrame({"query": ["a"]}), [("t", "a"), ("t", "b")], {"t 1": "a"}, [], len])
def test_bad_topics_from_objects(topics):
    with pytest.raises(StcError, match="topics"):
        read_topics(topics)


def test_a_workbook_gives_its_table_with_merged_cells_filled(tmp_path):
    rows = [["Our FAQ"], [], ["问题", "回答"], *PAIRS[:2], [233, "null"], [None, 1.5]]
    path = workbook(tmp_path / "faq.xlsx", "A6:A7", notes=[["Read me"]], faq=rows)
    assert pairs(path) == [*PAIRS, ("233", "1.5")]
    assert (
        read_topics(workbook(tmp_path / "topics.xlsx", topics=[(int(n), post) for n, post in TOPICS.items()])) == TOPICS
    )


def test_one_of_several_sheets_must_be_named(tmp_path):
    path = workbook(tmp_path / "two.xlsx", old=[("a", "b")], new=PAIRS)
    with pytest.raises(StcError, match=r"'old', 'new'.*--sheet"):
        pairs(path)
    assert pairs(path, sheet="new") == PAIRS


def test_parquet_flat_and_nested(tmp_path):
    pd.DataFrame(ROWS, index=[5, 3, 9]).astype({"question": "category"}).to_parquet(tmp_path / "flat")
    chats = [{"messages": [{"role": "user", "content": a}, {"role": "assistant", "content": b}]} for a, b in PAIRS]
    pq.write_table(pa.Table.from_pylist(chats), tmp_path / "nested", compression="zstd")
    assert pairs(tmp_path / "flat") == pairs(tmp_path / "nested") == PAIRS


def test_damaged_binary_files_are_named(tmp_path):
    pd.DataFrame(ROWS).to_parquet(tmp_path / "parquet")
    for path in (tmp_path / "parquet", workbook(tmp_path / "book", faq=PAIRS)):
        path.write_bytes(path.read_bytes()[:-200])
        with pytest.raises(StcError, match="copy it again"):
            pairs(path)
