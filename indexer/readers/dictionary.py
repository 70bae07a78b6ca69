"""A user's dictionary for the segmenter."""

import re
from pathlib import Path

from indexer.files import read_lines
from indexer.text import fold
from stc_core.progress import log

_ENTRY = re.compile(r"(.+?)(?:[\s,]+(\d+))?(?:[\s,]+([a-z]{1,5}))?(?:[\s,]+(\d+))?", re.DOTALL)
_ONE_WORD = re.compile(r"[\u4e00-\u9fd5a-z0-9]+")  # texts are cut at anything else before jieba sees them


def read_user_dictionary(path: str | Path, encoding: str = "utf-8") -> tuple[str, ...]:
    """Entries as jieba takes them: a word, then perhaps a frequency and a tag, parted by single spaces."""
    entries, unusable = [], []
    for number, line in read_lines(path, encoding):
        if found := _ENTRY.fullmatch(fold(line).strip()):
            word, frequency, tag, late_frequency = found.groups()
            if _ONE_WORD.fullmatch(word):
                entries.append(" ".join(filter(None, (word, frequency or late_frequency, tag))))
            else:
                unusable.append(f"line {number} ({word[:20]})")
    if unusable:
        lines = ", ".join(unusable[:10]) + (f" and {len(unusable) - 10:,} more" if unusable[10:] else "")
        log.warning(f"{path}: no effect from {lines}, as texts are cut at spaces and symbols; list the parts instead")
    return tuple(entries)
