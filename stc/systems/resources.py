"""What a system is made from: a workspace's corpus, its models, and the arrays derived from the corpus."""

from __future__ import annotations

import json
import os
import shlex
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import RLock
from tokenize import TokenError
from typing import Any

import numpy as np
from filelock import FileLock

from indexer.corpus import Corpus
from indexer.derived import Arrays, Derivation, derive, find_derived
from indexer.server import ServerOptions, connect
from indexer.verifying import is_intact
from stc.systems.spec import DerivedKind, File, PartKind
from stc_core.errors import StcError
from stc_core.parts import (
    ALWAYS_VERIFIED_BYTES,
    DERIVED,
    MANIFEST,
    DamagedPartError,
    Part,
    build_files,
    fingerprint,
    map_arrays,
    open_part,
    replace_file,
)
from stc_core.progress import log

VOCABULARIES = "vocabularies"  # of the corpora that models were trained on: the words' hashes, and the text pipeline


class StalePartError(StcError):
    """The model was trained with another text pipeline, or on a part that has since been replaced."""


def default_path(path: File | None) -> Path:
    return Path(path or os.environ.get("STC_WORKSPACE") or "stc-workspace").expanduser()


def planned(kinds: Iterable[DerivedKind], corpus: Corpus) -> dict[str, Derivation]:
    return {kind.name: derivation for kind in kinds if (derivation := kind.plan(corpus))}


