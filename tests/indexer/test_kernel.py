"""The embedded kernel at sizes where it prunes; test_index_contract.py covers what both back ends share."""

from functools import partial

import bm25s
import numpy as np
import pytest
from scipy import sparse

from indexer.search.embedded import EmbeddedIndex
from indexer.search.postings import BLOCK, Documents, Postings, idf, invert
from stc_core.protocols import FIELDS, K1, B, Queries
from stc_core.ragged import Ragged, offsets_of


def indexed(folder, terms, words):
    documents = Documents(terms.values, terms.offsets[:-1, None].copy(), terms.offsets[1:, None].copy())
    postings, statistics = invert(documents, words)
    postings.save(folder, "comment")
    return EmbeddedIndex(
        partial(Postings.open, folder), lambda field, ids: idf(statistics.df[ids], statistics.documents)
    )


@pytest.mark.parametrize("k", [1, 10, 100, 5000])
def test_pruning_loses_nothing(tmp_path, k):
    random, words = np.random.default_rng(k), 3000
    lengths = random.geometric(0.15, 4 * BLOCK + 77) - 1
    terms = Ragged((random.zipf(1.2, lengths.sum()) % words).astype(np.int32), offsets_of(lengths))
    counts = sparse.coo_array((np.ones(len(terms.values)), (terms.values, terms.owners))).tocsr()
    df = np.diff(counts.indptr)
    counts.data /= counts.data + K1 * (1 - B + B * lengths[counts.indices] / lengths[lengths > 0].mean())
    rarity = np.log(1 + (np.count_nonzero(lengths) - df + 0.5) / (df + 0.5))
    asked = Ragged.of([np.unique(random.zipf(1.15, size) % words) for size in random.integers(1, 25, 60)])
    weights = Ragged(random.uniform(0.05, 2, len(asked.values)).astype(np.float32), asked.offsets)

    hits = indexed(tmp_path, terms, words).search(Queries(asked, weights.values), "comment", k)

    for query, weight, rows, scores in zip(asked, weights, hits.rows, hits.scores, strict=True):
        expected = (weight * rarity[query]) @ counts[query]
        np.testing.assert_allclose(scores, np.sort(expected[expected > 0])[::-1][:k], rtol=1e-5)
        np.testing.assert_allclose(scores, expected[rows], rtol=1e-5)
        assert len(set(rows)) == len(rows)


def test_a_mass_of_ties_breaks_by_row(tmp_path):
    count = 3 * BLOCK
    index = indexed(tmp_path, Ragged(np.zeros(count, np.int32), np.arange(count + 1)), 1)
    hits = index.search(Queries(Ragged.of([[0], [0]]), np.ones(2, np.float32)), "comment", 7)
    assert [rows.tolist() for rows in hits.rows] == [list(range(7))] * 2


@pytest.mark.parametrize("field", FIELDS)
def test_scores_equal_bm25s(shared_workspace, sample, field):
    corpus, rows = shared_workspace.corpus, np.arange(shared_workspace.corpus.counts[field])
    words = corpus.pipeline.words
    if field == "pair":
        posts, comments = next(corpus.text_pairs())
        documents = [post + comment for post, comment in zip(words(posts), words(comments), strict=True)]
    else:
        documents = words(corpus.store.texts(field, rows))
    oracle = bm25s.BM25(k1=K1, b=B, method="lucene")
    oracle.index([document for document in documents if document], show_progress=False)
    topics = [line.split("\t")[1] for line in (sample / "test-id-post").read_text("utf-8").splitlines()]

    found = shared_workspace.search(topics, field, 50)

    for query, scores in zip(words(topics), found.scores, strict=True):
        expected = np.sort(oracle.get_scores(query))[::-1][:50]
        np.testing.assert_allclose(scores, expected[expected > 0], rtol=1e-5)
