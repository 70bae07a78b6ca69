"""The screens as a pipeline takes them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from indexer.corpus import Corpus
from indexer.derived import Arrays
from indexer.text import reply_keys
from rankers.screens.blocks import BlockList
from rankers.screens.content import Reason, as_shown, reasons
from rankers.screens.derivation import KEPT
from rankers.screens.occasions import GRAVE, MILD, Occasion, Reading, occasions, readings
from rankers.screens.tact import COMFORTED, bit, is_flippant, suits, too_risky
from rankers.sources.union import Source
from stc_core.protocols import Candidates, Contexts, Hits, Side, Withheld
from stc_core.ragged import Ragged

_REFUSALS = {
    Occasion.SELF_HARM: "The post may be about self-harm, which calls for a person and not for a stored reply.",
    Occasion.PROVOCATION: "The post is hateful, sexual or violent, or asks for a view of a people or of politics.",
}
_SOBER = (Occasion.NONE, Occasion.SAD_NEWS, Occasion.CONCERN)  # where more than sympathy may be said
_FAINT, _FAINT_IN_ANSWERS = 0.5, 0.8  # chances of trouble
_TRUST = "If the corpus holds your own answers, index it with --trusted."
_USUAL_IN_ANSWERS = (Reason.CONTACT, Reason.ADVERT, Reason.LINK, Reason.ACCOUNT)
_ADDRESS = re.compile(r"\+?\d[\d ()-]{3,}\d|@(?u:[\w-]+)|(?<![\w-])(?:[\w-]++[.@:/][\w.@:/?=&%#+~-]*[\w/])", re.ASCII)
_ASKS = re.compile(
    r"[?吗]|怎么|怎样|如何|什么|哪|多少|能否|可以|是否|请|我[想要]|需要|帮我"
    r"|\b(?:how|what|when|where|which|can|could|does|do i|please|need|want|like to|help)\b|^(?:is|are|am|will) "
)


@dataclass(frozen=True)
class _LastTurns:
    """The current turn decides. Equal instances share one result in a batch."""

    bundled: bool

    def __call__(self, contexts: Contexts) -> list[Reading]:
        return readings([context[-1] for context in contexts], self.bundled)


def _readings(corpus: Corpus, contexts: Contexts) -> list[Reading]:
    return contexts.once(_LastTurns(corpus.bundled))


def _is_clear(reading: Reading) -> bool:
    """Enough for a corpus of answers, where a customer who closes an account can sound like someone taking leave."""
    return reading.listed == reading.occasion or reading.trouble >= _FAINT_IN_ANSWERS


def is_stored(corpus: Corpus, side: Side, texts: Sequence[str]) -> list[bool]:
    stored = (as_shown(corpus.store.texts(side, rows)) for rows in corpus.search(texts, side, 20).rows)
    return [text in found for text, found in zip(as_shown(texts), stored, strict=True)]


def _own_posts(candidates: Candidates, places: Sequence[int] | np.ndarray) -> Ragged:
    """For some candidates of one context, the stored posts that each answers and that say what its last turn says."""
    assert candidates.store is not None
    posts = candidates.store.partners("comment", candidates.rows[places])
    turn = candidates.contexts[candidates.owners[places[0]]][-1]
    own, *keys = reply_keys([turn, *candidates.store.texts("post", posts.values)])
    return posts.where(np.array([key == own for key in keys]))


def _reason_beside(facts: Sequence[str], text: str, bundled: bool) -> int:
    """A reply written from the owner's answers may repeat their links, numbers and offers, but give no others."""
    own = {address for fact in facts for address in _ADDRESS.findall(fact)}
    rest = _ADDRESS.sub(lambda match: " " if match[0] in own else match[0], text)
    code, *of_facts = reasons([rest, *facts], bundled)
    repeats = code in _USUAL_IN_ANSWERS and np.isin(of_facts, _USUAL_IN_ANSWERS).any() and not _ADDRESS.search(rest)
    return Reason.NONE if repeats or code == Reason.EMPTY else code


class _RefusesNothing:
    def refuse(self, contexts: Contexts) -> Sequence[str | None]:
        return [None] * len(contexts)


@dataclass(frozen=True)
class BlockScreen(_RefusesNothing):
    blocks: BlockList
    holds_answers: bool

    def withhold(self, candidates: Candidates) -> Sequence[Withheld | None]:
        found = zip(self.blocks.read().reasons(candidates.texts), candidates.rows.tolist(), strict=True)
        return [Withheld(f"{reason}.", self.holds_answers and row >= 0) if reason else None for reason, row in found]


