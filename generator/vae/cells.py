"""An LSTM cell's pointwise work, forwards and backwards, as single passes over the gates."""

import numpy as np

from generator.kernels import f32, kernel, load, sigmoid, store, tanh


@kernel
def forward_step(
    gates: np.ndarray, bias: np.ndarray, before: np.ndarray, cells: np.ndarray, outputs: np.ndarray
) -> None:
    """Activate `gates` (rows, 4H) in place, and fill `cells` and `outputs` from the cells `before`."""
    width = cells.shape[1]
    active = np.empty(4 * width, np.float32)
    i, f, g, o = active[:width], active[width : 2 * width], active[2 * width : 3 * width], active[3 * width :]
    for row in range(len(gates)):
        gate, old, cell, output = gates[row], before[row], cells[row], outputs[row]
        for n in range(4 * width):
            active[n] = load(gate[n]) + bias[n]
        for n in range(width):
            i[n] = sigmoid(i[n])
        for n in range(width):
            f[n] = sigmoid(f[n])
        for n in range(width):
            g[n] = tanh(g[n])
        for n in range(width):
            o[n] = sigmoid(o[n])
        for n in range(width):
            cell[n] = f[n] * old[n] + i[n] * g[n]
        for n in range(width):
            store(output, n, o[n] * tanh(cell[n]))
        for n in range(4 * width):
            store(gate, n, active[n])


@kernel
def backward_step(
    gates: np.ndarray,
    before: np.ndarray,
    cells: np.ndarray,
    d_outputs: np.ndarray,
    d_cells: np.ndarray,
    d_bias: np.ndarray,
) -> None:
    """Replace the activated `gates` with their gradients, and carry `d_cells` one step back."""
    width = cells.shape[1]
    active = np.empty(4 * width, np.float32)
    i, f, g, o = active[:width], active[width : 2 * width], active[2 * width : 3 * width], active[3 * width :]
    one = f32(1)
    for row in range(len(gates)):
        gate, old, cell, d_output, d_cell = gates[row], before[row], cells[row], d_outputs[row], d_cells[row]
        for n in range(4 * width):
            active[n] = load(gate[n])
        for n in range(width):
            squashed, through = tanh(cell[n]), load(d_output[n]) * o[n]
            d_cell[n] += through * (one - squashed * squashed)
            o[n] = through * squashed * (one - o[n])
        for n in range(width):
            through, candidate = d_cell[n] * i[n], g[n]
            i[n] = through * candidate * (one - i[n])
            g[n] = through * (one - candidate * candidate)
        for n in range(width):
            d_cell[n] *= f[n]
            f[n] = d_cell[n] * old[n] * (one - f[n])
        for n in range(4 * width):
            d_bias[n] += active[n]
            store(gate, n, active[n])
