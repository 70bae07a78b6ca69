"""Which of the given files and folders make which corpora."""

import re
from collections.abc import Iterable
from pathlib import Path

from stc_core.errors import StcError
from stc_core.progress import log

Source = Path | tuple[Path, Path]  # one file, or the posts and the comments of a line-parallel corpus

_POST_WORD = re.compile(r"(?<![a-z])(posts?|quer(?:y|ies)|questions?|src|source)(?![a-z])|问题|帖子")
_COMMENT_WORD = re.compile(
    r"(?<![a-z])(cmnts?|comments?|responses?|resp|repl(?:y|ies)|answers?|tgt|target)(?![a-z])|回答|回复|评论"
)
_NOT_A_CORPUS = re.compile(r"^[.~]|^(readme|licen[cs]e|terms)|\.(md|py|sh|zip|html|pdf)$|^(thumbs\.db|desktop\.ini)$")


def find_corpora(paths: Iterable[str | Path]) -> list[Source]:
    """Folders give their files, and two files named alike but for `post` and `comment` (or the like) are one corpus."""
    files = [file for path in map(Path, paths) for file in (_files_in(path) if path.is_dir() else [path])]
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
    ntcir = {
        name: [file for file in files if re.fullmatch(rf"{name}(\.txt|\.tsv)?(\.gz)?", file.name)]
        for name in ("repos-id-post", "repos-id-cmnt")
    }
    if any(ntcir.values()):  # its other files are topics and labels
        for name, found in ntcir.items():
            if not found:
                raise StcError(f"{folder} lacks {name}; an NTCIR folder holds both repos-id-post and repos-id-cmnt")
        return [found[0] for found in ntcir.values()]
    files = [file for file in files if not _NOT_A_CORPUS.search(file.name.lower())]
    if not files:
        raise StcError(
            f"{folder} holds neither repos-id-post and repos-id-cmnt nor another corpus file; name the files"
        )
    log.info("%s: reading %s", folder, ", ".join(file.name for file in files))
    return files
