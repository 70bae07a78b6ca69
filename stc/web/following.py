"""Serving a workspace that other processes change."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from threading import Lock
from time import monotonic
from typing import TypeVar

from stc.workspace import Workspace
from stc_core.errors import StcError
from stc_core.parts import MANIFEST
from stc_core.progress import log

Result = TypeVar("Result")
RETRY_SECONDS = 2.0
_BLOCK_LIST = "blocked.json"


class Follower:
    """Each use first looks for a change, so nothing is served from a state older than the last finished command's.

    `ready` loads what must work in a new state. If it fails, the old state goes on serving and `problem` says why.
    """

    def __init__(self, workspace: Workspace, ready: Callable[[Workspace], None]) -> None:
        self.workspace, self._ready, self._lock = workspace, ready, Lock()
        self._paths = [str(workspace.path / name / MANIFEST) for name in ("corpus", *workspace.part_kinds)]
        self._paths.append(str(workspace.path / _BLOCK_LIST))
        self._seen = self._served = self._stamps()
        self._retry_at, self.problem = 0.0, ""
        self._name_state()
        if not workspace.corpus.folder.exists():  # replaced since it was opened
            self._seen = self._served = []

    def use(self, action: Callable[[Workspace], Result]) -> Result:
        """A search server drops the old build under a running request, which is then tried again on the new one."""
        workspace = self.current()
        while True:
            try:
                return action(workspace)
            except (StcError, OSError):
                failed, workspace = workspace, self.current()
                if workspace is failed:
                    raise

    def current(self) -> Workspace:
        with self._lock:
            stamps = self._stamps()
            if stamps != self._seen or (self.problem and monotonic() > self._retry_at):
                self._seen = stamps
                self._follow(stamps)
            return self.workspace

    def _follow(self, stamps: list[tuple[int, ...]]) -> None:
        old = self.workspace
        try:
            new = old if stamps[:-1] == self._served[:-1] else Workspace(old.path, old.server)
            self._ready(new)
        except Exception as error:
            if str(error) != self.problem:
                log.warning(f"Cannot follow the workspace, so state {self.state} goes on serving: {error}")
            self.problem, self._retry_at = str(error), monotonic() + RETRY_SECONDS
            if self._stamps() != stamps:  # it changed again under us
                self._seen = self._stamps()
                self._follow(self._seen)
            return
        self.workspace, self._served, self.problem = new, stamps, ""
        if new is not old:
            old.forget_parts()  # they refer back to it, which would keep the removed files mapped
        self._name_state()
        log.info(f"Serving state {self.state}: {new.corpus.counts['pair']:,} pairs.")

    def _stamps(self) -> list[tuple[int, ...]]:
        stamps: list[tuple[int, ...]] = []
        for path in self._paths:
            try:
                status = os.stat(path)  # noqa: PTH116 (several times faster)
                stamps.append((status.st_ino, status.st_mtime_ns, status.st_size))
            except OSError:
                stamps.append(())
        return stamps

    def _name_state(self) -> None:
        digest = hashlib.sha256(self.workspace.corpus.fingerprint.encode())
        for path in self._paths[1:]:
            with suppress(OSError), open(path, "rb") as file:  # noqa: PTH123
                digest.update(file.read())
        self.state, self.since = digest.hexdigest()[:16], datetime.now(UTC).isoformat(timespec="seconds")
