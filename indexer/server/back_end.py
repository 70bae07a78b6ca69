"""The Index and Store protocols on one build's indices."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from indexer.server.client import Client, ServerError
from indexer.server.documents import keys, unpack
from indexer.server.location import Location
from stc_core.protocols import K1, MAX_HITS, Field, Hits, Queries, Side
from stc_core.ragged import Ragged, offsets_of

QUERIES_A_REQUEST = 32
HITS_A_REQUEST = 20_000
ROWS_A_REQUEST = 2000
REMEMBERED_IDS = 50_000
_NOTHING_STORED = {"_source": False, "stored_fields": "_none_"}
_REBUILD = "run `stc index --force` again"


def marks(client: Client, indices: str) -> dict[str, dict[str, str]]:
    """The marks of those indices that have one."""
    answer = client.request("GET", f"/{indices}/_mapping?filter_path=*.mappings._meta.stc")
    return {index: about["mappings"]["_meta"]["stc"] for index, about in answer.items()}


class ServerBackEnd:
    def __init__(self, client: Client, location: Location) -> None:
        self._client, self._location = client, location
        self._recent_ids: dict[tuple[Side, int], str] = {}
        self._scale = 1.0
        self._check_build()
        if probe := location.probe:
            query = Queries(Ragged.of([[probe["term"]]]), np.ones(1, np.float32))
            if self.search(query, probe["field"], 1).scores.values.sum() > probe["score"] * (K1 + 1) ** 0.5:
                self._scale = 1 / (K1 + 1)

    def _check_build(self) -> None:
        client, location = self._client, self._location
        found = marks(client, ",".join(location.indices))
        for index in location.indices:
            if found.get(index) != location.mark:
                raise ServerError(f"{client.url}: {index} is not the index that this workspace made: {_REBUILD}.")
        count = client.request("GET", f"/{','.join(location.indices)}/_count")["count"]
        if count != (loaded := sum(location.documents.values())):
            raise ServerError(f"{client.url}: {location.index('*')} hold {count} documents, not {loaded}: {_REBUILD}.")

    def search(self, queries: Queries, field: Field, k: int) -> Hits:
        k = max(1, min(k, self._location.documents[field]))
        if k > MAX_HITS:
            raise ServerError(f"A server gives at most {MAX_HITS:,} hits a query: ask for fewer.")
        terms, weights, bounds = queries.terms.values.tolist(), queries.weights.tolist(), queries.terms.offsets.tolist()
        asked = np.flatnonzero(queries.terms.lengths).tolist()
        step = max(1, min(QUERIES_A_REQUEST, HITS_A_REQUEST // k))

        def body(query: int) -> dict[str, Any]:
            places = range(bounds[query], bounds[query + 1])
            clauses = [{"term": {"words": {"value": str(terms[at]), "boost": weights[at]}}} for at in places]
            found = {"query": {"bool": {"should": clauses}}, "sort": ["_score", "row"]}
            return {**found, "size": k, "track_total_hits": False, **_NOTHING_STORED}

        def search_from(start: int) -> list[np.ndarray]:
            bodies = [body(query) for query in asked[start : start + step]]
            answers = self._client.search(self._location.index(field), bodies, whole_idf=self._location.shards != 1)
            return [np.array([hit["sort"] for hit in hits.get("hits", ())]).reshape(-1, 2) for hits in answers]

        lists = [hits for part in self._client.map(search_from, range(0, len(asked), step)) for hits in part]
        lengths = np.zeros(len(queries.terms), np.int64)
        lengths[asked] = [len(hits) for hits in lists]
        scores, rows = np.concatenate([np.empty((0, 2)), *lists]).T
        offsets = offsets_of(lengths)
        return Hits(Ragged(rows.astype(np.int32), offsets), Ragged((scores * self._scale).astype(np.float32), offsets))

    def texts(self, side: Side, rows: np.ndarray) -> list[str]:
        hits = self._fetch(side, rows, {"_source": ["id", "text"]})
        if len(self._recent_ids) > REMEMBERED_IDS:
            self._recent_ids = {}
        # Whoever shows replies asks for their ids next.
        self._recent_ids.update({(side, hit["sort"][0]): hit["_source"]["id"] for hit in hits[:REMEMBERED_IDS]})
        return [hit["_source"]["text"] for hit in hits]

    def ids(self, side: Side, rows: np.ndarray) -> list[str]:
        recent, wanted = self._recent_ids, np.asarray(rows, np.int64).tolist()
        ids = {row: recent[side, row] for row in wanted if (side, row) in recent}
        hits = self._fetch(side, np.array([row for row in wanted if row not in ids]), {"_source": ["id"]})
        ids.update((hit["sort"][0], hit["_source"]["id"]) for hit in hits)
        return [ids[row] for row in wanted]

    def terms(self, side: Side, rows: np.ndarray) -> Ragged:
        return self._packed(side, rows, "terms")

    def partners(self, side: Side, rows: np.ndarray) -> Ragged:
        return self._packed(side, rows, "links")

    def pairs(self, rows: np.ndarray) -> np.ndarray:
        return self._packed("pair", rows, "links").values.reshape(-1, 2)

    def find(self, side: Side, ids: Sequence[str]) -> np.ndarray:
        wanted = keys(ids)
        hits = self._look_up(side, "key", sorted(set(wanted)), {"docvalue_fields": ["row"], **_NOTHING_STORED})
        return np.array([hits[key]["fields"]["row"][0] if key in hits else -1 for key in wanted], np.int32)

    def _packed(self, table: Field, rows: np.ndarray, name: str) -> Ragged:
        hits = self._fetch(table, rows, {"docvalue_fields": [name], **_NOTHING_STORED})
        return unpack([hit["fields"][name][0] if "fields" in hit else "" for hit in hits])

    def _fetch(self, table: Field, rows: np.ndarray, parts: dict[str, Any]) -> list[dict[str, Any]]:
        rows = np.asarray(rows, np.int64)
        hits = self._look_up(table, "row", np.unique(rows).tolist(), parts)
        try:
            return [hits[row] for row in rows.tolist()]
        except KeyError as row:
            raise ServerError(
                f"{self._client.url}: {self._location.index(table)} lacks row {row}: {_REBUILD}."
            ) from None

    def _look_up(self, table: Field, by: str, values: list[int], parts: dict[str, Any]) -> dict[int, dict[str, Any]]:
        """The documents by their value. A search, unlike a multi-get, can read doc values."""

        def look_up_from(start: int) -> list[dict[str, Any]]:
            some = values[start : start + ROWS_A_REQUEST]
            query = {"constant_score": {"filter": {"terms": {by: some}}}}
            body = {"query": query, "sort": [by], "size": len(some), "track_total_hits": False, **parts}
            return self._client.search(self._location.index(table), [body])[0].get("hits", [])

        answers = self._client.map(look_up_from, range(0, len(values), ROWS_A_REQUEST))
        return {hit["sort"][0]: hit for hits in answers for hit in hits}
