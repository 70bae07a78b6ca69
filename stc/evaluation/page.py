"""`stc compare --html`: one file that holds its own style, script and data."""

import base64
import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from stc.evaluation.analysis import Analysis
from stc.evaluation.qrels import format_gains
from stc.evaluation.runs import DEPTH
from stc.evaluation.scores import ALPHA
from stc_core.outputs import marked, write_output

REPORT_FILE = marked("a report of stc's", b"<title>stc report</title>")
_FOLDER = Path(__file__).parent


def write_report(comparison: Analysis, path: Path, posts: Mapping[str, str], command: str) -> Path:
    style, script = _joined("base.css", "page.css"), _joined("dom.js", "page.js")
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(_FOLDER), autoescape=True, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    page = environment.get_template("page.html").render(
        comparison=comparison,
        measures=comparison.measures,
        command=command,
        gains=format_gains(comparison.gains),
        alpha=ALPHA,
        best={measure: max(means[measure] for means in comparison.values()) for measure in comparison.measures},
        scale=100 / max(comparison.intervals.max(), 1e-9),
        data=_data(comparison, posts),
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return write_output(path, page, REPORT_FILE)


def _joined(shared: str, own: str) -> str:
    """The report looks like the served pages."""
    return "\n".join(path.read_text("utf-8") for path in (_FOLDER.parent / "web" / "static" / shared, _FOLDER / own))


def _data(comparison: Analysis, posts: Mapping[str, str]) -> dict[str, Any]:
    """Runs share many replies, so each text is stored once and named by its number."""
    posts = {**{topic: post for run in comparison.runs for topic, post in run.posts.items()}, **posts}
    texts: dict[str | None, int] = {}
    replies = [
        [
            [texts.setdefault(e.text or e.id, len(texts)) for e in run.entries.get(t, ())[:DEPTH]]
            for t in comparison.topics
        ]
        for run in comparison.runs
    ]
    return {
        "measures": comparison.measures,
        "alpha": ALPHA,
        "topLevel": len(comparison.gains),
        "runs": list(comparison),
        "order": comparison.order,
        "rivals": comparison.rivals,
        "topics": comparison.topics,
        "posts": [posts.get(topic, "") for topic in comparison.topics],
        "texts": list(texts),
        "replies": replies,
        "levels": comparison.levels.tolist(),
        "scores": comparison.scores.tolist(),
        "differences": comparison.differences.tolist(),
        "p": comparison.p_values.tolist(),
    }
