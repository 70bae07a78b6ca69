"""What the registry holds: systems, the trained parts that they need, and what they derive from the corpus."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from os import PathLike
from pathlib import Path
from time import monotonic
from typing import Any, Literal, TypeVar

from stc.llm.settings import LlmOptions
from stc_core.errors import StcError
from stc_core.options import MAX_SEED
from stc_core.settings import option

File = str | PathLike[str]
Settings = TypeVar("Settings")

CONTEXTS_A_BATCH = 256
LABEL_OPTIONS = ("topics", "labels", "label_workspaces", *(each.name for each in fields(LlmOptions)), "llm_labels")
GENERATOR_OPTIONS = ("validation", "keep_leaked", "preset", "device")


@dataclass(frozen=True)
class TrainOptions(LlmOptions):
    """Everything that `stc train` takes. What is not given comes from the model's recipe, and else from here."""

    llm_labels: int = option(5000, "With --llm: how many labels it is to have given in all. [default: 5000]", 1)
    topics: Sequence[File] = option((), "The posts that --labels is about; repeatable.", files=True)
    labels: Sequence[File] = option(
        (), "Qrels, or a file in Douban's form, to add to a ranker's labels; repeatable.", files=True
    )
    label_workspaces: Sequence[File] = option(
        (), "Another workspace that holds labelled comments; repeatable.", files=True, flag="--label-workspace"
    )
    validation: Path | None = option(None, "Generators: held-out pairs or dialogues, for early stopping.")
    keep_leaked: bool = option(False, "Also validate on dialogues seen in training.")
    preset: Literal["small", "paper"] = option("paper", "A generator's size. [default: paper]")
    minutes: float | None = option(None, "The whole command's time budget.")
    device: str | None = option(None, "cpu, cuda, cuda:1... [default: CUDA if there is one]")
    seed: int = option(0, "The same seed gives the same result. [default: 0]", 0, MAX_SEED)
    model: str | None = option(None, "hybrid-large's pretrained model: a name or a folder.")
    encoding: str = option("utf-8", "The input files' encoding, such as gb18030 or utf-16.")
    forget: bool = option(False, "Start afresh, without the labels and options of earlier trainings.")
    settings: Mapping[str, Any] = field(default_factory=dict, metadata={"flag": None})  # `--set`, over the preset
    started: float = field(default_factory=monotonic, metadata={"flag": None})
    # What the files above hold, with what earlier trainings had. `stc train` fills these in for the part.
    labelled: Any = option(None, flag=None)  # Labelled, or None
    held_out: Sequence[list[str]] = option((), flag=None)
    leaked: int = option(0, flag=None)  # of the validation file's dialogues, those that the corpus holds too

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
    """A model. It outlives the corpus that it was trained on."""

    name: str
    train: Callable[..., dict[str, Any]]  # (resources, options, folder to fill) -> JSON facts for the manifest
    load: Callable[..., Any]  # (resources, part)
    needs: tuple[str, ...] = ()  # trained first; retraining one makes this part stale
    settings: tuple[str, ...] = ()  # the names that it accepts from `--set`
    options: tuple[str, ...] = ()  # those of TrainOptions that it reads, besides the ones that every part takes
    time_share: float = 1.0  # its weight when `--minutes` is divided between parts
    parallel: bool = False  # whether every process under torchrun takes part
    reads_words: bool = True  # whether it depends on the whole text pipeline, or on the language alone
    needs_labels: bool = False
    extra: str | None = None  # the extra that training it needs

    @staticmethod
    def is_common(option: str) -> bool:
        return option in ("seed", "minutes", "encoding", "forget", "settings", "started")

    def takes(self, option: str) -> bool:
        return option in self.options or self.is_common(option)


@dataclass(frozen=True)
class DerivedKind:
    """Arrays that follow the corpus: kept up to date by index, add and remove, and made on first use if need be."""

    name: str
    plan: Callable[..., Any]  # (corpus) -> its Derivation, or None if this corpus needs none
    at_indexing: bool = True  # the default system needs it


@dataclass(frozen=True)
class Screening:
    """Every system's settings start with this."""

    screened: bool = False


@dataclass(frozen=True)
class Spec:
    """A system. `stc train` retrains the last of its parts, and any other that is missing or stale."""

    name: str
    description: str  # one English sentence; also the run file's SYSDESC
    build: Callable[..., Any]  # (resources, settings) -> its Pipeline, to which the workspace adds the screens
    parts: tuple[str, ...] = ()
    settings: Screening = Screening()  # the defaults, which `name(setting=value)` changes
    adapts: tuple[str, ...] = ()  # parts that it uses if they are trained, and does without
    confident: bool = False  # whether its replies have a confidence
    extra: str | None = None  # the extra that it needs
    one_batch: bool = False  # it is given all the contexts at once, so that it can count their cost first
    available: Callable[[], bool] = lambda: True  # whether it can be used by its bare name
    served: Callable[[Spec], Spec] = lambda spec: spec  # what `stc serve` makes of it
