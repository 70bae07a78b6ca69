"""The hybrids' scorers, one for each kind of corpus. With a transformer, each is hybrid-large's."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from rankers.hybrid.adaptation import Adaptation
from rankers.hybrid.answers import Embed, answer_features, chances
from rankers.hybrid.conversation import ConversationRanker, Measured, expected_gain, sigmoid
from rankers.hybrid.query import Neighbours
from rankers.hybrid.retrieval import PostSearch
from rankers.pipeline import Pipeline
from stc_core.protocols import Candidates, Context, Replies, ReplyOptions, Scores
from stc_core.threads import one_blas_thread

_CANDIDATES_AT_ONCE = 2000
_REWORDED = (0.62, 0.9)  # a stored post's likeness, from where its own comments get a lead to where the lead is whole
_REWORDED_LEAD, _STORED_LEAD = 0.3, 1.0  # in gain
_STORED_LOGIT = 12.0
_TELLING_UNITS = 5  # in a chat, a shorter turn such as "Yes." is not the stored post that it reads like


class Scored(NamedTuple):
    values: np.ndarray
    confidence: np.ndarray
    sources: np.ndarray  # places among the neighbours, or -1
    features: Mapping[str, np.ndarray]


Rank = Callable[[Context, Neighbours, Sequence[str], bool], Scored]  # the last argument asks for an explanation


class Reranker(Protocol):
    def logits(self, context: Context, replies: Sequence[str]) -> np.ndarray:
        """(replies, 2): of being acceptable, and of being of the best level."""


class HybridPipeline(Pipeline):
    def respond(self, contexts: Sequence[Context], options: ReplyOptions) -> list[Replies]:
        with one_blas_thread():
            return super().respond(contexts, options)

    def score(self, candidates: Candidates) -> np.ndarray:
        with one_blas_thread():
            return super().score(candidates)


@dataclass(frozen=True)
class HybridScorer:
    """A reply's score depends on its text and the context's neighbours, never on the other candidates."""

    posts: PostSearch
    rank: Rank
    calibrated: bool = True

    def score(self, candidates: Candidates) -> Scores:
        contexts, parts, posts = candidates.contexts, [], []
        for context, found, texts in zip(contexts, contexts.once(self.posts), candidates.groups(), strict=True):
            for start in range(0, len(texts), _CANDIDATES_AT_ONCE):
                some = texts[start : start + _CANDIDATES_AT_ONCE]
                parts.append(self.rank(context, found.near, some, contexts.options.explain))
                posts.append(np.append(found.posts, -1)[parts[-1].sources])
        values, confidence, _, features = zip(*parts, strict=True)
        named = {name: np.concatenate([own[name] for own in features]) for name in features[0]}
        confidences = np.concatenate(confidence) if self.calibrated else None
        return Scores(np.concatenate(values), confidences, named, np.concatenate(posts))


@dataclass(frozen=True, eq=False)
class Blend:
    """hybrid-large's logits: a weighted sum of the ranker's and the reranker's."""

    reranker: Reranker
    # (3, 5, 2), from the ranker's logits, the reranker's, and 1: for a stored reply to a post, for one to a chat, and
    # for a text that the corpus lacks. That may be garbled, which the ranker cannot see.
    weights: np.ndarray

    def __call__(self, context: Context, texts: Sequence[str], logits: np.ndarray, stored: np.ndarray) -> np.ndarray:
        both = np.column_stack([logits, self.reranker.logits(context, texts), np.ones(len(texts))])
        return np.einsum("ij,ijk->ik", both, self.weights[np.where(stored, len(context) > 1, 2)])


@dataclass(frozen=True, eq=False)
class RankConversation:
    """The score is the expected gain, and a lead for the comments of the same post or a rewording of it."""

    ranker: ConversationRanker
    adaptation: Adaptation | None = None
    blend: Blend | None = None
    acceptable_gain: float = 1 / 3

    def __call__(self, context: Context, near: Neighbours, texts: Sequence[str], explain: bool) -> Scored:
        measured = Measured.of(near, texts)
        inputs, groups = self.ranker.inputs(near, measured)
        logits, steps = self.ranker.logits(inputs), {}
        if explain:  # each group's contribution, as it is added to those before it
            names = list(dict.fromkeys(groups))
            steps = {"base": self.ranker.logits(0 * inputs)}
            steps |= {name: self.ranker.logits(inputs * np.isin(groups, names[:n])) for n, name in enumerate(names, 1)}
        if self.blend is not None:
            logits = steps["cross-encoder"] = self.blend(context, texts, logits, measured.stored)
        if self.adaptation is not None:
            logits = steps["your labels"] = logits + self.adaptation.shift(measured.replies)
        lead = np.append(_leads(near), 0)[measured.sources]
        gains = [0 * lead, *(expected_gain(own, self.acceptable_gain) for own in steps.values())]
        features = dict(zip(steps, np.diff(gains, axis=0), strict=True))
        features["stored post"] = lead
        scores = expected_gain(logits, self.acceptable_gain) + lead
        return Scored(scores, sigmoid(logits[:, 0]), measured.sources, features)


def _leads(near: Neighbours) -> np.ndarray:
    telling = not near.query.is_chat or near.query.last.is_unit.sum() >= _TELLING_UNITS
    return telling * np.where(near.same, _STORED_LEAD, np.interp(near.likeness, _REWORDED, (0, _REWORDED_LEAD)))


@dataclass(frozen=True, eq=False)
class RankAnswers:
    """The score is the logit of being the answer to the last turn."""

    weights: np.ndarray  # of the features, and a bias
    adaptation: Adaptation | None = None
    embed: Embed | None = None

    def __call__(self, context: Context, stored: Neighbours, texts: Sequence[str], explain: bool) -> Scored:
        near = stored if self.adaptation is None else self.adaptation.with_labelled_questions(stored)
        answers = {text: at for at, text in enumerate(dict.fromkeys([*near.comments, *texts]))}
        features, start = {"base": np.full(len(answers), self.weights[-1])}, 0
        for group, values in answer_features(near, list(answers), self.embed).items():
            features[group] = values @ self.weights[start : (start := start + values.shape[1])]
        sources = near.sources(list(answers))
        features["stored post"] = _STORED_LOGIT * np.append(near.same, False)[sources]
        logits, asked = np.sum(list(features.values()), axis=0), [answers[text] for text in texts]
        shown = {group: values[asked] for group, values in features.items()}
        return Scored(logits[asked], chances(logits, sources)[asked], stored.sources(texts), shown)
