"""Text files as numbered lines: plain or gzipped, read once from start to end, within stated limits."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from indexer.binary_tables import as_text_chunks
from stc_core.errors import StcError

MAX_LINE = 16_000_000  # characters
MAX_UNPACKED = 64 * 2**30  # bytes that one gzipped file may hold
MAX_RATIO, RATIO_FROM = 500, 16 * 2**20  # past 16 MiB, no real text shrinks 500 times
CHUNK = 2**19  # bytes; small enough that a block's strings stay in cache
HEAD_LINES = 200

_OTHER_FILES = {
    b"\xfd7zXZ": "packed with xz; unpack it, or pack it with gzip",
    b"BZh91AY": "packed with bzip2; unpack it, or pack it with gzip",
    b"\x28\xb5\x2f\xfd": "packed with zstd; unpack it, or pack it with gzip",
    b"PK\x03\x04": "a zip archive; unpack it first",
}


class TextFile:
    """A file whose `head` can be looked at before one of `chunks`, `blocks` and `lines` reads it all.

    Only LF and CRLF end a line: U+2028, a form feed or a lone CR inside a comment would unalign parallel files.
    A workbook reads as tab-separated lines and a Parquet file as JSON Lines, so every reader takes them.
    """

    def __init__(self, path: str | Path, encoding: str = "utf-8", sheet: str | None = None) -> None:
        self.path = Path(path)
        rest = as_text_chunks(self.path, sheet) or _decode(self.path, encoding)
        start = next(rest, "").lstrip("\ufeff")
        if "\n" not in start and (start.count("\r") > 1 or start.endswith("\r")):  # Excel's "CSV (Macintosh)"
            start, rest = start.replace("\r", "\n"), (chunk.replace("\r", "\n") for chunk in rest)
        self._chunks = chain([start], rest)
        self.head = [line.rstrip("\r") for line in start.split("\n", HEAD_LINES)[:HEAD_LINES]]
        if "\0" in start and start.count("\0") > start.count("\n"):  # UTF-16 can pass for UTF-8
            raise self.error(1, f"not {encoding} text; name its encoding, such as --encoding utf-16-le")

    def error(self, line: int, message: str) -> StcError:
        return StcError(f"{self.path}, line {line}: {message}")

    def is_named(self, *suffixes: str) -> bool:
        """`.gz` may follow."""
        return self.path.name.lower().removesuffix(".gz").endswith(suffixes)

    def chunks(self) -> Iterator[str]:
        """The text, cut anywhere."""
        return self._chunks

    def blocks(self, skip: int = 0) -> Iterator[tuple[int, str]]:
        """Runs of whole lines joined by LF, each with its first line's number, after the first `skip` lines."""
        for number, block in self._blocks():
            if number > skip:
                yield number, block
            elif rest := block.split("\n", skip + 1 - number)[skip + 1 - number :]:
                yield skip + 1, rest[0]

    def lines(self, skip: int = 0) -> Iterator[tuple[int, str]]:
        """Every line, blank ones too, with its number and without its line end."""
        return chain.from_iterable(enumerate(block.split("\n"), number) for number, block in self.blocks(skip))

    def _blocks(self) -> Iterator[tuple[int, str]]:
        number, pending = 1, ""
        for chunk in self._chunks:
            if len(pending) + len(chunk.partition("\n")[0]) > MAX_LINE:
                raise self.error(number, f"longer than the limit of {MAX_LINE:,} characters; split the line")
            block, newline, pending = (pending + chunk).rpartition("\n")
            if newline:
                yield number, _tidy(block)
                number += block.count("\n") + 1
        if pending := _tidy(pending).rstrip("\x1a"):
            yield number, pending


def read_lines(path: str | Path, encoding: str = "utf-8") -> Iterator[tuple[int, str]]:
    """Every line, blank ones too, with its number and without its line end."""
    return TextFile(path, encoding).lines()


def _tidy(block: str) -> str:
    if "\r" in block:
        block = block.replace("\r\n", "\n").removesuffix("\r")
    return block.replace("\ufeff", "").replace("\0", "")  # left by `cat` and by fixed-width exports


def _decode(path: Path, encoding: str) -> Iterator[str]:
    try:
        "stc".encode(encoding)  # refuses codecs that are not for text
        decoder = codecs.getincrementaldecoder(encoding)()
    except (LookupError, ValueError):
        raise StcError(f"unknown encoding {encoding!r}; --encoding takes names such as gb18030 or utf-16") from None
    line = 1
    try:
        for data in chain(_unpack(path), [b""]):
            text = decoder.decode(data, final=not data)
            line += text.count("\n")
            yield text
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object[: error.start].count(b"\n")
        raise StcError(
            f"{path}, line {line}: not {encoding} text; name its encoding, such as --encoding gb18030 or utf-16"
        ) from None


def _unpack(path: Path) -> Iterator[bytes]:
    try:
        with path.open("rb") as file:
            magic = file.peek(8)
            for start, what in _OTHER_FILES.items():
                if magic.startswith(start):
                    raise StcError(f"{path} is {what}")
            if not magic.startswith(b"\x1f\x8b"):
                yield from iter(lambda: file.read(CHUNK), b"")
                return
            size = 0
            with gzip.GzipFile(fileobj=file) as unpacked:
                while data := unpacked.read(CHUNK):
                    size += len(data)
                    if size > MAX_UNPACKED or (
                        size > RATIO_FROM and file.seekable() and size > MAX_RATIO * file.tell()
                    ):
                        raise StcError(
                            f"{path} unpacks to more than the limit of {MAX_UNPACKED >> 30} GiB or {MAX_RATIO} times "
                            "its size; if you trust it, unpack it first"
                        )
                    yield data
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise StcError(f"{path} is a damaged or unfinished gzip file; copy or download it again") from None
    except FileNotFoundError:
        raise StcError(f"{path} does not exist; check the path") from None
    except IsADirectoryError:
        raise StcError(f"{path} is a folder; name a file in it") from None
    except OSError as error:
        raise StcError(f"cannot read {path}: {error.strerror or error}") from None
