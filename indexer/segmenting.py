"""Running the text pipeline over a whole corpus, on all cores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from indexer.strings import Strings
from indexer.text import Pipeline
from stc_core.processes import map_processes
from stc_core.ragged import offsets_of

CHUNK_BYTES = 1 << 19
WORTH_PROCESSES_BYTES = 4 << 20  # less is segmented before workers would have started


@dataclass(frozen=True, eq=False)
class Words:
    """The words of some texts, one to a line; text i has words `offsets[i]` to `offsets[i + 1]`."""

    lines: bytes
    offsets: np.ndarray

    @classmethod
    def of(cls, words: Sequence[Sequence[str]]) -> "Words":
        lines = "\n".join([*map("\n".join, filter(None, words)), ""]).encode()
        return cls(lines, offsets_of(np.fromiter(map(len, words), np.int64, len(words))))

    @property
    def strings(self) -> Strings:
        return Strings.of_lines(self.lines)


def _segment(pipeline: Pipeline, texts: list[str]) -> Words:
    return Words.of(pipeline.words(texts))


def segment_all(pipeline: Pipeline, texts: Strings) -> Iterator[Words]:
    """The words of all the texts, in order, a chunk at a time."""
    offsets = texts.lines.offsets
    bounds = np.unique([*np.searchsorted(offsets, np.arange(0, offsets[-1], CHUNK_BYTES)), len(texts)]).tolist()
    tasks = ((pipeline, texts.span(start, stop)) for start, stop in zip(bounds, bounds[1:], strict=False))
    return map_processes(_segment, tasks, offsets[-1] >= WORTH_PROCESSES_BYTES)
