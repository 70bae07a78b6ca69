"""What a user may say about a corpus. It stands outside the readers so that commands can import it quickly."""

from dataclasses import dataclass

from stc_core.errors import StcError
from stc_core.settings import option

# A table has a header; tsv and csv have none.
FORMATS = ("json", "yaml", "table", "tsv", "csv", "eou", "bars", "conv", "personachat", "chat", "messages", "blocks")
NAME_COLUMNS = "name them with --post-column and --comment-column, or with --turn-column if each row is one turn"
HEADERLESS = {"\t": "--format tsv", ",": "--format csv", ";": "--format csv", "|": "--format bars"}


@dataclass(frozen=True)
class ReadOptions:
    """None means: tell from the file."""

    encoding: str = option("utf-8", "The input files' encoding, such as gb18030 or utf-16.")
    format: str | None = option(None, f"The files' form, where it is ambiguous: {', '.join(FORMATS)}.")
    post_column: str | None = option(None, "The column or key that holds the post; with no header, its number.")
    comment_column: str | None = option(None, "The column or key that holds the comment; with no header, its number.")
    turn_column: str | None = option(None, "Each row is one turn of a dialogue, and this column holds its text.")
    sheet: str | None = option(None, "The sheet to read, if a workbook has several.")
    fill_down: bool = option(False, "A row with an empty post belongs to the post above it, as with merged cells.")
    ignore_labels: bool = option(False, "Also read the rows labelled 0.")

    def __post_init__(self) -> None:
        if self.format not in (None, *FORMATS):
            raise StcError(f"unknown format {self.format!r}; --format takes {', '.join(FORMATS)}")
        if self.turn_column and (self.post_column or self.comment_column):
            raise StcError("a row is one turn or one pair: give --turn-column, or --post-column and --comment-column")

    @property
    def named_columns(self) -> list[str]:
        return [name for name in (self.post_column, self.comment_column, self.turn_column) if name]


DEFAULTS = ReadOptions()
