"""The ranker for FAQs: which stored question does the new one ask?

Each view of the texts gives an answer three features: the cosine of its nearest question, its score under a kernel
ridge classifier fitted to the neighbouring questions alone, and its own cosine. A softmax over the answers and "none
of them" turns their weighted sum into a chance.
"""

from collections.abc import Callable, Sequence

import numpy as np

from rankers.grams import code_points
from rankers.hybrid.encoder import Encoded, distinct
from rankers.hybrid.query import Neighbours
from rankers.vectors import unit_rows
from stc_core.ragged import Ragged

Embed = Callable[[Sequence[str]], np.ndarray]  # texts -> unit vectors
Features = dict[str, np.ndarray]  # by group: (answers, features)

# Weights that were fitted to nothing: the nearest question by shared grams, and the classifier on them.
UNTRAINED = np.array([0, 0, 0, 8, 8, 0, 0, 0, 0, -6], np.float32)
_RIDGE = 0.3
_LETTERS = 4  # in a character gram


def _letter_grams(texts: Sequence[str]) -> Ragged:
    """They match across inflections and misspellings."""
    codes = code_points([f" {text} " for text in texts])
    padded, owners = np.append(codes.values, np.zeros(_LETTERS, np.int64)), codes.owners
    hashes = sum(padded[at : at + len(owners)] * 65_599**at for at in range(_LETTERS))
    whole = np.arange(len(owners)) + _LETTERS <= codes.offsets[owners + 1]
    return distinct(Ragged(np.asarray(hashes), codes.offsets).where(whole))


def _tf_idf(bags: Ragged, weights: np.ndarray | float = 1.0) -> np.ndarray:
    """Unit vectors, without the columns of grams that stand in one text only, which add to no cosine."""
    _, items, counts = np.unique(bags.values, return_inverse=True, return_counts=True)
    values, owners = weights * np.log((len(bags) + 10) / counts)[items], bags.owners
    values /= np.sqrt(np.bincount(owners, values**2))[owners]
    vectors, kept = np.zeros((len(bags), (counts > 1).sum()), np.float32), counts[items] > 1
    vectors[owners[kept], (np.cumsum(counts > 1) - 1)[items[kept]]] = values[kept]
    return vectors


def _unit_likeness(texts: Encoded, other: Encoded) -> np.ndarray:
    """(the texts' units, the other's units): cosines in the meaning space."""
    table = texts.encoder.meaning.codes
    ids, places = np.unique(texts.ids.values[texts.is_unit], return_inverse=True)
    left, right = (unit_rows(table[each].astype(np.float32)) for each in (ids, other.ids.values[other.is_unit]))
    return (left @ right.T)[places]


def _alignment(posts: Encoded, query: Encoded) -> np.ndarray:
    """(posts, 2): how much of the query each post covers, and the other way round, unit by nearest unit."""
    likeness, owners = _unit_likeness(posts, query).clip(0), posts.owners[posts.is_unit]
    covered = np.zeros((len(posts.texts), likeness.shape[1]), np.float32)
    present, starts = np.unique(owners, return_index=True)
    if len(present):
        covered[present] = np.maximum.reduceat(likeness, starts)
    asked, stored = query.idf[query.is_unit] ** 2, posts.idf[posts.is_unit] ** 2
    totals = [np.bincount(owners, stored * each, len(covered)) for each in (likeness.max(axis=1, initial=0), 1)]
    return np.stack([covered @ asked / (asked.sum() + 1e-9), totals[0] / (totals[1] + 1e-9)], axis=1)


def answer_features(near: Neighbours, answers: Sequence[str], embed: Embed | None = None) -> Features:
    """`answers` are distinct. `embed`, a sentence encoder, adds a view."""
    query, count = near.query, len(near.written)
    places = {text: at for at, text in enumerate(answers)}
    asks = np.zeros((count, len(answers)), np.float32)  # whether a post has that answer
    asks[near.owners, [places[text] for text in near.comments]] = 1
    questions, said = Encoded(query.encoder, [*query.last.texts, *near.posts.texts]), query.encoder.read(answers)

    def nearest(values: np.ndarray) -> np.ndarray:
        return (asks * values[:, None]).max(axis=0, initial=0)

    def view(vectors: np.ndarray, *more: np.ndarray) -> np.ndarray:
        """The first vector is the query's."""
        cosines, kernel = vectors[1:] @ vectors[0], vectors[1:] @ vectors[1:].T
        np.fill_diagonal(kernel, 1 + _RIDGE)
        return np.column_stack([nearest(cosines), np.linalg.solve(kernel, cosines) @ asks, *more])

    grams, letters = _tf_idf(questions.hashes, questions.idf), _tf_idf(_letter_grams(questions.texts))
    mixed = np.hstack([questions.meaning * 0.6**0.5, grams * 0.2**0.5, letters * 0.2**0.5], dtype=np.float32)
    covered = _alignment(near.posts, query.last)
    features = {
        "meaning": view(questions.meaning, unit_rows(asks.T @ near.posts.meaning) @ query.meaning),
        "shared grams": view(mixed),
        "aligned words": np.column_stack([nearest(covered[:, 0]), nearest(covered[:, 1])]),
        "the answer's words": np.column_stack([said.meaning @ query.meaning, _alignment(said, query.last)[:, 0]]),
    }
    if embed is not None:
        vectors, of_answers = np.split(embed([*questions.texts, *said.texts]), [count + 1])
        centres = unit_rows(asks.T @ vectors[1:])
        features["sentence encoder"] = view(vectors, centres @ vectors[0], of_answers @ vectors[0])
    return features


def chances(logits: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """A softmax with one more class, of logit 0. Several answers to one question are no rivals of each other."""
    odds = np.exp(logits.clip(-50, 50))
    of_questions = np.zeros(sources.max(initial=0) + 1)
    np.maximum.at(of_questions, sources[sources >= 0], odds[sources >= 0])
    return odds / (1 + of_questions.sum() + odds * (sources < 0))
