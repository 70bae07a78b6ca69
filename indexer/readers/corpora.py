"""Any corpus, as batches of pairs or as dialogues."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from indexer.files import TextFile
from indexer.pairs import PairBatch
from indexer.read_options import DEFAULTS, NAME_COLUMNS, ReadOptions
from indexer.readers import delimited
from indexer.readers.headed import find_header, read_headed
from indexer.readers.json_values import looks_like_json, read_values
from indexer.readers.objects import InMemory
from indexer.readers.parallel import read_halves
from indexer.readers.previews import Preview
from indexer.readers.records import Dialogue, Records, gather, without_segmenter_spaces
from indexer.readers.sources import Source, find_corpora, source_names
from indexer.readers.structured import RecordReader
from indexer.readers.transcripts import FORMS
from indexer.readers.yaml_values import read_yaml
from stc_core.errors import StcError
from stc_core.progress import log


def read_pairs(corpus: Any, options: ReadOptions = DEFAULTS) -> Iterator[PairBatch]:
    """The pairs of anything that `stc.index` takes: paths, data frames, data sets, or pairs or dicts in an iterable."""
    for source in find_corpora(corpus):
        yield from read_corpus(source, options)


def read_corpus(path: str | Source, options: ReadOptions = DEFAULTS) -> Iterator[PairBatch]:
    """The pairs of a file, of a folder, or of one of the sources that `find_corpora` gave. Logs a preview of each."""
    for source in _sources(path):
        shown = False
        for batch in _batches(source, options):
            if not shown and (found := Preview.of(batch)).pairs:
                log.info("%s", found)
                shown = True
            yield batch


def preview(source: Source, options: ReadOptions = DEFAULTS) -> Preview:
    """Reads no further than the first batch that holds a pair."""
    for batch in _batches(source, options):
        if (found := Preview.of(batch)).pairs:
            return found
    raise StcError(f"{' and '.join(source_names(source))}: no pair has both a post and a comment")


def read_parallel(posts: str | Path, comments: str | Path, options: ReadOptions = DEFAULTS) -> Iterator[PairBatch]:
    return read_corpus((Path(posts), Path(comments)), options)


def read_dialogues(path: str | Source, options: ReadOptions = DEFAULTS) -> Iterator[list[str]]:
    """Lists of two or more turns, none of them empty. A pair is a dialogue of two turns."""
    for source in _sources(path):
        for records in _read(source, options):
            yield from filter(all, map(records.turns, range(len(records.posts))))


def read_referenced_dialogues(path: str | Source, options: ReadOptions = DEFAULTS) -> Iterator[Dialogue]:
    """The same dialogues, with all the acceptable replies that the file gives for each turn."""
    for source in _sources(path):
        for records in _read(source, options):
            yield from records.dialogues()


def _sources(path: str | Source) -> list[Source]:
    return [path] if isinstance(path, tuple | InMemory) else find_corpora(path)


def _batches(source: Source, options: ReadOptions) -> Iterator[PairBatch]:
    name = source.name if isinstance(source, InMemory) else str(source[1] if isinstance(source, tuple) else source)
    for records in _read(source, options):
        yield from records.pair_batches(name)


def _read(source: Source, options: ReadOptions) -> Iterator[Records]:
    if isinstance(source, InMemory):
        stretches = RecordReader(source.name, options, "record").read(source.values())
    elif isinstance(source, tuple):
        stretches = read_halves(*(TextFile(half, options.encoding, options.sheet) for half in source))
    else:
        stretches = _read_file(TextFile(source, options.encoding, options.sheet), options)
    return without_segmenter_spaces(stretches)


def _read_file(file: TextFile, options: ReadOptions) -> Iterator[Records]:
    form = options.format
    if form == "yaml" or (form is None and {".yml", ".yaml"} & {each.lower() for each in file.path.suffixes[-2:]}):
        return RecordReader(str(file.path), options, "from line").read(read_yaml(file))
    if form == "json" or (form is None and looks_like_json(file)):
        return RecordReader(str(file.path), options).read(read_values(file))
    if form in (None, "table") and (headed := find_header(file, options)):
        return read_headed(*headed, options)
    head = [line.strip() for line in file.head]
    if form == "table" or (form is None and options.named_columns):
        wanted = " and ".join(map(repr, options.named_columns)) or "a post and a comment"
        first = next(filter(None, head), "")[:200]
        raise StcError(
            f"{file.path}: no header with {wanted} makes pairs (the first line is {first!r}); {NAME_COLUMNS}"
        )
    if form == "tsv" or not any(head):
        return delimited.read_turns(file, "\t")
    if form == "csv":
        return delimited.read_turns(file, delimited.likeliest_delimiter(file.head))
    if form is None:
        delimiter = delimited.find_delimiter(file)
        # A table may have blank lines, and a tab beats a bar: those two forms come last.
        outranked = {"\t": ("bars", "blocks"), None: ()}.get(delimiter, ("blocks",))
        form = next((name for name, known in FORMS.items() if name not in outranked and known.fits(head)), None)
        if form is None and delimiter:
            return delimited.read_without_header(file, delimiter, options)
    if form is None:
        delimited.refuse_unknown_header(file, delimited.likeliest_delimiter(file.head))
        raise StcError(
            f"{file.path} has one text a line; if its other half is another file, give both as --posts FILE "
            "--comments FILE; if each line answers the one above, give --format blocks; or part the two with a tab"
        )
    return gather(FORMS[form].read(file), FORMS[form].reading)
