import re
from collections import Counter
from itertools import groupby, pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from rankers.features.bags import Bags
from rankers.grams import Grams, hash_grams
from stc_core.ragged import Ragged


def spelled_grams(text):
    units = [unit for unit, _ in groupby(re.findall(r"[a-z0-9]+|\S", text))]
    return units[:1] + [gram for pair in pairwise(units) for gram in (pair[1], pair)]


@given(st.lists(st.text("ab1 天气好!", max_size=12), max_size=5))
def test_hashes_stand_for_units_and_their_pairs_one_to_one(texts):
    hashed = hash_grams(texts)
    assert hashed.lengths.tolist() == [len(spelled_grams(text)) for text in texts]
    grams = [gram for text in texts for gram in spelled_grams(text)]
    assert len(set(zip(grams, hashed.values, strict=True))) == len(set(grams)) == len(set(hashed.values))
    assert [isinstance(gram, tuple) for gram in grams] == (hashed.values & 1 == 1).tolist()


def test_a_vocabulary_keeps_the_frequent_grams():
    grams = Grams.count(hash_grams(["天气", "天气", "天", "雪"]), size=10, min_count=2)
    assert grams.ids(hash_grams(["天气", "雪", "天雪"])).lengths.tolist() == [3, 0, 1]
    common, rarer = grams.idf[grams.ids(hash_grams(["天", "气"])).values]
    assert common < rarer


@given(st.lists(st.tuples(*[st.lists(st.integers(-4, 4), max_size=6)] * 2), min_size=1, max_size=4))
def test_bags_count_as_counters_do(pairs):
    left, right = (Bags.of(Ragged.of(side, np.int64)) for side in zip(*pairs, strict=True))
    products = left.total(left.counts * left.counts_in(right, np.arange(len(pairs))))
    assert products.tolist() == [sum(Counter(b)[item] for item in a) for a, b in pairs]
