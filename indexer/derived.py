"""Arrays derived from a corpus, one row a post or a comment. They live in the corpus's build, and go with it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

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
    """An earlier corpus's derived parts, and for each row of the new corpus its row there, or -1."""

    home: Path
    corpus: Corpus
    origins: Mapping[Side, np.ndarray]


def find_derived(home: Path, name: str, corpus: Corpus, derivation: Derivation) -> Part | None:
    """None if it is missing, damaged or out of date."""
    try:
        part = open_part(home / name, "", verify=True)
    except StcError:
        return None
    return part if part.built_from == {"corpus": corpus.fingerprint, "version": derivation.version} else None


def derive(home: Path, corpus: Corpus, derivations: Mapping[str, Derivation], reuse: Reuse | None = None) -> None:
    """Make `home / name` a part for each derivation. The corpus is read once for all of them."""
    earlier = {
        name: find_derived(reuse.home, name, reuse.corpus, each) if reuse else None
        for name, each in derivations.items()
    }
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
            jobs = [
                _Job(getattr(each, side), builds[name].folder, surveys[name], earlier[name])
                for name, each in derivations.items()
                if getattr(each, side)
            ]
            _write_rows(corpus, side, [job for job in jobs if not job.earlier], np.arange(corpus.counts[side]))
            if reuse:
                origins, reusing = reuse.origins[side], [job for job in jobs if job.earlier]
                _write_rows(corpus, side, reusing, np.flatnonzero(origins < 0))
                for job in reusing:
                    _merge_rows(side, job, origins)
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


def _array_file(path: Path, count: int, like: np.ndarray) -> BinaryIO:
    """An .npy file to which `count` rows are yet to be appended."""
    file, header = path.open("wb"), np.lib.format.header_data_from_array_1_0(like)
    np.lib.format.write_array_header_1_0(file, header | {"shape": (count, *like.shape[1:]), "fortran_order": False})
    return file


def _write_rows(corpus: Corpus, side: Side, jobs: Sequence[_Job], rows: np.ndarray) -> None:
    """Only a few batches are ever in memory."""
    if not jobs:
        return
    starts = range(0, len(rows), ROWS_A_BATCH)
    batches = ((jobs, corpus.store.texts(side, rows[start : start + ROWS_A_BATCH])) for start in starts)
    files: dict[Path, tuple[BinaryIO, np.dtype]] = {}
    with ExitStack() as stack, progress(f"Preparing {side}s", len(starts)) as advance:
        for results in map_processes(_work, batches, len(rows) >= WORTH_PROCESSES_ROWS):
            for job, arrays in zip(jobs, results, strict=True):
                for name, values in arrays.items():
                    if (path := job.folder / f"{side}.{name}.npy") not in files:
                        files[path] = stack.enter_context(_array_file(path, len(rows), values)), values.dtype
                    files[path][0].write(np.ascontiguousarray(values, files[path][1]).data)
            advance(1)


def _merge_rows(side: Side, job: _Job, origins: np.ndarray) -> None:
    """The job's folder holds the new rows alone: put the earlier corpus's around them."""
    assert job.earlier is not None
    for earlier in job.earlier.folder.glob(f"{side}.*.npy"):
        old, path, done = job.earlier.array(earlier.stem), job.folder / earlier.name, 0
        new = np.load(path) if path.exists() else old[:0]
        with _array_file(path, len(origins), old) as file:
            for start in range(0, len(origins), ROWS_A_BATCH):
                rows = origins[start : start + ROWS_A_BATCH]
                values, count = old.take(rows, axis=0), int((rows < 0).sum())
                values[rows < 0], done = new[done : done + count], done + count
                file.write(values.data)
