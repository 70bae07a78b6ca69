"""What the conversation ranker measures of a reply. Nothing here depends on the corpus's own word statistics."""

import numpy as np

from rankers.hybrid.encoder import Encoded
from rankers.hybrid.query import Neighbours
from rankers.vectors import dots, ratio
from stc_core.protocols import Side

Features = dict[str, list[np.ndarray | float]]  # by group; a float is the same for every reply, NaN is unknown
_MEANING_AXES = 64  # the leading ones


def _largest(texts: Encoded, values: np.ndarray) -> np.ndarray:
    largest = np.zeros(len(texts.texts), values.dtype)
    np.maximum.at(largest, texts.owners, values)
    return largest


def conversation_features(
    near: Neighbours, replies: Encoded, sources: np.ndarray, shared: np.ndarray, origins: np.ndarray
) -> Features:
    query, post, units, idf = near.query, near.query.last, replies.is_unit, replies.idf
    lengths, response = replies.total(units), replies.response("comment")

    def of_source(values: np.ndarray) -> np.ndarray:
        return np.append(values, 0)[sources]

    best = float(near.likeness.max(initial=0))
    return {
        "form": [
            np.log1p(lengths),
            np.log1p([len(text) for text in replies.texts]),  # with the above, it shows repetition
            ratio(replies.total(idf * units), lengths),
            _largest(replies, idf * units),
            ratio(replies.total(replies.known < 0), replies.hashes.lengths),
        ],
        "response model": [response @ query.response, response @ query.earlier_response],
        "shared grams": [
            *(
                ratio(replies.total(idf * kind * shared), whole)
                for kind, own in ((units, post.is_unit), (~units, ~post.is_unit))
                for whole in (replies.total(idf * kind), post.idf[own].sum())
            ),
            _largest(replies, idf * shared),
            np.log1p(replies.total(idf * shared)),
        ],
        # A reply that stays close to its own post needs a new post that is like it.
        "source post": [origins @ query.meaning, dots(origins, replies.meaning), replies.meaning @ query.meaning],
        "similar posts": [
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
            float(ratio((post.known < 0).sum(), len(post.known))),
            float(query.response @ near.consensus),
            float(np.linalg.norm(near.consensus)),
            float("?" in post.texts[0][-3:]),
        ],
    }


def vector_of(texts: Encoded, side: Side) -> np.ndarray:
    """(texts, dimensions): what the network reads of a text besides its features."""
    return np.hstack([texts.meaning[:, :_MEANING_AXES], texts.response(side)])