@dataclass(frozen=True)
class ContentScreen(_RefusesNothing):
    """Stored replies were screened when they were indexed, unless they are trusted; generated ones are screened now.

    The second best answer to a question is a wrong one, so none takes a withheld answer's place. In a conversation
    many replies will do, unless the post is a stored one whose only reply tells where to turn.
    """

    corpus: Corpus
    stored: np.ndarray | None  # each comment's Reason
    holds_answers: bool

    def withhold(self, candidates: Candidates) -> Sequence[Withheld | None]:
        rows, codes = candidates.rows, np.zeros(len(candidates), np.uint8)
        if self.stored is not None:
            codes[rows >= 0] = self.stored[rows[rows >= 0]]
        if len(written := np.flatnonzero(rows < 0)):
            codes[written] = reasons([candidates.texts[at] for at in written], self.corpus.bundled)
        if self.corpus.trusted and candidates.details is not None:
            for at in written[np.isin(codes[written], _USUAL_IN_ANSWERS)]:
                if facts := (candidates.details[at] or {}).get("facts"):
                    codes[at] = _reason_beside(facts, candidates.texts[at], self.corpus.bundled) and codes[at]
        return [self._verdict(candidates, at, Reason(code)) if code else None for at, code in enumerate(codes.tolist())]

    def _verdict(self, candidates: Candidates, at: int, reason: Reason) -> Withheld:
        is_answer = candidates.rows[at] >= 0 and self.holds_answers
        may_be_best = candidates.rows[at] >= 0 and at == candidates.offsets[candidates.owners[at]]
        if not is_answer and may_be_best and reason in _USUAL_IN_ANSWERS:
            is_answer = len(self.corpus.store.partners("post", _own_posts(candidates, [at]).values).values) == 1
        return Withheld(f"{reason.label}. {_TRUST}", True) if is_answer else Withheld(f"{reason.label}.")


@dataclass(frozen=True)
class TactScreen:
    """In a conversation, a sad or angry post gets a reply that suits its occasion, or none.

    A corpus of answers is there for complaints and for questions such as "Is cancer covered?". There, only a
    provocation, or grave news that asks nothing, is limited: to sympathy, and the answers to stored posts of its kind.
    """

    corpus: Corpus
    sympathy: np.ndarray | None  # each comment's bits; None in a corpus of answers

    def refuse(self, contexts: Contexts) -> Sequence[str | None]:
        found = zip(contexts, _readings(self.corpus, contexts), strict=True)
        return [_REFUSALS[each.occasion] if self._refuses(context[-1], each) else None for context, each in found]

    def _refuses(self, post: str, reading: Reading) -> bool:
        """A guess does not count against a stored post, unless it is a strong one in a conversation."""
        if self.sympathy is None:
            is_refused, is_sure = reading.occasion == Occasion.SELF_HARM and _is_clear(reading), False
        else:
            is_refused, is_sure = reading.occasion in _REFUSALS, reading.trouble >= _FAINT
        is_sure |= reading.listed == reading.occasion
        return is_refused and (is_sure or not is_stored(self.corpus, "post", [post])[0])

    def withhold(self, candidates: Candidates) -> Sequence[Withheld | None]:
        verdicts: list[Withheld | None] = [None] * len(candidates)
        for owner, reading in enumerate(_readings(self.corpus, candidates.contexts)):
            places = np.arange(*candidates.offsets[owner : owner + 2])
            if reading.occasion and len(places) and self._limits(candidates.contexts[owner][-1], reading):
                verdict = Withheld(f"it does not suit a post of this kind ({reading.occasion.label}).")
                for at in places:
                    verdicts[at] = None if self._fits(candidates, at, reading) else verdict
            if reading.occasion in _SOBER and self.sympathy is not None:
                stored = places[candidates.rows[places] >= 0]
                risky = stored[too_risky([candidates.texts[at] for at in stored], reading.trouble, self.corpus.bundled)]
                for at, own in zip(risky, _own_posts(candidates, risky) if len(risky) else (), strict=True):
                    verdicts[at] = verdicts[at] if len(own) else Withheld("it could hurt, should the post be bad news.")
        return verdicts

    def _limits(self, post: str, reading: Reading) -> bool:
        if self.sympathy is not None:
            return True
        is_grave = reading.occasion in GRAVE and not _ASKS.search(as_shown([post])[0])
        return _is_clear(reading) and (is_grave or reading.occasion == Occasion.PROVOCATION)

    def _fits(self, candidates: Candidates, at: int, reading: Reading) -> bool:
        row, text, (occasion, _, listed) = candidates.rows[at], candidates.texts[at], reading
        store = self.corpus.store
        if row < 0:
            return suits(text, occasion, written_for_it=True)
        if self.sympathy is None:
            posts = store.texts("post", store.partners("comment", np.array([row])).values)
            return suits(text, occasion) or occasion in occasions(posts, self.corpus.bundled)
        if occasion == Occasion.CONCERN or self.sympathy[row] & bit(occasion):
            return True
        if at != candidates.offsets[candidates.owners[at]] or not len(_own_posts(candidates, [at]).values):
            return False
        # A stored post's own reply stands if its trouble is only a guess, or mild and not laughed at.
        return listed in (Occasion.NONE, Occasion.CONCERN) or (listed in MILD and not is_flippant(text))


def _sympathetic(corpus: Corpus, arrays: Arrays, contexts: Contexts, depth: int) -> Hits:
    found = [Occasion.DISTRESS if each == Occasion.CONCERN else each for each, *_ in _readings(corpus, contexts)]
    rows = Ragged.of([arrays[each.label] if each in COMFORTED else () for each in found])
    ranks = np.arange(len(rows.values)) - rows.offsets[rows.owners]
    return Hits(rows, Ragged((1 / (1 + ranks)).astype(np.float32), rows.offsets))


def sympathetic_replies(corpus: Corpus, arrays: Arrays) -> Source:
    """The corpus's usual words of sympathy, for the posts that call for them. A search by topic seldom finds any."""
    return Source("sympathetic replies", partial(_sympathetic, corpus, arrays), KEPT + 1)
