"""What the corpus readers hand to the indexer."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class PairBatch:
    """Some thousands of pairs, as columns. A text may be empty: the indexer skips and counts those."""

    posts: list[str]
    comments: list[str]
    post_ids: list[str] | None = None
    comment_ids: list[str] | None = None
    # Dialogues of three or more turns. Each turn also stands in the columns, with the turn before it.
    dialogues: list[list[str]] = field(default_factory=list)
    source: str = ""  # the file, for messages
    reading: str = ""  # what the reader took for post and comment
