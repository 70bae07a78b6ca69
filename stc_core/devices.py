"""Where a model runs, in what precision, and among how many processes."""

import atexit
import os
from datetime import timedelta

import torch
from torch import distributed

from stc_core.errors import StcError


def choose_device(name: str | None = None) -> torch.device:
    """The named device; else CUDA if there is one (under torchrun, this process's own), else the CPU."""
    name = name or ("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, number = name.partition(":")
    if name == "cpu":
        return torch.device(name)
    if kind != "cuda" or (number and not number.isdecimal()):
        raise StcError(f"--device {name}: give cpu, cuda or cuda:N")
    index = int(number or os.environ.get("LOCAL_RANK", "0"))
    if index >= torch.cuda.device_count():
        raise StcError(f"--device {name}: PyTorch sees {torch.cuda.device_count()} CUDA devices; use --device cpu")
    return torch.device("cuda", index)


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies it natively; emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def mixed_precision(device: torch.device, enabled: bool = True) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled and fast_dtype(device) == torch.bfloat16)


def join_processes() -> tuple[int, int]:
    """Wait until all of torchrun's processes are here. Returns this one's rank and their number: (0, 1) if alone."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        return 0, 1
    # Opened once and kept, as a command may train several parts. The others wait long while the first learns topics.
    if not distributed.is_initialized():
        backend = "cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo"
        distributed.init_process_group(backend, timeout=timedelta(hours=12))
        atexit.register(distributed.destroy_process_group)
    distributed.all_reduce(torch.zeros(1))
    return distributed.get_rank(), distributed.get_world_size()
