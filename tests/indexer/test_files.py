import gzip
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indexer import files
from indexer.files import TextFile, read_lines
from stc_core.errors import StcError

LINE = st.text(st.sampled_from('ab \t"好\u2028\x85\x0c😀'), max_size=8)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(
    lines=st.lists(LINE, min_size=1, max_size=12),
    end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-16", "gb18030"]),
    mark=st.sampled_from(["", "\ufeff"]),
    packed=st.booleans(),
    chunk=st.integers(1, 40),
    skip=st.integers(0, 13),
)
def test_lines_come_back_wherever_the_chunks_are_cut(tmp_path_factory, lines, end, encoding, mark, packed, chunk, skip):
    path = tmp_path_factory.getbasetemp() / "lines"
    lines = ["first", *lines]
    data = (mark + "".join(line + end for line in lines)).encode(encoding)
    path.write_bytes(gzip.compress(data) if packed else data)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "CHUNK", chunk + 20)
        assert list(TextFile(path, encoding).lines(skip)) == list(enumerate(lines, 1))[skip:]


@pytest.mark.parametrize(
    ("data", "lines"),
    [(b"a\rb\nc", ["a\rb", "c"]), (b"a\rb\rc\r", ["a", "b", "c"]), (b"a\r\n\x1a", ["a"]), (b"", [])],
)
def test_line_ends(tmp_path, data, lines):
    (tmp_path / "f").write_bytes(data)
    assert [line for _, line in read_lines(tmp_path / "f")] == lines


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("ok\nok\n今天下雪\n".encode("gb18030"), "line 3: .*--encoding"),
        ("今天\t下雪\n".encode("utf-16"), "--encoding"),
        ("post\treply\n".encode("utf-16-le"), "--encoding"),
        (gzip.compress(b"abc\n" * 100)[:-12], "unfinished gzip"),
    ],
)
def test_unreadable_bytes_name_the_cure(tmp_path, data, message):
    (tmp_path / "f").write_bytes(data)
    with pytest.raises(StcError, match=message):
        list(read_lines(tmp_path / "f"))


def test_wrong_paths_and_encodings(tmp_path):
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w") as book:
        book.writestr("sheet", "")
    for path, message in (("book.xlsx", "unpack it"), ("absent", "does not exist"), (".", "folder")):
        with pytest.raises(StcError, match=message):
            read_lines(tmp_path / path)
    for encoding in ("klingon", "base64"):
        with pytest.raises(StcError, match="unknown encoding"):
            read_lines(tmp_path / "book.xlsx", encoding)


def test_a_line_may_reach_the_limit_but_not_pass_it(tmp_path):
    (tmp_path / "f").write_bytes(b"a" * files.MAX_LINE + b"\n" + b"b" * (files.MAX_LINE + 1) + b"\n")
    lines = read_lines(tmp_path / "f")
    assert len(next(lines)[1]) == files.MAX_LINE
    with pytest.raises(StcError, match=r"line 2: .*limit"):
        next(lines)


def test_a_gzip_bomb_is_refused_early(tmp_path):
    (tmp_path / "f").write_bytes(gzip.compress(b"a\tb\n" * 2**20) * 1000)  # 4 GiB
    size = 0
    with pytest.raises(StcError, match="limit"):
        for chunk in TextFile(tmp_path / "f").chunks():
            size += len(chunk)
    assert size < 2**28  # from Python 3.12 gzip reads 128 KiB ahead, which here unpacks to 128 MiB
