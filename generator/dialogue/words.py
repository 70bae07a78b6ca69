"""Turns as words, each marked if it may be a keyword: a noun, verb or adjective that is no stop word."""

from collections.abc import Callable, Iterable
from functools import cache

from generator.tokens import split
from indexer.text import Pipeline, plain
from indexer.text.segmenters import jieba_tokenizer

Tagger = Callable[[str], Iterable[tuple[str, str]]]
CONTENT_TAGS = {"zh": ("n", "v", "a"), "en": ("NN", "VB", "JJ")}  # prefixes of jieba's tags, and of Penn's


def marked_words(text: str, pipeline: Pipeline) -> list[tuple[str, bool]]:
    tagger = _chinese_tagger(pipeline.user_dictionary) if pipeline.language == "zh" else _english_tagger()
    tags, stop_words = CONTENT_TAGS[pipeline.language], pipeline.stop_words
    tagged = ((word, tag) for word, tag in tagger(text) if word.strip())
    return [(word, tag.startswith(tags) and word.isalpha() and word not in stop_words) for word, tag in tagged]


@cache
def _english_tagger() -> Tagger:
    from textblob.en import parser  # the pattern tagger, whose lexicon is in the package

    return lambda text: parser.find_tags(split(text))


@cache
def _chinese_tagger(user_dictionary: tuple[str, ...]) -> Tagger:
    if user_dictionary:
        tokenizer = jieba_tokenizer(user_dictionary)
        from jieba.posseg import POSTokenizer

        tag = POSTokenizer(tokenizer).cut
    else:
        from rjieba import tag  # type: ignore[no-redef]
    return lambda text: tag(plain(text))
