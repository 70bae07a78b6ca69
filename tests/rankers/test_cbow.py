"""The CBOW kernel against the gradient of its loss."""

import numpy as np
import pytest

from rankers.cbow import NEGATIVES, SHARING, Cbow, descend
from stc_core.ragged import Ragged

torch = pytest.importorskip("torch")
WORDS, SIZE = 30, 19


def by_autograd(sentences, reaches, negatives, rates, inputs, outputs):
    inputs, outputs, at = torch.tensor(inputs), torch.tensor(outputs, requires_grad=True), 0
    for sentence, rate in zip(sentences, rates.tolist(), strict=True):
        for place, word in enumerate(sentence):
            near = [other for spot, other in enumerate(sentence) if 0 < abs(spot - place) <= reaches[at]]
            noise = [other for other in negatives[at // SHARING].tolist() if other != word]
            at += 1
            if near:
                mean = inputs[near].mean(0).requires_grad_()
                logits = torch.cat([outputs[[word]] @ mean, -outputs[noise] @ mean])
                to_mean, to_outputs = torch.autograd.grad(logits.sigmoid().log().sum(), [mean, outputs])
                outputs = outputs + rate * to_outputs
                for other in near:  # as in word2vec, each neighbour gets the whole of the mean's gradient
                    inputs[other] += rate * to_mean
    return inputs.numpy(), outputs.detach().numpy()


@pytest.mark.parametrize("seed", range(3))
def test_each_step_follows_the_gradient(seed):
    random = np.random.default_rng(seed)
    sentences = [random.integers(WORDS, size=length).tolist() for length in (7, 0, 1, 2, 15)]
    packed, rates = Ragged.of(sentences), random.uniform(0.05, 0.2, len(sentences)).astype(np.float32)
    reaches = random.integers(1, 5, len(packed.values))
    negatives = np.array([random.permutation(WORDS)[:NEGATIVES] for _ in reaches], np.int32)
    weights = random.normal(0, 0.3, (2, WORDS, SIZE)).astype(np.float32)
    expected = by_autograd(sentences, reaches, negatives, rates, *weights)
    descend(packed.values, packed.offsets, reaches, negatives, rates, *weights)
    np.testing.assert_allclose(weights, expected, atol=1e-5)


def test_a_seed_fixes_the_vectors():
    sentences = Ragged.of(np.random.default_rng(0).integers(WORDS, size=(200, 12)))

    def vectors(seed):
        random = np.random.default_rng(seed)
        model = Cbow(np.bincount(sentences.values), SIZE, 3, random)
        model.learn(sentences, 0, 1, random)
        return model.vectors.tobytes()

    assert vectors(1) == vectors(1) != vectors(2)
