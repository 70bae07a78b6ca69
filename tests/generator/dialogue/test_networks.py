import numpy as np
import pytest
import torch

from generator.dialogue.batch import Batch
from generator.dialogue.network import DialogueStepper
from generator.dialogue.training import likelihoods
from generator.vocabulary import START
from stc_core.protocols import ReplyOptions
from tests.generator.dialogue.oracle import direct_losses

VARIANTS = {
    "dawnet": {},
    "dawnet without copying": {"copy": False},
    "no wide": {"wide": False},
    "no deep": {"deep": False},
    "seq2seq": {"wide": False, "deep": False},
}
every_model = pytest.mark.parametrize("kind", [*VARIANTS, "hred", "vhred"])


def windows_of(model, chats):
    return [model.preprocessor.training_window([model.preprocessor.turn(text) for text in turns], 1) for turns in chats]


@pytest.mark.parametrize("true_keywords", [False, True])
@pytest.mark.parametrize("kind", VARIANTS)
def test_losses_and_gradients_equal_the_step_by_step_oracles(untrained, chats, kind, true_keywords):
    model = untrained(**VARIANTS[kind], true_keywords=float(true_keywords))
    network, windows = model.network.train(), windows_of(model, chats)
    fast, direct = network(Batch(windows, model.device)), direct_losses(network, windows, true_keywords)
    direct["loss"] = sum(direct.values())
    torch.testing.assert_close(fast, direct)
    weights = dict(network.named_parameters())
    ours, theirs = (torch.autograd.grad(losses["loss"], weights) for losses in (fast, direct))
    torch.testing.assert_close(dict(ours), dict(theirs), atol=2e-5, rtol=1e-3)


@every_model
def test_a_turn_is_as_likely_within_its_dialogue_as_without_the_later_turns(untrained, chats, kind):
    model = untrained(kind, **VARIANTS.get(kind, {}))
    together, _ = likelihoods(model.network, windows_of(model, chats), model.device)
    apart = [model.likelihoods([turns[:at]], [turns[at]]) for turns in chats for at in range(1, len(turns))]
    np.testing.assert_allclose(together, [each.log_probabilities[0] for each in apart], rtol=1e-5)


@every_model
def test_perplexity_comes_from_the_distributions_that_decoding_uses(untrained, chats, kind):
    """The stepper is given no response, so the likelihood cannot have used one."""
    model = untrained(kind, **VARIANTS.get(kind, {}), true_keywords=1.0, copy_bonus=1.0)
    *context, response = chats[3][:5]
    with torch.no_grad():
        stepper = DialogueStepper(
            model.network, model.network.encode(Batch([model.preprocessor.context_window(context)], model.device))
        )
        tokens = model.preprocessor.turn(response).tokens
        steps = torch.cat([stepper.step(torch.tensor([token])) for token in [START, *tokens[:-1]]])
    torch.testing.assert_close(steps.exp().sum(1), torch.ones(len(tokens)))
    found = model.likelihoods([context], [response])
    assert found.log_probabilities[0] == pytest.approx(steps[range(len(tokens)), tokens].sum().item(), rel=1e-5)
    assert found.lengths.tolist() == [len(tokens)]
    assert (found.bound == "exact") == (kind != "vhred")


def test_perplexity_uses_the_wide_channels_own_predictions(untrained, chats):
    model = untrained(true_keywords=1.0)
    *context, response = chats[0]
    windows = [model.preprocessor.context_window(context, [response])]
    own, given = (direct_losses(model.network, windows, true)["response"].exp().item() for true in (False, True))
    assert own != pytest.approx(given, rel=1e-2)
    assert model.likelihoods([context], [response]).perplexity == pytest.approx(own, rel=1e-4)


def test_the_true_response_changes_neither_the_keywords_nor_the_reply(untrained, chats):
    model, context, seen = untrained(true_keywords=1.0), chats[0][:3], []
    for response in ("Order the curry and some rice!", "Spicy soup, spicy soup, spicy soup.", "Play chess."):
        (window,) = windows_of(model, [[*context, response]])
        with torch.no_grad():
            encoding = model.network.encode(Batch([window], model.device))
            stepper = DialogueStepper(model.network, encoding)
            stepper.keep(torch.tensor([2]))
            words = [START]
            for _ in range(6):
                words.append(int(stepper.step(torch.tensor(words[-1:])).argmax()))
        last = window.exchanges[-1]
        shown = last.keywords, encoding.selected[-1].tolist(), encoding.predicted[-1].tolist(), words
        seen.append((shown, (tuple(last.selected), tuple(last.new_keywords))))
    assert all(shown == seen[0][0] for shown, _ in seen)
    assert len({targets for _, targets in seen}) == 3
    details = model.respond([context], ReplyOptions(k=1, explain=True))[0][0].details
    assert details["predicted_keywords"] == model.preprocessor.vocabulary.decode(seen[0][0][2])


def test_the_copy_bonus_favours_keywords_but_not_in_training(untrained, chats):
    plain, eager = untrained(), untrained(copy_bonus=2.0)
    contexts, replies = [["The soup is hot."]], ["The"]
    before, after = (model.likelihoods(contexts, replies).log_probabilities for model in (plain, eager))
    assert after[0] < before[0] - 1  # what keywords gain, other words lose
    losses = [model.network.train()(Batch(windows_of(model, chats), model.device))["loss"] for model in (plain, eager)]
    assert losses[0] == losses[1]


def test_vhred_trains_its_posterior_and_anneals_the_kl(untrained, chats):
    model = untrained("vhred")
    network, windows = model.network.train(), windows_of(model, chats)
    early, half, late = (network(Batch(windows, model.device, done)) for done in (0.0, 0.15, 0.9))
    assert early["kl"] == 0 < late["kl"].item() == pytest.approx(2 * half["kl"].item())
    early["loss"].backward()
    assert network.posterior[0].weight.grad.any()
