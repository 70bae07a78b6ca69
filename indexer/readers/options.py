"""What a user may say about a corpus."""

from dataclasses import dataclass

from stc_core.errors import StcError

# A table has a header; tsv and csv have none.
FORMATS = ("json", "yaml", "table", "tsv", "csv", "eou", "bars", "conv", "personachat", "chat", "blocks")
NAME_COLUMNS = "name them with --post-column and --comment-column, or with --turn-column if each row is one turn"
HEADERLESS = {"\t": "--format tsv", ",": "--format csv", ";": "--format csv", "|": "--format bars"}


@dataclass(frozen=True)
class ReadOptions:
    """None means: tell from the file."""

    encoding: str = "utf-8"
    format: str | None = None
    post_column: str | None = None
    comment_column: str | None = None
    turn_column: str | None = None
    sheet: str | None = None
    fill_down: bool = False
    ignore_labels: bool = False

    def __post_init__(self) -> None:
        if self.format not in (None, *FORMATS):
            raise StcError(f"unknown format {self.format!r}; --format takes {', '.join(FORMATS)}")
        if self.turn_column and (self.post_column or self.comment_column):
            raise StcError("a row is one turn or one pair: give --turn-column, or --post-column and --comment-column")

    @property
    def named_columns(self) -> list[str]:
        return [name for name in (self.post_column, self.comment_column, self.turn_column) if name]


DEFAULTS = ReadOptions()
