"""How long training lasts, and how its learning rate moves."""

from dataclasses import dataclass, field

from stc_core.settings import require_positive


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


@dataclass
class State:
    """Where training stands. With the weights and the optimisers, it is all that resuming needs."""

    step: int = 0
    epoch: int = 0
    position: int = 0  # steps taken in this epoch
    time_used: float = 0.0  # share of the time budget
    seconds: float = 0.0
    best: float | None = None
    stalls: int = 0  # checks since the best one
    halvings: int = 0
    history: list[dict[str, float]] = field(default_factory=list)

    def share_done(self, settings: Training, epoch_steps: int) -> float:
        by_epochs = (self.epoch + self.position / epoch_steps) / settings.epochs
        return max(by_epochs, self.step / settings.steps if settings.steps else 0.0, self.time_used)

    def rate_factor(self, settings: Training, epoch_steps: int) -> float:
        rising = (self.step + 1) / (settings.warmup + 1)
        falling = (1 - self.share_done(settings, epoch_steps)) / max(settings.decay_share, 1e-9)
        return min(rising, 1.0, max(falling, 0.02)) * 0.5**self.halvings