class Resources:
    """On the embedded index, it keeps serving the corpus that it opened even if another process rebuilds it."""

    part_kinds: Mapping[str, PartKind] = {}
    derived_kinds: Mapping[str, DerivedKind] = {}

    def __init__(self, path: File | None = None, server: ServerOptions | None = None) -> None:
        self._named, self.server = default_path(path), server
        self.path = self._named.absolute()
        self._lock = RLock()
        self._temporary: list[TemporaryDirectory[str]] = []
        self.reopen()

    def reopen(self) -> None:
        """Take up whatever has changed on disk."""
        self._corpus_part, self.corpus = self._opened(
            "corpus", lambda part: Corpus(part, partial(connect, options=self.server))
        )
        self.forget_parts()

    def forget_parts(self) -> None:
        self._cache: dict[Any, Any] = {}

    def comment_texts(self, ids: Iterable[str]) -> dict[str, str]:
        return self.corpus.comment_texts(ids)

    def was_trained(self, name: str) -> bool:
        return (self.path / name / MANIFEST).exists()

    def has(self, name: str, verify: bool = False) -> bool:
        """Whether a model is trained, whole and able to serve this corpus."""
        try:
            part = self._open_part(name, verify)
        except StcError:
            return False
        return not verify or self._is_intact(name, part, thorough=False)

    def part(self, name: str) -> Part:
        return self._corpus_part if name == "corpus" else self._open_part(name)

    def load(self, name: str) -> Any:
        """A model, ready to use."""
        return self.cached(name, lambda: self._opened(name, lambda part: self.part_kinds[name].load(self, part))[1])

    def derived(self, name: str) -> Arrays:
        """A derived part's arrays, which are made now if they are missing or out of date."""
        return self.cached((DERIVED, name), lambda: self._derived(self.derived_kinds[name]))

    def is_derived(self, name: str) -> bool:
        """Whether the corpus has this derived part at hand."""
        plan = self.derived_kinds[name].plan(self.corpus)
        return bool(plan and find_derived(self.corpus.folder / DERIVED, name, self.corpus, plan))

    def terms_now(self, part: Part) -> np.ndarray | None:
        """For each term id of the corpus that a model was trained on, its id now, or -1. None if they are the same."""
        if part.built_from["corpus"] == self.corpus.fingerprint:
            return None
        return self.corpus.vocabulary.numbering.find(self._vocabulary(part)["keys"])

    def by_term(self, part: Part, values: np.ndarray, unknown: Any) -> np.ndarray:
        """A model's value for each term of its corpus, rearranged for this one."""
        if (terms := self.terms_now(part)) is None:
            return values
        arranged = np.full(len(self.corpus.vocabulary), unknown, values.dtype)
        arranged[terms[terms >= 0]] = values[: len(terms)][terms >= 0]
        return arranged

    def keep_vocabulary(self, always: bool = False) -> None:
        """Record this corpus's words for the models trained on it, and drop the records that no model needs."""
        needed = {self.corpus.fingerprint} if always else set()
        manifests = [path.read_bytes() for path in self.path.glob(f"*/{MANIFEST}") if path.parent.name != "corpus"]
        folder = self.path / VOCABULARIES
        for name in {self.corpus.fingerprint, *(path.stem for path in folder.glob("[!.]*.npz"))}:
            path = folder / f"{name}.npz"
            if name not in needed and not any(name.encode() in manifest for manifest in manifests):
                path.unlink(missing_ok=True)
            elif name == self.corpus.fingerprint:
                folder.mkdir(exist_ok=True)
                with replace_file(path) as temporary:
                    pipeline = np.frombuffer(json.dumps(self.corpus.facts["pipeline"]).encode(), np.uint8)
                    np.savez(temporary, keys=self.corpus.vocabulary.numbering.keys, pipeline=pipeline)

    def verify(self) -> None:
        """Read every file of the corpus and the models, and fail if any is not what was written."""
        for name in filter(self.was_trained, ["corpus", *self.part_kinds]):
            part = open_part(self.path / name, self.cure(name))
            if (files := part.changed_files()) or not self._is_intact(name, part, thorough=True):
                place = part.folder / files[0] if files else part.folder
                raise DamagedPartError(f"{place} has changed since it was written: run `{self.cure(name)}`.")
        for manifest in self.corpus.folder.glob(f"{DERIVED}/*/{MANIFEST}"):
            if open_part(manifest.parent, self.cure("corpus")).changed_files():
                raise DamagedPartError(f"{manifest.parent} has changed: delete that folder, and it is made again.")

    def _is_intact(self, name: str, part: Part, thorough: bool) -> bool:
        """Parts from version 0.1 have no checksums, but their fingerprints are hashes too."""
        if part.checksums:
            return True
        if name == "corpus":
            return is_intact(part, thorough)
        files = build_files(part.folder)
        large = sum(path.stat().st_size for path in files) > ALWAYS_VERIFIED_BYTES
        return (large and not thorough) or fingerprint(files, part.facts) == part.fingerprint

    def checkpoints(self, name: str) -> Path:
        folder = self.path / name / "checkpoints"
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def cached(self, key: Any, make: Callable[[], Any]) -> Any:
        cache = self._cache
        if key not in cache:
            with self._lock:
                if key not in cache:
                    cache[key] = make()
        return cache[key]

    def cure(self, name: str) -> str:
        """The command that builds a part or a system anew."""
        where = shlex.quote(str(self._named))
        if name != "corpus":
            return f"stc train {name} -w {where}"
        return f"stc index CORPUS -w {where}" + (" --force" if self.was_trained("corpus") else "")

    def _open_part(self, name: str, verify: bool = False) -> Part:
        part = open_part(self.path / name, self.cure(name), verify)
        if name in self.part_kinds and (change := self._what_changed(self.part_kinds[name], part)):
            raise StalePartError(f"{name} is stale, as {change} has changed: run `{self.cure(name)}`.")
        return part

    def _what_changed(self, kind: PartKind, part: Part) -> str | None:
        for source in kind.needs:
            if not self.has(source) or self.part(source).fingerprint != part.built_from.get(source):
                return f"the {source} that it came from"
        if part.built_from["corpus"] == self.corpus.fingerprint:
            return None
        if not (recorded := self._vocabulary(part, ["pipeline"])):
            return "the corpus that it came from" if kind.reads_words else None
        then, now = json.loads(recorded["pipeline"].tobytes()), self.corpus.facts["pipeline"]
        if then["language"] != now["language"]:
            return "the corpus's language"
        return "the text pipeline" if kind.reads_words and then != now else None

    def _vocabulary(self, part: Part, names: Iterable[str] = ("keys",)) -> dict[str, np.ndarray]:
        from zipfile import BadZipFile

        try:
            with np.load(self.path / VOCABULARIES / f"{Path(part.built_from['corpus']).name}.npz") as arrays:
                return {name: arrays[name] for name in names}
        except (FileNotFoundError, BadZipFile, ValueError, EOFError):
            return {}

    def _opened(self, name: str, load: Callable[[Part], Any]) -> tuple[Part, Any]:
        part = self._open_part(name, verify=True)
        try:
            if not self._is_intact(name, part, thorough=False):
                raise ValueError(name)
            return part, load(part)
        except OSError:
            if self._open_part(name).folder == part.folder:
                raise
            return self._opened(name, load)  # a rebuild removed the files as we opened them
        except (KeyError, ValueError, EOFError, TokenError) as error:
            raise DamagedPartError(
                f"{part.folder} is damaged, or from another version of stc: run `{self.cure(name)}`."
            ) from error

    def _derived(self, kind: DerivedKind) -> Arrays:
        corpus, own = self.corpus, self.corpus.folder / DERIVED
        if (derivation := kind.plan(corpus)) is None:
            return {}

        def made_in(home: Path) -> Arrays:
            home.mkdir(exist_ok=True)
            with FileLock(home / ".lock"):
                kinds = [
                    each
                    for each in self.derived_kinds.values()
                    if each is kind or (each.at_indexing and kind.at_indexing)
                ]
                missing = {
                    name: each
                    for name, each in planned(kinds, corpus).items()
                    if not any(find_derived(place, name, corpus, each) for place in {own, home})
                }
                if missing:
                    log.info(f"Preparing the corpus for {', '.join(missing)}.")
                    derive(home, corpus, missing)
                return map_arrays(open_part(home / kind.name, "").folder)

        try:
            for home in (own, *(Path(folder.name) for folder in self._temporary)):
                if part := find_derived(home, kind.name, corpus, derivation):
                    return map_arrays(part.folder)
            return made_in(own)
        except OSError:  # read-only, or replaced since we opened it
            self._temporary.append(TemporaryDirectory(prefix="stc-", ignore_cleanup_errors=True))
            return made_in(Path(self._temporary[-1].name))
