"""Options and settings: each is one field of a frozen dataclass, from which Python, the commands and HTTP take it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cache
from numbers import Integral, Real
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from stc_core.errors import StcError

Settings = TypeVar("Settings")
_KINDS = {
    bool: (bool, "true or false"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    str: (str, "a text"),
}


def option(default: Any, help: str = "", least: float | None = None, most: float | None = None, **more: Any) -> Any:
    """A field with its help text and its range. `flag` names it in commands, and None keeps it out of them."""
    return field(default=default, metadata={"help": help, "least": least, "most": most, **more})


@cache
def declared(settings: Any) -> dict[str, tuple[Any, Mapping[str, Any]]]:
    """Each field's type and what `option` said of it."""
    hints = get_type_hints(settings)
    return {each.name: (hints[each.name], each.metadata) for each in fields(settings)}


def changed(defaults: Settings, given: Mapping[str, Any], what: str = "option") -> Settings:
    """`defaults` with the given values, each checked against its field's type and range."""
    known = declared(defaults.__class__)  # type: ignore[arg-type]
    for name, value in given.items():
        if name not in known:
            raise StcError(f"There is no {what} {name!r}: choose from {', '.join(known)}.")
        if wanted := _unmet(value, *known[name]):
            raise StcError(f"{name} is {value!r:.40}: give {wanted}.")
    return replace(defaults, **given)  # type: ignore[type-var]


def _unmet(value: Any, hint: Any, about: Mapping[str, Any]) -> str | None:
    """What the value should have been. Types that are neither plain nor a choice are left to whoever uses them."""
    if type(None) in get_args(hint):
        hint, *others = get_args(hint)
        if value is None or len(others) > 1:
            return None
    if get_origin(hint) is Literal:
        return None if value in get_args(hint) else " or ".join(get_args(hint))
    if hint not in _KINDS:
        return None
    kind: Any
    (kind, wanted), least, most = _KINDS[hint], about.get("least"), about.get("most")
    if not issubclass(type(value), kind):
        return wanted
    if hint in (bool, str):
        return None
    if (least is None or value >= least) and (most is None or value <= most) and -math.inf < value < math.inf:
        return None
    return wanted + ("" if least is None else f" from {least:,} " + ("up" if most is None else f"to {most:,}"))


def setting_names(*kinds: Any) -> tuple[str, ...]:
    """What `--set` can name in these dataclasses. The seed has an option of its own."""
    return tuple(field.name for kind in kinds for field in fields(kind) if field.name != "seed")


def require_positive(settings: Any, *names: str) -> None:
    for name in names:
        if getattr(settings, name) <= 0:
            raise StcError(f"--set {name}={getattr(settings, name)}: give a number above 0.")


@dataclass(frozen=True)
class Training:
    """Training ends with the first of: `epochs`, `steps`, the deadline, or `patience` checks without gain."""

    epochs: int = 20
    steps: int = 0  # 0: no limit
    learning_rate: float = 2e-3  # AdamW's
    matrix_rate: float = 0.0  # above 0, Muon trains the linear and recurrent layers' matrices at this rate
    weight_decay: float = 0.01
    warmup: int = 30  # steps
    decay_share: float = 0.6  # the rate falls to nothing over this last share of the training
    clip: float = 1.0
    check_every: int = 2000  # steps between validations; an epoch's end is one too
    patience: int = 4  # each check without gain also halves the rate
    bfloat16: bool = True  # where the hardware has it
    seed: int = 0

    def __post_init__(self) -> None:
        require_positive(self, "epochs", "learning_rate", "clip", "check_every", "patience")
