"""What a row in the table of systems, and in the table of parts, holds."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from stc_core.errors import StcError

if TYPE_CHECKING:
    from stc.workspace import Workspace
    from stc_core.parts import Part
    from stc_core.protocols import Responder, Scorer

File = str | PathLike[str]
Settings = TypeVar("Settings")


@dataclass(frozen=True)
class TrainOptions:
    """Everything that `stc train` takes. Each part reads what applies to it."""

    topics: Sequence[File] = ()
    labels: Sequence[File] = ()
    label_workspaces: Sequence[File] = ()  # other workspaces that hold labelled comments
    validation: File | None = None
    keep_leaked: bool = False
    preset: Literal["small", "paper"] = "paper"
    minutes: float | None = None
    device: str | None = None
    seed: int = 0
    model: str | None = None  # a pretrained model's name or folder
    encoding: str = "utf-8"
    settings: Mapping[str, Any] = field(default_factory=dict)  # `--set name=value`, over the preset
    started: float = field(default_factory=monotonic)

    @property
    def deadline(self) -> float | None:
        """When, on the monotonic clock, this part's share of `--minutes` runs out."""
        return None if self.minutes is None else self.started + 60 * self.minutes


def with_settings(defaults: Settings, options: TrainOptions) -> Settings:
    """A frozen dataclass of settings, with those `--set` values that name its fields."""
    changes = {name: value for name, value in options.settings.items() if hasattr(defaults, name)}
    for name, value in changes.items():
        default = getattr(defaults, name)
        kinds = (int, float) if default is None or isinstance(default, float) else (type(default),)
        if type(value) not in kinds or (isinstance(value, int | float) and not 0 <= value < float("inf")):
            raise StcError(f"--set {name}={value}: give a value like its default, {default}, and not below 0.")
    return replace(defaults, **changes)  # type: ignore[type-var]


@dataclass(frozen=True)
class PartKind:
    """A trained part. `train` fills the folder and returns JSON facts for the manifest."""

    name: str
    train: Callable[[Workspace, TrainOptions, Path], dict[str, Any]]
    load: Callable[[Workspace, Part], Any]
    needs: tuple[str, ...] = ()  # trained first; retraining one makes this part stale
    uses: tuple[str, ...] = ()  # the same, but only if it is there already
    settings: tuple[str, ...] = ()  # the names that it accepts from `--set`
    time_share: float = 1.0  # its weight when `--minutes` is divided between parts
    parallel: bool = False  # whether every process under torchrun takes part


@dataclass(frozen=True)
class System:
    """`stc train` retrains the last of `parts`, and any other that is missing or stale."""

    name: str
    description: str  # one English sentence; also the run file's SYSDESC
    responder: Callable[[Workspace], Responder]
    scorer: Callable[[Workspace], Scorer]
    parts: tuple[str, ...] = ()
