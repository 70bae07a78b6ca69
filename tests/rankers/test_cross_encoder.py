"""With a tiny untrained BERT made on the spot, so that nothing is downloaded."""

import numpy as np
import pytest
import torch

import stc
from rankers.cross_examples import Examples, Tuning, from_pairs
from stc.systems.ranking import knowledge
from stc_core.protocols import Candidates

transformers = pytest.importorskip("transformers")
from rankers.cross_encoder import CrossEncoder  # noqa: E402

EXAMPLES = Examples(["下雪"] * 60, ["好", "冷", "热"] * 20, np.tile([1, 0.5, 0], 20))
TUNING = Tuning(cross_passes=8, cross_batch_size=12, cross_learning_rate=0.01)
CANDIDATES = Candidates.of([["下雪"], ["冷"]], [["好", "冷", "热"], []])


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder, tokens = tmp_path_factory.mktemp("bert"), ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"下雪好冷热天了"]
    (folder / "vocab.txt").write_text("\n".join(tokens), encoding="utf-8")
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.BertConfig(vocab_size=len(tokens), initializer_range=0.2, **sizes)
    transformers.BertModel(config).save_pretrained(folder)
    return folder


def untuned(model):
    return CrossEncoder(model, torch.device("cpu"), False, training=True)


def test_tuning_learns_the_gains_and_leaves_the_lower_layers_alone(model, tmp_path):
    before, encoder = untuned(model).model.state_dict(), untuned(model)
    assert encoder.tune(EXAMPLES, TUNING, 0, tmp_path) == 480
    assert encoder.score(CANDIDATES) == pytest.approx([1, 1 / 3, 0], abs=0.2)
    changed = [name for name, value in encoder.model.state_dict().items() if not torch.equal(value, before[name])]
    assert not any("layer.0." in name or "embeddings" in name for name in changed)
    assert any("layer.1." in name for name in changed)


def test_an_interrupted_tuning_resumes_to_the_same_model(model, tmp_path, monkeypatch):
    whole, broken, resumed = (untuned(model) for _ in range(3))
    whole.tune(EXAMPLES, TUNING, 0, tmp_path)
    monkeypatch.setattr("rankers.cross_encoder.SAVE_SECONDS", 0)
    steps = []

    def count(*_):
        steps.append(1)
        if len(steps) == 31:
            raise KeyboardInterrupt

    for encoder in (broken, resumed):
        encoder.model.register_forward_pre_hook(count)
    with pytest.raises(KeyboardInterrupt):
        broken.tune(EXAMPLES, TUNING, 0, tmp_path)
    resumed.tune(EXAMPLES, TUNING, 0, tmp_path)
    assert len(steps) == 41
    assert resumed.score(CANDIDATES) == pytest.approx(whole.score(CANDIDATES))


def test_a_deadline_ends_it(model, tmp_path):
    assert untuned(model).tune(EXAMPLES, TUNING, 0, tmp_path, deadline=0) == 12


def test_hybrid_large_reorders_the_hybrid(workspace, sample, model):
    labels = {"topics": sample / "train-id-post", "labels": sample / "train-label"}
    workspace.train("hybrid-large", model=str(model), settings={"cross_pairs": 50}, **labels)
    facts = workspace.part("cross-encoder").facts
    assert facts["examples from pairs"] == 100
    assert facts["examples from labels"] == workspace.part("hybrid").facts["labels"] > 500
    replies = workspace.reply("今天下雪了", "hybrid-large", explain=True)
    assert {reply.id for reply in replies} < {reply.id for reply in workspace.reply("今天下雪了", "hybrid", k=40)}
    assert all(reply.details["features"]["cross-encoder"] > 0 for reply in replies)
    scores = workspace.score("今天下雪了", [reply.text for reply in replies], "hybrid-large")
    assert scores == pytest.approx([reply.score for reply in replies], abs=0.01)
    assert np.isfinite(workspace.score(["下雪" * 3000, "😀"], ["", "冷" * 3000], "hybrid-large")).all()

    examples = from_pairs(knowledge(workspace), 50, 0)
    real = {pair for batch in workspace.corpus.text_pairs() for pair in zip(*batch, strict=True)}
    assert [pair in real for pair in zip(examples.posts, examples.replies, strict=True)] == [True, False] * 50


def test_a_missing_extra_or_model_is_one_line(workspace, tmp_path, monkeypatch):
    with pytest.raises(stc.StcError, match="--model") as error:
        workspace.train("hybrid-large", model=str(tmp_path))
    assert "\n" not in str(error.value)
    monkeypatch.setattr("stc.systems.ranking.find_spec", lambda name: None)
    with pytest.raises(stc.StcError, match=r"pip install 'stc-hybrid\[pretrained\]'"):
        workspace.train("hybrid-large")
