import tempfile
from pathlib import Path

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from indexer import segmenting
from indexer.build import build_corpus
from indexer.corpus import Corpus
from indexer.hashing import Numbering, hashes
from indexer.pairs import PairBatch
from indexer.readers import ReadOptions, read_corpus
from indexer.strings import Strings
from indexer.text import Pipeline
from stc_core.parts import open_part


def built(folder, own, extra=()):
    build_corpus(folder, own, extra, Pipeline.default)
    return Corpus(open_part(folder, ""))


def pairs_of(corpus):
    return [pair for posts, comments in corpus.text_pairs() for pair in zip(posts, comments, strict=True)]


@given(st.lists(st.lists(st.text("ab", max_size=12), max_size=900), max_size=4))
def test_numbering_equals_a_dict(batches):
    numbering, oracle = Numbering(), {}
    for batch in [*batches, [str(number) for number in range(3000)], *batches]:
        numbers, _ = numbering.add(hashes(Strings.of(batch)))
        assert numbers.tolist() == [oracle.setdefault(text, len(oracle)) for text in batch]
    assert numbering.find(hashes(Strings.of(["7", "absent"]))).tolist() == [oracle["7"], -1]


text, identifier = st.sampled_from(["", " ", "雪", "雨", "007", "NA"]), st.sampled_from(["1", "001", "2"])
batch = st.tuples(st.lists(st.tuples(text, text, identifier, identifier), min_size=1, max_size=8), st.booleans())


@settings(max_examples=30)
@given(st.lists(batch, max_size=3))
def test_every_distinct_pair_survives_a_merge_once(batches):
    given_batches = [PairBatch(["晴"], ["阴"])]
    for rows, with_ids in batches:
        given_batches.append(PairBatch(*[list(column) for column in zip(*rows, strict=True)][: 4 if with_ids else 2]))
    every = [pair for each in given_batches for pair in zip(each.posts, each.comments, strict=True)]
    whole = [(post, comment) for post, comment in every if post.strip() and comment.strip()]
    with tempfile.TemporaryDirectory() as folder:
        corpus = built(Path(folder), given_batches)
        rows = np.arange(corpus.counts["comment"])
        assert pairs_of(corpus) == list(dict.fromkeys(whole))
        assert corpus.facts["dropped"]["empty_pairs"] == len(every) - len(whole)
        assert corpus.facts["dropped"]["repeated_pairs"] == len(whole) - len(set(whole))
        assert corpus.store.find("comment", corpus.store.ids("comment", rows)).tolist() == rows.tolist()
        assert corpus.store.partners("comment", rows).lengths.min() > 0


def test_a_clashing_id_is_reported_and_both_texts_are_kept(tmp_path, caplog):
    first = PairBatch(["下雪了"], ["堆雪人"], ["p1"], ["c1"], source="a.tsv")
    second = PairBatch(["下雪了"], ["打雪仗"], ["p1"], ["c1"], source="b.tsv")
    corpus = built(tmp_path, [first, second])
    assert corpus.store.texts("comment", corpus.store.find("comment", ["c1"])) == ["堆雪人"]
    assert corpus.store.partners("post", np.array([0]))[0].tolist() == [0, 1]
    assert corpus.facts["dropped"]["clashing_ids"] == 1
    assert "c1 in b.tsv" in caplog.text


def test_dialogues_are_kept_whole_and_once(tmp_path):
    turns = ["在吗", "在", "吃饭吗"]
    corpus = built(tmp_path, [PairBatch(turns[:-1], turns[1:], dialogues=[turns])] * 2)
    assert list(corpus.dialogues()) == [turns]
    assert pairs_of(corpus) == [("在吗", "在"), ("在", "吃饭吗")]


def test_worker_processes_build_the_same_corpus(sample, tmp_path, monkeypatch):
    alone = built(tmp_path / "alone", read_corpus(sample, ReadOptions()))
    monkeypatch.setattr(segmenting, "WORTH_PROCESSES_BYTES", 0)
    monkeypatch.setattr(segmenting, "CHUNK_BYTES", 5000)
    monkeypatch.setenv("STC_THREADS", "2")
    assert built(tmp_path / "shared", read_corpus(sample, ReadOptions())).fingerprint == alone.fingerprint
