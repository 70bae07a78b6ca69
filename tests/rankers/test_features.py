"""The matching features against plain Python, on a corpus small enough to read."""

import math
from collections import Counter
from difflib import SequenceMatcher

import numpy as np
import pytest

import stc
from rankers.features.batch import FeatureBatch, measured
from rankers.features.deep_match import _TOPICS, _local_matches
from rankers.features.matching import WITH_REPLY, WITH_SOURCE, common_substring, latent_match
from stc_core.protocols import Candidates

PAIRS = [
    ("snow snow winter", "snow lovely"),
    ("winter coat", "coat warm warm"),
    ("piano lesson", "piano lovely"),
    ("piano concert snow", "lovely concert"),
    ("lesson homework", "homework boring"),
]
POST, REPLIES = "snow snow concert coat", [*(comment for _, comment in PAIRS), "snow coat homework", ""]
CANDIDATES = Candidates.of([["piano"], [POST]], [["piano lovely"], REPLIES])


@pytest.fixture(scope="module")
def known(tmp_path_factory):
    folder = tmp_path_factory.mktemp("features")
    (folder / "pairs.tsv").write_text("".join(f"{post}\t{comment}\n" for post, comment in PAIRS))
    workspace = stc.index(folder / "pairs.tsv", folder / "workspace")
    workspace.train("dual-encoder")
    return workspace.load("dual-encoder")


def idf(word):
    pairs = sum(word in " ".join(pair).split() for pair in PAIRS)
    return math.log(1 + (len(PAIRS) - pairs + 0.5) / (pairs + 0.5))


def by_hand(text):
    post, other = Counter(POST.split()), Counter(text.split())
    shared = post.keys() & other.keys()
    lengths = [math.hypot(*(count * idf(word) for word, count in bag.items())) for bag in (post, other)]
    return {
        "TF-IDF cosine": sum(post[w] * other[w] * idf(w) ** 2 for w in shared) / (math.prod(lengths) or 1),
        "shared words": len(shared),
        "share of words": len(shared) / max(len(other), 1),
        "summed IDF": sum(map(idf, shared)),
        "mean IDF": sum(map(idf, shared)) / max(len(shared), 1),
    }


@pytest.mark.parametrize("name", by_hand(""))
def test_word_matches_with_the_reply_and_with_its_source_post(known, name):
    sources = [*(post for post, _ in PAIRS), "", ""]
    for measure, texts in ((WITH_REPLY[name], REPLIES), (WITH_SOURCE[f"{name}, source post"], sources)):
        scores = measured(known, CANDIDATES, measure)[1:]
        assert scores == pytest.approx([by_hand(text)[name] for text in texts], rel=1e-5)


def test_longest_common_substring(known):
    expected = [SequenceMatcher(None, POST, reply).find_longest_match().size for reply in REPLIES]
    assert measured(known, CANDIDATES, common_substring).tolist() == [5, *expected]


def test_a_topic_word_is_one_that_comments_take_up(known):
    coat, winter = known.corpus.terms(["coat winter"]).values
    assert known.copy_rates[coat] > known.copy_rates[winter]


def test_the_latent_match_is_the_dual_encoder_and_one_topic_holds_all_of_it(known):
    batch, encoder = FeatureBatch(known, CANDIDATES), known.encoder
    assert latent_match(batch) == pytest.approx(encoder.score(CANDIDATES))
    local = _local_matches(batch, np.full(len(encoder.grams), 3, np.uint8))
    assert local[:, 3] / _TOPICS == pytest.approx(latent_match(batch), abs=1e-4)
    assert not np.delete(local, 3, axis=1).any()
