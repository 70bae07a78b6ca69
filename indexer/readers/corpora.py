"""Any corpus, as batches of pairs or as dialogues."""

from collections.abc import Iterator
from pathlib import Path

from indexer.files import TextFile
from indexer.pairs import PairBatch
from indexer.readers import delimited
from indexer.readers.json_corpus import read_json
from indexer.readers.json_values import looks_like_json
from indexer.readers.options import DEFAULTS, NAME_COLUMNS, ReadOptions
from indexer.readers.parallel import read_halves
from indexer.readers.records import Dialogue, Records, without_segmenter_spaces
from indexer.readers.sources import Source, find_corpora
from indexer.tables import find_table
from stc_core.errors import StcError


def read_corpus(path: str | Source, options: ReadOptions = DEFAULTS) -> Iterator[PairBatch]:
    """The pairs of a file, of a folder, or of one of the sources that `find_corpora` gave."""
    for name, records in _read(path, options):
        yield from records.pair_batches(name)


def read_parallel(posts: str | Path, comments: str | Path, options: ReadOptions = DEFAULTS) -> Iterator[PairBatch]:
    return read_corpus((Path(posts), Path(comments)), options)


def read_dialogues(path: str | Source, options: ReadOptions = DEFAULTS) -> Iterator[list[str]]:
    """Lists of two or more turns, none of them empty. A pair is a dialogue of two turns."""
    for _, records in _read(path, options):
        yield from filter(all, map(records.turns, range(len(records.posts))))


def read_referenced_dialogues(path: str | Source, options: ReadOptions = DEFAULTS) -> Iterator[Dialogue]:
    """The same dialogues, with all the acceptable replies that the file gives for each turn."""
    for _, records in _read(path, options):
        yield from records.dialogues()


def _read(path: str | Source, options: ReadOptions) -> Iterator[tuple[str, Records]]:
    for source in [path] if isinstance(path, tuple) else find_corpora([path]):
        if isinstance(source, tuple):
            name, stretches = str(source[1]), read_halves(*(TextFile(half, options.encoding) for half in source))
        else:
            name, stretches = str(source), _read_file(TextFile(source, options.encoding), options)
        for records in without_segmenter_spaces(stretches):
            yield name, records


def _read_file(file: TextFile, options: ReadOptions) -> Iterator[Records]:
    form = options.format
    if form == "json" or (form is None and looks_like_json(file)):
        return read_json(file, options)
    if form in (None, "table"):
        if table := find_table(file, options.columns, optional=("post_id", "comment_id")):
            return delimited.read_with_header(table)
        if named := [name for name in (options.post_column, options.comment_column) if name]:
            raise StcError(f"{file.path}: no header has {' and '.join(map(repr, named))}; check both columns' names")
        if form:
            raise StcError(f"{file.path}: no header names a post and a comment column; {NAME_COLUMNS}")
    if form == "eou" or (form is None and any(delimited.END_OF_TURN in line for line in file.head[:20])):
        return delimited.read_eou(file)
    if form == "csv":
        return delimited.read_turns(file, delimited.likeliest_delimiter(file.head, ",;"))
    if form == "tsv" or not any(line.strip() for line in file.head):
        return delimited.read_turns(file, "\t")
    return delimited.read_without_header(file)
