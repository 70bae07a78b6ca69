"""Checks on the values that `--set` can give."""

from typing import Any

from stc_core.errors import StcError


def require_positive(settings: Any, *names: str) -> None:
    for name in names:
        if getattr(settings, name) <= 0:
            raise StcError(f"--set {name}={getattr(settings, name)}: give a number above 0.")
