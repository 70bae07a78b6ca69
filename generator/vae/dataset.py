"""From an indexed corpus to the examples that the generator learns from."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from generator.tokens import model_tokens
from generator.topics import TopicModel
from generator.vae.examples import Examples, filter_examples, held_out
from generator.vae.settings import VaeSettings
from generator.vae.training import TrainingData
from generator.vocabulary import Vocabulary
from indexer.corpus import Corpus
from stc_core.errors import StcError
from stc_core.progress import progress
from stc_core.ragged import Ragged


def prepare(
    corpus: Corpus, topics: TopicModel, settings: VaeSettings, seed: int, validation: Sequence[Sequence[str]] = ()
) -> tuple[Vocabulary, TrainingData]:
    """Without `validation` dialogues, some of the corpus's posts are held out."""
    posts, limit = corpus.counts["post"], max(settings.post_length, settings.reply_length)

    def texts() -> Iterator[list[str]]:
        with progress("Reading the corpus", posts + corpus.counts["comment"]) as advance:
            for side in ("post", "comment"):
                for rows in corpus.row_batches(side):
                    yield from (tokens[:limit] for tokens in model_tokens(corpus.store.texts(side, rows)))
                    advance(len(rows))

    vocabulary, rows = Vocabulary.build(texts(), settings.vocabulary)
    border = rows.offsets[posts]
    examples = Examples(
        Ragged(rows.values[:border], rows.offsets[: posts + 1]),
        Ragged(rows.values[border:], rows.offsets[posts:] - border),
        np.concatenate([topics.top(corpus.store.terms("comment", rows)) for rows in corpus.row_batches("comment")]),
        np.concatenate([corpus.store.pairs(rows) for rows in corpus.row_batches("pair")]),
    )
    random = np.random.default_rng(seed)
    examples = filter_examples(examples, settings, random)
    if not len(examples) or np.ptp(examples.pairs[:, 0]) == 0:
        raise StcError(
            f"The generator needs at least two posts with a comment of {settings.min_reply_length} tokens or more: "
            "index a larger corpus, or lower --set min_reply_length."
        )
    if validation:
        parts = examples, _given(validation[: settings.validation_pairs], vocabulary, examples)
    else:
        parts = held_out(examples, settings.validation_pairs, random)
    return vocabulary, TrainingData(*parts, len(vocabulary), len(topics))


def _given(dialogues: Sequence[Sequence[str]], vocabulary: Vocabulary, like: Examples) -> Examples:
    posts, comments = (vocabulary.encode(model_tokens([turns[at] for turns in dialogues])) for at in (-2, -1))
    rows = np.arange(len(dialogues))
    return replace(like, posts=posts, comments=comments, topics=np.full(len(rows), -1), pairs=np.stack([rows, rows], 1))
