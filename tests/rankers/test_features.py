"""The matching features against plain Python, on a corpus small enough to read."""

import math
from collections import Counter
from difflib import SequenceMatcher

import numpy as np
import pytest

import stc
from rankers.deep_match import _TOPICS, _local_matches
from rankers.features import WITH_REPLY, WITH_SOURCE, Feature, common_substring, latent_match
from rankers.matches import Matches
from rankers.signals import signals
from stc.systems.ranking import knowledge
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
    workspace.train("hybrid")
    return knowledge(workspace)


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
        scores = Feature(known, measure).score(CANDIDATES)[1:]
        assert scores == pytest.approx([by_hand(text)[name] for text in texts], rel=1e-5)


def test_longest_common_substring(known):
    expected = [SequenceMatcher(None, POST, reply).find_longest_match().size for reply in REPLIES]
    assert Feature(known, common_substring).score(CANDIDATES).tolist() == [5, *expected]


def test_a_topic_word_is_one_that_comments_take_up(known):
    coat, winter, lovely = known.corpus.terms(["coat winter lovely"]).values
    echoes = known.latent.word_echoes
    assert echoes.taken_up[coat] > echoes.taken_up[winter]
    assert echoes.tied[coat] > echoes.tied[lovely]


def test_the_latent_match_is_the_dual_encoder_and_one_topic_holds_all_of_it(known):
    matches, encoder = Matches(known, CANDIDATES), known.latent.encoder
    assert latent_match(matches) == pytest.approx(encoder.score(CANDIDATES))
    local = _local_matches(matches, np.full(len(encoder.grams), 3, np.uint8))
    assert local[:, 3] / _TOPICS == pytest.approx(latent_match(matches), abs=1e-4)
    assert not np.delete(local, 3, axis=1).any()


def test_related_words_against_brute_force(known):
    values = {signal.name: signal.values[-2] for signal in signals(Matches(known, CANDIDATES))}
    post, reply = sorted(set(POST.split())), REPLIES[-2].split()
    cosines = known.latent.encoder.embed(post) @ known.latent.encoder.embed(reply).T
    for name, words, axis in (("post covered", post, 1), ("reply covered", reply, 0)):
        expected = np.average(cosines.max(axis=axis).clip(0), weights=list(map(idf, words)))
        assert values[f"related words: {name}"] == pytest.approx(expected, abs=1e-4)
    assert all(np.isnan(value) == name.startswith("source post") for name, value in values.items())
