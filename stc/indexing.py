"""`stc index`: from corpus files to a workspace."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from indexer.build import build_corpus
from indexer.corpus import Corpus
from indexer.derived import derive
from indexer.files import read_lines
from indexer.pairs import PairBatch
from indexer.readers import Preview, ReadOptions, Source, find_corpora, preview, read_corpus, source_files, source_names
from indexer.readers.dictionary import read_user_dictionary
from indexer.server import ServerOptions
from indexer.text import Pipeline, fold
from stc.systems.resources import Resources, default_path, planned
from stc.systems.spec import File
from stc.validation import corpus_sources, files_of
from stc.workspace import MARKER, Workspace
from stc_core.errors import StcError
from stc_core.parts import DERIVED, MANIFEST


def index(
    corpus: File | Iterable[Any] = (),
    workspace: File | None = None,
    *,
    posts: File | None = None,
    comments: File | None = None,
    reply_from: File | Sequence[File] = (),
    force: bool = False,
    trusted: bool = False,
    search_only: bool = False,
    bundled: bool = True,
    language: str | None = None,
    user_dict: File | None = None,
    stop_words: File | None = None,
    encoding: str = "utf-8",
    format: str | None = None,
    post_column: str | None = None,
    comment_column: str | None = None,
    turn_column: str | None = None,
    sheet: str | None = None,
    fill_down: bool = False,
    ignore_labels: bool = False,
    url: str | None = None,
    **server: Any,
) -> Workspace:
    """Index one or more corpora into a workspace, and open it. The options are those of `stc index`.

    A corpus is a file, a folder, a data frame, a Hugging Face `Dataset`, or any iterable of pairs or dicts.
    """
    path = default_path(workspace)
    own, extra = _sources(corpus, posts, comments, files_of(reply_from))
    options = ReadOptions(encoding, format, post_column, comment_column, turn_column, sheet, fill_down, ignore_labels)
    changes: dict[str, Any] = {}
    if user_dict is not None:
        changes["user_dictionary"] = read_user_dictionary(Path(user_dict), encoding)
    if stop_words is not None:
        changes["stop_words"] = frozenset(_folded_lines(stop_words, encoding))
    chosen = Pipeline.default(language) if language else None
    server_options = _server_options(url, server)

    def batches(sources: Sequence[Source]) -> Iterator[PairBatch]:
        for source in sources:
            yield from read_corpus(source, options)

    def pipeline_for(found: str) -> Pipeline:
        return replace(chosen or Pipeline.default(found), **changes)

    def prepare(built: Corpus) -> None:
        if not search_only:
            kinds = [kind for kind in Workspace.derived_kinds.values() if kind.at_indexing]
            derive(built.folder / DERIVED, built, planned(kinds, built))
        with suppress(StcError):  # there may be no corpus yet, or a damaged one
            Resources(path).keep_vocabulary()

    _claim(path, force)
    names = [name for source in (*own, *extra) for name in source_names(source)]
    declared = {"trusted": trusted, "bundled": bundled}
    build_corpus(path / "corpus", batches(own), batches(extra), pipeline_for, names, server_options, prepare, declared)
    return Workspace(path, server_options)


def previews(
    corpus: Any, posts: File | None, comments: File | None, reply_from: Sequence[File], options: ReadOptions
) -> list[Preview]:
    """What `index` would take for post and comment in each corpus."""
    own, extra = _sources(corpus, posts, comments, reply_from)
    return [preview(source, options) for source in (*own, *extra)]


def _sources(
    corpus: Any, posts: File | None, comments: File | None, reply_from: Sequence[File]
) -> tuple[list[Source], list[Source]]:
    """The corpora that replies come from, and the others."""
    sources = corpus_sources(corpus, posts, comments)
    if not sources and not reply_from:
        raise StcError("Name a corpus: a file, a folder in NTCIR's layout, or --posts and --comments.")
    if not reply_from:
        return sources, []
    # Either file of a line-parallel corpus names it.
    named = {Path(file).resolve() for file in reply_from}
    own = [source for source in sources if named & {file.resolve() for file in source_files(source)}]
    taken = {file.resolve() for source in own for file in source_files(source)}
    own += find_corpora([Path(file) for file in reply_from if Path(file).resolve() not in taken])
    taken = {file.resolve() for source in own for file in source_files(source)}
    return own, [source for source in sources if not any(file.resolve() in taken for file in source_files(source)[-1:])]


def _folded_lines(path: File, encoding: str) -> list[str]:
    return [fold(line).strip() for _, line in read_lines(Path(path), encoding) if line.strip()]


def _server_options(url: str | None, given: dict[str, Any]) -> ServerOptions | None:
    given = {name: value for name, value in given.items() if value is not None}
    if unknown := sorted(given.keys() - {field.name for field in fields(ServerOptions)}):
        raise StcError(f"There is no option {unknown[0]!r}: `stc index --help` lists them.")
    if url is None:
        if given:
            raise StcError(f"--{next(iter(given)).replace('_', '-')} is an option for a server: give --url too.")
        return None
    return ServerOptions(url=url, **given)


def _claim(path: Path, force: bool) -> None:
    """Make sure that we write only into an empty folder or a workspace."""
    # Judging can begin before there is an index.
    occupied = path.is_file() or (path.is_dir() and any(entry.name != "judgments" for entry in path.iterdir()))
    if occupied and not (path / MARKER).is_file():
        raise StcError(f"{path} is not a workspace (it has no {MARKER}) and not empty: choose another folder with -w.")
    if (path / "corpus" / MANIFEST).exists() and not force:
        raise StcError(f"{path} already holds a corpus: add --force to replace it, or choose another folder with -w.")
    path.mkdir(parents=True, exist_ok=True)
    (path / MARKER).touch()
