"""Pieces for CPU kernels that work on float32, or on bfloat16 seen as int16."""

from typing import Any

import numpy as np
import torch
from numba import njit, types
from numba.extending import overload
from torch import Tensor, nn

kernel = njit(cache=True, fastmath={"contract", "arcp", "nsz", "nnan", "ninf"}, error_model="numpy", nogil=True)
f32 = np.float32


def load(value: Any) -> Any: ...


def store(row: Any, place: int, value: Any) -> None: ...


@overload(load)
def _compiled_load(value):  # type: ignore[no-untyped-def]
    if value == types.int16:
        return lambda value: np.int32(np.int32(value) << 16).view(np.float32)
    return lambda value: value


@overload(store)
def _compiled_store(row, place, value):  # type: ignore[no-untyped-def]
    def rounded(row, place, value):  # type: ignore[no-untyped-def]
        row[place] = np.int32(f32(value).view(np.int32) + np.int32(0x8000)) >> 16

    def exact(row, place, value):  # type: ignore[no-untyped-def]
        row[place] = value

    return rounded if row.dtype == types.int16 else exact


@kernel
def tanh(x: Any) -> Any:
    """Lambert's continued fraction, within 1e-4. Unlike libm's tanh, it vectorises."""
    x = min(max(x, f32(-4.97)), f32(4.97))
    s = x * x
    above = x * (f32(135135) + s * (f32(17325) + s * (f32(378) + s)))
    return above / (f32(135135) + s * (f32(62370) + s * (f32(3150) + s * f32(28))))


@kernel
def sigmoid(x: Any) -> Any:
    return f32(0.5) + f32(0.5) * tanh(f32(0.5) * x)


def as_array(tensor: Tensor) -> np.ndarray:
    return (tensor.view(torch.int16) if tensor.dtype == torch.bfloat16 else tensor).detach().numpy()


def dropout(values: Tensor, rate: float) -> Tensor:
    if not rate or not values.is_cpu:
        return nn.functional.dropout(values, rate) if rate else values
    # Eight draws from each random integer: on a CPU, torch's own dropout costs as much as a layer's matrix product.
    draws = torch.empty((values.numel() + 7) // 8, dtype=torch.int64).random_(-(2**63), None).view(torch.uint8)
    threshold = min(round(256 * rate), 255)
    kept = torch.from_numpy(draws.numpy()[: values.numel()] >= threshold).view(torch.uint8).view(values.shape)
    return values * kept.to(values.dtype).mul_(256 / (256 - threshold))
