"""A YAML document as the values that JSON would give."""

from collections.abc import Iterator
from typing import Any

from indexer.files import MAX_LINE, TextFile


def read_yaml(file: TextFile) -> Iterator[tuple[int, Any]]:
    import yaml

    class Loader(yaml.BaseLoader):  # every scalar stays text: `no` is a reply
        def compose_node(self, parent: Any, index: Any) -> Any:
            if self.check_event(yaml.AliasEvent):  # a few aliases can stand for billions of turns
                raise file.error(
                    self.peek_event().start_mark.line + 1,
                    "a YAML alias; write the text out, or quote one that starts with *",
                )
            return super().compose_node(parent, index)

    text = ""
    for chunk in file.chunks():
        if len(text := text + chunk) > MAX_LINE:
            raise file.error(1, f"YAML longer than the limit of {MAX_LINE:,} characters; save it as JSON Lines")
    try:
        for document in yaml.load_all(text, Loader):
            yield from ((1, item) for item in (document if isinstance(document, list) else [document or None]))
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise file.error(mark.line + 1 if mark else 1, "broken YAML; put texts that hold : or # in quotes") from None
