"""Weibo markup: what a reader is shown of a text, what a model reads, and when two replies are the same."""

import re
from collections.abc import Sequence

from indexer.text.folding import as_lines, blank_symbols, fold

_NAME = r"[\w\-·]{1,30}"
_REPOST_CHAIN = re.compile(r"[/／]{2} ?[@＠].*")
_REPLY_TO = re.compile(rf"回[复覆復] ?[@＠] ?{_NAME} ?[:：]?")
# An @ inside an e-mail address starts no mention.
_MENTION = re.compile(rf"[@＠](?:(?<![A-Za-z0-9].)|(?![A-Za-z0-9-]{{1,63}}\.[A-Za-z])){_NAME}[:：]?")
_LINK = re.compile(r"[Hh][Tt][Tt][Pp][Ss]?://[!#-&*-~]*")
_ADDED = re.compile(
    rf"(?<!http:)(?<!https:){_REPOST_CHAIN.pattern}|(?<![\u4e00-\u9fff])回[复覆復] ?[@＠] ?{_NAME} ?[:：]"
    rf"|^回[复覆復] ?[@＠]{_NAME}(?= |$)"
)
_EMOTICON = re.compile(r"\[[a-z0-9\u4e00-\u9fff]{1,8}\]")
_SPACES = re.compile(r" {2,}")
_DEFAULT_REPOST = "转发微博"


def _without_people_and_links(lines: str) -> str:
    if "@" in lines or "＠" in lines:
        for pattern in (_REPOST_CHAIN, _REPLY_TO, _MENTION):
            lines = pattern.sub(" ", lines)
    return _LINK.sub(" ", lines) if "://" in lines else lines


def display(text: str) -> str:
    """A reply as it is shown: whole and on one line, without what Weibo adds, a repost chain and "回复@name:"."""
    shown = text = text.replace("\n", " ")
    if "@" in text or "＠" in text:
        shown = _ADDED.sub(" ", text)
    return (shown if shown == text else _SPACES.sub(" ", shown)).strip()


def names_account(text: str) -> bool:
    return _MENTION.search(text) is not None


def plain_lines(texts: Sequence[str]) -> str:
    """The texts folded and without markup, one to a line."""
    lines = _without_people_and_links(fold(as_lines(texts)))
    return _EMOTICON.sub(" ", lines).replace("#", " ").replace(_DEFAULT_REPOST, " ")


def plain_many(texts: Sequence[str]) -> list[str]:
    """What a model reads: folded, without markup and emoticons, with punctuation."""
    return [" ".join(line.split()) for line in plain_lines(texts).split("\n")] if len(texts) else []


def plain(text: str) -> str:
    return plain_many([text])[0]


def reply_keys(texts: Sequence[str], plain: Sequence[str] | None = None) -> list[str]:
    """Keys that are equal for replies that differ only in case, script, spaces, punctuation or markup.

    `plain` saves time where `plain_many(texts)` is at hand.
    """
    if not len(texts):
        return []
    keys = blank_symbols(plain_lines(texts) if plain is None else "\n".join(plain)).replace(" ", "").split("\n")
    # A reply with no letters is told apart by its symbols.
    return [key or "".join(fold(display(text)).split()) for key, text in zip(keys, texts, strict=True)]


def reply_key(text: str) -> str:
    return reply_keys([text])[0]
