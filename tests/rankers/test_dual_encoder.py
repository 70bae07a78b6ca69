import numpy as np
import pytest
import torch

import stc
from rankers.dual_training import DualSettings, _gradients, held_out_posts, train_dual_encoder
from stc_core.protocols import Candidates


@pytest.fixture(scope="module")
def cipher(tmp_path_factory):
    """Post word i is answered with comment word i, and they share no letters."""
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("cipher")
    words = [rng.choice(30, 2, replace=False) for _ in range(900)]
    (folder / "pairs.tsv").write_text("".join(f"ask{a} ask{b} n{n}\tsay{a} say{b}\n" for n, (a, b) in enumerate(words)))
    return stc.index(folder / "pairs.tsv", folder / "workspace").corpus


def accuracy(encoder):
    candidates = Candidates.of([[f"ask{i}"] for i in range(30)], [[f"say{j}" for j in range(30)]] * 30)
    return (encoder.score(candidates).reshape(30, 30).argmax(axis=1) == np.arange(30)).mean()


def test_it_learns_what_goes_together_without_a_shared_word(cipher):
    assert accuracy(train_dual_encoder(cipher, DualSettings(dual_dimensions=64, dual_passes=0), 0)) < 0.3
    assert accuracy(train_dual_encoder(cipher, DualSettings(dual_dimensions=64), 0)) > 0.9


def test_a_sample_of_a_corpus_too_large_to_count_still_teaches_it(cipher, monkeypatch):
    monkeypatch.setattr("rankers.dual_training._COUNTED_PAIRS", 200)
    assert (
        accuracy(train_dual_encoder(cipher, DualSettings(dual_dimensions=64, dual_pairs=600, dual_passes=6), 0)) > 0.9
    )


def test_the_seed_decides_and_held_out_posts_stay_unseen(cipher):
    first, again, other = (train_dual_encoder(cipher, DualSettings(dual_dimensions=16), seed) for seed in (1, 1, 2))
    assert np.array_equal(first.table, again.table)
    assert not np.array_equal(first.table, other.table)
    own_words = [post.split()[-1] for post in cipher.store.texts("post", np.arange(cipher.counts["post"]))]
    assert np.flatnonzero(~first.embed(own_words).any(axis=1)).tolist() == held_out_posts(cipher).tolist()


def test_gradients_agree_with_autograd():
    sums = torch.randn(12, 8, generator=torch.Generator().manual_seed(0), requires_grad=True)
    posts = np.array([0, 0, 1, 2, 3, 3])
    same, settings = posts[:, None] == posts, DualSettings()
    left, right = torch.nn.functional.normalize(sums).chunk(2)
    logits = (settings.sharpness * left @ right.T).masked_fill(torch.tensor(same & ~np.eye(6, dtype=bool)), -torch.inf)
    (-logits.log_softmax(0).trace() - logits.log_softmax(1).trace()).backward()
    ours = settings.sharpness * _gradients(sums.detach().numpy(), same, settings)
    np.testing.assert_allclose(ours, sums.grad, atol=1e-3)
