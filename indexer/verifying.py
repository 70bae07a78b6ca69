"""Checks on a corpus from version 0.1, whose manifest has a fingerprint of the store but no checksums."""

import filecmp
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from indexer.build import write_postings
from indexer.corpus import POSTINGS, STORE
from indexer.search.postings import BLOCK_BITS, Postings
from stc_core.parts import ALWAYS_VERIFIED_BYTES, Part, build_files, fingerprint
from stc_core.protocols import FIELDS


def is_intact(part: Part, thorough: bool) -> bool:
    """Unless `thorough`, it only makes sure that a search stays within its arrays, and hashes only a small store."""
    if part.facts.get("server"):
        return True
    folder, facts = part.folder, part.facts
    stored = [path for path in build_files(folder) if path.parent.name != POSTINGS and ".df." not in path.name]
    small = sum(path.stat().st_size for path in stored) <= ALWAYS_VERIFIED_BYTES
    if (thorough or small) and fingerprint(stored, [facts["pipeline"], facts["searchable"]]) != part.fingerprint:
        return False
    if not thorough:
        return all(_in_bounds(Postings.open(folder / POSTINGS, field), facts["counts"][field]) for field in FIELDS)
    with TemporaryDirectory() as name:
        write_postings(folder / STORE, again := Path(name), facts["searchable"], facts["words"])
        return all(filecmp.cmp(path, folder / path.relative_to(again), shallow=False) for path in build_files(again))


def _in_bounds(postings: Postings, count: int) -> bool:
    first_runs, runs, places, impacts, rows = postings

    def rises(values: np.ndarray, last: int) -> bool:
        return values[0] == 0 and values[-1] == last and bool((values[1:] >= values[:-1]).all())

    def within(values: np.ndarray, most: float) -> bool:
        return values.min(initial=0) >= 0 and values.max(initial=0) <= most

    if not (rises(first_runs, len(runs) - 1) and rises(runs["start"], len(places)) and within(rows, count - 1)):
        return False
    last = np.maximum.reduceat(places, runs["start"][:-1]) if len(places) else places
    documents = (runs["block"][:-1].astype(np.int64) << BLOCK_BITS) + last
    return within(impacts, 1) and within(last, (1 << BLOCK_BITS) - 1) and within(documents, max(len(rows) - 1, 0))
