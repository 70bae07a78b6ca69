"""Corpora, topics and selection files, in the forms that users bring. docs/formats.md lists them."""

from indexer.read_options import FORMATS, ReadOptions
from indexer.readers.corpora import (
    preview,
    read_corpus,
    read_dialogues,
    read_referenced_dialogues,
)
from indexer.readers.previews import Preview
from indexer.readers.records import Dialogue
from indexer.readers.selection import Selection, read_selection
from indexer.readers.sources import Source, find_corpora, source_files, source_names
from indexer.readers.topics import read_topics

__all__ = [
    "FORMATS",
    "Dialogue",
    "Preview",
    "ReadOptions",
    "Selection",
    "Source",
    "find_corpora",
    "preview",
    "read_corpus",
    "read_dialogues",
    "read_referenced_dialogues",
    "read_selection",
    "read_topics",
    "source_files",
    "source_names",
]
