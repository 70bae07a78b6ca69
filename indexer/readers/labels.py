"""Rows that carry a label, as in response selection data: those labelled wrong are no replies."""

from indexer.readers.turns import RecordError
from stc_core.progress import log


class Labels:
    def __init__(self) -> None:
        self._wrong = 0
        self._class = ""

    def keeps(self, label: str) -> bool:
        """A label that is no number, such as a category's name, keeps its row."""
        level = level_of(label)
        wrong = level in (0, -1)
        self._wrong += wrong
        self._class = label if level and level > 1 and label[0] not in "Ll" else self._class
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


def level_of(label: str) -> float | None:
    try:
        return float(label.lower().replace("false", "0").replace("true", "1").replace(",", ".").removeprefix("l"))
    except ValueError:
        return None
