"""A table of results, as plain text, Markdown, LaTeX or HTML."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from tabulate import LATEX_ESCAPE_RULES, tabulate

Style = Literal["text", "markdown", "latex", "html"]
BETTER, WORSE, TRAINED = "†", "‡", "§"
_LATEX = str.maketrans(
    {
        **LATEX_ESCAPE_RULES,
        "|": r"\textbar{}",
        "[": "{[}",  # at the start of a row, these two would belong to the line break before it
        "*": "{*}",
        BETTER: r"\dag{}",
        WORSE: r"\ddag{}",
        TRAINED: r"\S{}",
    }
)
_BOLD = {"text": "{}", "markdown": "**{}**", "latex": r"\textbf{{{}}}", "html": "<b>{}</b>"}
_RAISED = {"text": "{}", "markdown": "{}", "latex": r"\rlap{{\textsuperscript{{{}}}}}", "html": "<sup>{}</sup>"}


class Cell(NamedTuple):
    text: str
    bold: bool = False
    mark: str = ""


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    text_columns: int = 1  # these are set left, and the numbers after them right
    floating: bool = False  # in LaTeX, a whole `table` with its caption; otherwise a bare `tabular`

    def render(self, style: Style = "text") -> str:
        header, *rows = ([_styled(cell, style) for cell in row] for row in (self.header, *self.rows))
        align = ["left" if column < self.text_columns else "right" for column in range(len(header))]
        if style == "latex":
            return self._latex(header, rows, "".join(side[0] for side in align))
        if style == "text":  # marks hang to the right of the digits
            marked = {at for row in self.rows for at, cell in enumerate(row) if isinstance(cell, Cell) and cell.mark}
            for row in rows:
                for at in marked:
                    row[at] += " " * row[at][-1].isdigit()
        form = {"text": "simple", "markdown": "pipe", "html": "unsafehtml"}[style]
        body = tabulate(
            rows, header, form, disable_numparse=True, colalign=align if rows else None, preserve_whitespace=True
        )
        title = _escaped(self.title, style)
        return f"<p>{title}</p>\n{body}" if style == "html" else f"{title}\n\n{body}"

    def _latex(self, header: list[str], rows: list[list[str]], align: str) -> str:
        head, *body = (" " + " & ".join(row) + r" \\" for row in (header, *rows))
        lines = [rf"\begin{{tabular}}{{{align}}}", r"\toprule", head, r"\midrule", *body, r"\bottomrule"]
        lines.append(r"\end{tabular}")
        if not self.floating:
            return "\n".join([_comment(self.title), *lines])
        caption = rf"\caption{{{_escaped(self.title, 'latex')}}}"
        return "\n".join([r"\begin{table}", r"\centering", caption, *lines, r"\end{table}"])


def render(tables: Sequence[Table], notes: Sequence[str], style: Style) -> str:
    form = {"text": "{}", "markdown": "- {}", "html": "<p>{}</p>"}
    lines = [_comment(note) if style == "latex" else form[style].format(_escaped(note, style)) for note in notes]
    return "\n\n".join([*(table.render(style) for table in tables), "\n".join(lines)]).rstrip()


def _styled(cell: str | Cell, style: Style) -> str:
    text, bold, mark = Cell(cell) if isinstance(cell, str) else cell
    text = _BOLD[style].format(_escaped(text, style)) if bold else _escaped(text, style)
    return text + _RAISED[style].format(_escaped(mark, style)) if mark else text


def _escaped(text: str, style: Style) -> str:
    text = " ".join(text.splitlines())
    if style == "markdown":
        return re.sub(r"([\\|*_`\[]|<(?! ))", r"\\\1", text)
    return text.translate(_LATEX) if style == "latex" else html.escape(text) if style == "html" else text


def _comment(text: str) -> str:
    return "% " + " ".join(text.splitlines())


class Printable:
    """A result that is some tables and notes."""

    notes: Sequence[str] = ()

    def tables(self) -> list[Table]:
        raise NotImplementedError

    def render(self, style: Style = "text") -> str:
        return render(self.tables(), self.notes, style)

    def to_markdown(self) -> str:
        return self.render("markdown")

    def to_latex(self) -> str:
        return self.render("latex")

    def _repr_html_(self) -> str:
        return self.render("html")

    def __repr__(self) -> str:
        return self.render()
