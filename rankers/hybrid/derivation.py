"""What the hybrid derives from a corpus: a vector for each post and each comment, and the kind of corpus."""

from functools import partial

import numpy as np

from indexer.corpus import Corpus
from indexer.derived import Arrays, Derivation, Texts
from rankers.hybrid.bundle import bundle_of, version_of
from rankers.hybrid.dense_index import DenseIndex
from rankers.hybrid.encoder import Encoded, readable
from rankers.hybrid.kinds import holds_answers

_WORDING_WORTH = 0.9  # of a comment's wording in the search, against its cosine


def derivation(weights: str | None) -> Derivation:
    """`weights` names a bundle."""
    comments = partial(_comments, weights) if weights else None
    return Derivation(
        f"2 {version_of(weights)}", partial(_posts, weights), comments, summary=partial(_summary, weights)
    )


def _posts(weights: str | None, texts: Texts, survey: Arrays) -> Arrays:
    return vars(DenseIndex.of(Encoded(bundle_of(weights).encoder, readable(texts, texts.plain)).meaning))


def _comments(weights: str | None, texts: Texts, survey: Arrays) -> Arrays:
    bundle = bundle_of(weights)
    assert bundle.conversation is not None
    encoded = Encoded(bundle.encoder, readable(texts, texts.plain))
    gains = bundle.conversation.wording(encoded, "reply") @ np.array([1 / 3, 2 / 3])
    return vars(DenseIndex.of(encoded.response("comment"), _WORDING_WORTH * gains))


def _summary(weights: str | None, corpus: Corpus, arrays: Arrays) -> Arrays:
    bundle = bundle_of(weights)
    answers = corpus.trusted or holds_answers(corpus, bundle.encoder, bundle.answers.get("kind"))
    return {"kind": np.array("answers" if answers else "conversation")}
