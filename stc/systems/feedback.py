"""Thumbs up and down. They are kept beside the judgments, train the rankers, and hold for every system at once."""

import json
import os
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from threading import Lock
from typing import Literal

from filelock import FileLock

from indexer.text import reply_keys
from stc_core.errors import StcError
from stc_core.protocols import Candidates, Context, Contexts, Withheld

Rating = Literal["up", "down"] | None  # None withdraws one
_GRADES = {"up": 1.0, "down": 0.0}


class Feedback:
    """A file with a JSON line a rating, which only grows. The last rating of a reply to a post stands."""

    def __init__(self, workspace: Path) -> None:
        self.path = workspace / "judgments" / "feedback.jsonl"
        self._lock, self._read = Lock(), (0, 0)  # the file's inode, and how many of its bytes we know
        self._ratings: dict[str, dict[str, tuple[tuple[str, ...], str, Rating]]] = {}  # by post, then by reply

    def record(self, context: Context, reply: str, rating: Rating, system: str | None = None) -> None:
        if rating not in (None, *_GRADES):
            raise StcError(f"The rating is {rating!r:.40}: give 'up', 'down', or None to withdraw one.")
        if not reply.strip() or not context[-1].strip():
            raise StcError("Feedback needs the post and the reply that it is about.")
        entry = {"context": list(context), "reply": reply, "rating": rating, "system": system}
        line = json.dumps(entry | {"time": datetime.now(UTC).isoformat(timespec="seconds")}, ensure_ascii=False)
        self.path.parent.mkdir(exist_ok=True)
        with FileLock(self.path.with_name(".feedback.lock")), self.path.open("a+b") as file:
            file.seek(max(file.tell() - 1, 0))
            torn = file.read(1) not in (b"", b"\n")  # by a kill or a full disk
            file.write(b"\n" * torn + line.encode(errors="replace") + b"\n")
            file.flush()
            os.fsync(file.fileno())

    def labels(self) -> dict[tuple[str, ...], dict[str, float]]:
        judged: dict[tuple[str, ...], dict[str, float]] = {}
        for replies in self._current().values():
            for context, text, rating in replies.values():
                if rating:
                    judged.setdefault(context, {})[text] = _GRADES[rating]
        return judged

    def refuse(self, contexts: Contexts) -> Sequence[str | None]:
        return [None] * len(contexts)

    def withhold(self, candidates: Candidates) -> Sequence[Withheld | None]:
        verdicts: list[Withheld | None] = [None] * len(candidates)
        if ratings := self._current():
            rated = [ratings.get(key) for key in candidates.contexts.once(_post_keys)]
            for at, key in enumerate(reply_keys(candidates.texts) if any(rated) else ()):
                if (found := (rated[candidates.owners[at]] or {}).get(key)) and found[2] == "down":
                    verdicts[at] = Withheld("thumbs down")
        return verdicts

    def _current(self) -> dict[str, dict[str, tuple[tuple[str, ...], str, Rating]]]:
        """Other processes write too, so whatever the file has gained is read first."""
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return {}
        with self._lock:
            if self._read[0] != status.st_ino or self._read[1] > status.st_size:
                self._read, self._ratings = (status.st_ino, 0), {}
            if self._read[1] < status.st_size:
                with self.path.open("rb") as file:
                    file.seek(self._read[1])
                    whole = file.read().rpartition(b"\n")
                self._read = status.st_ino, self._read[1] + len(whole[0]) + len(whole[1])
                self._take(whole[0].split(b"\n"))
            return self._ratings

    def _take(self, lines: list[bytes]) -> None:
        entries = []
        for line in lines:
            try:
                entry = json.loads(line)
                entries.append((tuple(entry["context"]), entry["reply"], entry["rating"]))
            except (ValueError, KeyError, TypeError):  # a torn line was never acknowledged
                continue
        posts, replies = _post_keys([entry[0] for entry in entries]), reply_keys([entry[1] for entry in entries])
        for post, reply, entry in zip(posts, replies, entries, strict=True):
            self._ratings.setdefault(post, {})[reply] = entry


def _post_keys(contexts: Sequence[Context]) -> list[str]:
    return reply_keys([context[-1] for context in contexts])
