"""Any corpus, as batches of pairs or as dialogues."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from indexer.files import TextFile
from indexer.pairs import PairBatch
from indexer.read_options import DEFAULTS, NAME_COLUMNS, ReadOptions
from indexer.readers import delimited
from indexer.readers.headed import find_header, numbered_columns, read_headed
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


def read_corpus(corpus: Any, options: ReadOptions = DEFAULTS) -> Iterator[PairBatch]:
    """The pairs of anything that `stc.index` takes, or of a source that `find_corpora` gave. Logs a preview of each."""
    for source in _sources(corpus):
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


def read_dialogues(path: str | Source, options: ReadOptions = DEFAULTS) -> Iterator[list[str]]:
    """Lists of two or more turns, none of them empty. A pair is a dialogue of two turns."""
    return (dialogue.turns for dialogue in read_referenced_dialogues(path, options))


def read_referenced_dialogues(path: str | Source, options: ReadOptions = DEFAULTS) -> Iterator[Dialogue]:
    """The same dialogues, with all the acceptable replies that the file gives for each turn."""
    for source in _sources(path):
        for records in _read(source, options):
            yield from records.dialogues()


def _sources(corpus: Any) -> list[Source]:
    are_halves = isinstance(corpus, tuple) and len(corpus) == 2 and all(isinstance(half, Path) for half in corpus)
    return [corpus] if are_halves or isinstance(corpus, InMemory) else find_corpora(corpus)


def _batches(source: Source, options: ReadOptions) -> Iterator[PairBatch]:
    name = source.name if isinstance(source, InMemory) else str(source[1] if isinstance(source, tuple) else source)
    for records in _read(source, options, as_pairs=True):
        yield from records.pair_batches(name)


def _read(source: Source, options: ReadOptions, as_pairs: bool = False) -> Iterator[Records]:
    if isinstance(source, InMemory):
        stretches = RecordReader(source.name, options, "record").read(source.values())
    elif isinstance(source, tuple):
        stretches = read_halves(*(TextFile(half, options.encoding, options.sheet) for half in source))
    else:
        stretches = _read_file(TextFile(source, options.encoding, options.sheet), options, as_pairs)
    return without_segmenter_spaces(stretches)


def _read_file(file: TextFile, options: ReadOptions, as_pairs: bool) -> Iterator[Records]:
    form, head = options.format, [line.strip() for line in file.head]
    if form == "yaml" or (form is None and file.is_named(".yml", ".yaml")):
        return RecordReader(str(file.path), options, "from line").read(read_yaml(file))
    if form == "json" or (form is None and looks_like_json(file)):
        return RecordReader(str(file.path), options).read(read_values(file))
    if form in (None, "table") and (headed := numbered_columns(file, options) or find_header(file, options)):
        return read_headed(*headed, options)
    if form == "table" or (form is None and options.named_columns):
        wanted = " and ".join(map(repr, options.named_columns)) or "a post and a comment"
        first = next(filter(None, head), "")[:200]
        raise StcError(
            f"{file.path}: no header with {wanted} makes pairs (the first line is {first!r}); {NAME_COLUMNS}"
        )
    if form in ("tsv", "csv", "bars") or not any(head):
        delimiter = delimited.likeliest_delimiter(file.head) if form == "csv" else "|" if form == "bars" else "\t"
        return delimited.read_turns(file, delimiter)
    form = form or next((name for name, known in FORMS.items() if known.fits(head)), None)
    # A table may have blank lines too.
    if not options.format and form in (None, "blocks") and (found := delimited.find_delimiter(file)):
        return delimited.read_without_header(file, found, options, as_pairs)
    if form is None:
        delimited.refuse_unknown_header(file, delimited.likeliest_delimiter(file.head))
        raise StcError(
            f"{file.path} has one text a line; if its other half is another file, give both as --posts FILE "
            "--comments FILE; if each line answers the one above, give --format blocks; or part the two with a tab"
        )
    return gather(FORMS[form].read(file), FORMS[form].reading)
