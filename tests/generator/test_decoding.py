import itertools

import numpy as np
import pytest
import torch

from generator.decoding import Decoding, decode
from generator.vocabulary import END, START

SIZE = 7
WORDS = range(END + 1, SIZE)


class Trigrams:
    """A row's next token depends on its context and its last two tokens, so a wrong `keep` shows."""

    TABLE = (2 * torch.randn(5, SIZE, SIZE, SIZE, generator=torch.Generator().manual_seed(0))).log_softmax(-1)

    def __init__(self, contexts):
        self.contexts = torch.tensor(contexts)
        self.before = torch.full_like(self.contexts, START)

    def step(self, tokens):
        scores, self.before = self.TABLE[self.contexts, self.before, tokens], tokens
        return scores

    def keep(self, rows):
        self.contexts, self.before = self.contexts[rows], self.before[rows]


def log_probability(context, tokens):
    path = [START, START, *tokens, END]
    return sum(float(Trigrams.TABLE[context, a, b, c]) for a, b, c in zip(path, path[1:], path[2:], strict=False))


def test_greedy_takes_the_likeliest_allowed_token():
    for context, (found,) in enumerate(decode(Trigrams(range(5)), [6] * 5, Decoding(min_length=0))):
        path = [START, START]
        while len(path) < 8 and (best := END + int(Trigrams.TABLE[context, *path[-2:], END:].argmax())) != END:
            path.append(best)
        assert (found.tokens, found.cut) == (path[2:], len(path) == 8)
        assert found.log_probability == pytest.approx(log_probability(context, path[2:]), abs=1e-4)


@pytest.mark.parametrize("power", [0.0, 1.0])
def test_a_wide_beam_equals_brute_force(power):
    limits = [3, 1, 2]
    beams = decode(Trigrams([0, 1, 2]), limits, Decoding("beam", width=50, length_power=power))
    for context, (limit, beam) in enumerate(zip(limits, beams, strict=True)):
        every = [list(tokens) for size in range(1, limit + 1) for tokens in itertools.product(WORDS, repeat=size)]
        every.sort(key=lambda tokens: -log_probability(context, tokens) / (len(tokens) + 1) ** power)
        assert [found.tokens for found in beam] == every


def test_a_beam_of_one_is_greedy():
    assert decode(Trigrams(range(5)), [6] * 5, Decoding("beam", width=1)) == decode(
        Trigrams(range(5)), [6] * 5, Decoding()
    )


def test_samples_follow_the_tempered_distribution():
    settings = Decoding("sample", temperature=2.0, min_share=0.0)
    firsts = [found.tokens[0] for (found,) in decode(Trigrams([1] * 3000), [1] * 3000, settings)]
    expected = (Trigrams.TABLE[1, START, START, END + 1 :] / 2).softmax(0)
    np.testing.assert_allclose(np.bincount(firsts, minlength=SIZE)[END + 1 :] / 3000, expected, atol=0.03)


@pytest.mark.parametrize("method", ["greedy", "sample", "beam"])
def test_a_reply_does_not_depend_on_its_batch(method):
    settings, limits, seeds = Decoding(method, width=3, min_length=2), [8, 3, 5, 9, 2], [7, 8, 9, 10, 11]
    together = decode(Trigrams(range(5)), limits, settings, seeds)
    assert together == [decode(Trigrams([row]), [limits[row]], settings, [seeds[row]])[0] for row in range(5)]


@pytest.mark.parametrize("method", ["greedy", "sample", "beam"])
def test_bans_lengths_and_repeats_hold_even_when_nothing_else_is_left(method):
    settings = Decoding(method, min_length=12, no_repeat=2, banned=(0, 1, 2, 4))
    for beam in decode(Trigrams(range(5)), [20] * 5, settings):
        assert beam
        for found in beam:
            pairs = list(itertools.pairwise(found.tokens))
            assert 3 <= len(found.tokens) <= 5 and set(found.tokens) <= {5, 6} and len(set(pairs)) == len(pairs)
