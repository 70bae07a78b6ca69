"""Where the server is, and how to sign in."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

from stc_core.errors import StcError
from stc_core.extras import require_extra

NAME = re.compile(r"[a-z0-9][a-z0-9_.-]{0,99}")


def from_environment(setting: str) -> str | None:
    return os.environ.get(f"STC_SERVER_{setting.upper()}") or None


@dataclass(frozen=True)
class ServerOptions:
    """Credentials that are given neither here nor in the address come from STC_SERVER_USER and the like."""

    url: str = ""  # when opening a workspace, its own by default
    name: str = "stc"  # the start of the indices' names
    shards: int = 1
    replicas: int | None = None  # None: one, if the cluster has a node for it
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    api_key: str | None = field(default=None, repr=False)
    ca_file: str | Path | None = None

    def __post_init__(self) -> None:
        require_extra("elasticsearch", "A search server")
        url, user, password = _split_address(self.url) if self.url else ("", None, None)
        settled = {"user": self.user or user, "password": self.password or password, "api_key": self.api_key}
        if not any(settled.values()):
            settled = {setting: from_environment(setting) for setting in settled}
        elif not settled["api_key"]:
            settled |= {setting: settled[setting] or from_environment(setting) for setting in ("user", "password")}
        settled |= {"url": url, "ca_file": str(self.ca_file or from_environment("ca_file") or "") or None}
        for setting, value in settled.items():
            object.__setattr__(self, setting, value)

        if not NAME.fullmatch(self.name):
            raise StcError(f"{self.name!r} cannot start an index's name: use lower-case letters, digits, '-' and '_'.")
        if self.shards < 1 or (self.replicas or 0) < 0:
            raise StcError("An index needs 1 or more shards and 0 or more replicas.")
        if self.api_key and not re.fullmatch(r"[!-~]+", self.api_key.strip()):
            raise StcError("The API key holds a space or another odd character: give its encoded form, or id:key.")
        if not self.api_key and bool(self.user) != bool(self.password):
            raise StcError("Signing in takes a user and a password: set both STC_SERVER_USER and STC_SERVER_PASSWORD.")


def _split_address(url: str) -> tuple[str, str | None, str | None]:
    """The address without its credentials, and those. A bad address is not quoted, since it may hold a password."""
    try:
        parts = urlsplit(url.strip())
        good = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        good = False
    if not good or parts.query or parts.fragment or re.search(r"[@\s]", parts.path):
        raise StcError(
            "The server's address must look like http://localhost:9200 or https://host:port/path; "
            "give a password through STC_SERVER_PASSWORD."
        )
    address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"
    return address, unquote(parts.username or "") or None, unquote(parts.password or "") or None
