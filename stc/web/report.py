"""`stc compare --html`: one file that holds its own style, script and data."""

import base64
import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from stc.evaluation.comparison import ALPHA, Comparison
from stc.evaluation.measures import MEASURES
from stc.evaluation.qrels import format_gains
from stc_core.outputs import marked, write_output

REPORT_FILE = marked("a report of stc's", b"<title>stc report</title>")
_FOLDER = Path(__file__).parent


def write_report(comparison: Comparison, path: Path, posts: Mapping[str, str]) -> Path:
    style, script = _joined("base.css", "report.css"), _joined("dom.js", "report.js")
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(_FOLDER), autoescape=True, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    page = environment.get_template("report.html").render(
        comparison=comparison,
        measures=MEASURES,
        gains=format_gains(comparison.gains),
        alpha=ALPHA,
        best={measure: max(means[measure] for means in comparison.values()) for measure in MEASURES},
        scale=100 / max(comparison.intervals.max(), 1e-9),
        data=_data(comparison, posts),
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return write_output(path, page, REPORT_FILE)


def _joined(*names: str) -> str:
    return "\n".join((_FOLDER / "static" / name).read_text("utf-8") for name in names)


def _data(comparison: Comparison, posts: Mapping[str, str]) -> dict[str, Any]:
    """Runs share many replies, so each text is stored once and named by its number."""
    posts = {**{topic: post for run in comparison.runs for topic, post in run.posts.items()}, **posts}
    texts: dict[str | None, int] = {}
    replies = [
        [[texts.setdefault(e.text or e.id, len(texts)) for e in run.entries.get(t, ())] for t in comparison.topics]
        for run in comparison.runs
    ]
    return {
        "measures": MEASURES,
        "alpha": ALPHA,
        "topLevel": len(comparison.gains),
        "runs": list(comparison),
        "rivals": comparison.rivals,
        "topics": comparison.topics,
        "posts": [posts.get(topic, "") for topic in comparison.topics],
        "texts": list(texts),
        "replies": replies,
        "levels": comparison.levels.tolist(),
        "scores": np.round(comparison.scores, 4).tolist(),
        "differences": np.round(comparison.differences, 4).tolist(),
        "p": np.round(comparison.p_values, 6).tolist(),
    }
