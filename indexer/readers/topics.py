"""Topics: the posts that a run answers, from a file or from an object."""

from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from indexer.files import TextFile
from indexer.readers import names
from indexer.readers.id_texts import IdTexts
from indexer.readers.json_values import looks_like_json, read_values
from indexer.readers.objects import InMemory, is_frame
from indexer.readers.segmented import Spacing
from indexer.readers.turns import RecordError, as_text
from indexer.tables import pick
from stc_core.errors import StcError

_KEYS = {"id": names.POST_ID + names.ID, "text": names.POST + names.TEXT + names.CONTEXT}


def read_topics(topics: Any, encoding: str = "utf-8") -> dict[str, str]:
    """Each topic's post by its id, in the given order.

    `topics` is a file, a dict or Series of posts by id, a data frame, or a list of dicts, of (id, post) or of posts.
    """
    if isinstance(topics, str | PathLike):
        file = TextFile(Path(topics), encoding)
        source, unit = str(topics), "line"
        rows = _rows(read_values(file), f"{source}, {unit}") if looks_like_json(file) else IdTexts(file).rows()
    else:
        source, unit = "the topics", "record"
        rows = _rows(InMemory(_records(topics), source).values(), f"{source}, {unit}")
    posts: dict[str, str] = {}
    for number, topic, text in rows:
        where = f"{source}, {unit} {number}"
        if len(topic.split()) != 1:
            raise StcError(f"{where}: a run file cannot hold the id {topic[:30]!r}; use an id without spaces")
        if posts.setdefault(topic, text) != text:
            raise StcError(f"{where}: the id {topic} already belongs to another post; give each topic its own")
    if not any(posts.values()):
        raise StcError(f"{source}: no topics; give an id and a post for each")
    return dict(zip(posts, Spacing(posts.values()).restore(list(posts.values())), strict=True))


def _records(topics: Any) -> Any:
    if is_frame(topics):
        return topics
    if isinstance(topics, Mapping) and not all(isinstance(post, str) for post in topics.values()):
        return topics
    if hasattr(topics, "items"):
        return topics.items()
    if not isinstance(topics, Iterable):
        raise StcError(f"topics are a file, a dict, a data frame or a list, not {type(topics).__name__}")
    return ((number, item) if isinstance(item, str) else item for number, item in enumerate(topics, 1))


def _rows(values: Iterable[tuple[int, Any]], where: str) -> Iterator[tuple[int, str, str]]:
    for number, value in values:
        try:
            yield from ((number, as_text(topic), as_text(post)) for topic, post in _topics_in(value))
        except (RecordError, RecursionError):
            given = f" (it has {list(value)[:30]})" if isinstance(value, dict) else ""
            raise StcError(f'{where} {number}: not a topic{given}; give each an "id" and a "post"') from None


def _topics_in(value: Any) -> Iterable[Any]:
    """An id and a post, named or not; columns of them; posts by id; or an object around a list of topics."""
    if isinstance(value, list) and len(value) == 2 and not isinstance(value[0], dict | list):
        return [value]
    if not isinstance(value, dict):
        raise RecordError
    found = pick(value, _KEYS)
    if len(found) == 2:
        ids, posts = found.values()
        are_columns = isinstance(ids, list) and isinstance(posts, list) and len(ids) == len(posts)
        return zip(ids, posts, strict=True) if are_columns else [(ids, posts)]
    if len(lists := [item for item in value.values() if isinstance(item, list)]) == 1 and not found:
        return (topic for item in lists[0] for topic in _topics_in(item))
    if found:
        raise RecordError
    return value.items()
