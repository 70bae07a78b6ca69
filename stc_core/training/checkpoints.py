"""Weights and training state as safetensors files, written whole or not at all."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from stc_core.errors import StcError
from stc_core.parts import replace_file
from stc_core.progress import log
from stc_core.training.schedule import State


def _frozen(model: nn.Module) -> dict[str, Tensor]:
    return {name: weight for name, weight in model.named_parameters() if not weight.requires_grad}


def trained_weights(model: nn.Module) -> dict[str, Tensor]:
    """Without the frozen ones: a pretrained base comes from its hub."""
    frozen = _frozen(model)
    return {name: tensor for name, tensor in model.state_dict().items() if name not in frozen}


def save_weights(model: nn.Module, path: Path) -> None:
    _save(trained_weights(model), path)


def load_weights(model: nn.Module, path: Path) -> None:
    """Whatever device they were trained on."""
    try:
        model.load_state_dict(_frozen(model) | load_file(path))
    except (SafetensorError, RuntimeError, FileNotFoundError) as error:
        raise StcError(f"{path}: the weights are missing or damaged; train this system again") from error


class Checkpoints:
    """The latest state and the best weights of one training, which `identity` tells from any other."""

    def __init__(self, folder: Path, identity: str, model: nn.Module, optimisers: Sequence[torch.optim.Optimizer]):
        folder.mkdir(parents=True, exist_ok=True)
        self.last, self.best = folder / "last.safetensors", folder / "best.safetensors"
        self.identity, self.model, self.optimisers = identity, model, optimisers

    def save(self, state: State) -> None:
        tensors = {f"model/{name}": tensor for name, tensor in trained_weights(self.model).items()}
        for number, optimiser in enumerate(self.optimisers):
            for weight, slots in optimiser.state_dict()["state"].items():
                tensors |= {f"{number}/{weight}/{slot}": tensor for slot, tensor in slots.items()}
        _save(tensors, self.last, {"identity": self.identity, "state": json.dumps(asdict(state))})

    def resume(self) -> State:
        """Restore the model and the optimisers, if this same training was interrupted."""
        if not self.last.exists():
            return State()
        try:
            with safe_open(self.last, "pt") as file:
                metadata = file.metadata() or {}
        except SafetensorError as error:
            raise StcError(f"{self.last}: the checkpoint is damaged; delete it to train from the start") from error
        if metadata.get("identity") != self.identity:
            log.warning("The interrupted training had other data or settings, so this one starts from the beginning")
            return State()
        tensors = load_file(self.last)
        self.model.load_state_dict(_frozen(self.model) | _under("model/", tensors))
        for number, optimiser in enumerate(self.optimisers):
            slots: dict[int, dict[str, Tensor]] = {}
            for name, tensor in _under(f"{number}/", tensors).items():
                weight, slot = name.split("/")
                slots.setdefault(int(weight), {})[slot] = tensor.clone()
            optimiser.load_state_dict(optimiser.state_dict() | {"state": slots})
        state = State(**json.loads(metadata["state"]))
        log.info(f"Resuming at step {state.step:,}")
        return state


def _under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


def _save(tensors: Mapping[str, Tensor], path: Path, metadata: dict[str, str] | None = None) -> None:
    # Copies, because safetensors refuses shared storage: tied weights, or cuDNN's flat buffer.
    copies = {name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}
    with replace_file(path) as temporary:
        save_file(copies, temporary, metadata)
