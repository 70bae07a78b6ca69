"""AdamW, and Muon for the hidden matrices."""

from typing import Any

import torch
from torch import Tensor, nn

from stc_core.devices import fast_dtype
from stc_core.settings import Training


def make_optimisers(model: nn.Module, settings: Training) -> list[torch.optim.Optimizer]:
    layers = (module for module in model.modules() if isinstance(module, nn.Linear | nn.RNNBase | nn.RNNCellBase))
    hidden = {id(weight) for layer in layers for weight in layer.parameters() if settings.matrix_rate}
    matrices, tables, vectors = [], [], []
    for weight in (weight for weight in model.parameters() if weight.requires_grad):
        if weight.ndim < 2:
            vectors.append(weight)
        elif id(weight) in hidden and 16 <= min(weight.shape) <= max(weight.shape) <= 4096:
            matrices.append(weight)
        else:
            tables.append(weight)
    groups = [{"params": tables, "weight_decay": settings.weight_decay}, {"params": vectors, "weight_decay": 0.0}]
    adam = torch.optim.AdamW(groups, settings.learning_rate, betas=(0.9, 0.98), fused=True)
    return [adam, Muon(matrices, settings.matrix_rate, settings.weight_decay)] if matrices else [adam]


class Muon(torch.optim.Optimizer):
    """Momentum with each update orthogonalised (Jordan et al. 2024), scaled to the size of an AdamW update.

    torch.optim.Muon always computes in bfloat16, which most CPUs only emulate.
    """

    MOMENTUM = 0.9

    def __init__(self, matrices: list[nn.Parameter], rate: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": rate, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for weight in group["params"]:
            if weight.grad is None:
                continue
            if not self.state[weight]:
                self.state[weight]["momentum"] = torch.zeros_like(weight)
            momentum = self.state[weight]["momentum"].lerp_(weight.grad, 1 - self.MOMENTUM)
            update = orthogonalised(weight.grad.lerp_(momentum, self.MOMENTUM))
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.add_(update, alpha=-group["lr"] * 0.2 * max(weight.shape) ** 0.5)


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular values brought near 1, by Newton-Schulz iteration."""
    tall = matrix.shape[0] >= matrix.shape[1]
    x = (matrix / (matrix.norm() + 1e-12)).to(fast_dtype(matrix.device))
    x = x if tall else x.T
    for _ in range(5):
        gram = x.T @ x
        polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        polynomial.diagonal().add_(3.4445)
        x = x @ polynomial
    return (x if tall else x.T).float()
