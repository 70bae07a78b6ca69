"""Rows that carry a label, as in response selection data: those labelled wrong are no replies."""

import re

from indexer.readers.turns import RecordError
from stc_core.progress import log

BINARY = re.compile(r"[01](\.0+)?")
_WRONG = re.compile(r"0([.,]0+)?|-1|false|l0", re.IGNORECASE)
_CLASS = re.compile(r"([2-9]|[1-9]\d+)(\.0+)?")


class Labels:
    def __init__(self) -> None:
        self._wrong = 0
        self._class = ""

    def keeps(self, label: str) -> bool:
        wrong = bool(_WRONG.fullmatch(label))
        self._wrong += wrong
        self._class = label if _CLASS.fullmatch(label) else self._class
        if self._wrong and self._class:
            raise RecordError(
                f"the labels include 0 and {self._class}, so 0 may be a class or a wrong reply; "
                "give --ignore-labels to read every row, or label the right replies 1"
            )
        return not wrong

    def report(self, source: str) -> None:
        if self._wrong:
            log.warning(
                f"{source}: {self._wrong:,} row(s) labelled as wrong replies left out; --ignore-labels keeps them"
            )
