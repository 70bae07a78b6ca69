"""JSON Lines, or a JSON document of any size, as a stream of values."""

import json
import re
from collections.abc import Iterator
from typing import Any

from indexer.files import MAX_LINE, TextFile
from stc_core.errors import StcError

MAX_VALUE = 4 * MAX_LINE  # characters in one item of an array, or in an object around the arrays

# Numbers stay as they were written: 233 is a comment, and 1.10 is not 1.1.
_decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False).raw_decode
_STARTS_AS_JSON = re.compile(r'\s*(\{\s*("|\}|\Z)|\[\s*(["{]|\]\s*\Z|\[\s*["\[\]{]|\Z|(-?\d+|null)\s*,))')
_ARRAY_OF_RECORDS = re.compile(r"\[\s*[\[\]{]")
_NOT_SPACE = re.compile(r"[^ \t\r\n\ufeff]")
TOO_DEEP = "records nested too deeply; export a flat list of pairs"


def looks_like_json(file: TextFile) -> bool:
    """By its content, where `[哈哈]` or `{图片}` may open a plain comment, or else by its name."""
    named = file.is_named(".json", ".jsonl", ".ndjson")
    start = "\n".join(file.head[:20]).lstrip()
    return bool(_STARTS_AS_JSON.match(start) or (named and "\t" not in start.partition("\n")[0]))


def read_values(file: TextFile) -> Iterator[tuple[int, Any]]:
    """Each line's value, or each item of the outer array, with the number of the line where it starts."""
    lines = [line.strip() for line in file.head if line.strip()]
    try:
        one_a_line = len(lines) > 1 and _decode(lines[0])[1] == len(lines[0])
    except (ValueError, RecursionError):
        one_a_line = False
    return _line_values(file) if one_a_line else _Document(file).values()


def _line_values(file: TextFile) -> Iterator[tuple[int, Any]]:
    for number, line in file.lines():
        if line := line.strip():
            try:
                value, end = _decode(line)
                if end < len(line) and line[end:] != ",":
                    raise json.JSONDecodeError("Extra data", line, end)
            except json.JSONDecodeError as error:
                raise _broken(file, number, error.msg) from None
            except RecursionError:
                raise file.error(number, TOO_DEEP) from None
            yield number, value


def _broken(file: TextFile, line: int, cause: str) -> StcError:
    return file.error(line, f"broken JSON ({cause.removesuffix(' at').lower()}); mend it or export the file again")


class _Document:
    """A window on the text, which grows until the next value fits in it."""

    def __init__(self, file: TextFile) -> None:
        self.file, self.chunks = file, file.chunks()
        self.text, self.place, self.line = "", 0, 1

    def values(self) -> Iterator[tuple[int, Any]]:
        while self._peek():
            if not _ARRAY_OF_RECORDS.match(self.text, self.place):
                yield self.line, self._value()
                continue
            self.place += 1
            while self._peek() != "]":
                yield self.line, self._value()
                if (mark := self._peek()) == ",":
                    self.place += 1
                elif mark != "]":
                    raise _broken(self.file, self.line, "expecting ',' or ']'")
            self.place += 1

    def _peek(self) -> str:
        """The next character that is not a space; "" at the end."""
        while not (found := _NOT_SPACE.search(self.text, self.place)):
            self._move(len(self.text))
            if not self._grow():
                return ""
        self._move(found.start())
        return found[0]

    def _value(self) -> Any:
        while True:
            try:
                value, end = _decode(self.text, self.place)
                break
            except RecursionError:
                raise self.file.error(self.line, TOO_DEEP) from None
            except json.JSONDecodeError as error:
                cut_short = error.pos > len(self.text) - 16 or error.msg.startswith("Unterminated")
                line = self.line + self.text.count("\n", self.place, error.pos)
                if not (cut_short and self._grow()):
                    raise _broken(self.file, line, error.msg) from None
        self._move(end)
        return value

    def _move(self, place: int) -> None:
        self.line += self.text.count("\n", self.place, place)
        self.place = place

    def _grow(self) -> bool:
        """Doubling keeps the parsing that is thrown away below the parsing that counts."""
        parts = [self.text[self.place :]]
        if (size := len(parts[0])) > MAX_VALUE:
            limit = f"a JSON value longer than the limit of {MAX_VALUE:,} characters"
            raise self.file.error(self.line, f"{limit}; save the records as one array, or as JSON Lines")
        for chunk in self.chunks:
            parts.append(chunk)
            if (size := size + len(chunk)) > min(2 * len(parts[0]), MAX_VALUE):
                break
        self.text, self.place = "".join(parts), 0
        return size > len(parts[0])
