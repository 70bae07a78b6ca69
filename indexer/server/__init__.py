"""Elasticsearch or OpenSearch as the index and the pair store. docs/servers.md describes it.

The workspace's manifest names one build's indices, so replacing the manifest swaps a whole build in.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from indexer.server.location import Location, report_left_behind
from indexer.server.options import ServerOptions
from stc_core.extras import require_extra

if TYPE_CHECKING:
    from indexer.corpus import Corpus
    from indexer.server.back_end import ServerBackEnd

__all__ = ["ServerOptions", "check", "connect", "report_left_behind", "retire", "upload"]


def check(options: ServerOptions) -> None:
    """Fail now, and not after the corpus has been read, if the server does not answer or refuses us."""
    from indexer.server.client import Client

    Client(options).close()


def upload(corpus: Corpus, options: ServerOptions, previous: dict[str, Any] | None, home: Path) -> dict[str, Any]:
    """Load a new build beside the `previous` one, and return its location. `home` is the corpus part's folder."""
    from indexer.server.builds import make_build

    return make_build(corpus, options, Location.of(previous) if previous else None, home).as_json()


def retire(location: dict[str, Any], options: ServerOptions) -> None:
    """Drop this workspace's other builds, once the manifest names `location`."""
    from indexer.server.builds import retire_others

    retire_others(Location.of(location), options)


def connect(location: dict[str, Any], options: ServerOptions | None = None) -> ServerBackEnd:
    require_extra("elasticsearch", "This workspace is on a search server, and")
    from indexer.server.back_end import ServerBackEnd
    from indexer.server.client import Client

    place = Location.of(location)
    return ServerBackEnd(Client(place.options(options)), place)
