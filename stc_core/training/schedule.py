"""Where training stands, and how its learning rate moves."""

from dataclasses import dataclass, field

from stc_core.settings import Training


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
