"""The post that a text answers in the corpus, found by the text alone."""

import re

import numpy as np

from indexer.corpus import Corpus
from indexer.derived import Arrays, Derivation, Texts
from indexer.hashing import hashes
from indexer.strings import Strings
from indexer.text import names_account, reply_keys

_LINK = re.compile(r"https?://|www\.\w", re.IGNORECASE)


def _keys(texts: Texts) -> np.ndarray:
    return hashes(Strings.of(reply_keys(texts, texts.plain)))


def _comment_keys(texts: Texts, survey: Arrays) -> Arrays:
    marked = [names_account(text) or _LINK.search(text) is not None for text in texts]
    return {"keys": _keys(texts), "marked": np.array(marked, bool)}


def _sorted_keys(corpus: Corpus, arrays: Arrays) -> Arrays:
    """Of the comments with one text, the first that is a reply and has neither a mention nor a link stands for all."""
    keys = arrays["comment.keys"]
    rows = np.lexsort((arrays["comment.marked"] | (np.arange(len(keys)) >= corpus.searchable["comment"]), keys))
    return {"keys": keys[rows], "rows": rows.astype(np.int32)}


CATALOGUE = Derivation("1", comment=_comment_keys, summary=_sorted_keys)


def source_posts(corpus: Corpus, catalogue: Arrays, texts: Texts) -> np.ndarray:
    """Each text's post row, or -1."""
    keys, wanted = catalogue["keys"], _keys(texts)
    places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
    partners = corpus.store.partners("comment", catalogue["rows"][places])
    return np.where(keys[places] == wanted, partners.values[partners.offsets[:-1]], -1)
