"""Loading a build beside the live one, and dropping the builds that a workspace no longer needs."""

import hashlib
import secrets
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from indexer.corpus import Corpus
from indexer.server.back_end import ServerBackEnd, marks
from indexer.server.client import Client, ServerError
from indexer.server.documents import actions, index_definition
from indexer.server.location import Location, report_left_behind
from indexer.server.options import ServerOptions
from stc_core.errors import StcError
from stc_core.parts import replace_file
from stc_core.progress import log, progress
from stc_core.protocols import FIELDS, Field
from stc_core.ragged import Ragged

ROWS_A_BULK = 4000
BYTES_A_BULK = 5 * 2**20  # some hosted clusters take no more than 10 MB
MERGE_TIMEOUT, MERGE_POLL = 3600.0, 0.25  # seconds


def make_build(corpus: Corpus, options: ServerOptions, previous: Location | None, home: Path) -> Location:
    location = Location(
        url=options.url,
        name=options.name,
        owner=_owner(home),
        build=new_build_name(),
        shards=options.shards,
        documents={table: corpus.counts[table] for table in FIELDS},
        probe=_probe(corpus),
        replicas=options.replicas,
        ca_file=str(Path(options.ca_file).resolve()) if options.ca_file else None,
    )
    with closing(Client(options)) as client:
        live = previous.build if previous else None
        found = _drop_builds(client, location.owner, keep=live)
        try:
            location = _create_all(client, replace(location, shards=0) if client.serverless else location)
            with progress("Loading the server", sum(location.documents.values())) as advance:
                for table in FIELDS:
                    for count in _load(client, corpus, location, table):
                        advance(count)
            _finish(client, location, options.replicas)
            ServerBackEnd(client, location)  # counts the documents and tries a search
        except BaseException:
            with suppress(StcError), closing(Client(options)) as impatient:  # or else next time
                _drop_builds(impatient, location.owner, keep=live)
            raise
    if previous and not found:
        report_left_behind(previous.as_json())
    return location


def retire_others(location: Location, options: ServerOptions) -> None:
    try:
        with closing(Client(options)) as client:
            _drop_builds(client, location.owner, keep=location.build)
    except ServerError as error:
        log.warning("The new build is in use, but the old one stays until the next `stc index`: %s", error)


def new_build_name() -> str:
    return secrets.token_hex(6)


def _owner(home: Path) -> str:
    """Stays when the workspace is renamed. A copy has another inode and a new workspace another token."""
    path = home / "server-owner"
    if not path.exists():
        with replace_file(path) as temporary:
            temporary.write_text(secrets.token_hex(16))
    return hashlib.sha256(b"%b %d" % (path.read_bytes(), path.stat().st_ino)).hexdigest()[:12]


def _probe(corpus: Corpus) -> dict[str, Any] | None:
    """A search whose answer we know. Versions differ in whether BM25 has the factor k1 + 1, so we measure it."""
    for field in FIELDS:
        if len(known := np.flatnonzero(corpus.df(field))):
            term = int(known[np.argmin(corpus.df(field)[known])])
            hits = corpus.index.search(corpus.queries(Ragged.of([[term]])), field, 1)
            return {"field": field, "term": term, "score": float(hits.scores.values[0])}
    return None


def _drop_builds(client: Client, owner: str, keep: str | None) -> bool:
    """Delete what bears this owner's mark and the name that goes with it. Returns whether `keep` is there."""
    kept = False
    for index, mark in marks(client, f"*-{owner}-*").items():
        names = tuple(f"-{owner}-{mark.get('build')}-{table}" for table in FIELDS)
        if mark.get("owner") != owner or not index.endswith(names):
            continue
        if mark["build"] == keep:
            kept = True
        else:
            client.request("DELETE", f"/{index}?ignore_unavailable=true")
    return kept


def _create_all(client: Client, location: Location) -> Location:
    """An account that may not see the server's version learns only here that it is serverless."""
    try:
        for table in FIELDS:
            _create(client, location, table)
    except ServerError as error:
        if not location.shards or "serverless mode" not in str(error):
            raise
        return _create_all(client, replace(location, shards=0))
    return location


def _create(client: Client, location: Location, table: Field) -> None:
    index = location.index(table)
    try:
        client.request("PUT", f"/{index}", index_definition(location))
    except ServerError as error:
        if error.kind != "resource_already_exists_exception":
            raise
        if marks(client, index).get(index) != location.mark:  # it is ours if only the first answer was lost
            raise ServerError(f"{client.url} already has an index {index} that stc did not make: try again.") from None


def _load(client: Client, corpus: Corpus, location: Location, table: Field) -> Iterator[int]:
    total = location.documents[table]

    def load_from(start: int) -> int:
        lines = actions(corpus, table, np.arange(start, min(start + ROWS_A_BULK, total)))
        parts = np.cumsum([len(line) for line in lines]) // BYTES_A_BULK
        bounds = [0, *(np.flatnonzero(np.diff(parts)) + 1).tolist(), len(lines)]
        for first, last in zip(bounds, bounds[1:], strict=False):
            client.bulk(location.index(table), lines[first:last])
        return len(lines)

    return client.map(load_from, range(0, total, ROWS_A_BULK))


def _finish(client: Client, location: Location, replicas: int | None) -> None:
    indices = ",".join(location.indices)
    client.request("POST", f"/{indices}/_refresh")
    if not location.shards:  # serverless: it merges and replicates by itself
        return
    with progress("Merging on the server"):
        try:
            _merge(client, indices)
        except ServerError as error:
            log.warning("The build is complete, but may not be merged, which slows searches: %s", error)
    client.request("POST", f"/{indices}/_refresh")
    copies = {"auto_expand_replicas": "0-1"} if replicas is None else {"number_of_replicas": replicas}
    client.request("PUT", f"/{indices}/_settings", {"index": copies})


def _merge(client: Client, indices: str) -> None:
    """Merging speeds every later search, and drops the doubles of a retried load, which would skew IDF."""
    target, deadline = f"/{indices}/_forcemerge?max_num_segments=1", time.monotonic() + MERGE_TIMEOUT
    try:  # as a task, because a proxy cuts long calls off
        task = client.request("POST", f"{target}&wait_for_completion=false").get("task")
        while task and not client.request("GET", f"/_tasks/{quote(str(task), safe=':')}").get("completed"):
            if time.monotonic() > deadline:
                log.warning("The server is still merging; searches are slower until it has finished.")
                return
            time.sleep(MERGE_POLL)
    except ServerError:  # an older server, or an account that may not watch tasks
        client.request("POST", target, timeout=MERGE_TIMEOUT)
