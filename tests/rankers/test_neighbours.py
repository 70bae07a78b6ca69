import numpy as np
import pytest

from rankers.dual_encoder import unit
from rankers.neighbours import Neighbours, build_neighbours


@pytest.mark.parametrize(("exact_limit", "kind", "k"), [(10_000, "exact", 5), (0, "faiss", 15)])
def test_search_agrees_with_brute_force(tmp_path, exact_limit, kind, k):
    rng = np.random.default_rng(0)
    vectors, queries = (unit(rng.standard_normal((count, 64), np.float32)) for count in (9000, 40))
    ids = np.arange(0, 9000, 3)
    assert build_neighbours(tmp_path, ids, vectors.__getitem__, exact_limit) == kind
    neighbours = Neighbours(tmp_path, kind)
    found, best = neighbours.search(queries, k), ids[np.argsort(-queries @ vectors[ids].T)[:, :5]]
    assert np.mean([np.isin(wanted, got) for wanted, got in zip(best, found, strict=True)]) >= 0.95
    assert neighbours.search(queries[7:8], k)[0].tolist() == found[7].tolist()
    assert neighbours.search(np.zeros((1, 64), np.float32), 5)[0].tolist() == []


def test_ties_go_by_id_and_unrelated_vectors_pad_nothing(tmp_path):
    vectors = unit(np.random.default_rng(0).standard_normal((3, 256), np.float32))[[0, 1, 0, 2, 0]]
    neighbours = Neighbours(tmp_path, build_neighbours(tmp_path, np.arange(5), vectors.__getitem__, 10))
    assert neighbours.search(vectors[:1], 2)[0].tolist() == [0, 2]
    assert neighbours.search(vectors[:1], 50)[0].tolist() == [0, 2, 4]
