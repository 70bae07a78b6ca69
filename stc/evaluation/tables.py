"""A table of results, as plain text, Markdown or LaTeX."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from tabulate import tabulate

Style = Literal["text", "markdown", "latex"]
_FORMATS = {"text": "simple", "markdown": "pipe", "latex": "latex_booktabs"}


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1  # these are set left, and the numbers after them right

    def render(self, style: Style = "text") -> str:
        rows = [[_markdown(cell) for cell in row] for row in self.rows] if style == "markdown" else self.rows
        align = ["left" if column < self.text_columns else "right" for column in range(len(self.header))]
        body = tabulate(rows, self.header, _FORMATS[style], disable_numparse=True, colalign=align if rows else None)
        return f"% {self.title}\n{body}" if style == "latex" else f"{self.title}\n\n{body}"


def render(tables: Sequence[Table], notes: Sequence[str], style: Style) -> str:
    lines = [{"text": note, "markdown": f"- {_markdown(note)}", "latex": f"% {note}"}[style] for note in notes]
    return "\n\n".join([*(table.render(style) for table in tables), "\n".join(lines)]).rstrip()


def _markdown(text: str) -> str:
    return re.sub(r"([\\|*_`<\[])", r"\\\1", text)
