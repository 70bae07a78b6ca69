"""The training loop: validation, early stopping, a time budget, resuming, and several processes."""

import math
import signal
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Any

import numpy as np
import torch
from torch import distributed, nn

from stc_core.devices import join_processes, mixed_precision
from stc_core.errors import StcError
from stc_core.progress import log, progress
from stc_core.seeds import seed_of
from stc_core.settings import Training
from stc_core.training.checkpoints import Checkpoints, load_weights, save_weights
from stc_core.training.history import write_log, write_plot
from stc_core.training.optimisers import make_optimisers

SAVE_SECONDS = 60  # the most that a kill can lose
LOG_STEPS = 50
CLOSING_SECONDS = 2.0  # kept back from the budget for the plot and the files


@dataclass(frozen=True)
class Task:
    """What to train. All randomness must come from the generators handed in, or from torch's."""

    model: nn.Module  # model(batch) -> {"loss": a scalar to minimise, any other scalars to log}
    plan: Callable[[np.random.Generator], Sequence[Any]]  # one epoch: a light item a step, such as row numbers
    batch: Callable[[Any, np.random.Generator, float], Any]  # item, share of training done -> the model's input
    validate: Callable[[], Mapping[str, float]]  # {"loss": what early stopping watches, any others to log}
    identity: str = ""  # the data and the model's settings: a checkpoint resumes only under the same
    validation_steps: float = 0.0  # about how many steps' time a validation takes, until one has been timed


def train(
    task: Task, settings: Training, folder: Path, checkpoints: Path, device: torch.device, deadline: float | None = None
) -> dict[str, Any]:
    """Leave the best weights in the model and in `folder`, beside the loss log and its plot. Return JSON facts.

    `deadline` is on the monotonic clock. The model's first weights are the caller's to seed.
    """
    task.model.to(device)
    if device.type == "cuda":
        torch.cuda.set_device(device)
    rank, processes = join_processes()
    import_module("matplotlib.backends.backend_svg")  # now, so that its time is inside the budget
    trainer = _Trainer(task, settings, checkpoints, device, deadline, rank, processes)
    reason = trainer.run()
    task.model.eval()
    state = trainer.state
    if rank == 0:
        load_weights(task.model, trainer.checkpoints.best)
        save_weights(task.model, folder / "weights.safetensors")
        write_log(state.history, folder)
        write_plot(state.history, folder)
    best = next(row for row in state.history if row.get("loss") == state.best)
    facts = {"steps": state.step, "epochs": round(state.epoch + state.position / trainer.epoch_steps, 2)}
    return facts | {"minutes": round(state.seconds / 60, 2), "stopped_by": reason, "validation": best}


def train_to_the_end(
    model: nn.Module, plan: Callable[[np.random.Generator], Sequence[Any]], settings: Training
) -> None:
    """For a small model that reads the plan's items, with nothing held out. It keeps its last weights, and no files."""
    checks = count()  # each seems better than the one before
    task = Task(model, plan, lambda item, *_: item, lambda: {"loss": -next(checks)})
    with TemporaryDirectory() as folder:
        train(task, settings, Path(folder), Path(folder), torch.device("cpu"))


