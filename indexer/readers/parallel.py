"""Two files whose nth lines make a pair, with ids (NTCIR's repository) or without."""

from collections.abc import Iterator

from indexer.files import TextFile
from indexer.readers.id_texts import IdTexts
from indexer.readers.records import BATCH_PAIRS, Records
from stc_core.errors import StcError


class _Half:
    def __init__(self, file: TextFile) -> None:
        self.path = file.path
        id_texts = IdTexts(file)
        self.has_ids = id_texts.has_ids or "repos-id-" in file.path.name
        self._blocks = id_texts.columns() if self.has_ids else _text_columns(file)
        self.ids: list[str] = []
        self.texts: list[str] = []
        self.taken = 0

    def fill(self) -> int:
        while len(self.texts) < BATCH_PAIRS and (block := next(self._blocks, None)):
            self.ids += block[0]
            self.texts += block[1]
        return len(self.texts)

    def take(self, count: int) -> tuple[list[str] | None, list[str]]:
        ids, texts = self.ids[:count], self.texts[:count]
        del self.ids[:count], self.texts[:count]
        self.taken += count
        return ids if self.has_ids else None, texts

    def length(self) -> int:
        """Reads to the end. Blank lines at the very end that the other half has no lines for do not count."""
        length = self.taken
        while count := self.fill():
            start, texts = self.taken, self.take(count)[1]
            filled = count if self.has_ids else max((at for at, text in enumerate(texts, 1) if text), default=0)
            length = start + filled if filled else length
        return length


def _text_columns(file: TextFile) -> Iterator[list[list[str]]]:
    """A blank line is an empty text: leaving it out would shift every later pair."""
    return ([[], list(map(str.strip, block.split("\n")))] for _, block in file.blocks())


def read_halves(post_file: TextFile, comment_file: TextFile) -> Iterator[Records]:
    posts, comments = _Half(post_file), _Half(comment_file)
    reading = f"post = a line of {posts.path.name}, comment = the same line of {comments.path.name}"
    while count := min(posts.fill(), comments.fill()):
        (post_ids, post_texts), (comment_ids, comment_texts) = posts.take(count), comments.take(count)
        yield Records(post_texts, comment_texts, post_ids, comment_ids, reading=reading)
    post_lines, comment_lines = posts.length(), comments.length()
    if post_lines != comment_lines:
        raise StcError(
            f"{posts.path} has {post_lines} lines but {comments.path} has {comment_lines}; "
            "line n of one must pair with line n of the other, so find the missing or broken line"
        )
