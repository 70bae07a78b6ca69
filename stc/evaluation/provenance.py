"""The small JSON file beside a run that says what made it, and the folder that keeps replaced runs."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from stc_core.outputs import check_output, marked, write_output
from stc_core.progress import log

SUFFIX = ".provenance.json"
EARLIER = "earlier"
PROVENANCE_FILE = marked("a run's provenance", b'"run_sha256"')
T = TypeVar("T")


def provenance_path(run: Path) -> Path:
    return run.with_name(run.name.removesuffix(".gz").removesuffix(".txt") + SUFFIX)


def only_runs(given: Iterable[T]) -> list[T]:
    """`runs/*` also matches what stands beside the runs."""

    def beside(path: Path) -> bool:
        return path.name.endswith(SUFFIX) or (path.name == EARLIER and path.is_dir())

    return [each for each in given if not (isinstance(each, str | Path) and beside(Path(each)))]


def digest(lines: Iterable[str]) -> str:
    """Of a run's lines, whatever their order and line ends."""
    return hashlib.sha256("\n".join(sorted(filter(None, lines))).encode()).hexdigest()


def read_provenance(run: Path, run_digest: str) -> dict[str, Any]:
    path = provenance_path(run)
    if not path.is_file():
        return {}
    try:
        facts = json.loads(path.read_bytes())
        if facts.pop("run_sha256") == run_digest and isinstance(facts["system"], str):
            return facts
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    log.warning(f"{path} does not describe {run.name} as it now is, and is ignored")
    return {}


def write_provenance(run: Path, run_digest: str, facts: Mapping[str, Any]) -> None:
    content = json.dumps({"run_sha256": run_digest, **facts}, ensure_ascii=False, indent=1, default=str)
    write_output(provenance_path(run), content + "\n", PROVENANCE_FILE)


def keep_earlier(run: Path, content: bytes) -> None:
    """Before `content` replaces another run: that one may have come from a model that no longer exists."""
    check_output(provenance_path(run), PROVENANCE_FILE)
    if not run.exists() or (old := run.read_bytes()) in (content, b""):
        return
    kept = run.parent / EARLIER / f"{run.stem}.{hashlib.sha256(old).hexdigest()[:8]}.txt"
    kept.parent.mkdir(exist_ok=True)
    kept.write_bytes(old)
    if provenance_path(run).exists():
        provenance_path(kept).write_bytes(provenance_path(run).read_bytes())
    log.info(f"The run that was in {run.name} is kept as {kept}")
