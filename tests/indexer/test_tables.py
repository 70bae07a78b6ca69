import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indexer import files
from indexer.tables import read_table
from stc_core.errors import StcError

COLUMNS = {"post": ("post", "问题"), "label": ("label",), "who": ("judged_by",)}
CELL = st.text(st.sampled_from('ab好 ,"\n'), max_size=6).map(lambda text: f"x{text}".strip())


def rows_of(tmp_path, text):
    (tmp_path / "t").write_text(text, encoding="utf-8", newline="")
    return list(read_table(tmp_path / "t", COLUMNS, optional=["who"]).rows())


@settings(max_examples=200, deadline=None, derandomize=True)
@given(
    rows=st.lists(st.tuples(CELL, CELL, CELL), max_size=12),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    chunk=st.integers(30, 80),
)
def test_reads_what_the_csv_module_writes(tmp_path_factory, rows, delimiter, quoting, chunk):
    path = tmp_path_factory.getbasetemp() / "table"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter, quoting=quoting).writerows([("Label", "note", "POST"), *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "CHUNK", chunk)
        found = [(row["label"], row["post"]) for _, row in read_table(path, COLUMNS, ["who"]).rows()]
        batches = list(read_table(path, COLUMNS, ["who"]).batches())
    assert found == [(label, post) for label, _, post in rows]
    assert [pair for _, batch in batches for pair in zip(batch["label"], batch["post"], strict=True)] == found


def test_titles_blank_rows_and_repeated_headers_are_passed_over(tmp_path):
    text = 'sep=;\nLabels, March;;\n\n问题;Judged By; LABEL \n"a\nb";me;2\n;;\n问题;Judged By;LABEL\nNA;;007;;\nc\n'
    assert rows_of(tmp_path, text) == [
        (5, {"post": "a\nb", "who": "me", "label": "2"}),
        (9, {"post": "NA", "who": "", "label": "007"}),
        (10, {"post": "c", "who": "", "label": ""}),
    ]


def test_stray_quotes_between_tabs_are_text(tmp_path):
    rows = rows_of(tmp_path, 'post\tlabel\n"a\t1\nb"\t2\n"c"\t3\nd\t"4\ne\t5"\n')
    assert [tuple(row.values()) for _, row in rows] == [
        ('"a', "1"),
        ('b"', "2"),
        ('"c"', "3"),
        ("d", '"4'),
        ("e", '5"'),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("post,label\na,1\nb, c,2\n", "line 3: 3 cells under a header of 2"),
        ('post,label\na,1\n"b,2\nc,3\n', "line 3: broken CSV"),
        ("post,label,label\n", "two columns are named 'label'"),
        ("post,grade\na,1\n", "no header names the columns post, label"),
    ],
)
def test_doubtful_tables_are_refused(tmp_path, text, message):
    with pytest.raises(StcError, match=message):
        rows_of(tmp_path, text)
