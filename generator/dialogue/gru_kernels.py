"""One GRU step's gates, forwards and backwards, on float32 or on bfloat16 seen as int16."""

import numpy as np

from generator.kernels import kernel, load, sigmoid, store, tanh

ONE = np.float32(1)


@kernel
def forward_step(
    rows: np.ndarray, inputs: np.ndarray, recurrent: np.ndarray, bias: np.ndarray,
    state: np.ndarray, operand: np.ndarray, outputs: np.ndarray, previous: np.ndarray, gates: np.ndarray,
) -> None:  # fmt: skip
    """Advance sequence b, which stands at `rows[b]`. `operand` is `state` in the matrix product's precision."""
    size = state.shape[1]
    for b in range(len(rows)):
        x, u, h, g = inputs[rows[b]], recurrent[b], state[b], gates[rows[b]]
        for i in range(2 * size):  # reset and update
            store(g, i, sigmoid(load(x[i]) + load(u[i]) + bias[i]))
        x, u, last_bias = x[2 * size :], u[2 * size :], bias[2 * size :]
        update, new, carried = g[size:], g[2 * size :], g[3 * size :]
        for i in range(size):
            store(carried, i, load(u[i]) + last_bias[i])
        for i in range(size):
            store(new, i, tanh(load(x[i]) + load(g[i]) * load(carried[i])))
        for i in range(size):
            h[i] = load(new[i]) + load(update[i]) * (h[i] - load(new[i]))
        before, after, fed = previous[rows[b]], outputs[rows[b]], operand[b]
        for i in range(size):
            before[i] = fed[i]
        for i in range(size):
            store(fed, i, h[i])
            store(after, i, h[i])


@kernel
def backward_step(
    rows: np.ndarray, d_outputs: np.ndarray, previous: np.ndarray, gates: np.ndarray, d_through: np.ndarray,
    d_state: np.ndarray, d_inputs: np.ndarray, d_recurrent: np.ndarray, operand: np.ndarray,
) -> None:  # fmt: skip
    """The next step's gradient comes in two parts: `d_state` directly, and `d_through` its matrix product."""
    size = d_state.shape[1]
    for b in range(len(rows)):
        row = rows[b]
        dh, above, through, before, g = d_state[b], d_outputs[row], d_through[b], previous[row], gates[row]
        update, new, carried = g[size:], g[2 * size :], g[3 * size :]
        du, dx, kept = operand[b], d_inputs[row], d_recurrent[row]
        d_update, d_carried, d_new = du[size:], du[2 * size :], dx[2 * size :]
        for i in range(size):
            dh[i] += load(above[i]) + load(through[i])
        for i in range(size):
            z, n = load(update[i]), load(new[i])
            store(d_update, i, dh[i] * (load(before[i]) - n) * z * (ONE - z))
            store(d_new, i, dh[i] * (ONE - z) * (ONE - n * n))
        for i in range(size):
            r = load(g[i])
            store(du, i, load(d_new[i]) * load(carried[i]) * r * (ONE - r))
            store(d_carried, i, load(d_new[i]) * r)
        for i in range(size):
            dh[i] *= load(update[i])
        for i in range(2 * size):
            dx[i] = du[i]
        for i in range(3 * size):
            kept[i] = du[i]
