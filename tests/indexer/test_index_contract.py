"""What every back end must do, checked against brute force. `scripts/opensearch run pytest` includes the server."""

import math
import os
import random
from collections import Counter

import numpy as np
import pytest

import stc
from stc_core.protocols import FIELDS, K1, MAX_PARTNERS, MAX_QUERY_TERMS, B
from stc_core.ragged import Ragged

BACK_ENDS = [
    pytest.param(None, id="embedded"),
    pytest.param(1, id="one shard", marks=pytest.mark.server),
    pytest.param(3, id="three shards", marks=pytest.mark.server),
]
WORDS = [f"w{number}x" for number in range(1500)]


def make_pairs(seed, count):
    """Post id, post, comment id, comment. No pair passes 40 words, beyond which servers round lengths."""
    rng = random.Random(seed)

    def text():
        return " ".join(rng.choices(WORDS, [1 / rank for rank in range(1, len(WORDS) + 1)], k=rng.randint(2, 18)))

    posts, comments = (list(dict.fromkeys(text() for _ in range(size))) for size in (count // 4, count))
    pairs = [(0 if at < 130 else rng.randrange(len(posts)), at) for at in range(len(comments))]
    pairs += [(post, 7) for post in range(1, 5)]
    return [(f"{seed}p{p}", posts[p], f"{seed}c{c}", comments[c]) for p, c in dict.fromkeys(pairs)]


OWN = [
    *make_pairs(1, 800),
    *(("tie", "tied", f"tie{n}", f"level other{n}x") for n in range(30)),
    ("001", "!!!", "1", '<b>"AND" * ( \\ 好</b>'),
    ("长" * 20_000, "huge id", "01", "???"),
    *((f"r{n}", f"rare post{n}x", f"rc{n}", " ".join(WORDS[n : n + 15])) for n in range(0, len(WORDS), 15)),
]
EXTRA = make_pairs(2, 200)


@pytest.fixture(scope="module", params=BACK_ENDS)
def corpus(request, tmp_path_factory):
    server = {}
    if request.param:
        server = {"url": os.environ.get("STC_TEST_URL") or pytest.skip("no STC_TEST_URL"), "shards": request.param}
    folder = tmp_path_factory.mktemp("contract")
    for name, pairs in (("own", OWN), ("extra", EXTRA)):
        rows = [("post_id", "post", "comment_id", "comment"), *pairs]
        (folder / name).write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")
    return stc.index(folder / "extra", folder / "workspace", reply_from=folder / "own", language="en", **server).corpus


def every(corpus, table):
    return np.arange(corpus.counts[table])


def brute_force(corpus, field):
    """A function from a query to each matching row's score."""
    bags = {side: corpus.terms(corpus.store.texts(side, every(corpus, side))) for side in ("post", "comment")}
    if field == "pair":
        documents = [[*bags["post"][p], *bags["comment"][c]] for p, c in corpus.store.pairs(every(corpus, "pair"))]
    else:
        documents = list(bags[field])
    counted = {row: Counter(terms) for row, terms in enumerate(documents[: corpus.searchable[field]]) if len(terms)}
    average = sum(bag.total() for bag in counted.values()) / len(counted)

    def scores(terms, weights):
        found = Counter()
        for term, weight in zip(terms.tolist(), weights.tolist(), strict=True):
            holders = {row: bag for row, bag in counted.items() if term in bag}
            idf = math.log(1 + (len(counted) - len(holders) + 0.5) / (len(holders) + 0.5))
            for row, bag in holders.items():
                found[row] += weight * idf * bag[term] / (bag[term] + K1 * (1 - B + B * bag.total() / average))
        return found

    return scores


@pytest.mark.parametrize("k", [1, 10, 5000])
@pytest.mark.parametrize("field", FIELDS)
def test_search_equals_brute_force(corpus, field, k):
    texts = [post for _, post, _, _ in make_pairs(3, 160)][: 4 if k > 10 else None]
    terms = corpus.terms([*texts, "", "unheardof", " ".join(WORDS)])
    queries = corpus.queries(terms, np.random.default_rng(0).uniform(0.1, 3, len(terms.values)))
    assert queries.terms.lengths[-3:].tolist() == [0, 0, MAX_QUERY_TERMS]
    hits, oracle = corpus.index.search(queries, field, k), brute_force(corpus, field)

    weights = Ragged(queries.weights, queries.terms.offsets)
    for rows, scores, *query in zip(hits.rows, hits.scores, queries.terms, weights, strict=True):
        expected = oracle(*query)
        assert len(set(rows.tolist())) == len(rows)
        assert scores.tolist() == pytest.approx(sorted(expected.values(), reverse=True)[:k], rel=1e-4)
        assert scores.tolist() == pytest.approx([expected[row] for row in rows.tolist()], rel=1e-4)
    assert (hits.rows.values.dtype, hits.scores.values.dtype) == (np.int32, np.float32)


def test_ties_break_by_row(corpus):
    [rows] = corpus.search(["level"], "comment", 12).rows
    assert corpus.store.ids("comment", rows) == [f"tie{n}" for n in range(12)]


def test_a_query_gets_the_same_hits_alone_and_in_a_batch(corpus):
    texts = [post for _, post, _, _ in OWN[130:230]]
    together = corpus.search(texts, "pair", 10)
    for at in (0, 33, 99):
        alone = corpus.search([texts[at]], "pair", 10)
        assert (alone.rows[0].tolist(), alone.scores[0].tolist()) == (
            together.rows[at].tolist(),
            together.scores[at].tolist(),
        )


def test_query_syntax_is_text(corpus):
    odd, plain = corpus.search(['"w5x" * (w9x\\ -w40x^ ~', "w5x w9x w40x"], "comment", 20).rows
    assert len(plain) == 20 and odd.tolist() == plain.tolist()


def test_the_store_gives_back_every_pair(corpus):
    store = corpus.store
    posts, comments = store.pairs(every(corpus, "pair")).T
    columns = [
        get(side, rows) for side, rows in (("post", posts), ("comment", comments)) for get in (store.ids, store.texts)
    ]
    assert list(zip(*columns, strict=True)) == OWN + EXTRA
    assert corpus.searchable["pair"] == len(OWN)


@pytest.mark.parametrize("side", ["post", "comment"])
def test_rows_come_back_in_the_order_asked(corpus, side):
    store = corpus.store
    rows = np.random.default_rng(0).permutation(np.repeat(every(corpus, side), 2))
    texts = store.texts(side, rows)
    assert [row.tolist() for row in store.terms(side, rows)] == [row.tolist() for row in corpus.terms(texts)]
    assert store.find(side, [*store.ids(side, rows), "absent"]).tolist() == [*rows.tolist(), -1]

    pairs = store.pairs(every(corpus, "pair"))
    own, other = (pairs[:, 0], pairs[:, 1]) if side == "post" else (pairs[:, 1], pairs[:, 0])
    expected = [np.sort(other[own == row])[:MAX_PARTNERS].tolist() for row in rows]
    assert [row.tolist() for row in store.partners(side, rows)] == expected


def test_empty_batches(corpus):
    store, none = corpus.store, np.empty(0, np.int32)
    assert len(corpus.search([], "comment", 10).rows) == 0
    assert store.texts("post", none) == store.ids("post", none) == store.find("post", []).tolist() == []
    assert len(store.terms("post", none)) == len(store.partners("post", none)) == 0
    assert store.pairs(none).shape == (0, 2)
