"""What the conversation ranker measures of a reply. Nothing here depends on the corpus's own word statistics."""

import numpy as np

from rankers.hybrid.encoder import Encoded, unit_rows
from rankers.hybrid.query import Neighbours, shared_grams
from stc_core.ragged import Ragged

Features = dict[str, list[np.ndarray | float]]  # by group; a float is the same for every reply


def _share(part: np.ndarray, whole: np.ndarray | float) -> np.ndarray:
    return part / np.maximum(whole, 1e-9)


def _largest(texts: Encoded, values: np.ndarray) -> np.ndarray:
    largest = np.zeros(len(texts.texts), values.dtype)
    np.maximum.at(largest, texts.owners, values)
    return largest


def unit_likeness(texts: Encoded, other: Encoded) -> np.ndarray:
    """(the texts' units, the other's units): cosines in the meaning space."""
    table = texts.encoder.meaning.codes
    ids, places = np.unique(texts.ids.values[texts.is_unit], return_inverse=True)
    left, right = (unit_rows(table[each].astype(np.float32)) for each in (ids, other.ids.values[other.is_unit]))
    return (left @ right.T)[places]


def conversation_features(near: Neighbours, replies: Encoded, sources: np.ndarray, shared: np.ndarray) -> Features:
    query, post, units, idf = near.query, near.query.last, replies.is_unit, replies.idf
    lengths, response = replies.total(units), replies.response("comment")
    new = Ragged(np.where(shared, -1, replies.ids.values).astype(np.int32), replies.ids.offsets)
    added = unit_rows(replies.encoder.meaning.sums(new))
    nearest_unit = np.zeros(len(units), np.float32)
    nearest_unit[units] = unit_likeness(replies, post).max(axis=1, initial=0)
    foreign = idf * units * (1 - nearest_unit) * ~shared_grams(replies, query.earlier)

    def of_source(values: np.ndarray) -> np.ndarray:
        return np.append(values, 0)[sources]

    best = float(near.likeness.max(initial=0))
    return {
        "form": [
            np.log1p(lengths),
            np.log1p([len(text) for text in replies.texts]),  # with the above, it shows repetition
            _share(replies.total(idf * units), lengths),
            _largest(replies, idf * units),
            _share(replies.total(replies.known < 0), replies.hashes.lengths),
        ],
        "response model": [response @ query.response, response @ query.earlier_response],
        "meaning": [replies.meaning @ query.meaning, added @ query.meaning, replies.meaning @ query.earlier_meaning],
        "shared grams": [
            *(
                _share(replies.total(idf * kind * shared), whole)
                for kind, own in ((units, post.is_unit), (~units, ~post.is_unit))
                for whole in (replies.total(idf * kind), post.idf[own].sum())
            ),
            _largest(replies, idf * shared),
            np.log1p(replies.total(idf * shared)),
        ],
        "unmatched terms": [
            _largest(replies, foreign),
            np.log1p(replies.total(foreign**2)),
            _share(replies.total(foreign), replies.total(idf * units)),
        ],
        "source post": [
            sources >= 0,
            of_source(near.cosines),
            of_source(near.overlaps),
            of_source(near.likeness) ** 3,
            of_source(np.exp(8 * (near.likeness - best))),
        ],
        "feedback": [response @ near.consensus, replies.meaning @ (near.votes @ near.replies.meaning)],
        "context": [
            float(query.is_chat),
            np.log1p(post.is_unit.sum()),
            best,
            float(query.response @ near.consensus),
            float(np.linalg.norm(near.consensus)),
            float("?" in post.texts[0][-3:]),
        ],
    }
