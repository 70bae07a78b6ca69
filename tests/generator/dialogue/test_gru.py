import numpy as np
import pytest
import torch

from generator.dialogue.gru import Gru, Spans, run_fused, run_padded

SPANS = Spans(np.array([0, 3, 12, 14]), np.array([3, 7, 1, 5]))


def states_and_gradients(run, bfloat16=False):
    torch.manual_seed(0)
    layer = torch.nn.GRU(6, 19)
    inputs, initial = (3 * torch.randn(20, 6)).requires_grad_(), torch.randn(4, 19, requires_grad=True)
    with torch.autocast("cpu", enabled=bfloat16):
        states = run(layer, inputs, SPANS, initial).float()
    return states, *torch.autograd.grad((states * torch.randn(20, 19)).sum(), [inputs, initial, *layer.parameters()])


@pytest.mark.parametrize(("bfloat16", "tolerance"), [(False, 1e-4), (True, 2e-2)])
def test_the_fused_gru_equals_torchs(bfloat16, tolerance):
    for ours, theirs in zip(states_and_gradients(run_fused, bfloat16), states_and_gradients(run_padded), strict=True):
        assert (ours - theirs).norm() < tolerance * theirs.norm()


def test_stepping_gives_the_states_of_a_whole_run():
    torch.manual_seed(0)
    gru, inputs, state = Gru(6, 8, layers=2), torch.randn(5, 6), torch.randn(1, 2, 8)
    whole = torch.stack(gru(inputs, Spans(np.array([0]), np.array([5])), state), 1)
    for t in range(5):
        state = gru.step(inputs[t : t + 1], state)
        torch.testing.assert_close(state[0], whole[t])
