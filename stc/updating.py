"""`stc add` and `stc remove`: changing a workspace's pairs, with all that is derived from them, in one commit."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from indexer.contents import shown_as
from indexer.corpus import Corpus
from indexer.derived import Reuse, derive
from indexer.editing import Edit, Origins, editing
from indexer.readers import ReadOptions, Source, read_corpus, source_names
from indexer.server.location import Location
from indexer.store import SIDES
from stc.recipes import DATA
from stc.systems.resources import Resources, planned
from stc_core.errors import StcError
from stc_core.parts import DERIVED, MANIFEST
from stc_core.protocols import Side


@dataclass(frozen=True)
class Added:
    pairs: int
    repeated_pairs: int  # that the corpus already held
    empty_pairs: int


@dataclass(frozen=True)
class Removed:
    pairs: int
    not_found: list[str] = field(default_factory=list)  # of the ids and texts given
    copies: int = 0  # other posts and comments with the text of one that was removed by its id
    files: list[str] = field(default_factory=list)  # the user's own, which still hold a removed text
    models: list[str] = field(default_factory=list)  # trained before the removal


def add_pairs(resources: Resources, sources: Sequence[Source], options: ReadOptions) -> Added:
    if not sources:
        raise StcError("Name the pairs to add: a file, a folder in NTCIR's layout, or --posts and --comments.")
    with _edited(resources) as edit:
        names = [name for source in sources for name in source_names(source)]
        counts = edit.add((batch for source in sources for batch in read_corpus(source, options)), names)
    new = resources.corpus.searchable["pair"] - edit.corpus.searchable["pair"]
    return Added(new, counts["read"] - counts["empty"] - new, counts["empty"])


def remove_pairs(resources: Resources, ids: Sequence[str], texts: Sequence[str], side: Side | None) -> Removed:
    if side not in (None, *SIDES):
        raise StcError(f"There is no side {side!r}: choose post or comment.")
    texts, sides = [text.strip() for text in texts], [side] if side else list(SIDES)
    if not ids and not texts:
        raise StcError("Name what to remove: the ids or the texts of posts or comments.")
    with _edited(resources) as edit:
        corpus, columns = edit.corpus, edit.contents.columns

        def holding(wanted: list[str], sides: Sequence[Side]) -> dict[Side, np.ndarray]:
            terms, none = corpus.terms(wanted), np.empty(0, np.int64)
            return {each: columns[each].showing(wanted, terms) if wanted and each in sides else none for each in SIDES}

        by_id, unknown = _rows_of(corpus, ids, sides)
        named = [text for each, rows in by_id.items() for text in columns[each].texts.take(rows)]
        # A turn of a dialogue is both a comment and the next post, under two ids.
        turns = set(named).intersection(turn for dialogue in corpus.dialogues() for turn in dialogue)
        rows = {each: np.union1d(found, by_id[each]) for each, found in holding([*texts, *turns], sides).items()}
        gone = [text for each in SIDES for text in columns[each].texts.take(rows[each])]
        shown = set(map(shown_as, gone))
        unknown += [text for text in texts if shown_as(text) not in shown]
        if not gone:
            raise StcError(f"The corpus holds no {unknown[0]!r:.60}; `stc block` keeps a text from every system.")
        left = {each: np.setdiff1d(found, rows[each]) for each, found in holding(named, SIDES).items()}
        edit.remove(rows, gone)
    models = [name for name in resources.part_kinds if resources.was_trained(name)]
    pairs = corpus.counts["pair"] - resources.corpus.counts["pair"]
    return Removed(
        pairs, unknown, sum(map(len, left.values())), _files_holding(resources.path, {*gone, *shown}), models
    )


def _rows_of(corpus: Corpus, ids: Sequence[str], sides: Sequence[Side]) -> tuple[dict[Side, np.ndarray], list[str]]:
    """Each side's rows, and the ids that name nothing."""
    posts, comments = (corpus.store.find(side, ids) if side in sides else np.full(len(ids), -1) for side in SIDES)
    for at in np.flatnonzero((posts >= 0) & (comments >= 0)).tolist():
        if corpus.store.partners("post", posts[[at]]).values.tolist() != [comments[at]]:
            raise StcError(f"{ids[at]} is the id of both a post and a comment: say which with --side.")
    unknown = [ids[at] for at in np.flatnonzero((posts < 0) & (comments < 0)).tolist()]
    return {"post": posts[posts >= 0], "comment": comments[comments >= 0]}, unknown


def _files_holding(workspace: Path, texts: set[str]) -> list[str]:
    """Judgments, feedback, the block list and recipes all keep a text as a JSON string."""
    spellings = {json.dumps(text, ensure_ascii=escaped).encode() for text in texts for escaped in (True, False)}
    paths = [
        *workspace.glob("judgments/*"),
        *workspace.glob("llm/*"),
        *workspace.glob("*.json"),
        *workspace.glob(f"*/build-*/{DATA}"),
    ]
    return [str(path) for path in sorted(paths) if path.is_file() and _holds(path.read_bytes(), spellings)]


def _holds(data: bytes, strings: set[bytes]) -> bool:
    between_quotes = set(data.split(b'"'))  # one pass, however many strings there are
    return any(each in data if b'\\"' in each[:-1] else each[1:-1] in between_quotes for each in strings)


@contextmanager
def _edited(resources: Resources) -> Iterator[Edit]:
    def current() -> Corpus:
        resources.reopen()
        return resources.corpus

    def prepare(built: Corpus, origins: Origins) -> None:
        home = edit.corpus.folder / DERIVED
        kinds = [kind for kind in resources.derived_kinds.values() if (home / kind.name / MANIFEST).exists()]
        derive(built.folder / DERIVED, built, planned(kinds, built), Reuse(home, edit.corpus, origins))
        resources.keep_vocabulary()

    with editing(resources.path / "corpus", current) as edit:
        yield edit
        server = None
        if facts := edit.corpus.facts.get("server"):
            place = Location.of(facts)
            server = replace(
                place.options(resources.server), name=place.name, shards=place.shards or 1, replicas=place.replicas
            )
        edit.commit(server, prepare)
    shutil.rmtree(resources.path / "catalogue", ignore_errors=True)  # version 0.1 kept this derived part outside
    resources.reopen()
