import numpy as np
import pytest
import torch
from torch.nn.utils.rnn import PackedSequence

from generator.decoding import Decoding, decode
from generator.vae.batches import FIRST_TOPIC, Batch, Sources, as_source, as_target
from generator.vae.examples import GROUP, Examples, epoch_plan, filter_examples, held_out
from generator.vae.guidance import OwnWords, SingleMarks
from generator.vae.lstm import LstmStack, Packing, run_fused, run_packed
from generator.vae.model import Vae
from generator.vae.ngrams import NgramFilter
from generator.vae.ranking import has_clauses, overlaps, own_gains
from generator.vae.settings import VaeSettings
from generator.vae.stepper import VaeStepper
from generator.vae.training import TrainingData, new_model, task_of
from generator.vocabulary import START
from stc_core.ragged import Ragged
from stc_core.training import Training, train

CPU = torch.device("cpu")


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-3), (torch.bfloat16, 0.03)])
def test_the_packed_lstm_equals_torchs_with_its_gradients(dtype, tolerance):
    torch.manual_seed(0)
    stack, sizes = LstmStack(19, 2, 0.0), Packing.of(np.array([9, 6, 6, 1])).sizes
    x, h, c = (torch.randn(rows, 19, requires_grad=True) for rows in (sum(sizes), 4, 4))
    expected = x
    for layer in stack.layers:
        expected = expected + layer(PackedSequence(expected, torch.tensor(sizes)), (h[None], c[None]))[0].data
    found, direction = stack(x.to(dtype), sizes, [(h, c)] * 2)[0].float(), torch.randn_like(x)
    ours, theirs = ([y, *torch.autograd.grad(y, [x, h, c, *stack.parameters()], direction)] for y in (found, expected))
    for a, b in zip(ours, theirs, strict=True):
        assert (a - b).norm() <= tolerance * b.norm()


@torch.no_grad()
def test_stepping_gives_distributions_and_the_batched_likelihood():
    torch.manual_seed(0)
    model = Vae(VaeSettings(width=16, layers=2, latent=3), 600, 2).eval()
    model.copy_gate.bias.zero_()
    posts = as_source(Ragged.of([[5, 6, 5, 590], [], [7] * 9]), 48)
    replies = as_target(Ragged.of([[5, 590, 9], [7, 8] * 15, [], [6, 6], [595]]))
    source_of, signals, z = np.array([0, 2, 1, 0, 2]), np.array([0, 1, 2, 3, 0]), torch.randn(5, 3)
    batch = Batch.of(posts, replies, source_of, CPU, signals, with_latent=True)
    totals = model.log_probabilities(batch, model.encode(batch.sources), z[batch.ranks.argsort()])
    for row, reply in enumerate(replies):
        for sources, own in ((posts.take([source_of[row]]), 0), (posts, source_of[row])):
            memory = model.encode(Sources.of(sources, CPU))
            stepper = VaeStepper(model, memory, torch.tensor([own]), torch.tensor([signals[row]]), z[row, None])
            tables = torch.cat([stepper.step(torch.tensor([token])) for token in [START, *reply[:-1].tolist()]])
            torch.testing.assert_close(tables.exp().sum(1), torch.ones(len(reply)))
            assert float(tables[range(len(reply)), reply].sum()) == pytest.approx(float(totals[row]), rel=1e-4)


def learnt(comments, topics, folder, **changes):
    """A model trained on random posts, so that nothing but the topic or z can tell it the reply."""
    random = np.random.default_rng(0)
    rows = np.arange(len(comments))
    examples = Examples(
        Ragged.of(random.integers(4, 10, (len(rows), 5))), Ragged.of(comments), topics, np.c_[rows, rows]
    )
    data = TrainingData(*held_out(examples, 100, random), tokens=50, topics=8)
    model = new_model(data, VaeSettings(width=32, layers=1, latent=4, dropout=0.0, batch_size=50, **changes), 0)
    settings = Training(epochs=4, learning_rate=0.02, warmup=5, bfloat16=False)
    return model, train(task_of(model, data, CPU), settings, folder, folder, CPU)["validation"]


REPLIES = np.arange(10, 50).reshape(8, 5)
CHOICES = np.random.default_rng(1).integers(0, 8, 1500)


