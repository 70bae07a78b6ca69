"""Which of the given files, folders and objects make which corpora."""

import re
from collections.abc import Iterable, Mapping
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any

from indexer.readers.objects import InMemory, is_frame
from stc_core.errors import StcError
from stc_core.progress import log

Source = Path | tuple[Path, Path] | InMemory  # the tuple: the posts and the comments of a line-parallel corpus

_POST_WORD = re.compile(r"(?<![a-z])(posts?|quer(?:y|ies)|questions?|src|source)(?![a-z])|问题|帖子")
_COMMENT_WORD = re.compile(
    r"(?<![a-z])(cmnts?|comments?|responses?|resp|repl(?:y|ies)|answers?|tgt|target)(?![a-z])|回答|回复|评论"
)
_NTCIR = re.compile(r"(\w+-)*repos-id-(post|cmnt)(-\w+)?(\.txt|\.tsv)?(\.gz)?", re.IGNORECASE)
_NOT_A_CORPUS = re.compile(r"^[.~]|^(readme|licen[cs]e|terms)|\.(md|py|sh|zip|html|pdf)$|^(thumbs\.db|desktop\.ini)$")


def find_corpora(corpus: Any) -> list[Source]:
    """The corpora in a path, an object that holds records, or a list of either.

    Folders give their files, and two files named alike but for `post` and `comment` (or the like) are one corpus.
    """
    if isinstance(corpus, str | PathLike | Mapping) or is_frame(corpus):
        items = [corpus]
    elif not isinstance(corpus, Iterable) or isinstance(corpus, bytes):
        raise StcError(f"a corpus is a path, a data frame, or pairs or dicts in a list, not {type(corpus).__name__}")
    else:
        rest = iter(corpus)
        first = list(islice(rest, 1))
        if first and not (isinstance(first[0], str | PathLike) or is_frame(first[0])):
            return [InMemory(chain(first, rest), f"the {type(corpus).__name__}")]
        items = [*first, *rest]
    paths = [Path(item) for item in items if isinstance(item, str | PathLike)]
    objects = [InMemory(item, f"the {type(item).__name__}") for item in items if not isinstance(item, str | PathLike)]
    return [*_paired([file for path in paths for file in (_files_in(path) if path.is_dir() else [path])]), *objects]


def source_files(source: Source) -> list[Path]:
    return list(source) if isinstance(source, tuple) else [source] if isinstance(source, Path) else []


def source_names(source: Source) -> list[str]:
    return [source.name] if isinstance(source, InMemory) else [file.name for file in source_files(source)]


def _paired(files: list[Path]) -> list[Source]:
    halves = {key: file for file in files if (key := _other_words(file, _COMMENT_WORD))}
    sources: list[Source] = []
    for file in dict.fromkeys(files):
        key = _other_words(file, _POST_WORD)
        sources.append((file, halves.pop(key)) if key and halves.get(key, file) != file else file)
    paired = {source[1] for source in sources if isinstance(source, tuple)}
    return [source for source in sources if source not in paired]


def _other_words(file: Path, word: re.Pattern[str]) -> tuple[Path, str] | None:
    name = file.name.lower().removesuffix(".gz")
    found = list(word.finditer(name))
    return (file.parent, f"{name[: found[-1].start()]}*{name[found[-1].end() :]}") if found else None


def _files_in(folder: Path) -> list[Path]:
    try:
        files = sorted(file for file in folder.iterdir() if file.is_file())
    except OSError as error:
        raise StcError(f"cannot read {folder}: {error.strerror}") from None
    files = [file for file in files if not (file.suffix == ".gz" and file.with_suffix("") in files)]
    if repository := [file for file in files if _NTCIR.fullmatch(file.name)]:  # the others are topics and labels
        if len(repository) != 2 or not isinstance(_paired(repository)[0], tuple):
            raise StcError(
                f"{folder} holds {', '.join(file.name for file in repository)}; an NTCIR repository is one "
                "repos-id-post and one repos-id-cmnt, so add the missing file or name the two to read"
            )
        return repository
    files = [file for file in files if not _NOT_A_CORPUS.search(file.name.lower())]
    if not files:
        raise StcError(
            f"{folder} holds neither repos-id-post and repos-id-cmnt nor another corpus file; name the files"
        )
    log.info("%s: reading %s", folder, ", ".join(file.name for file in files))
    return files
