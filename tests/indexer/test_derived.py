import numpy as np
import pytest

import stc
from indexer import derived
from indexer.derived import Derivation
from stc.systems.spec import DerivedKind
from stc.workspace import Workspace

PAIRS = [("Snow", "Wear a coat"), ("Snow", "Brr"), ("Dinner", "Soup")]


@pytest.fixture
def model(monkeypatch):
    """A derivation of the texts' lengths, which notes each text that it reads."""
    state = {"version": "1", "read": []}

    def lengths(texts, survey):
        state["read"] += texts.plain
        return {"lengths": np.array([[len(text), survey["pairs"][0]] for text in texts])}

    def plan(corpus):
        return Derivation(
            state["version"],
            comment=lengths,
            survey=lambda corpus: {"pairs": np.array([corpus.counts["pair"]])},
            summary=lambda corpus, arrays: {"total": arrays["comment.lengths"].sum(0)},
        )

    monkeypatch.setattr(Workspace, "derived_kinds", {"lengths": DerivedKind("lengths", plan)})
    monkeypatch.setattr(derived, "ROWS_A_BATCH", 2)
    return state


def test_made_at_indexing_and_again_only_for_another_version(model, tmp_path):
    stc.index(PAIRS, tmp_path / "w")
    assert model["read"] == ["wear a coat", "brr", "soup"]
    arrays = stc.open(tmp_path / "w").derived("lengths")
    assert (arrays["comment.lengths"].tolist(), arrays["total"][0]) == ([[11, 3], [3, 3], [4, 3]], 18)
    assert len(model["read"]) == 3
    model["version"] = "2"
    for _ in range(2):
        stc.open(tmp_path / "w").derived("lengths")
    assert len(model["read"]) == 6


def test_made_on_first_use_and_elsewhere_if_the_workspace_cannot_be_written(model, tmp_path):
    workspace = stc.index(PAIRS, tmp_path / "w", search_only=True)
    assert model["read"] == []
    (workspace.corpus.folder / "derived").touch()  # modes do not bind root, but a file in the folder's place does
    assert workspace.derived("lengths")["total"][0] == 18


def test_workers_give_the_same_rows(model, tmp_path, monkeypatch):
    monkeypatch.setattr(derived, "WORTH_PROCESSES_ROWS", 0)
    monkeypatch.setenv("STC_THREADS", "2")
    assert stc.index(PAIRS, tmp_path / "w").derived("lengths")["comment.lengths"][:, 0].tolist() == [11, 3, 4]
    assert model["read"] == []