def test_the_topic_alone_decides_the_reply(tmp_path):
    model, _ = learnt(REPLIES[CHOICES], CHOICES, tmp_path)
    with torch.no_grad():
        memory = model.encode(Sources.of(as_source(Ragged.of([[4, 9, 5, 5, 8]]), 48), CPU))
        signals = FIRST_TOPIC + torch.arange(8)
        z = model.prior_of(memory.summary.expand(8, -1), signals)[0]
        found = decode(VaeStepper(model, memory, 0 * signals, signals, z), [9] * 8, Decoding())
    assert [reply.tokens for (reply,) in found] == REPLIES.tolist()


def test_z_carries_what_neither_post_nor_topic_tells(tmp_path):
    _, measures = learnt(REPLIES[CHOICES], np.full(len(CHOICES), -1), tmp_path)
    assert measures["kl"] > 2
    assert measures["probe_own_z"] < 1.25 < measures["probe_perplexity"] < measures["probe_shuffled_z"]
    assert measures["perplexity"] == pytest.approx(8 ** (1 / 6), rel=0.05)  # one choice of eight in six tokens


def test_short_and_stock_comments_are_dropped_and_whole_posts_held_out():
    random = np.random.default_rng(0)
    comments = Ragged.of([[4] * 4, *[[5] * 5] * 20, *([number] * 6 for number in range(179))])
    pairs = np.c_[np.arange(200) // 8, np.arange(200)]
    examples = filter_examples(Examples(Ragged.of([[4]] * 25), comments, np.zeros(200), pairs), VaeSettings(), random)
    assert np.bincount(comments.lengths[examples.pairs[:, 1]]).tolist() == [0, 0, 0, 0, 0, 8, 179]
    training, validation = held_out(examples, 10_000, random)
    assert len(validation) and not set(training.pairs[:, 0]) & set(validation.pairs[:, 0])
    plan = epoch_plan(training, 20, random)
    assert sorted(np.concatenate(plan)) == list(range(len(training))) and max(map(len, plan)) < 20 + GROUP


def test_unseen_phrases_echo_and_repetition_on_worked_examples():
    comments = Ragged.of([[5, 6, 7, 8, 9], [6, 7, 8, 4], [10] * 999, [9, 9, 9, 9]])
    phrases, post = NgramFilter.of(comments, np.arange(3)), Ragged.of([[4, 11, 12, 13, 14]])
    replies = Ragged.of([[5, 6, 7, 8, 4], [5, 6, 7, 8], [9, 9, 9, 9], [11, 12, 13, 14], []])
    assert phrases.unseen(replies, post).tolist() == [0, 1, 3, 1, 0]
    np.testing.assert_allclose(overlaps(replies, post[0]), [[0, 0, 0, 1, 0], [0, 0, 0.75, 0, 0]])


def test_own_gains_and_clauses_on_worked_examples():
    replies, gains = Ragged.of([[5, 6, 7], [], [6, 8]]), np.array([[1, 2, 4, 8], [16, 16, 16, 16], [32, 64, 128, 256]])
    assert own_gains(replies, np.array([6, 9]), gains).tolist() == [5, 0, 64]
    assert has_clauses(replies, np.array([6, 8])).tolist() == [True, False, False]


class FixedScores:
    def __init__(self, *rows):
        self.scores = torch.tensor(rows)

    def step(self, tokens):
        return self.scores.clone()

    def keep(self, rows):
        self.scores = self.scores[rows]


def test_guidance_on_worked_examples():
    given = FixedScores([0.0] * 4, [-1.0, -1.0, -1.0, -5.0])
    alone = FixedScores([9.0] * 4, [-1.5, -9.0, -9.0, -4.5])
    stepper = SingleMarks(OwnWords(given, alone, post=torch.tensor([2, 3])), marks=torch.tensor([0]))
    stepper.keep(torch.tensor([1, 1]))
    assert stepper.step(torch.tensor([1, 0])).tolist() == [[-0.5, 1, -2, -6.5], [-np.inf, 1, -2, -6.5]]


def test_torchs_lstm_is_kept_out_of_autocast():
    """The path that a GPU takes, where autocast would mean float16 without loss scaling."""
    layer, x, state, seen = torch.nn.LSTM(8, 8), torch.randn(5, 8).bfloat16(), torch.randn(2, 8).bfloat16(), []
    layer.register_forward_pre_hook(lambda *_: seen.append(torch.is_autocast_enabled("cpu")))
    with torch.autocast("cpu"):
        found = run_packed(layer, x, [2, 2, 1], (state, state))
    assert seen == [False]
    torch.testing.assert_close(found, run_fused(layer, x.float(), [2, 2, 1], (state, state)), atol=1e-3, rtol=0)
