"""Named lists of phrases, all matched in one pass over a folded text.

A list is a pair of files in `lists/`, `NAME.zh.txt` and `NAME.en.txt`. A line `[section]` starts a section, and each
line under it is an RE2 pattern; English ones match whole words. A section `[_part]` is only a part of others, which
write it `{part}`. What the section `harmless` matches is blanked first, so that 笑死 is no death.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import re2

from indexer.text.folding import as_lines, fold

LISTS = Path(__file__).parent / "lists"
_PART = re.compile(r"(?<!\\p)\{([a-z]+)\}")
_LANGUAGES = {"zh": "(?:{})", "en": r"\b(?:{})(?:\b|\B$|\B\s)"}


def _options() -> Any:
    options = re2.Options()
    options.max_mem, options.never_capture = 256 << 20, True  # a limit on the automaton, which grows as it is used
    options.longest_match = True
    return options


def compiled(pattern: str) -> Any:
    """RE2 takes time in proportion to a text's length, whatever the text. It is given UTF-8."""
    return re2.compile(pattern.encode(), _options())


def _sections(file: str) -> dict[str, str]:
    lines: dict[str, list[str]] = {}
    for line in (LISTS / file).read_text("utf-8").splitlines():
        if heading := re.fullmatch(r"\[([a-z_-]+)\]", line):
            section = lines[heading[1]] = []
        elif line and not line.startswith("#"):
            section.append(line)

    def expanded(name: str) -> str:
        return _PART.sub(lambda part: f"(?:{expanded('_' + part[1])})", "|".join(lines[name]))

    return {name: expanded(name) for name in lines if not name.startswith("_")}


@cache
def patterns(name: str) -> dict[str, str]:
    """Each section of a list as one pattern for both languages."""
    found = defaultdict(list)
    for language, frame in _LANGUAGES.items():
        for section, pattern in _sections(f"{name}.{language}.txt").items():
            found[section].append(frame.format(pattern))
    return {section: "|".join(alternatives) for section, alternatives in found.items()}


class Phrases:
    def __init__(self, sections: dict[str, str]) -> None:
        sections = {name: pattern for name, pattern in sections.items() if name != "filler"}  # never looked for
        self._names = list(sections)
        self._harmless = compiled(sections["harmless"]) if "harmless" in sections else None
        self._set = re2.Set.SearchSet(_options())
        for pattern in sections.values():
            self._set.Add(pattern.encode())
        self._set.Compile()

    def _match(self, folded: str) -> set[str]:
        return {self._names[at] for at in self._set.Match(folded.encode()) or ()}

    def blanked(self, folded: str) -> str:
        """The text without its harmless phrases."""
        return self._harmless.sub("□".encode(), folded.encode()).decode() if self._harmless else folded

    def find(self, folded: str) -> set[str]:
        """The sections that have a phrase in the text."""
        found = self._match(folded)
        if "harmless" in found and len(found) > 1:
            found = self._match(self.blanked(folded))
        found.discard("harmless")
        return found


@cache
def phrases(name: str) -> Phrases:
    return Phrases(patterns(name))


def fold_many(texts: Sequence[str]) -> list[str]:
    """Texts in the form that the lists are written in."""
    return fold(as_lines(texts)).replace("’", "'").split("\n") if len(texts) else []
