"""`stc sweep`: run a system at every point of a grid of settings, doing only once what no setting changes."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import Any

from indexer.readers import read_topics
from stc.evaluation import Entry, Qrels, Run
from stc.evaluation.items import one_line, some
from stc.evaluation.measures import MEASURES
from stc.evaluation.named_measures import MeasureNames, parse_measures
from stc.evaluation.sweep import Sweep
from stc.provenance import provenance
from stc.systems.custom import System
from stc.systems.registry import SystemLike, find_system, own_system, setting_value
from stc.systems.spec import CONTEXTS_A_BATCH, File, Spec
from stc.validation import as_contexts
from stc.workspace import Workspace
from stc_core.errors import StcError
from stc_core.progress import log, progress
from stc_core.protocols import Contexts, ReplyOptions
from stc_core.settings import changed, declared

MAX_POINTS = 1000
_NOT_SWEPT = ("k", "explain", "fallback")  # of the reply options


@dataclass(frozen=True)
class _Point:
    settings: Mapping[str, Any]
    spec: Spec
    options: ReplyOptions


def sweep(
    topics: Any,
    qrels: Any,
    system: SystemLike | Callable[..., SystemLike],
    grid: Mapping[str, Iterable[Any]],
    *,
    workspace: Workspace | File | None = None,
    measures: MeasureNames = None,
    by: str | None = None,
    folds: int = 5,
    gains: str | Sequence[float] | None = None,
    seed: int = 0,
    encoding: str = "utf-8",
) -> Sweep:
    """`grid` names the system's settings or reply options. A function in its place makes a system of each point."""
    given = [measures] if isinstance(measures, str) else list(measures or ())
    by = str(by or next(iter(given), MEASURES[0])).strip()
    named = list(parse_measures([*given, by]))
    points = [_point(system, settings, seed) for settings in _combinations(grid)]
    opened = workspace if isinstance(workspace, Workspace) else Workspace(workspace)
    posts, judged = _judged_topics(read_topics(topics, encoding), Qrels.of(qrels, encoding), folds)
    judged.scale(gains)
    runner = _Runner(opened, posts, points[0])
    with progress("Sweeping", len(points) * len(posts)) as advance:
        runs = [runner.run(point, advance) for point in points]
    result = Sweep(judged, runs, gains, opened, measures=named)
    name = points[0].spec.name.partition("(")[0]
    result.cross_validate(name, [p.settings for p in points], [p.spec for p in points], by, folds, seed)
    return result


def parse_grid(axes: Iterable[str]) -> dict[str, list[Any]]:
    grid: dict[str, list[Any]] = {}
    for axis in axes:
        name, _, values = axis.partition("=")
        if not all(texts := [text.strip() for text in values.split(",")]):
            raise StcError(f"--grid {axis}: write a setting and its values, as in k1=0.6,0.9,1.2.")
        grid.setdefault(name.strip().replace("-", "_"), []).extend(map(setting_value, texts))
    return grid


def _combinations(grid: Mapping[str, Iterable[Any]]) -> list[dict[str, Any]]:
    axes = {}
    for name, values in grid.items() if isinstance(grid, Mapping) else ():
        listed = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
        plain = [value.item() if hasattr(value, "item") else value for value in listed]  # NumPy's numbers
        axes[name] = list({repr(value): value for value in plain}.values())
    if not axes or not all(axes.values()):
        raise StcError('Give the grid as settings and their values, such as {"k1": [0.6, 0.9, 1.2]}.')
    if (size := math.prod(map(len, axes.values()))) > MAX_POINTS:
        raise StcError(f"The grid has {size:,} points: the limit is {MAX_POINTS:,}.")
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def _point(system: SystemLike | Callable[..., SystemLike], settings: Mapping[str, Any], seed: int) -> _Point:
    options = changed(ReplyOptions(), {"seed": seed})
    if callable(system):
        spec = find_system(system(**settings))
    else:
        own, rest = own_system(system), dict(settings)
        if isinstance(own, System) and "depth" in rest:
            own = replace(own, depth=rest.pop("depth"))
        spec = find_system(own)
        reply_options = declared(ReplyOptions).keys() - vars(spec.settings).keys() - set(_NOT_SWEPT)
        options = changed(options, {name: rest.pop(name) for name in settings if name in reply_options})
        spec = replace(spec, settings=changed(spec.settings, rest, f"{spec.name} setting"))
    base, _, fixed = spec.name.removesuffix(")").partition("(")
    said = [each for each in fixed.split(", ") if each and each.partition("=")[0] not in settings]
    said += [f"{name}={value}" for name, value in settings.items()]
    return _Point(settings, replace(spec, name=f"{base}({', '.join(said)})"), options)


def _judged_topics(posts: Mapping[str, str], qrels: Qrels, folds: int) -> tuple[dict[str, str], Qrels]:
    """The topic file chooses among the judged topics, and only those that can score are run."""
    if posts.keys().isdisjoint(qrels.levels):
        raise StcError(f"{qrels.source} judges none of the topics, such as {some(list(posts), 1)}: give their labels.")
    qrels = replace(qrels, levels={topic: judged for topic, judged in qrels.levels.items() if topic in posts})
    if len(qrels.levels) < len(posts):
        log.warning(f"Left out {len(posts) - len(qrels.levels):,} of {len(posts):,} topics, which have no judgments")
    scored = qrels.scored_topics()
    if not 2 <= folds <= len(scored):
        raise StcError(f"{folds} folds: give at least 2, and no more than the {len(scored):,} topics that can score.")
    return {topic: posts[topic] for topic in scored}, qrels


class _Runner:
    """Between points it keeps what stages worked out about each batch of posts, and each reply's key and form."""

    def __init__(self, workspace: Workspace, posts: Mapping[str, str], first: _Point) -> None:
        self._workspace, self._posts = workspace, posts
        contexts = as_contexts(posts.values())
        size = len(contexts) if first.spec.one_batch else CONTEXTS_A_BATCH
        self._batches = [Contexts(contexts[at : at + size], first.options) for at in range(0, len(contexts), size)]
        self._remembering, self._cached = cache(_remembering), cache(cache)
        self._entry = cache(lambda id_, text: Entry(id_, one_line(text)))

    def run(self, point: _Point, advance: Callable[[float], None]) -> Run:
        self._workspace.reply_many([], point.spec, min_confidence=point.options.min_confidence)  # may be refused
        pipeline = self._workspace.pipeline(point.spec)
        pipeline = replace(pipeline, repeats=self._remembering(pipeline.repeats), show=self._cached(pipeline.show))
        entries = []
        for batch in self._batches:
            answers = pipeline.respond(batch, point.options)
            entries += [[self._entry(reply.id, reply.text) for reply in replies] for replies in answers]
            advance(len(batch))
        return Run(
            point.spec.name,
            dict(zip(self._posts, entries, strict=True)),
            point.spec.description,
            self._posts,
            self._workspace.comment_texts,
            provenance=provenance(self._workspace, point.spec, point.options, self._posts),
        )


def _remembering(repeats: Any) -> Any:
    known: dict[str, Any] = {}

    class Remembering(repeats):
        def keys(self, texts: Sequence[str]) -> Sequence[Any]:
            if new := [text for text in texts if text not in known]:
                known.update(zip(new, super().keys(new), strict=True))
            return [known[text] for text in texts]

    return Remembering
