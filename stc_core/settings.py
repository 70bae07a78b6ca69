"""The trainer's settings, and what every dataclass of `--set` values shares. Light to import."""

from dataclasses import dataclass, fields
from typing import Any

from stc_core.errors import StcError


def setting_names(*kinds: Any) -> tuple[str, ...]:
    """What `--set` can name in these dataclasses. The seed has an option of its own."""
    return tuple(field.name for kind in kinds for field in fields(kind) if field.name != "seed")


def require_positive(settings: Any, *names: str) -> None:
    for name in names:
        if getattr(settings, name) <= 0:
            raise StcError(f"--set {name}={getattr(settings, name)}: give a number above 0.")


@dataclass(frozen=True)
class Training:
    """Training ends with the first of: `epochs`, `steps`, the deadline, or `patience` checks without gain."""

    epochs: int = 20
    steps: int = 0  # 0: no limit
    learning_rate: float = 2e-3  # AdamW's
    matrix_rate: float = 0.0  # above 0, Muon trains the linear and recurrent layers' matrices at this rate
    weight_decay: float = 0.01
    warmup: int = 30  # steps
    decay_share: float = 0.6  # the rate falls to nothing over this last share of the training
    clip: float = 1.0
    check_every: int = 2000  # steps between validations; an epoch's end is one too
    patience: int = 4  # each check without gain also halves the rate
    bfloat16: bool = True  # where the hardware has it
    seed: int = 0

    def __post_init__(self) -> None:
        require_positive(self, "epochs", "learning_rate", "clip", "check_every", "patience")
