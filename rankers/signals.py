"""What the hybrid measures of a candidate, in groups. NaN stands for a source post that is not known."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numba
import numpy as np

from rankers.bags import Bags, ratio
from rankers.dual_encoder import dots, unit
from rankers.features import WITH_REPLY, WITH_SOURCE, latent_match
from rankers.grams import hash_grams
from rankers.matches import Matches
from stc_core.ragged import Ragged

GOOD, BAD, UNKNOWN = 1, -1, 0
_FEEDBACK_PAIRS = 40


class Signal(NamedTuple):
    name: str
    direction: int  # what more of it means on its face; only labels can give UNKNOWN a weight
    values: np.ndarray


def _dual_encoder(matches: Matches) -> Iterator[Signal]:
    yield Signal("cosine", GOOD, latent_match(matches))


def _added(matches: Matches) -> Iterator[Signal]:
    """A reply that only repeats the post matches it well and says nothing."""
    yield Signal("cosine", GOOD, dots(matches.post_vectors[matches.owners], matches.rest_vectors))


def _shared_words(matches: Matches) -> Iterator[Signal]:
    return (Signal(name, GOOD, measure(matches)) for name, measure in WITH_REPLY.items())


def _gram_idf(matches: Matches, ids: np.ndarray) -> np.ndarray:
    idf = matches.encoder.grams.idf
    return np.where(ids >= 0, idf[ids], idf.max() + 1)


def _shared_grams(matches: Matches) -> Iterator[Signal]:
    post, reply = matches.post_grams, matches.reply_grams
    post_idf = _gram_idf(matches, matches.encoder.grams.find(post.items)) * np.minimum(post.counts, 1)
    reply_idf = _gram_idf(matches, matches.reply_gram_ids)
    for parity, kind in enumerate(("units", "pairs of units")):
        weights = reply_idf * (reply.items & 1 == parity)
        shared, of_post = reply.total(weights * matches.grams_shared), post.total(post_idf * (post.items & 1 == parity))
        yield Signal(f"share of the reply's {kind}", GOOD, ratio(shared, reply.total(weights)))
        yield Signal(f"share of the post's {kind}", GOOD, ratio(shared, of_post[matches.owners]))
    tied = matches.knowledge.latent.gram_echoes.tied[matches.reply_gram_ids]
    yield Signal("share of tied grams", GOOD, ratio(reply.total(tied * matches.grams_shared), reply.total(tied)))


def _related_words(matches: Matches) -> Iterator[Signal]:
    corpus, post, reply = matches.corpus, matches.post_words, matches.reply_words
    terms = np.union1d(post.items, reply.items)
    vectors = matches.encoder.embed_grams(hash_grams(corpus.vocabulary.words(terms)))

    def side(words: Bags) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        weights = corpus.idf("pair", words.items) * np.minimum(words.counts, 1)
        return np.searchsorted(terms, words.items), words.ragged().offsets, weights

    columns = _align(vectors, *side(post), *side(reply), matches.owners).T
    names = ("post covered", "reply covered", "most foreign word", "closest unlike words", "mean likeness")
    return map(Signal, names, (GOOD, GOOD, BAD, GOOD, GOOD), columns)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _align(
    vectors: np.ndarray,
    post_words: np.ndarray,
    post_offsets: np.ndarray,
    post_weights: np.ndarray,
    words: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    owners: np.ndarray,
) -> np.ndarray:
    """Match each word of either text with the nearest word of the other."""
    result = np.zeros((len(owners), 5))
    for row, owner in enumerate(owners):
        first, last = post_offsets[owner], post_offsets[owner + 1]
        start, end = offsets[row], offsets[row + 1]
        if first == last or start == end:
            continue
        covered = np.zeros(last - first)
        for j in range(start, end):
            nearest, word = 0.0, vectors[words[j]]
            for i in range(first, last):
                cosine, other = np.float32(0), vectors[post_words[i]]
                for d in range(len(word)):
                    cosine += word[d] * other[d]
                nearest, covered[i - first] = max(nearest, float(cosine)), max(covered[i - first], cosine)
                if words[j] != post_words[i]:
                    result[row, 3] = max(result[row, 3], cosine * weights[j] * post_weights[i])
                    result[row, 4] += cosine / ((last - first) * (end - start))
            result[row, 1] += nearest * weights[j] / weights[start:end].sum()
            result[row, 2] = max(result[row, 2], (1 - nearest) * weights[j])
        result[row, 0] = (covered * post_weights[first:last]).sum() / post_weights[first:last].sum()
    return result


def _source_post(matches: Matches) -> Iterator[Signal]:
    reply = matches.reply_words
    in_source = reply.counts_in(matches.source_words, np.arange(len(matches))) > 0
    left_behind = reply.total(matches.corpus.idf("pair", reply.items) * in_source * (matches.words_shared == 0))
    signals = [
        Signal("cosine with the post", GOOD, latent_match(matches, "source")),
        Signal("cosine with the reply", UNKNOWN, dots(matches.reply_vectors, matches.source_vectors)),
        Signal("cosine with the rest of the reply", BAD, dots(matches.rest_vectors, matches.source_vectors)),
        Signal("words left behind", BAD, np.log1p(left_behind)),
        *(Signal(name.partition(",")[0], GOOD, measure(matches)) for name, measure in WITH_SOURCE.items()),
    ]
    return (signal._replace(values=np.where(matches.known, signal.values, np.nan)) for signal in signals)


def _similar_pairs(matches: Matches) -> Iterator[Signal]:
    """Likeness to what people answered in the pairs that best match the post."""
    corpus, post = matches.corpus, matches.post_words
    rows = corpus.index.search(corpus.queries(post.ragged(), post.counts), "pair", _FEEDBACK_PAIRS).rows
    vectors = matches.encoder.embed(corpus.store.texts("comment", corpus.store.pairs(rows.values)[:, 1]))
    centres = unit(np.array([group.sum(axis=0) for group in Ragged(vectors, rows.offsets)]))[matches.owners]
    yield Signal("cosine with the reply", GOOD, dots(centres, matches.reply_vectors))
    yield Signal("cosine with the rest of the reply", GOOD, dots(centres, matches.rest_vectors))


def _loose_ends(matches: Matches) -> Iterator[Signal]:
    """What the reply holds that people say only under a post that says it too."""
    latent, words, grams = matches.knowledge.latent, matches.reply_words, matches.reply_grams
    tied_words = latent.word_echoes.tied[words.items] * (matches.words_shared == 0)
    yield Signal("most tied word", BAD, words.most(tied_words))
    yield Signal("tied words", BAD, np.log1p(words.total(tied_words)))
    new = (matches.grams_shared == 0).astype(float)
    tied_grams = latent.gram_echoes.tied[matches.reply_gram_ids] * new
    yield Signal("tied units", BAD, np.log1p(grams.total(tied_grams * (grams.items & 1 == 0))))
    yield Signal("tied pairs of units", BAD, np.log1p(grams.total(tied_grams * (grams.items & 1))))
    post_like = latent.gram_echoes.post_like[matches.reply_gram_ids]
    yield Signal("sounds like a post", BAD, ratio(grams.total(post_like * new), grams.total(new)))


def _form(matches: Matches) -> Iterator[Signal]:
    grams, catalogue = matches.reply_grams, matches.knowledge.catalogue
    units = (grams.items & 1 == 0).astype(float)
    distinct, length = grams.total(units), grams.total(units * grams.counts)
    yield Signal("length", UNKNOWN, np.log1p(length))
    yield Signal("brevity", UNKNOWN, 1 / (1 + length))
    yield Signal("variety", UNKNOWN, ratio(distinct, length))
    yield Signal("unseen grams", UNKNOWN, ratio(grams.total(matches.reply_gram_ids < 0), distinct))
    yield Signal("times said", UNKNOWN, np.log(np.where(matches.known, catalogue.counts[matches.entries], 1)))


GROUPS: dict[str, Callable[[Matches], Iterator[Signal]]] = {
    "dual encoder": _dual_encoder,
    "what it adds": _added,
    "shared words": _shared_words,
    "shared characters": _shared_grams,
    "related words": _related_words,
    "source post": _source_post,
    "similar pairs": _similar_pairs,
    "loose ends": _loose_ends,
    "form": _form,
}


def signals(matches: Matches) -> list[Signal]:
    """Each is named `group: signal`."""
    return [s._replace(name=f"{group}: {s.name}") for group, measure in GROUPS.items() for s in measure(matches)]
