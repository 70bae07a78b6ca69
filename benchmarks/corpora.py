"""The benchmarks' inputs, from a data folder laid out as runs/README.md describes."""

from pathlib import Path

import stc
from indexer.readers import read_topics


def heldout_posts(data: Path) -> list[str]:
    return list(read_topics(data / "weibo" / "heldout-id-post", "utf-8").values())


def large_workspace(data: Path, folder: Path) -> stc.Workspace:
    """The distinct comments of weibo-large, indexed once and then kept in `folder`."""
    if (folder / "corpus" / "manifest.json").exists():
        return stc.open(folder)
    return stc.index(sorted((data / "weibo-large").glob("*.jsonl.gz")), folder, search_only=True)
