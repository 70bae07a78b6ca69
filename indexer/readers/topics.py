"""Topic files: the posts that a run answers."""

from collections.abc import Iterator
from pathlib import Path

from indexer.files import TextFile
from indexer.readers import options as names
from indexer.readers.id_texts import IdTexts
from indexer.readers.json_corpus import Keys, NotARecordError, as_text
from indexer.readers.json_values import looks_like_json, read_values
from indexer.readers.segmented import Spacing
from stc_core.errors import StcError


def read_topics(path: str | Path, encoding: str = "utf-8") -> dict[str, str]:
    """Each topic's post by its id, in the file's order."""
    file = TextFile(path, encoding)
    topics: dict[str, str] = {}
    for number, topic, text in _json_rows(file) if looks_like_json(file) else IdTexts(file).rows():
        if len(topic.split()) != 1:
            raise file.error(number, f"a run file cannot hold the id {topic[:30]!r}; use an id without spaces")
        if topics.setdefault(topic, text) != text:
            raise file.error(number, f"the id {topic} already belongs to another post; give each topic its own")
    if not topics:
        raise StcError(f"{path} holds no topics; write an id, a tab and a post on each line")
    return dict(zip(topics, Spacing(topics.values()).restore(list(topics.values())), strict=True))


def _json_rows(file: TextFile) -> Iterator[tuple[int, str, str]]:
    """Objects with an id and a post, or one object of posts by id."""
    keys = Keys({"id": (*names.POST_ID, *names.ID), "text": (*names.POST, *names.TEXT)})
    for number, value in read_values(file):
        try:
            found = keys.of(value) if isinstance(value, dict) else None
            if found is None or len(found) == 1:
                raise NotARecordError
            for topic, text in [(value[found["id"]], value[found["text"]])] if found else value.items():
                yield number, as_text(topic), as_text(text)
        except NotARecordError:
            raise file.error(number, 'not a topic; write each as {"id": ..., "post": ...}') from None
