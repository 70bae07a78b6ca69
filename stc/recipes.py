"""A model's recipe: the options that trained it, and its labels and validation data as texts. Retraining replays it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from stc.systems.feedback import Feedback
from stc.systems.held_out import read_held_out
from stc.systems.labels import Judged, as_labelled, count_labels, merged, read_labels, without
from stc.systems.resources import Resources
from stc.systems.spec import PartKind, TrainOptions
from stc_core.errors import StcError
from stc_core.parts import MANIFEST
from stc_core.version import VERSION

DATA = "recipe.json"  # in the part's folder; the options are in its manifest
_REPLAYED = ("seed", "preset", "model", "minutes")


@dataclass(frozen=True)
class Recipe:
    options: Mapping[str, Any] = field(default_factory=dict)  # of TrainOptions
    settings: Mapping[str, Any] = field(default_factory=dict)
    judged: Judged = field(default_factory=dict)
    held_out: list[list[str]] = field(default_factory=list)
    leaked: int = 0
    feedback: Judged = field(default_factory=dict)  # not copied: the workspace keeps it, and a rating can be withdrawn
    lost_labels: int = 0  # that the model learned from, but kept no copy of
    by_model: Mapping[str, Judged] = field(default_factory=dict)  # those of `judged` that each language model gave

    def differs(self, other: "Recipe") -> bool:
        """In what makes the model's shape."""
        return self.settings != other.settings or self.options.get("preset") != other.options.get("preset")

    def overridden(self, kind: PartKind, given: Mapping[str, Any]) -> "Recipe":
        """Another preset names all the sizes anew, so it drops the earlier settings."""
        options = {name: given[name] for name in _REPLAYED if name in given and kind.takes(name)}
        same_preset = options.get("preset", self.options.get("preset")) == self.options.get("preset")
        settings = {name: value for name, value in given.get("settings", {}).items() if name in kind.settings}
        return replace(
            self, options={**self.options, **options}, settings={**(self.settings if same_preset else {}), **settings}
        )

    def with_data(self, resources: Resources, kind: PartKind, options: TrainOptions, taught: Judged) -> "Recipe":
        """With the labels and validation data that the command names, and the labels `taught` by its model."""
        recipe = self
        if kind.takes("validation") and options.validation is not None:
            held_out = read_held_out(resources, options.validation, options.keep_leaked, options.encoding)
            recipe = replace(
                recipe, held_out=[dialogue.turns for dialogue in held_out.dialogues], leaked=held_out.leaked
            )
        if not kind.takes("labels"):
            return recipe
        read, by_model = read_labels(resources, options), dict(self.by_model)
        if options.llm:  # a model's label never replaces another
            by_model[options.llm] = merged(by_model.get(options.llm, {}), without(taught, self.judged))
        judged = merged(merged(self.judged, without(taught, self.judged)), read)
        recipe = replace(recipe, judged=judged, by_model={name: without(own, read) for name, own in by_model.items()})
        recipe = replace(recipe, feedback=Feedback(resources.path).labels())
        if recipe.labels < self.lost_labels:
            raise StcError(
                f"{kind.name} learned from {self.lost_labels:,} labels that it has no copy of, and would now have "
                f"{recipe.labels:,}: give them again with --topics and --labels, or add --forget to do without."
            )
        if kind.needs_labels and not recipe.labels and not recipe.feedback:
            raise StcError(
                f"{kind.name} learns from labels: give --topics and --labels or --llm, or use hybrid, which needs none."
            )
        return recipe

    @property
    def labels(self) -> int:
        return count_labels(self.judged)

    def applied(self, options: TrainOptions) -> TrainOptions:
        data = {
            "labelled": as_labelled(merged(self.judged, self.feedback)),
            "held_out": self.held_out,
            "leaked": self.leaked,
        }
        return replace(options, **self.options, settings=self.settings, **data)  # type: ignore[arg-type]

    def save(self, folder: Path, options: TrainOptions, kind: PartKind) -> dict[str, Any]:
        """Returns what the manifest is to hold."""
        if self.judged or self.held_out:
            data = {
                "labels": list(self.judged.items()),
                "by_model": {name: list(own.items()) for name, own in self.by_model.items()},
                "held_out": self.held_out,
            }
            (folder / DATA).write_text(json.dumps(data), "ascii")
        used = {name: getattr(options, name) for name in _REPLAYED if kind.takes(name)}
        used = {name: value for name, value in used.items() if value is not None}
        if self.by_model:
            used["model_labelled"] = {name: count_labels(own) for name, own in self.by_model.items()}
        return {**used, "settings": dict(self.settings), "labels": self.labels, "version": VERSION}


def read_recipe(home: Path, kind: PartKind) -> Recipe:
    """As much of it as can be read, even if the part is stale or damaged."""
    try:
        manifest = json.loads((home / MANIFEST).read_bytes())
        facts, folder = manifest["facts"], home / Path(manifest["build"]).name
    except (OSError, ValueError, KeyError, TypeError):
        return Recipe()
    # Version 0.1 wrote no recipes, but its facts hold the options.
    recorded = facts.get("recipe") or {**facts, "settings": facts.get("settings", {}) | facts.get("training", {})}
    options = {name: recorded[name] for name in _REPLAYED if name in recorded and kind.takes(name)}
    settings = {name: v for name, v in recorded["settings"].items() if name in kind.settings and v is not None}
    try:
        data = json.loads((folder / DATA).read_bytes())
        by_model = {name: _judged(own) for name, own in data.get("by_model", {}).items()}
        return Recipe(options, settings, _judged(data["labels"]), data["held_out"], by_model=by_model)
    except (OSError, ValueError, KeyError, TypeError):
        return Recipe(options, settings, lost_labels=recorded.get("labels", 0))


def _judged(saved: list[Any]) -> Judged:
    return {tuple(turns): labels for turns, labels in saved}
