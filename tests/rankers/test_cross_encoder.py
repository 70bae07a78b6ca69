"""With a tiny untrained BERT made on the spot, so that nothing is downloaded."""

import numpy as np
import pytest
import torch

import stc
from rankers.labels import Labelled
from stc_core.parts import building
from stc_core.protocols import Candidates
from stc_core.settings import Training

transformers = pytest.importorskip("transformers")
from rankers.neural import cross_encoder, pretrained  # noqa: E402
from rankers.neural.cross_encoder import CrossEncoder  # noqa: E402
from rankers.neural.tuning import tune_adapter  # noqa: E402

REPLIES = ["好", "冷了", "天热了"]


@pytest.fixture
def base(tiny_bert):
    return tiny_bert


@pytest.fixture
def model(base):
    torch.manual_seed(0)
    return CrossEncoder(base, torch.device("cpu"))


def labelled(topics):
    return Labelled(Candidates.of([["下雪"]] * topics, [REPLIES] * topics), np.tile([1, 0.5, 0], topics))


def test_packed_replies_score_as_plain_bert_scores_each_alone(base, monkeypatch):
    monkeypatch.setattr(cross_encoder, "fast_dtype", lambda device: torch.float32)
    model, (tokenizer, bert) = CrossEncoder(base, torch.device("cpu")), pretrained.load_pretrained(base, torch.float32)
    for reply, logits in zip(REPLIES, model(model.pack(["下雪了"], REPLIES)), strict=True):
        inputs = tokenizer("下雪了", reply, return_tensors="pt")
        (in_reply,) = inputs["token_type_ids"].bool()
        inputs["attention_mask"] = (in_reply[:, None] | ~in_reply)[None, None]
        expected = model.head(bert(**inputs).last_hidden_state[0, in_reply].mean(0))
        assert logits.tolist() == pytest.approx(expected.tolist(), abs=1e-4)


def test_many_long_replies_keep_their_order(model):
    logits = model.logits(["下雪" * 500, "冷"], ["好" * 300, "冷", ""] * 30)
    assert logits == pytest.approx(np.tile(logits[:3], (30, 1)), abs=0.05)


def test_tuning_learns_the_order_and_merging_keeps_it(model, tmp_path):
    facts = tune_adapter(model, [labelled(60)], Training(3, learning_rate=0.02), tmp_path, tmp_path / "checkpoints")
    assert facts["validation"]["order"] == 1
    tuned = model.logits(["下雪"], REPLIES)
    assert (tuned > 0).tolist() == [[True, True], [True, False], [False, False]]
    assert model.merged().logits(["下雪"], REPLIES) == pytest.approx(tuned, abs=0.3)


@pytest.mark.parametrize("topics", [5, 40])
def test_labels_that_do_not_help_leave_the_adapter_as_it_was(model, tmp_path, topics):
    before, ruinous = model.logits(["下雪"], REPLIES), Training(1, learning_rate=300.0, warmup=0, weight_decay=0)
    assert "kept" in tune_adapter(model, [labelled(topics)], ruinous, tmp_path, tmp_path / "checkpoints")
    assert model.logits(["下雪"], REPLIES) == pytest.approx(before, abs=0.01)


def test_hybrid_large_runs_on_another_base_model_and_outlives_a_reindex(base, workspace, sample):
    workspace.train("hybrid-large", model=str(base), settings={"cross_pairs": 30}, device="cpu")
    replies = workspace.reply("今天终于下雪了", "hybrid-large", explain=True)
    assert len(replies) == 10
    assert all(sum(r.details["features"].values()) == pytest.approx(r.score, abs=1e-4) for r in replies)
    assert any(reply.details["features"]["cross-encoder"] for reply in replies)
    again = stc.index([sample, sample / "dialogues.jsonl"], workspace.path, force=True)
    assert len(again.reply("今天终于下雪了", "hybrid-large")) == 10


def test_a_missing_model_is_named(workspace, tmp_path):
    with pytest.raises(stc.StcError, match="Cannot load the model"):
        workspace.train("hybrid-large", model=str(tmp_path))


def test_a_cross_encoder_of_format_1_still_scores(base, workspace):
    tokenizer = transformers.AutoTokenizer.from_pretrained(base)
    whole = transformers.AutoModelForSequenceClassification.from_pretrained(base, num_labels=2).eval()
    with building(workspace.path / "cross-encoder") as build:
        tokenizer.save_pretrained(build.folder)
        whole.save_pretrained(build.folder)
        build.commit({"model": str(base)}, {"corpus": workspace.corpus.fingerprint})
    expected = whole(**tokenizer(["下雪 冷"] * 3, REPLIES, padding=True, return_tensors="pt")).logits.detach().numpy()
    assert workspace.load("cross-encoder").logits(["下雪", "冷"], REPLIES) == pytest.approx(expected, abs=0.05)
    assert len(workspace.reply("今天终于下雪了", "hybrid-large")) == 10
