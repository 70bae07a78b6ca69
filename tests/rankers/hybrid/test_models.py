from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge

from rankers.hybrid.answers import answer_features, chances
from rankers.hybrid.bundle import FOLDER, bundle_of
from rankers.hybrid.conversation import Measured
from rankers.hybrid.encoder import Table, distinct
from rankers.hybrid.fitting import ridge
from rankers.hybrid.query import Neighbours, Query
from rankers.hybrid.scorers import Blend
from rankers.vectors import unit_rows
from stc_core.ragged import Ragged

TEXTS = st.lists(st.text("ab 雪天好?👍[]@#", max_size=12), min_size=1, max_size=5)


def test_the_bundled_weights_stay_within_25_megabytes():
    assert sum(file.stat().st_size for file in FOLDER.iterdir() if file.is_file()) <= 25_000_000


def test_four_bits_keep_a_table_s_sums():
    vectors = np.random.default_rng(0).standard_normal((50, 64), np.float32) * np.linspace(0.1, 3, 50)[:, None]
    sums = Table.unpacked(Table.packed(vectors, "t"), "t").sums(Ragged.of([[3, 49, -1, 7], []]))
    assert np.linalg.norm(sums[0] - vectors[[3, 49, 7]].sum(axis=0)) < 0.15 * np.linalg.norm(sums[0])
    assert not sums[1].any()


@given(st.lists(st.lists(st.integers(0, 5))))
def test_distinct_keeps_each_row_s_first_occurrences(rows):
    assert [row.tolist() for row in distinct(Ragged.of(rows, np.int64))] == [list(dict.fromkeys(row)) for row in rows]


@pytest.mark.parametrize(
    ("language", "text", "same", "other"),
    [
        ("en", "how much does it cost", "what is the price", "how does it work"),
        ("zh", "多少钱", "价格是什么", "多少人"),
        ("en", "the Zyxqor 👾", "zyxqor", "the wkplmn"),
    ],
)
def test_meaning_counts_for_more_than_shared_words(language, text, same, other):
    vectors = bundle_of(language).encoder.read([text, same, other]).meaning
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2]


@given(TEXTS, TEXTS, TEXTS)
def test_any_texts_get_finite_features(context, posts, replies):
    near = Neighbours(Query(bundle_of("zh").encoder, context), posts, posts, np.arange(len(posts)))
    assert np.isfinite(bundle_of("zh").conversation.inputs(near, Measured.of(near, replies))[0]).all()
    assert all(np.isfinite(v).all() for v in answer_features(near, list(dict.fromkeys(posts + replies))).values())


def test_the_local_classifier_is_kernel_ridge_regression():
    posts, answers = ["open hours", "when do you close", "price of a ticket", "how much"], ["a", "a", "b", "b"]
    vectors = unit_rows(np.random.default_rng(0).standard_normal((7, 8)))
    near = Neighbours(Query(bundle_of("en").encoder, ["cost?"]), posts, answers, np.arange(4))
    found = answer_features(near, ["a", "b"], lambda texts: vectors)["sentence encoder"][:, 1]
    expected = KernelRidge(alpha=0.3).fit(vectors[1:5], np.eye(2)[[0, 0, 1, 1]]).predict(vectors[:1])[0]
    assert found == pytest.approx(expected)


def test_two_answers_to_one_question_do_not_split_its_chance():
    assert chances(np.log([6.0, 6, 3]), np.array([0, 0, 1])) == pytest.approx([0.6, 0.6, 0.3])


def test_ridge_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    dense, thin = rng.standard_normal((80, 3)), sparse.random_array((80, 30), density=0.1, rng=rng).tocsr()
    targets = rng.standard_normal((80, 2))
    expected = Ridge(4, fit_intercept=False).fit(np.hstack([dense, thin.toarray()]), targets).coef_.T
    assert np.vstack(ridge([dense, thin], [4, 4], targets)) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(("context", "expected"), [(["post"], [1, 7]), (["a", "chat"], [4, 7])])
def test_each_kind_of_reply_has_its_own_blend(context, expected):
    weights = np.zeros((3, 5, 2))
    weights[0, 0], weights[1, 2], weights[2, 4] = 1, 2, 7  # the ranker, twice the reranker, and a constant
    reranker = SimpleNamespace(logits=lambda context, texts: np.full((2, 2), 2.0))
    logits = Blend(reranker, weights)(context, ["stored", "foreign"], np.ones((2, 2)), np.array([True, False]))
    assert logits[:, 0].tolist() == expected
