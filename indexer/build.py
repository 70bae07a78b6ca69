"""Building the corpus part: pairs, then terms, then postings, on local disk or on a server."""

import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from indexer import server as servers
from indexer.corpus import ERASED, POSTINGS, STORE, Corpus
from indexer.merging import StoreWriter
from indexer.pairs import PairBatch
from indexer.search.postings import Documents, invert
from indexer.segmenting import segment_all
from indexer.store import SIDES, map_ragged, save_ragged
from indexer.strings import Strings
from indexer.text import Pipeline
from indexer.text.pipeline import detect_language
from indexer.vocabulary import VocabularyWriter
from stc_core.errors import StcError
from stc_core.parts import (
    Build,
    DamagedPartError,
    MissingPartError,
    Part,
    building,
    fingerprint,
    map_array,
    open_part,
    save_arrays,
)
from stc_core.progress import progress
from stc_core.protocols import FIELDS, Field
from stc_core.ragged import Ragged
from stc_core.threads import map_threads

LANGUAGE_SAMPLE = 2000


def build_corpus(
    home: Path,
    own: Iterable[PairBatch],
    extra: Iterable[PairBatch],
    pipeline_for: Callable[[str], Pipeline],
    sources: Sequence[str] = (),
    server: servers.ServerOptions | None = None,
    prepare: Callable[[Corpus], None] = lambda corpus: None,
    declared: Mapping[str, bool] | None = None,
) -> None:
    """Replies come from `own`; `extra` only helps training and expansion. `pipeline_for` gets the language found.

    `prepare` gets the new corpus just before it goes live.
    """
    if server is not None:
        servers.check(server)
    with building(home) as build:
        folder = build.folder
        (folder / STORE).mkdir()
        facts = _write_pairs(folder, own, extra) | dict(declared or {})
        pipeline = pipeline_for(_language(folder / STORE))
        facts |= {"pipeline": pipeline.settings(), "words": _write_terms(folder, pipeline)}
        finish_corpus(build, facts | {"sources": list(sources)}, _erased(home), server, prepare)


def finish_corpus(
    build: Build,
    facts: dict[str, Any],
    erased: np.ndarray,
    server: servers.ServerOptions | None,
    prepare: Callable[[Corpus], None],
) -> None:
    """Index a build whose store and vocabulary are written, and make it live."""
    folder, home = build.folder, build.folder.parent
    # The same on both back ends, and for the same pairs however they came.
    digest = fingerprint(build.files(), [facts["pipeline"], facts["searchable"]])
    facts = facts | {"fields": write_postings(folder / STORE, folder, facts["searchable"], facts["words"])}
    if len(erased):
        save_arrays(folder, {ERASED: erased})
    corpus, previous = Corpus(Part(folder, digest, {}, facts)), _location(home)
    prepare(corpus)
    if server is None:
        build.commit(facts, {}, digest)
        servers.report_left_behind(previous)
        return
    location = servers.upload(corpus, server, previous, home)
    del corpus  # Windows cannot delete what is mapped
    shutil.rmtree(folder / STORE)
    shutil.rmtree(folder / POSTINGS)
    build.commit(facts | {"server": location}, {}, digest)
    servers.retire(location, server)


def _erased(home: Path) -> np.ndarray:
    """Generators outlive the corpus, so what was removed from it must too."""
    try:
        return np.array(open_part(home, "").array(ERASED))
    except (MissingPartError, DamagedPartError, OSError, ValueError):
        return np.empty(0, np.uint64)


def _location(home: Path) -> dict[str, Any] | None:
    """Where on a server the live corpus is, if it is on one."""
    try:
        return open_part(home, "").facts.get("server")
    except (MissingPartError, DamagedPartError):
        return None


def _write_pairs(folder: Path, own: Iterable[PairBatch], extra: Iterable[PairBatch]) -> dict[str, Any]:
    writer = StoreWriter(folder / STORE, folder)
    counts = []
    with progress("Reading pairs") as advance:
        for batches in (own, extra):
            for batch in batches:
                writer.add(batch)
                advance(len(batch.posts))
            counts.append(writer.counts())
            if not counts[0]["pair"]:
                empty = writer.dropped()["empty_pairs"]
                raise StcError(f"Nothing to index: no pair has both a post and a comment ({empty:,} lack one).")
    writer.finish()
    own_counts, all_counts = counts
    searchable = {"post": all_counts["post"], "comment": own_counts["comment"], "pair": own_counts["pair"]}
    return {"counts": all_counts, "searchable": searchable, "dropped": writer.dropped()}


def _language(store: Path) -> str:
    sides = (Strings.open(store, f"{side}.texts") for side in SIDES)
    samples = (texts.take(np.linspace(0, len(texts) - 1, LANGUAGE_SAMPLE)) for texts in sides)
    return detect_language(list(chain.from_iterable(samples)))


def _write_terms(folder: Path, pipeline: Pipeline) -> int:
    vocabulary = VocabularyWriter(folder)
    for side in SIDES:
        texts, chunks = Strings.open(folder / STORE, f"{side}.texts"), []
        with progress(f"Segmenting {side}s", len(texts)) as advance:
            for words in segment_all(pipeline, texts):
                chunks.append(vocabulary.add(words))
                advance(len(chunks[-1]))
        save_ragged(folder / STORE, f"{side}.terms", Ragged.concatenate(chunks))
    return len(vocabulary.finish())


def write_postings(store: Path, folder: Path, searchable: dict[str, int], vocabulary_size: int) -> dict[str, Any]:
    (folder / POSTINGS).mkdir()
    posts, comments = (map_ragged(store, f"{side}.terms") for side in SIDES)
    texts = Ragged.concatenate([posts, comments])  # a comment's place here is its row + len(posts)

    def write(field: Field) -> dict[str, Any]:
        if field == "pair":
            pieces = map_array(store, "pairs")[: searchable[field]] + np.array([0, len(posts)], np.int32)
        else:
            pieces = np.arange(searchable[field], dtype=np.int32)[:, None] + (len(posts) if field == "comment" else 0)
        documents = Documents(texts.values, texts.offsets[pieces], texts.offsets[pieces + 1])
        postings, statistics = invert(documents, vocabulary_size)
        postings.save(folder / POSTINGS, field)
        save_arrays(folder, {f"{field}.df": statistics.df})
        advance(1)
        return {"documents": statistics.documents, "average_length": statistics.average_length}

    largest_first = FIELDS[::-1]
    with progress("Indexing", len(FIELDS)) as advance:
        return dict(zip(largest_first, map_threads(write, largest_first), strict=True))
