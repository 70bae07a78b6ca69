"""`stc train`: which parts to train, in which order, and for how long each."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import TYPE_CHECKING, Any

from stc.systems.rows import PartKind, TrainOptions
from stc.systems.table import PARTS, SYSTEMS, find_system
from stc_core.errors import StcError
from stc_core.parts import building
from stc_core.progress import log

if TYPE_CHECKING:
    from stc.workspace import Workspace

LEAST_MINUTES = 0.02


def train(workspace: Workspace, names: Sequence[str], options: TrainOptions) -> list[str]:
    """Train the systems' own parts, and whatever those need that is missing or stale. Returns the parts trained."""
    plan = _plan(workspace, names, options.settings)
    _check(options)
    _wait_for_other_processes()
    for at, kind in enumerate(plan):
        share = _share(options, plan[at:])
        if int(os.environ.get("RANK", 0)) == 0 or not _under_torchrun():
            _train_part(workspace, kind, share)
        elif kind.parallel:  # only the first process saves
            with TemporaryDirectory() as folder:
                kind.train(workspace, share, Path(folder))
        _wait_for_other_processes()
        workspace.forget_parts()
    return [kind.name for kind in plan]


def _plan(workspace: Workspace, names: Sequence[str], settings: Mapping[str, Any]) -> list[PartKind]:
    if not names:
        raise StcError(f"Name a system to train: {', '.join(SYSTEMS)}.")
    wanted = [(name,) if name in PARTS and name not in SYSTEMS else find_system(name).parts for name in names]
    own = {parts[-1] for parts in wanted if parts}
    listed = {part for parts in wanted for part in parts}
    plan: dict[str, PartKind] = {}
    known: set[str] = set()

    def visit(name: str) -> None:
        kind = PARTS[name]
        inputs = [*kind.needs, *(used for used in kind.uses if used in listed)]
        for needed in inputs:
            visit(needed)
        known.update(kind.settings)
        if name in own or not _is_ready(workspace, kind, settings) or any(needed in plan for needed in inputs):
            plan.setdefault(name, kind)

    for parts in wanted:
        for name in parts:
            visit(name)
    if unknown := sorted(set(settings) - known):
        choices = ", ".join(sorted(known)) or "none"
        raise StcError(f"--set {unknown[0]} is no setting of what is being trained: {choices}.")
    return list(plan.values())


def _is_ready(workspace: Workspace, kind: PartKind, settings: Mapping[str, Any]) -> bool:
    """A part that already has the settings asked for is kept, so that the same command can resume."""
    if not workspace.has(kind.name):
        return False
    trained_with = workspace.part(kind.name).facts.get("settings", {})
    return all(trained_with.get(name) == value for name, value in settings.items() if name in kind.settings)


def _check(options: TrainOptions) -> None:
    if not 0 <= options.seed < 2**32:
        raise StcError(f"The seed is {options.seed}: give a whole number from 0 to {2**32 - 1}.")
    if options.minutes is not None and not options.minutes > 0:
        raise StcError("--minutes must be above 0.")
    if options.preset not in ("small", "paper"):
        raise StcError(f"There is no preset {options.preset!r}: choose small or paper.")


def _share(options: TrainOptions, remaining: Sequence[PartKind]) -> TrainOptions:
    """The next part's options: its own settings, and its share of the time that is left."""
    kind, now = remaining[0], monotonic()
    options = replace(options, settings={name: v for name, v in options.settings.items() if name in kind.settings})
    if options.deadline is None:
        return options
    share = kind.time_share / (sum(each.time_share for each in remaining) or 1)
    return replace(options, started=now, minutes=max(share * (options.deadline - now) / 60, LEAST_MINUTES))


def _train_part(workspace: Workspace, kind: PartKind, options: TrainOptions) -> None:
    log.info(f"Training {kind.name}")
    with building(workspace.path / kind.name) as build:
        inputs = [*kind.needs, *filter(workspace.has, kind.uses)]
        built_from = {name: workspace.part(name).fingerprint for name in ("corpus", *inputs)}
        facts = kind.train(workspace, options, build.folder)
        given = {"settings": dict(options.settings)} if options.settings else {}
        build.commit({"seed": options.seed, **given, **facts}, built_from)
        shutil.rmtree(workspace.checkpoints(kind.name), ignore_errors=True)


def _under_torchrun() -> bool:
    return int(os.environ.get("WORLD_SIZE", 1)) > 1


def _wait_for_other_processes() -> None:
    if _under_torchrun():
        from stc_core.devices import join_processes

        join_processes()
