"""The corpus's distinct comments: where each first stands, how often it occurs, and whether it is fit to offer."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from indexer.corpus import Corpus
from indexer.hashing import Numbering, hashes
from indexer.strings import Strings
from indexer.text import display, names_account, reply_keys
from stc_core.parts import Part, save_arrays
from stc_core.progress import progress

_ADVERT = re.compile(
    r"https?://|www\.\w|(?:qq|扣扣|微信|[vV薇威]信|vx|电话|热线|手机号)号?[群:： ]{0,3}[a-z_]{0,12}\d{5}"
    r"|加我?(?:微信|[vV薇威]信|qq|扣扣)|求?互粉|求关注|关注我[的吧哦有]|[看进来]我的?(?:微博|主页|博客|相册)|点我头像"
    r"|欢迎(?:选购|订购|咨询|光临本|关注)|诚招|招代理|刷单|全场包邮|本店"
    r"|\b(?:click here|buy now|promo code|follow me (?:on|for|back)|check out my (?:channel|page|profile))\b",
    re.IGNORECASE,
)


def is_offerable(text: str) -> bool:
    """Not an advert, naming no account, and with something to show."""
    return bool(display(text)) and not names_account(text) and _ADVERT.search(text) is None


def _keys(texts: Sequence[str]) -> np.ndarray:
    return hashes(Strings.of(reply_keys(texts)))


def build_catalogue(corpus: Corpus, folder: Path) -> dict[str, Any]:
    total, numbering = corpus.counts["comment"], Numbering()
    entries, posts, offerable = np.empty(total, np.int32), np.empty(total, np.int32), np.empty(total, bool)
    with progress("Listing comments", total) as advance:
        for rows in corpus.row_batches("comment"):
            texts, partners = corpus.store.texts("comment", rows), corpus.store.partners("comment", rows)
            entries[rows] = numbering.add(_keys(texts))[0]
            posts[rows] = partners.values[partners.offsets[:-1]]
            offerable[rows] = [is_offerable(text) for text in texts]
            advance(len(rows))
    searchable = corpus.searchable["comment"]
    offerable[searchable:] = False
    preferred = np.argsort(~offerable, kind="stable")
    rows = preferred[np.unique(entries[preferred], return_index=True)[1]].astype(np.int32)
    numbering.save(folder, "texts")
    arrays = {"rows": rows, "posts": posts[rows], "offerable": offerable[rows], "counts": np.bincount(entries)}
    save_arrays(folder, {**arrays, "entries": entries})
    return {"distinct comments": len(rows), "fit to offer": int(offerable[rows].sum())}


class Catalogue:
    """An entry is a distinct comment. `entries` is by comment row; the other arrays are by entry."""

    def __init__(self, part: Part) -> None:
        self._numbering = Numbering.open(part.folder, "texts")
        self.entries = part.array("entries")
        self.rows, self.posts = part.array("rows"), part.array("posts")
        self.counts, self.offerable = part.array("counts"), part.array("offerable")

    def find(self, texts: Sequence[str]) -> np.ndarray:
        """Each text's entry, or -1."""
        return self._numbering.find(_keys(texts))
