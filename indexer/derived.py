"""Arrays derived from a corpus, one row a post or a comment. They live in the corpus's build, and go with it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from indexer.corpus import ROWS_A_BATCH, Corpus
from indexer.store import SIDES
from indexer.text import plain_many
from stc_core.errors import StcError
from stc_core.parts import Part, building, map_array, map_arrays, open_part, save_arrays
from stc_core.processes import map_processes
from stc_core.progress import progress
from stc_core.protocols import Shared, Side

WORTH_PROCESSES_ROWS = 50_000  # fewer are done before workers would have started
Arrays = Mapping[str, np.ndarray]


class Texts(Shared[str]):
    """A batch of texts as written. Every derivation gets the same batch, so `once` shares work between them."""

    @property
    def plain(self) -> list[str]:
        return self.once(plain_many)


@dataclass(frozen=True)
class Derivation:
    """`post` and `comment` take a batch and the survey, and give arrays with one row a text.

    They may run in other processes, so each should be a module's own function that loads its model through a cache.
    Their arrays are named "post.<name>" and "comment.<name>"; the survey's and the summary's keep their names.
    """

    version: str  # of the code and the model: what another version derived is derived again
    post: Callable[[Texts, Arrays], Arrays] | None = None
    comment: Callable[[Texts, Arrays], Arrays] | None = None
    survey: Callable[[Corpus], Arrays] | None = None  # comes first; a small change to the corpus keeps it
    summary: Callable[[Corpus, Arrays], Arrays] | None = None  # comes last, sees the rest, and is redone at any change


@dataclass(frozen=True)
class Reuse:
    """An earlier corpus's derived parts, and which of its rows the new corpus starts with."""

    home: Path
    corpus: Corpus
    kept: Mapping[Side, np.ndarray]


def find_derived(home: Path, name: str, corpus: Corpus, derivation: Derivation) -> Part | None:
    """None if it is missing, damaged or out of date."""
    try:
        part = open_part(home / name, "", verify=True)
    except StcError:
        return None
    return part if part.built_from == {"corpus": corpus.fingerprint, "version": derivation.version} else None


def derive(home: Path, corpus: Corpus, derivations: Mapping[str, Derivation], reuse: Reuse | None = None) -> None:
    """Make `home / name` a part for each derivation. The corpus is read once for all of them."""
    earlier = {name: reuse and find_derived(reuse.home, name, reuse.corpus, each) for name, each in derivations.items()}
    with ExitStack() as stack:
        builds = {name: stack.enter_context(building(home / name)) for name in derivations}
        surveys = {}
        for name, each in derivations.items():
            if part := earlier[name]:
                survey: Arrays = {key: part.array(key) for key in part.facts["survey"]}
            else:
                survey = each.survey(corpus) if each.survey else {}
            save_arrays(builds[name].folder, survey)
            surveys[name] = list(survey)
        for side in SIDES:
            jobs = {
                name: _Job(getattr(each, side), builds[name].folder, surveys[name], earlier[name])
                for name, each in derivations.items()
                if getattr(each, side)
            }
            _write_rows(corpus, side, [job for job in jobs.values() if not job.earlier], np.empty(0, np.int64))
            if reuse:
                _write_rows(corpus, side, [job for job in jobs.values() if job.earlier], reuse.kept[side])
        for name, each in derivations.items():
            if each.summary:
                save_arrays(builds[name].folder, each.summary(corpus, map_arrays(builds[name].folder)))
            built_from = {"corpus": corpus.fingerprint, "version": each.version}
            builds[name].commit({"survey": surveys[name]}, built_from, digest=each.version)


@dataclass(frozen=True)
class _Job:
    function: Callable[[Texts, Arrays], Arrays]
    folder: Path
    survey: Sequence[str]
    earlier: Part | None


def _work(jobs: Sequence[_Job], written: list[str]) -> list[Arrays]:
    texts = Texts(written)
    return [job.function(texts, {name: map_array(job.folder, name) for name in job.survey}) for job in jobs]


def _write_rows(corpus: Corpus, side: Side, jobs: Sequence[_Job], kept: np.ndarray) -> None:
    """The kept rows are copied and the rest worked out. Either way, only a batch is ever in memory."""
    if not jobs:
        return
    total = corpus.counts[side]

    def batches() -> Iterator[tuple[Any, ...]]:
        for start in range(len(kept), total, ROWS_A_BATCH):
            yield jobs, corpus.store.texts(side, np.arange(start, min(start + ROWS_A_BATCH, total)))

    with ExitStack() as stack, progress(f"Preparing {side}s", total - len(kept)) as advance:
        files: dict[Path, tuple[BinaryIO, np.dtype]] = {}

        def append(path: Path, rows: np.ndarray) -> None:
            if path not in files:
                files[path] = stack.enter_context(path.open("wb")), rows.dtype
                header = np.lib.format.header_data_from_array_1_0(rows)
                header |= {"shape": (total, *rows.shape[1:]), "fortran_order": False}
                np.lib.format.write_array_header_1_0(files[path][0], header)
            file, dtype = files[path]
            file.write(np.ascontiguousarray(rows, dtype).data)

        for job in jobs:
            for path in job.earlier.folder.glob(f"{side}.*.npy") if job.earlier else ():
                old = map_array(path.parent, path.stem)
                for start in range(0, len(kept), ROWS_A_BATCH):
                    append(job.folder / path.name, old[kept[start : start + ROWS_A_BATCH]])
        for results in map_processes(_work, batches(), total - len(kept) >= WORTH_PROCESSES_ROWS):
            for job, arrays in zip(jobs, results, strict=True):
                for name, rows in arrays.items():
                    append(job.folder / f"{side}.{name}.npy", rows)
            advance(len(rows))
