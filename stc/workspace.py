"""The workspace: one folder with a corpus, its index and its trained parts."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING, Any

import numpy as np

from indexer.corpus import Corpus
from indexer.text import display
from stc.requests import as_contexts, as_texts, check_keywords, checked_k, reply_options
from stc.results import SearchResults
from stc.systems.rows import File, TrainOptions
from stc.systems.table import PARTS, SYSTEMS, find_system, trained_by
from stc_core.errors import StcError
from stc_core.parts import MANIFEST, DamagedPartError, MissingPartError, Part, open_part
from stc_core.progress import progress
from stc_core.protocols import FIELDS, MAX_HITS, Candidates, Context, Field, Reply, ReplyOptions, Responder, Scorer

if TYPE_CHECKING:
    from indexer.server import ServerOptions
    from stc.evaluation import Run

MARKER = "STC-WORKSPACE"  # an empty file: `stc index` writes into no folder that lacks it, unless that is empty
CONTEXTS_A_BATCH = 256


class StalePartError(StcError):
    """The part was trained on a corpus or a part that has since been replaced."""


def default_path(path: File | None) -> Path:
    return Path(path or os.environ.get("STC_WORKSPACE") or "stc-workspace").expanduser()


def files_of(files: File | Sequence[File] | None) -> list[File]:
    return [files] if isinstance(files, str | os.PathLike) else list(files or ())


class Workspace:
    """On the embedded index, it keeps serving the corpus that it opened even if another process rebuilds it."""

    def __init__(self, path: File | None = None, server: ServerOptions | None = None) -> None:
        self._named = default_path(path)
        self.path = self._named.absolute()
        self._lock = RLock()
        self._cache: dict[tuple[str, str], Any] = {}
        self._corpus_part, self.corpus = self._opened("corpus", lambda part: Corpus(part, server))

    def __repr__(self) -> str:
        return f"<Workspace {self._named}: {self.corpus.counts['pair']:,} pairs>"

    def reply(self, context: str | Context, system: str | None = None, k: int = 10, **options: Any) -> list[Reply]:
        """The k best replies to a post, or to a list of turns. `options` are the fields of ReplyOptions."""
        return self.responder(system).respond(as_contexts([context]), reply_options(k, options))[0]

    def reply_many(
        self, contexts: Iterable[str | Context], system: str | None = None, k: int = 10, **options: Any
    ) -> list[list[Reply]]:
        return self._respond(as_contexts(contexts), system, reply_options(k, options), lambda count: None)

    def score(self, context: str | Context, candidates: Iterable[str], system: str | None = None) -> list[float]:
        """One number a candidate text, from the corpus or not; higher is better."""
        return self.score_many([context], [candidates], system)[0]

    def score_many(
        self, contexts: Iterable[str | Context], candidates: Iterable[Iterable[str]], system: str | None = None
    ) -> list[list[float]]:
        turns, texts, scorer = as_contexts(contexts), [as_texts(group) for group in candidates], self.scorer(system)
        if len(turns) != len(texts):
            raise StcError(f"There are {len(turns)} contexts but {len(texts)} lists of candidates: give one each.")
        scores: list[list[float]] = []
        for start in range(0, len(turns), CONTEXTS_A_BATCH):
            batch = Candidates.of(turns[start : start + CONTEXTS_A_BATCH], texts[start : start + CONTEXTS_A_BATCH])
            flat = scorer.score(batch) if batch.texts else np.empty(0)
            scores += [group.tolist() for group in np.split(flat, batch.offsets[1:-1])]
        return scores

    def search(self, texts: str | Iterable[str], field: Field = "comment", k: int = 100) -> SearchResults:
        """BM25 alone, over "comment", "post" or "pair"."""
        if field not in FIELDS:
            raise StcError(f"There is no field {field!r}: choose from {', '.join(FIELDS)}.")
        texts = as_texts([texts] if isinstance(texts, str) else texts)
        return SearchResults(self.corpus, field, self.corpus.search(texts, field, checked_k(k, MAX_HITS)))

    def run(self, topics: File, system: str | None = None, *, encoding: str = "utf-8", **options: Any) -> Run:
        """Ten replies to each post in a topic file."""
        from indexer.readers import read_topics
        from stc.evaluation import Run

        if "k" in options:
            raise StcError("A run has ten replies a topic: leave k out, or use reply_many.")
        row, posts = find_system(system or self.default_system), read_topics(Path(topics), encoding)
        with progress(f"Running {row.name}", len(posts)) as advance:
            found = self._respond(as_contexts(posts.values()), row.name, reply_options(10, options), advance)
        replies = dict(zip(posts, found, strict=True))
        return Run.from_replies(row.name, row.description, replies, posts, comment_texts=self.comment_texts)

    def train(self, *systems: str, **options: Any) -> list[str]:
        """Train systems; `options` are the fields of TrainOptions. Returns the names of the parts trained."""
        from stc.training import train

        check_keywords(options, TrainOptions)
        for name in ("topics", "labels", "label_workspaces"):
            options[name] = files_of(options.get(name))
        return train(self, systems, TrainOptions(**options))

    def _respond(
        self, contexts: Sequence[Context], system: str | None, options: ReplyOptions, advance: Callable[[float], None]
    ) -> list[list[Reply]]:
        responder, replies = self.responder(system), []
        for start in range(0, len(contexts), CONTEXTS_A_BATCH):
            batch = contexts[start : start + CONTEXTS_A_BATCH]
            replies += responder.respond(batch, options)
            advance(len(batch))
        return replies

    def comment_texts(self, ids: Iterable[str]) -> dict[str, str]:
        """The text shown for each of these ids that the corpus holds."""
        ids = list(ids)
        rows = self.corpus.store.find("comment", ids)
        texts = self.corpus.store.texts("comment", rows[rows >= 0])
        return {ids[at]: display(text) for at, text in zip(np.flatnonzero(rows >= 0), texts, strict=True)}

    @property
    def default_system(self) -> str:
        """A stale or damaged hybrid stays the default, so that its error is seen."""
        return self._cached("default", "", lambda: "hybrid" if self.was_trained("hybrid") else "R2")

    def systems(self) -> list[str]:
        """The systems that are ready to use."""
        return [name for name, system in SYSTEMS.items() if all(map(self.has, system.parts))]

    def responder(self, system: str | None = None) -> Responder:
        row = find_system(system or self.default_system)
        return self._cached("responder", row.name, lambda: self._made(row.name, row.responder))

    def scorer(self, system: str | None = None) -> Scorer:
        row = find_system(system or self.default_system)
        return self._cached("scorer", row.name, lambda: self._made(row.name, row.scorer))

    def _made(self, system: str, make: Callable[[Workspace], Any]) -> Any:
        if missing := [part for part in SYSTEMS[system].parts if not self.was_trained(part)]:
            raise MissingPartError(f"{system} needs {missing[-1]}, which is not trained: run `{self._train(system)}`.")
        return make(self)

    def was_trained(self, name: str) -> bool:
        return (self.path / name / MANIFEST).exists()

    def has(self, name: str) -> bool:
        """Whether a part is trained, whole and fresh."""
        try:
            self.part(name)
        except StcError:
            return False
        return True

    def part(self, name: str) -> Part:
        if name == "corpus":
            return self._corpus_part
        return self._open_part(name)

    def _open_part(self, name: str) -> Part:
        command = self._cure(name)
        part = open_part(self.path / name, command)
        for source, fingerprint in part.built_from.items():
            if not self.has(source) or self.part(source).fingerprint != fingerprint:
                raise StalePartError(
                    f"{name} is stale, as the {source} that it came from has changed: run `{command}`."
                )
        return part

    def load(self, name: str) -> Any:
        """A trained part, ready to use."""
        return self._cached("part", name, lambda: self._opened(name, lambda part: PARTS[name].load(self, part)))[1]

    def checkpoints(self, name: str) -> Path:
        folder = self.path / name / "checkpoints"
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def forget_parts(self) -> None:
        self._cache = {}

    def _cached(self, kind: str, name: str, make: Callable[[], Any]) -> Any:
        cache = self._cache
        if (kind, name) not in cache:
            with self._lock:
                if (kind, name) not in cache:
                    cache[kind, name] = make()
        return cache[kind, name]

    def _opened(self, name: str, load: Callable[[Part], Any]) -> tuple[Part, Any]:
        part = self._open_part(name)
        try:
            return part, load(part)
        except OSError:
            if self._open_part(name).folder == part.folder:
                raise
            return self._opened(name, load)  # a rebuild removed the files as we opened them
        except (KeyError, ValueError) as error:
            raise DamagedPartError(
                f"{part.folder} is damaged, or from another version of stc: run `{self._cure(name)}`."
            ) from error

    def _cure(self, name: str) -> str:
        """The command that builds a part anew."""
        if name != "corpus":
            return self._train(trained_by(name))
        force = " --force" if self.was_trained("corpus") else ""
        return f"stc index CORPUS -w {shlex.quote(str(self._named))}{force}"

    def _train(self, name: str) -> str:
        return f"stc train {name} -w {shlex.quote(str(self._named))}"
