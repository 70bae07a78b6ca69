"""`stc.System`: a user's ranker or generator, as a stage or a source like any other."""

from __future__ import annotations

import hashlib
import math
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, replace
from functools import lru_cache
from importlib import import_module
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from stc.systems.spec import Screening, Spec
from stc_core.errors import StcError

if TYPE_CHECKING:
    from rankers.pipeline import Pipeline
    from stc.systems.resources import Resources
    from stc_core.protocols import Candidates, Context, Reply, ReplyOptions


class CustomSystemError(StcError):
    """A user's own function failed, or returned the wrong thing."""


@dataclass(frozen=True, eq=False)
class System:
    """`score(context, candidates)` reorders the best `depth` replies of `over`; `generate(context, k)` writes replies.

    With both, the system ranks its own replies, together with those of `over` if that is given.
    """

    name: str
    _: KW_ONLY
    over: str | System | None = None  # R2, for a system that only scores
    depth: int = 100
    score: Callable[[list[str], list[str]], Iterable[float]] | None = None
    generate: Callable[[list[str], int], Iterable[str]] | None = None
    description: str = ""
    screened: bool | None = None  # by default, as `over` is; without that, True

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip() or not self.name.isprintable():
            raise StcError(f"A system's name is a line of text, not {self.name!r:.40}.")
        functions = [function for function in (self.score, self.generate) if function is not None]
        if not functions or not all(map(callable, functions)):
            raise StcError(f"{self.name}: give a function as score=, as generate=, or both.")
        if self.over and self.score is None:
            raise StcError(f"{self.name}: over= names the replies that score= reorders, so give that too.")
        if not isinstance(self.depth, int) or not 1 <= self.depth <= 10_000:
            raise StcError(f"{self.name}: depth is {self.depth!r}; give a whole number from 1 to 10,000.")
        if not self.over and self.generate is None:
            object.__setattr__(self, "over", "R2")


@lru_cache(64)
def spec_of(system: System, over: Spec | None) -> Spec:
    def build(resources: Resources, settings: Any) -> Pipeline:
        from rankers.pipeline import Pipeline, Stage
        from rankers.sources.union import generated

        own, pipeline = _Checked(system), over.build(resources, settings) if over else Pipeline(resources.corpus, ())
        drafts = generated(lambda: own)
        if system.score is None:
            return replace(pipeline, sources=[drafts], rounds=2)
        stage = Stage(system.name, own, system.depth, strict=True)
        if system.generate is None:
            return replace(pipeline, stages=[*pipeline.stages, stage])
        sources = [*pipeline.sources, replace(drafts, name=system.name, depth=system.depth if over is None else 0)]
        return replace(pipeline, sources=sources, stages=[*pipeline.stages, stage], rounds=2)

    what = f"A user's ranker over the best {system.depth} of {over.name}." if over else "A user's generator."
    spec = replace(
        over or Spec("", "", build, settings=Screening(True)),
        name=system.name,
        description=system.description or what,
        build=build,
    )
    return spec if system.screened is None else replace(spec, settings=replace(spec.settings, screened=system.screened))


@dataclass(frozen=True)
class _Checked:
    """A Scorer and a Responder that trust nothing that the user's functions return."""

    system: System

    def score(self, candidates: Candidates) -> Any:
        import numpy as np

        from indexer.text import display

        scores: list[float] = []
        for context, rows, texts in zip(
            candidates.contexts, np.split(candidates.rows, candidates.offsets[1:-1]), candidates.groups(), strict=True
        ):
            shown = [display(text) if row >= 0 else text for row, text in zip(rows, texts, strict=True)]
            values = self._call("score", context, shown) if shown else []
            if len(values) != len(texts):
                raise self._fault("score", f"{len(values)} scores for {len(texts)} candidates: return one each")
            scores += map(self._number, values)
        return np.array(scores, float)

    def respond(self, contexts: Sequence[Context], options: ReplyOptions) -> list[list[Reply]]:
        from stc_core.protocols import Reply

        replies = []
        for context in contexts:
            texts = self._call("generate", context, options.k)
            if wrong := [text for text in texts if not isinstance(text, str)]:
                raise self._fault("generate", f"{wrong[0]!r:.40} among its replies: return strings")
            replies.append([Reply(text, 1 / rank, None, "generated") for rank, text in enumerate(texts, 1)])
        return replies

    def _call(self, name: str, context: Context, argument: Any) -> list[Any]:
        with _blamed_on(f"{self.system.name}'s {name} function"):
            result = getattr(self.system, name)(list(context), argument)
            result = result.tolist() if hasattr(result, "tolist") else result
            if isinstance(result, Iterable) and not isinstance(result, str | bytes | Mapping | set):
                return list(result)
        raise self._fault(name, f"{result!r:.40}: return a list")

    def _number(self, value: Any) -> float:
        try:
            if not isinstance(value, str | bytes) and math.isfinite(number := float(value)):
                return number
        except (TypeError, ValueError, OverflowError):
            pass
        raise self._fault("score", f"{value!r:.40} among its scores: return finite numbers")

    def _fault(self, function: str, what: str) -> StcError:
        return CustomSystemError(f"{self.system.name}'s {function} function returned {what}.")


@contextmanager
def _blamed_on(culprit: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != __file__]
        own = [frame for frame in frames if not any(word in frame.filename for word in ("contextlib", "importlib"))]
        last = [frame for frame in own if frame.filename == own[0].filename][-1:]
        place = "".join(f" in {frame.filename}, line {frame.lineno}" for frame in last)
        raise CustomSystemError(
            f"{culprit} failed{place}: {type(error).__name__}: {' '.join(str(error).split())}"
        ) from error


def load_system(reference: str) -> System:
    """`file.py:name` or `package.module:name`."""
    place, _, name = reference.rpartition(":")
    path = Path(place).expanduser()
    is_file = path.is_file() or place.endswith(".py") or path.name != place
    if is_file and not path.is_file():
        raise StcError(f"{reference}: there is no file {place}.")
    with _blamed_on(f"Loading {place}"):
        module = _run_file(path.resolve()) if is_file else _import(place)
    if not isinstance(system := getattr(module, name, None), System):
        found = ", ".join(name for name, value in vars(module).items() if isinstance(value, System))
        cure = f"choose from {found}" if found else f'write {name} = stc.System("{name}", score=function) there'
        raise StcError(f"{place} has no stc.System called {name!r}: {cure}.")
    return system


def _look_also_in(folder: Path) -> None:
    """Last on the path, so that a user's rankers.py or json.py hides nothing."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _import(name: str) -> ModuleType:
    _look_also_in(Path.cwd())
    return import_module(name)


def _run_file(path: Path) -> ModuleType:
    """Once, under a name of its own, whatever the file is called."""
    name = f"stc_user_{hashlib.sha256(bytes(path) + path.read_bytes()).hexdigest()[:12]}"
    if name not in sys.modules:
        _look_also_in(path.parent)
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            exec(SourceFileLoader(name, str(path)).source_to_code(path.read_bytes(), str(path)), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
