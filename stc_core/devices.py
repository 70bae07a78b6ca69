"""Where a model runs, in what precision, and among how many processes."""

import atexit
import os
from datetime import timedelta

import torch
from torch import distributed

from stc_core.errors import StcError
from stc_core.progress import log

# OpenMP's threads do not survive a fork, and the child's first parallel operation would wait for them for ever.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


def choose_device(name: str | None = None) -> torch.device:
    """The named device, or STC_DEVICE; else CUDA if it works (under torchrun, this process's own); else the CPU."""
    option, name = ("--device ", name) if name else ("STC_DEVICE=", os.environ.get("STC_DEVICE"))
    if name == "cpu" or not (name or torch.cuda.is_available()):
        return torch.device("cpu")
    kind, _, number = (name or "cuda").partition(":")
    if kind != "cuda" or (number and not number.isdecimal()):
        raise StcError(f"{option}{name}: give cpu, cuda or cuda:N")
    index, asked = int(number or os.environ.get("LOCAL_RANK", "0")), f"{option}{name}" if name else "CUDA"
    if index >= torch.cuda.device_count():
        raise StcError(f"{asked}: PyTorch sees {torch.cuda.device_count()} CUDA devices; use {option}cpu")
    device = torch.device("cuda", index)
    try:  # PyTorch calls a card available even if it was built without kernels for it
        torch.ones(1, device=device).item()
    except RuntimeError as error:
        cause = f"{asked}: this PyTorch cannot run on {device} ({str(error).partition(chr(10))[0]})"
        if name:
            raise StcError(f"{cause}; install one that supports the card, or use {option}cpu") from None
        log.warning(f"{cause}; using the CPU")
        return torch.device("cpu")
    return device


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the hardware multiplies it natively; emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def bound_kernel_caches() -> None:
    """For replying in bfloat16, before the process's first product, when oneDNN and torch read these variables.

    Each keeps 1,024 compiled kernels, one for each shape of product, and decoding brings new shapes without end.
    """
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "256")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "1")


def mixed_precision(device: torch.device, enabled: bool = True) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled and fast_dtype(device) == torch.bfloat16)


def join_processes() -> tuple[int, int]:
    """Wait until all of torchrun's processes are here. Returns this one's rank and their number: (0, 1) if alone."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        return 0, 1
    # Opened once and kept, as a command may train several parts. The others wait long while the first learns topics.
    if not distributed.is_initialized():
        nccl = torch.cuda.is_available() and distributed.is_nccl_available()  # Windows has none
        backend = "cpu:gloo,cuda:nccl" if nccl else "gloo"
        distributed.init_process_group(backend, timeout=timedelta(hours=12))
        atexit.register(distributed.destroy_process_group)
    distributed.all_reduce(torch.zeros(1))
    return distributed.get_rank(), distributed.get_world_size()
