"""What a workspace's manifest says about its build on a server. It holds no secret."""

import re
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from indexer.server.options import NAME, ServerOptions, from_environment
from stc_core.errors import StcError
from stc_core.progress import log
from stc_core.protocols import FIELDS

LOOPBACK = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Location:
    url: str
    name: str
    owner: str  # the workspace that made it
    build: str  # random, so that no two builds ever share an index's name
    shards: int  # 0 on a serverless cluster, which chooses for itself
    documents: dict[str, int]
    probe: dict[str, Any] | None  # a field, a term and its best score on the embedded index
    ca_file: str | None = None
    replicas: int | None = None

    @classmethod
    def of(cls, facts: dict[str, Any]) -> "Location":
        try:
            location = cls(**facts)
            # These go into addresses, where a comma or a star would reach other indices.
            if NAME.fullmatch(location.name) and re.fullmatch(r"[0-9a-f]+", location.owner + location.build):
                return location
        except TypeError:
            pass
        raise StcError("The workspace's record of its server is damaged: run `stc index --force` again.")

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    def index(self, table: str) -> str:
        return f"{self.name}-{self.owner}-{self.build}-{table}"

    @property
    def indices(self) -> list[str]:
        return [self.index(table) for table in FIELDS]

    @property
    def mark(self) -> dict[str, str]:
        """Written into each index's mapping. An index without it is not ours, whatever its name."""
        return {"owner": self.owner, "build": self.build}

    def options(self, given: ServerOptions | None) -> ServerOptions:
        options = given or ServerOptions()
        named = options.url or from_environment("url")
        options = replace(options, url=named or self.url)
        # Anyone can write a manifest, so it does not get to choose where a user's secrets go.
        if not named and (options.password or options.api_key) and urlsplit(options.url).hostname not in LOOPBACK:
            raise StcError(
                f"This workspace names the server {options.url}. To send it your credentials, "
                "set STC_SERVER_URL to that address."
            )
        if not options.ca_file and self.ca_file and options.url == self.url and Path(self.ca_file).is_file():
            return replace(options, ca_file=self.ca_file)
        return options


def report_left_behind(location: dict[str, Any] | None) -> None:
    if location:
        place = Location.of(location)
        log.warning(
            "%s on %s are left as they are: delete them if no workspace uses them.", place.index("*"), place.url
        )
