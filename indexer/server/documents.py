"""How posts, comments and pairs look on the server.

A document's `words` are its term ids, which the whitespace analyser takes as they are: no plug-in is needed, and no
user's text ever stands in a query. What rankers fetch by the thousand is kept as doc values, which need no unpacking.
"""

import base64
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import orjson

from indexer.hashing import hashes
from indexer.server.location import Location
from indexer.strings import Strings
from stc_core.protocols import K1, B, Field
from stc_core.ragged import Ragged, offsets_of

if TYPE_CHECKING:
    from indexer.corpus import Corpus

_PACKED = {"type": "binary", "doc_values": True}
_PROPERTIES = {
    "row": {"type": "integer"},
    "words": {"type": "text", "analyzer": "whitespace", "index_options": "freqs", "similarity": "stc"},
    "key": {"type": "long"},  # the hash of the id, which may be too long to index
    "terms": _PACKED,
    "links": _PACKED,  # a text's partners, or a pair's post and comment
}


def index_definition(location: Location) -> dict[str, Any]:
    """`id` and `text` are in the source alone. Replicas come after loading."""
    layout = {"number_of_shards": location.shards, "number_of_replicas": 0, "refresh_interval": -1}
    settings = {
        **(layout if location.shards else {}),
        "similarity": {"stc": {"type": "BM25", "k1": K1, "b": B}},
    }
    mappings = {"dynamic": False, "_meta": {"stc": location.mark}, "properties": _PROPERTIES}
    return {"settings": settings, "mappings": mappings}


def actions(corpus: "Corpus", table: Field, rows: np.ndarray) -> list[bytes]:
    """The bulk lines that store these rows."""
    store = corpus.store
    columns: dict[str, list[Any]] = {"row": rows.tolist()}
    if table == "pair":
        pairs = store.pairs(rows)
        posts, comments = _words(store.terms("post", pairs[:, 0])), _words(store.terms("comment", pairs[:, 1]))
        columns["words"] = [f"{post} {comment}" for post, comment in zip(posts, comments, strict=True)]
        columns["links"] = _pack(pairs)
    else:
        terms, ids = store.terms(table, rows), store.ids(table, rows)
        columns |= {"id": ids, "text": store.texts(table, rows), "words": _words(terms), "key": keys(ids)}
        columns |= {"terms": _pack(terms), "links": _pack(store.partners(table, rows))}
    for at in np.flatnonzero(rows >= corpus.searchable[table]):
        columns["words"][at] = None
    return [
        b'{"index":{"_id":"%d"}}\n%b\n' % (values[0], orjson.dumps(dict(zip(columns, values, strict=True))))
        for values in zip(*columns.values(), strict=True)
    ]


def keys(ids: Iterable[str]) -> list[int]:
    return hashes(Strings.of(list(ids))).view(np.int64).tolist()


def unpack(packed: list[str]) -> Ragged:
    rows = [base64.b64decode(row + "==") for row in packed]  # some versions leave the padding out
    values = np.frombuffer(b"".join(rows), "<i4").astype(np.int32)
    return Ragged(values, offsets_of([len(row) // 4 for row in rows]))


def _pack(rows: Iterable[np.ndarray]) -> list[str | None]:
    return [base64.b64encode(row.astype("<i4", copy=False).tobytes()).decode() or None for row in rows]


def _words(terms: Ragged) -> list[str]:
    return [" ".join(words) for words in terms.split(list(map(str, terms.values.tolist())))]
