"""`stc train`: which parts to train, in which order, and for how long each."""

import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Any

from stc.recipes import Recipe, read_recipe
from stc.systems.labels import Judged, merged, read_labels
from stc.systems.registry import PARTS, SYSTEMS, SystemLike, find_system
from stc.systems.resources import Resources
from stc.systems.spec import PartKind, TrainOptions
from stc_core.errors import StcError
from stc_core.extras import require_extra
from stc_core.parts import building
from stc_core.progress import log
from stc_core.settings import changed, declared

LEAST_MINUTES = 0.02


def train(resources: Resources, systems: Sequence[SystemLike], given: Mapping[str, Any]) -> list[str]:
    """Train the systems' own parts, and whatever those need that is missing or stale. Returns the parts trained."""
    options = changed(TrainOptions(), given)
    if options.minutes is not None and not options.minutes > 0:
        raise StcError("--minutes must be above 0.")
    plan = _plan(resources, systems, given)
    taught = _taught(resources, options)
    if taught:  # waiting for a language model is no part of `--minutes`
        options = replace(options, started=monotonic())
    plan = [(kind, recipe.with_data(resources, kind, options, taught)) for kind, recipe in plan]
    _wait_for_other_processes()
    for at, (kind, recipe) in enumerate(plan):
        own = replace(recipe.applied(options), started=monotonic())
        if options.deadline is not None:
            share = kind.time_share / (sum(each.time_share for each, _ in plan[at:]) or 1)
            own = replace(own, minutes=max(share * (options.deadline - own.started) / 60, LEAST_MINUTES))
        if int(os.environ.get("RANK", 0)) == 0 or not _under_torchrun():
            _train_part(resources, kind, recipe, own)
        elif kind.parallel:  # only the first process saves
            with TemporaryDirectory() as folder:
                kind.train(resources, own, Path(folder))
        _wait_for_other_processes()
        resources.forget_parts()
    return [kind.name for kind, _ in plan]


def _plan(
    resources: Resources, systems: Sequence[SystemLike], given: Mapping[str, Any]
) -> list[tuple[PartKind, Recipe]]:
    if not systems:
        raise StcError(f"Name a system to train: {', '.join(SYSTEMS)}.")
    wanted = [_parts_of(system) for system in systems]
    own = {parts[-1] for parts in wanted if parts}
    plan: dict[str, tuple[PartKind, Recipe]] = {}
    seen: list[PartKind] = []

    def visit(name: str) -> None:
        kind = PARTS[name]
        for needed in kind.needs:
            visit(needed)
        seen.append(kind)
        before = read_recipe(resources.path / name, kind)
        recipe = (Recipe() if given.get("forget") else before).overridden(kind, given)
        # A part that already is what was asked for is kept, so that the same command can resume.
        ready = resources.has(name, verify=True) and not before.overridden(kind, given).differs(before)
        relabelled = kind.takes("labels") and ("labels" in given or "llm" in given)
        forgets = given.get("forget") and (recipe.settings != before.settings or before.judged)
        if name in own or not ready or relabelled or forgets or any(needed in plan for needed in kind.needs):
            require_extra(kind.extra, f"Training {name}")
            plan.setdefault(name, (kind, recipe))

    for name in (name for parts in wanted for name in parts):
        visit(name)
    _refuse_idle_options(seen, given)
    return list(plan.values())


def _taught(resources: Resources, options: TrainOptions) -> Judged:
    """The labels of the command's language model. What it has given any ranker here is not paid for again."""
    if (settings := options.llm_settings()) is None:
        return {}
    from stc.systems.teaching import label_corpus

    read_labels(resources, options)  # a mistake in these files shows before anything is spent
    recipes = [] if options.forget else [read_recipe(resources.path / name, kind) for name, kind in PARTS.items()]
    known: Judged = reduce(merged, (recipe.by_model.get(settings.model, {}) for recipe in recipes), {})
    return label_corpus(resources, settings, options.llm_labels, options.seed, known)


def _parts_of(system: SystemLike) -> tuple[str, ...]:
    if isinstance(system, str) and system in PARTS and system not in SYSTEMS:
        return (system,)
    spec = find_system(system)
    return spec.parts + spec.adapts


def _refuse_idle_options(kinds: Sequence[PartKind], given: Mapping[str, Any]) -> None:
    known = {name for kind in kinds for name in kind.settings}
    if unknown := sorted(set(given.get("settings", ())) - known):
        raise StcError(
            f"--set {unknown[0]} is no setting of what is being trained: {', '.join(sorted(known)) or 'none'}."
        )
    for name in given:
        users = [spec.name for spec in SYSTEMS.values() if any(name in PARTS[p].options for p in _parts_of(spec))]
        if not PartKind.is_common(name) and not any(name in kind.options for kind in kinds):
            flag = declared(TrainOptions)[name][1].get("flag") or f"--{name.replace('_', '-')}"
            raise StcError(
                f"{flag} does nothing for what is being trained: it is for {', '.join(users) or 'no system'}."
            )
    if "llm_labels" in given and "llm" not in given:
        raise StcError("--llm-labels does nothing without --llm.")
    if "keep_leaked" in given and "validation" not in given:
        raise StcError("--keep-leaked does nothing without --validation.")


def _train_part(resources: Resources, kind: PartKind, recipe: Recipe, options: TrainOptions) -> None:
    said = [f"{name}={value}" for name, value in recipe.settings.items()]
    said += [f"{recipe.labels:,} labels"] if recipe.labels else []
    said += [f"{sum(map(len, recipe.feedback.values())):,} thumbs"] if recipe.feedback else []
    said += [f"preset {options.preset}"] if kind.takes("preset") else []
    said += [f"{options.minutes:.2g} minutes"] if options.minutes and kind.time_share else []
    log.info(f"Training {kind.name}" + (f" ({', '.join(said)})" if said else ""))
    with building(resources.path / kind.name) as build:
        built_from = {name: resources.part(name).fingerprint for name in ("corpus", *kind.needs)}
        facts = kind.train(resources, options, build.folder)
        facts = {"seed": options.seed, **facts, "recipe": recipe.save(build.folder, options, kind)}
        resources.keep_vocabulary(always=True)
        build.commit(facts, built_from)
        shutil.rmtree(resources.checkpoints(kind.name), ignore_errors=True)


def _under_torchrun() -> bool:
    return int(os.environ.get("WORLD_SIZE", 1)) > 1


def _wait_for_other_processes() -> None:
    if _under_torchrun():
        from stc_core.devices import join_processes

        join_processes()
