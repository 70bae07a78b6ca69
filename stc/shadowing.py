"""Our packages have plain names, which a user's own indexer.py, rankers.py or generator.py can hide."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

from stc_core.errors import StcError

ROOT = Path(__file__).resolve().parents[1]


@cache
def check_not_hidden() -> None:
    for name in ("indexer", "rankers", "generator"):
        spec = find_spec(name)
        place = spec and (spec.origin or next(iter(spec.submodule_search_locations or ()), None))
        if place and Path(place).resolve() != ROOT / name / "__init__.py":
            raise StcError(f"{place} hides stc's own package `{name}`: rename it, or start Python with -P.")
