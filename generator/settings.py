"""Putting a user's `--set name=value` over a preset."""

import math
from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any, TypeVar

from indexer.errors import StcError

Settings = TypeVar("Settings", bound=Any)


def overridden(preset: Settings, values: Mapping[str, Any]) -> Settings:
    """The preset with those of `values` that name its fields. Numbers must be finite and not negative."""
    changes = {field.name: values[field.name] for field in fields(preset) if field.name in values}
    for name, value in changes.items():
        kind = type(getattr(preset, name))
        fits = type(value) is kind or (kind is float and type(value) is int)
        if not fits or (kind in (int, float) and not 0 <= value < math.inf):
            wanted = {bool: "true or false", int: "a whole number, 0 or more", float: "a number, 0 or more"}
            raise StcError(f"--set {name}={value}: give {wanted.get(kind, 'a text')}")
    return replace(preset, **changes)


def require_positive(settings: Any, *names: str) -> None:
    for name in names:
        if getattr(settings, name) <= 0:
            raise StcError(f"--set {name}={getattr(settings, name)}: give a number above 0")
