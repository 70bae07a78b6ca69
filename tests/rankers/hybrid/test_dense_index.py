import numpy as np
import pytest

from rankers.hybrid import dense_index
from rankers.hybrid.dense_index import DenseIndex
from rankers.vectors import unit_rows


def clustered(count, dimensions, rng):
    centres = rng.standard_normal((50, dimensions), np.float32)
    return unit_rows(centres[rng.integers(50, size=count)] + rng.standard_normal((count, dimensions), np.float32))


@pytest.mark.parametrize("dimensions", [128, 192])
def test_it_finds_nearly_what_brute_force_does(dimensions):
    rng = np.random.default_rng(0)
    queries, vectors = np.split(clustered(20_010, dimensions, rng), [10])
    bonuses = rng.normal(0, 0.05, len(vectors))
    index = DenseIndex.of(vectors, bonuses)
    exact = [np.argsort(-(vectors @ query + bonuses))[:20] for query in queries]
    assert np.mean([np.isin(best, index.search(q, 20)) for q, best in zip(queries, exact, strict=True)]) > 0.93
    assert index.scores(queries[0], exact[0]) == pytest.approx((vectors @ queries[0] + bonuses)[exact[0]], abs=0.02)


def test_the_result_does_not_depend_on_how_the_scan_is_divided(monkeypatch):
    vectors = clustered(10_000, 128, np.random.default_rng(1))
    whole = DenseIndex.of(vectors).search(vectors[7], 30)
    monkeypatch.setattr(dense_index, "_ROWS_A_TASK", 999)
    assert DenseIndex.of(vectors).search(vectors[7], 30).tolist() == whole.tolist()
    assert whole[0] == 7


def test_copies_of_one_row_can_be_made_to_count_once():
    vectors = clustered(10_000, 128, np.random.default_rng(2))
    vectors[:5000] = vectors[0]
    index = DenseIndex.of(vectors)
    assert index.search(vectors[0], 3).tolist() == [0, 1, 2]
    found = index.search(vectors[0], 10, distinct=True)
    assert len(found) == 10
    assert found[0] == 0
    assert (found[1:] >= 5000).all()
