"""Dialogues as word ids, cut into the windows that a model reads."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress

import numpy as np

from generator.dialogue.keywords import Keywords, inverse_frequencies
from generator.dialogue.settings import DialogueSettings
from generator.dialogue.words import marked_words
from generator.vocabulary import END, SPECIALS, UNKNOWN, Vocabulary
from indexer.text import Pipeline
from stc_core.ragged import Ragged


@dataclass(frozen=True)
class Turn:
    tokens: list[int]  # closed by END
    content: list[int]  # those that may be keywords


@dataclass(frozen=True)
class Exchange:
    """A response to the first `seen` turns of a window. `keywords` come from those turns alone."""

    seen: int
    keywords: list[int]
    response: list[int]
    selected: list[bool]  # which of `keywords` are the response's too: the deep channel's targets
    new_keywords: list[int]  # the response's keywords that the context lacks: the wide channel's targets


@dataclass(frozen=True)
class Window:
    """Turns that are encoded once, for all the exchanges."""

    turns: Sequence[Turn]
    exchanges: Sequence[Exchange]


@dataclass(frozen=True, eq=False)
class Dialogues:
    """A whole corpus in arrays. Dialogue i is the turns from `offsets[i]` to `offsets[i + 1]`."""

    turns: Ragged  # each closed by END
    is_content: np.ndarray  # aligned with turns.values
    offsets: np.ndarray

    @staticmethod
    def read(dialogues: Iterable[Sequence[str]], pipeline: Pipeline, size: int) -> tuple["Dialogues", Vocabulary]:
        """In one pass, with a vocabulary of the `size` commonest words."""
        is_content, ends = array("b"), array("q", [0])

        def words() -> Iterator[list[str]]:
            for texts in dialogues:
                ends.append(ends[-1] + len(texts))
                for text in texts:
                    marked = [*marked_words(text, pipeline), (SPECIALS[END], False)]
                    is_content.extend([mark for _, mark in marked])
                    yield [word for word, _ in marked]

        vocabulary, turns = Vocabulary.build(words(), size)
        return Dialogues(turns, np.array(is_content, bool) & (turns.values != UNKNOWN), np.array(ends)), vocabulary

    def idf(self, size: int) -> np.ndarray:
        documents = Ragged(self.turns.values, self.turns.offsets[self.offsets])
        return inverse_frequencies(documents.where(self.is_content), size)

    def span(self, first: int, end: int) -> list[Turn]:
        bounds = self.turns.offsets[first : end + 1].tolist()
        pieces = [slice(start, stop) for start, stop in zip(bounds, bounds[1:], strict=False)]
        return [turn_of(self.turns.values[piece].tolist(), self.is_content[piece].tolist()) for piece in pieces]


def turn_of(tokens: list[int], is_content: Iterable[bool]) -> Turn:
    return Turn(tokens, list(compress(tokens, is_content)))


def oldest_to_read(lengths: Sequence[int], room: int) -> int:
    """The first of the latest turns that fit. The last turn always does."""
    return len(lengths) - max(int(np.searchsorted(np.cumsum(lengths[::-1]), room, "right")), 1)


def window_bounds(lengths: Sequence[int], settings: DialogueSettings) -> list[tuple[int, int, int]]:
    """A dialogue's windows as (first turn read, first turn learnt, end), which learn each turn once.

    When the context outgrows its limit, a new window starts with half as much.
    """
    room, last = settings.context_length, len(lengths) - 1
    if not settings.every_turn:
        return [(oldest_to_read(lengths[:last], room), last, last + 1)]
    found, start, first = [], 0, 1
    for turn in range(2, len(lengths)):
        if sum(lengths[start:turn]) > room:
            found.append((start, first, turn))
            start, first = start + oldest_to_read(lengths[start:turn], room // 2), turn
    return [*found, (start, first, len(lengths))]


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """Makes windows, the same way for training and for replying."""

    pipeline: Pipeline
    vocabulary: Vocabulary
    keywords: Keywords
    settings: DialogueSettings

    def turn(self, text: str) -> Turn:
        marked = marked_words(text, self.pipeline)
        tokens = [self.vocabulary.ids.get(word, UNKNOWN) for word, _ in marked]
        return turn_of([*tokens, END], (mark for _, mark in marked))

    def shortened(self, turn: Turn) -> Turn:
        if len(turn.tokens) <= self.settings.turn_length + 1:
            return turn
        tokens = turn.tokens[: self.settings.turn_length]
        kept = set(tokens)
        return Turn([*tokens, END], [word for word in turn.content if word in kept])

    def exchange(self, context: Sequence[Turn], response: Turn) -> Exchange:
        limit, top = self.settings.context_keywords, self.keywords.top
        said = list(chain.from_iterable(turn.content for turn in context))
        keywords, answered = top(said, limit), top(response.content, limit)
        new = [word for word in answered if word in self.keywords.predictable and word not in said]
        selected = [word in answered for word in keywords]
        return Exchange(len(context), keywords, response.tokens, selected, new[: self.settings.predicted_keywords])

    def training_window(self, turns: Sequence[Turn], first: int) -> Window:
        """Every turn from `first` on is the response to those before it."""
        turns = [self.shortened(turn) for turn in turns]
        return Window(turns[:-1], [self.exchange(turns[:seen], turns[seen]) for seen in range(first, len(turns))])

    def context_window(self, context: Sequence[str], responses: Sequence[str] = ("",)) -> Window:
        """One context with any number of responses to it, which are kept whole."""
        room, latest = self.settings.context_length, list[Turn]()
        for text in reversed(context or [""]):
            turn = self.shortened(self.turn(text))
            room -= len(turn.tokens)
            if room < 0 and latest:
                break
            latest.insert(0, turn)
        return Window(latest, [self.exchange(latest, self.turn(text)) for text in responses])
