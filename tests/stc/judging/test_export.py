import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from stc.evaluation import Entry, Qrels, Run
from stc.judging import JudgmentStore, Selection, export_qrels, pool_replies, save_export, summarise
from stc.judging.export import note_download
from stc_core.errors import StcError

POSTS = {"t1": "下雪了", "t2": "晚饭吃什么"}
RUN = Run("R", {"t1": [Entry("c1", "真美"), Entry("c2", "007"), Entry("c0", "冷")], "t2": [Entry("c3", "吃饺子")]})
EARLIER = Qrels({"t1": {"c0": 2}, "t9": {"c9": 1}}, source="dev-label")


@pytest.fixture
def store(tmp_path):
    return JudgmentStore(tmp_path)


@pytest.fixture
def keys(store):
    return [item.key for item in pool_replies(store, [RUN], POSTS, judged=EARLIER)]


def levels(store, *selection, **options):
    return export_qrels(store, Selection(*selection, **options)).qrels.levels


def test_every_export_holds_the_qrels_that_the_pool_was_given(store, keys, tmp_path):
    store.record([(keys[0], "a", "2"), (keys[0], "b", "2"), (keys[0], "c", "0"), (keys[1], "a", "1")])
    store = JudgmentStore(tmp_path)
    store.withdraw([1])
    assert levels(store) == {"t1": {"c0": 2, "c1": 2, "c2": 1}, "t9": {"c9": 1}}
    assert levels(store, ["C"]) == {"t1": {"c0": 2, "c1": 0}, "t9": {"c9": 1}}
    assert levels(store, new_only=True) == {"t1": {"c1": 2, "c2": 1}}
    summed = export_qrels(store, Selection("abc", summed=True)).qrels
    assert (summed.levels, summed.gains) == ({"t1": {"c0": 6, "c1": 4}, "t9": {"c9": 3}}, (1, 2, 3, 4, 5, 6))


def test_scales_are_never_mixed(store):
    (item, *_) = pool_replies(store, [RUN], POSTS, judged=Qrels({"t1": {"c0": 5}}))
    store.record([(item.key, name, "1") for name in "abc"])
    with pytest.raises(StcError, match="another scale"):
        export_qrels(store)
    assert levels(store, summed=True) == {"t1": {"c0": 5, "c1": 3}}


def test_a_stray_assessor_does_not_shrink_the_sum(store, keys):
    store.record([*((key, name, "1") for key in keys for name in "ab"), (keys[0], "stray", "2")])
    with pytest.raises(StcError, match=r"leave out 2 of 3 .*a 3, b 3, stray 1"):
        levels(store, summed=True)
    export = export_qrels(store, Selection("ab", summed=True, new_only=True))
    assert export.qrels.levels == {"t1": {"c1": 2, "c2": 2}, "t2": {"c3": 2}}
    assert "Left out the labels of stray" in export.notes[1]


@pytest.mark.parametrize("edit", [("c1\tL1", "c1\tL0"), ("t1\tc1\tL1\n", ""), ("t9", "t8\tc8\tL1\nt9")])
def test_edits_to_an_export_are_never_replaced(store, keys, tmp_path, edit):
    store.record([(key, "Mei", "1") for key in keys])
    path = save_export(store, export_qrels(store), tmp_path / "labels")
    path.write_text(edited := path.read_text().replace(*edit))
    with pytest.raises(StcError, match="edited"):
        save_export(store, export_qrels(store), path)
    assert path.read_text() == edited


def test_an_untouched_export_is_replaced_after_an_undo(store, keys, tmp_path):
    store.record([(key, "Mei", "1") for key in keys])
    saved, downloaded = save_export(store, export_qrels(store), tmp_path / "labels"), tmp_path / "download"
    downloaded.write_bytes(note_download(store, export_qrels(store)).encode())
    store.record([(keys[0], "Mei", None), (keys[1], "Mei", "2")])
    for path in (saved, downloaded):
        assert Qrels.read(save_export(store, export_qrels(store), path)).levels["t1"] == {"c0": 2, "c2": 2}


def test_labels_from_elsewhere_are_never_lost(store, keys, tmp_path):
    store.record([(key, "Mei", "1") for key in keys])
    borrowing = save_export(store, export_qrels(store, also=[Qrels({"t7": {"c7": 2}})]), tmp_path / "labels")
    disagreeing = Qrels({"t1": {"c1": 2}}).save(tmp_path / "other")
    for path in (borrowing, disagreeing):
        with pytest.raises(StcError, match=r"lost or changed \(1\)"):
            save_export(store, export_qrels(store), path)
    with pytest.raises(StcError, match="not a qrels file"):
        save_export(store, export_qrels(store), RUN.save(tmp_path))


def test_an_id_that_changed_its_text_is_exported_as_the_text(store, keys):
    store.record([(key, "Mei", "1") for key in keys])
    export = export_qrels(store, Selection(new_only=True), lambda ids: {"c1": "真美", "c2": "another comment"})
    assert export.qrels.levels == {"t1": {"c1": 1, "text:007": 1}, "t2": {"吃饺子": 1}}


@pytest.mark.parametrize("read_only", [False, True])
def test_a_store_of_version_0_1_opens_whole(tmp_path, monkeypatch, read_only):
    """The file is the dump of a store that 0.1 wrote, and the values are those that 0.1 read from it."""
    path = tmp_path / "judgments" / "judgments.sqlite"
    path.parent.mkdir()
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA journal_mode = WAL")
        db.executescript(Path(__file__).with_name("store-0.1.sql").read_text("utf-8"))
    before = path.read_bytes()
    if read_only:  # permissions do not bind root
        monkeypatch.setattr(os, "access", lambda *args, **options: False)
    store = JudgmentStore(tmp_path, create=False)
    assert store.labels() == {
        "k02c3159c3b35": {"Mei": "tie"},
        "k047fede7545f": {"Mei": "B"},
        "k2337f2dbb906": {"Mei": "A"},
        "k3d4fa79e4e47": {"Mei": "2", "Émile": "1", "émile": "2"},
        "k88c602ee124d": {"Mei": "2"},
        "kd375be4b17db": {"Mei": "0"},
    }
    assert levels(store) == {"t1": {"c1": 2, "c2": 0}, "t2": {"c3": 2}}
    assert levels(store, ["émile"]) == {"t1": {"c1": 2}}
    assert [len(store.items(mode)) for mode in ("graded", "pairwise")] == [5, 2]
    assert [(row["win"], row["loss"], row["tie"]) for row in summarise(store).pairwise] == [(0, 1, 1)]
    if read_only:
        with pytest.raises(StcError, match="read-only"):
            store.record([("k88c602ee124d", "Mei", "0")])
        assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])
    else:
        assert len(store.unjudged(pool_replies(store, [RUN], POSTS), "mei")) == 1
