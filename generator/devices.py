"""Where a model runs, in what precision, and among how many processes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import distributed

from indexer.errors import StcError


def choose_device(name: str | None = None) -> torch.device:
    """The named device; else CUDA if there is one (under torchrun, this process's own), else the CPU."""
    name = name or ("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, number = name.partition(":")
    if name == "cpu":
        return torch.device(name)
    if kind != "cuda" or (number and not number.isdecimal()):
        raise StcError(f"--device {name}: give cpu, cuda or cuda:N")
    index = int(number or os.environ.get("LOCAL_RANK", 0))
    if index >= torch.cuda.device_count():
        raise StcError(f"--device {name}: PyTorch sees {torch.cuda.device_count()} CUDA devices; use --device cpu")
    return torch.device("cuda", index)


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies it natively; emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        native = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.bfloat16 if native else torch.float32


def mixed_precision(device: torch.device, enabled: bool = True) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled and fast_dtype(device) == torch.bfloat16)


@contextmanager
def process_group(device: torch.device) -> Iterator[tuple[int, int]]:
    """Yield this process's rank and the number of processes: (0, 1) unless started by torchrun."""
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield 0, 1
        return
    # The group is left open: torchrun's store cannot be joined twice, and a command may train several parts.
    if not distributed.is_initialized():
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    yield distributed.get_rank(), distributed.get_world_size()
    distributed.barrier()
