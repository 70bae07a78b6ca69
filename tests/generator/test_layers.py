import numpy as np
import pytest
import torch

from generator.attention import Attention
from generator.kernels import dropout
from generator.leaks import leaked
from generator.output import OutputLayer
from generator.tokens import NUMBER, join, model_tokens, split
from generator.vocabulary import SPECIALS, UNKNOWN, Vocabulary


def test_tokens_are_characters_and_runs_of_letters_and_digits():
    assert split("回复@某人:ＩＰｈｏｎｅ５颱風[哈哈] Don’t!") == ["iphone5", "台", "风", "don't", "!"]
    assert model_tokens(["等了2013天哈哈哈哈哈", ""]) == [["等", "了", NUMBER, "天", "哈", "哈", "哈"], []]
    assert join(split("去 New York，好吗?"), "zh") == "去new york，好吗？"
    assert join(split("Well , I don't know ."), "en") == "well, i don't know."


def test_the_vocabulary_keeps_the_commonest_tokens(tmp_path):
    built, ids = Vocabulary.build(["好的是", "", "好好的啊"], len(SPECIALS) + 2)
    assert [row.tolist() for row in ids] == [[4, 5, UNKNOWN], [], [4, 4, 5, UNKNOWN]]
    built.save(tmp_path / "v.json")
    vocabulary = Vocabulary.load(tmp_path / "v.json")
    assert [row.tolist() for row in vocabulary.encode(["的好是", ""])] == [[5, 4, UNKNOWN], []]
    assert vocabulary.fingerprint != Vocabulary.build(["好是"], 6)[0].fingerprint


def test_the_adaptive_softmax_is_one_distribution_both_ways():
    torch.manual_seed(0)
    layer, features, counts = OutputLayer(8, 40, (5, 12, 100)), torch.randn(40, 8), np.arange(40, 0, -1)
    layer.start_from(counts)
    table = layer.log_probabilities(features)
    torch.testing.assert_close(table.exp().sum(1), torch.ones(40))
    torch.testing.assert_close(layer(features, torch.arange(40)), table.diagonal())
    expected = layer.log_probabilities(100 * features) + 2
    with torch.no_grad():
        torch.testing.assert_close(layer.log_probabilities(100 * features, torch.full((40,), 2.0)), expected)
        pruned, whole = (layer.log_probabilities(30 * features, min_share=share) for share in (0.5, 0.0))
    kept = pruned.isfinite()
    torch.testing.assert_close(pruned[kept], whole[kept])
    assert not kept.all() and kept[whole.exp() >= 0.5 * whole.exp().amax(1, keepdim=True)].all()
    unigram = layer.log_probabilities(torch.zeros(1, 8))[0].exp().detach()
    np.testing.assert_allclose(unigram, (counts + 1) / (counts + 1).sum(), rtol=1e-5)


@pytest.mark.parametrize("kind", ["dot", "mlp"])
def test_attention_equals_its_formula(kind):
    torch.manual_seed(0)
    attention, queries, memory = Attention(4, 6, 9, kind), torch.randn(1, 2, 4), torch.randn(1, 5, 6)
    mask, scale = torch.tensor([[True, True, True, False, False]]), torch.rand(1, 1, 5)
    contexts, weights = attention(queries, attention.keys(memory), memory, mask, scale)
    slots = (memory * scale.mT)[0, :3]
    for number, query in enumerate(attention.query(queries[0])):
        keys = attention.key(slots)
        scores = keys @ query / 3 if kind == "dot" else attention.energy(torch.tanh(query + keys))[:, 0]
        torch.testing.assert_close(contexts[0, number], scores.softmax(0) @ slots)
    assert not weights[..., 3:].any()


def test_dropout_keeps_the_mean():
    torch.manual_seed(0)
    dropped = dropout(torch.ones(301, 333), 0.25)
    assert float((dropped == 0).float().mean()) == pytest.approx(0.25, abs=0.01)
    assert float(dropped.mean()) == pytest.approx(1, abs=0.01)


def test_leaks_ignore_case_spaces_and_punctuation():
    held_out = [["Hi, Tom!", "Hello."], ["Hi", "Hello."], ["你好", "好", "再见"]]
    assert leaked(held_out, iter([["hi tom", "HELLO"], ["你 好！", "好。", "再見"]])) == [True, False, True]