class _Trainer:
    def __init__(
        self,
        task: Task,
        settings: Training,
        folder: Path,
        device: torch.device,
        deadline: float | None,
        rank: int,
        processes: int,
    ) -> None:
        self.task, self.settings, self.device, self.deadline = task, settings, device, deadline
        self.rank, self.processes = rank, processes
        self.optimisers = make_optimisers(task.model, settings)
        self.checkpoints = Checkpoints(folder, f"{task.identity} {settings} {processes}", task.model, self.optimisers)
        self.state = self.checkpoints.resume()
        self.rates = [(group, group["lr"]) for optimiser in self.optimisers for group in optimiser.param_groups]
        self.model = task.model
        if processes > 1:
            self.model = nn.parallel.DistributedDataParallel(task.model, find_unused_parameters=True)
        self.recent: dict[str, list[torch.Tensor]] = defaultdict(list)
        self.epoch_steps = 1
        self.check_seconds = 0.0
        self.step_seconds = deque([0.0] * 3, maxlen=15)  # the zeros outvote the first steps, which compile kernels
        self.ticked = self.saved = monotonic()
        if deadline is not None:  # a resumed training has spent part of its budget already
            self.deadline = deadline - self.state.time_used * (deadline - self.ticked)

    def run(self) -> str:
        state, settings = self.state, self.settings
        plan = self._plan()
        with _deferred_interrupts() as interrupted, progress("Training", 100) as advance:
            shown = 0.0
            while not (reason := self._reason_to_stop()):
                self._step(plan[(state.position * self.processes + self.rank) % len(plan)])
                stopping = self._tick(interrupted.is_set())
                if state.position == self.epoch_steps:
                    state.epoch, state.position = state.epoch + 1, 0
                    plan = self._plan()
                if state.position == 0 or state.step % settings.check_every == 0 or self._reason_to_stop():
                    self._check()
                elif state.step % LOG_STEPS == 0:
                    self._record({})
                if stopping or monotonic() - self.saved > SAVE_SECONDS:
                    self._save()
                if stopping:
                    log.warning(f"Stopped at step {state.step:,}; the same command resumes from there")
                    raise KeyboardInterrupt
                done = 100 * min(state.share_done(settings, self.epoch_steps), 1)
                advance(done - shown)
                shown = done
        return reason

    def _plan(self) -> Sequence[Any]:
        plan = self.task.plan(np.random.default_rng(seed_of(self.settings.seed, "epoch", self.state.epoch)))
        if not len(plan):
            raise StcError("There is nothing to train on; index a larger corpus")
        self.epoch_steps = math.ceil(len(plan) / self.processes)
        return plan

    def _reason_to_stop(self) -> str | None:
        state, settings = self.state, self.settings
        reasons = {
            "early stopping": state.stalls >= settings.patience,
            "epochs": state.epoch >= settings.epochs,
            "steps": 0 < settings.steps <= state.step,
            "time": state.time_used >= 1,
        }
        return next((reason for reason, reached in reasons.items() if reached), None)

    def _step(self, item: Any) -> None:
        state, settings = self.state, self.settings
        # Seeded by the step, so that a resumed run draws what an unbroken one would.
        seed = seed_of(settings.seed, state.step, self.rank)
        torch.manual_seed(seed)
        batch = self.task.batch(item, np.random.default_rng(seed), state.share_done(settings, self.epoch_steps))
        self.model.train()
        with mixed_precision(self.device, settings.bfloat16):
            losses = self.model(batch)
        losses["loss"].backward()
        norm = nn.utils.clip_grad_norm_(self.model.parameters(), settings.clip, foreach=True)
        (worst,) = self._agreed(float(not torch.isfinite(norm + losses["loss"].detach())))
        if worst:
            raise self._diverged()
        factor = state.rate_factor(settings, self.epoch_steps)
        for group, rate in self.rates:
            group["lr"] = rate * factor
        for optimiser in self.optimisers:
            optimiser.step()
            optimiser.zero_grad()
        for name, value in losses.items():
            self.recent[name].append(value.detach())
        state.step, state.position = state.step + 1, state.position + 1

    def _tick(self, interrupted: bool) -> bool:
        """Charge the time since the last tick to the budget, and say whether any process was interrupted."""
        state, before, self.ticked = self.state, self.ticked, monotonic()
        state.seconds += self.ticked - before
        used = state.time_used
        if self.deadline is not None:
            self.step_seconds.append(self.ticked - before)
            check = self.check_seconds or self.task.validation_steps * median(self.step_seconds)
            left = self.deadline - before - check - CLOSING_SECONDS
            used += (1 - used) * (self.ticked - before) / left if left > self.ticked - before else 1.0
        state.time_used, stopping = self._agreed(used, float(interrupted))
        return bool(stopping)

    def _check(self) -> None:
        state, started = self.state, monotonic()
        self.model.eval()
        torch.manual_seed(self.settings.seed)
        with torch.no_grad(), mixed_precision(self.device, self.settings.bfloat16):
            measures = {name: float(value) for name, value in self.task.validate().items()}
        (measures["loss"],) = self._agreed(measures["loss"] if math.isfinite(measures["loss"]) else math.inf)
        if measures["loss"] == math.inf:
            raise self._diverged()
        if state.best is None or measures["loss"] < state.best:
            state.best, state.stalls = measures["loss"], 0
            if self.rank == 0:
                save_weights(self.task.model, self.checkpoints.best)
        else:
            state.stalls, state.halvings = state.stalls + 1, state.halvings + 1
        self._record(measures)
        self._save()
        if self.rank == 0:
            shown = ", ".join(f"{name} {value:.3f}" for name, value in measures.items())
            log.info(f"Step {state.step:,}, {state.seconds / 60:.1f} min, validation: {shown}")
        self.check_seconds = monotonic() - started

    def _record(self, measures: Mapping[str, float]) -> None:
        means = {f"train_{name}": float(torch.stack(values).float().mean()) for name, values in self.recent.items()}
        self.state.history.append(
            {"step": self.state.step, "seconds": round(self.state.seconds, 1), **means, **measures}
        )
        self.recent.clear()

    def _save(self) -> None:
        if self.rank == 0:
            self.checkpoints.save(self.state)
            write_log(self.state.history, self.checkpoints.last.parent)
        self.saved = monotonic()

    def _agreed(self, *values: float) -> list[float]:
        """The largest of each value among the processes, so that all of them take the same branch."""
        if self.processes == 1:
            return list(values)
        shared = torch.tensor(values, dtype=torch.float64)
        distributed.all_reduce(shared, distributed.ReduceOp.MAX)
        return shared.tolist()

    def _diverged(self) -> StcError:
        kept = "" if self.state.best is None else f"; the best weights so far are kept in {self.checkpoints.best}"
        cure = "train again with a lower --set learning_rate and matrix_rate"
        return StcError(f"The loss is not finite at step {self.state.step + 1:,}{kept}; {cure}.")


@contextmanager
def _deferred_interrupts() -> Iterator[threading.Event]:
    """Turn the first Ctrl-C or SIGTERM into a flag, so that the step finishes and is saved. A second acts at once."""
    interrupted = threading.Event()
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()

    def note(*_: object) -> None:
        if interrupted.is_set():
            raise KeyboardInterrupt
        interrupted.set()

    before = {number: signal.signal(number, note) for number in numbers}
    try:
        yield interrupted
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
