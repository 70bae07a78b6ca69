"""The screens that the workspace puts on a system's pipeline."""

from __future__ import annotations

from typing import TYPE_CHECKING

from stc.systems.spec import DerivedKind

if TYPE_CHECKING:
    from rankers.pipeline import Pipeline
    from stc.systems.resources import Resources

DERIVED: list[DerivedKind] = []


def with_screens(resources: Resources, pipeline: Pipeline, screened: bool) -> Pipeline:
    """Every system passes through here; `screened` is its setting of that name."""
    return pipeline
