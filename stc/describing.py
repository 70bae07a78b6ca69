"""What `stc info` says of a workspace."""

from collections.abc import Iterator, Mapping
from typing import Any

from stc.systems.hybrid_parts import kind_of
from stc.systems.registry import PARTS
from stc.systems.screening import withheld
from stc.workspace import Workspace
from stc_core.errors import StcError

_KINDS = {
    "answers": "Taken for questions and answers: a post gets the answer to the stored question that it asks.",
    "conversation": "Taken for conversation: a post gets whichever comments suit it best.",
}


def describe(workspace: Workspace) -> dict[str, Any]:
    facts = dict(workspace.corpus.facts)
    facts["pipeline"] = {name: len(v) if isinstance(v, list) else v for name, v in facts["pipeline"].items()}
    return {
        "workspace": str(workspace.path),
        "corpus": {**facts, "fingerprint": workspace.corpus.fingerprint},
        "kind": kind_of(workspace) if workspace.is_derived("hybrid") else None,
        "withheld": withheld(workspace),
        "parts": {name: _part(workspace, name) for name in PARTS if workspace.was_trained(name)},
        "systems": workspace.systems(),
        "default_system": workspace.default_system,
    }


def _part(workspace: Workspace, name: str) -> Mapping[str, Any]:
    try:
        return workspace.part(name).facts
    except StcError as error:
        return {"problem": str(error)}


def corpus_summary(workspace: Workspace) -> str:
    corpus = workspace.corpus
    counts = [
        f"{corpus.counts[name]:,} {name}s" for name in ("pair", "post", "comment", "dialogue") if corpus.counts[name]
    ]
    summary = f"{workspace.path}: {', '.join(counts)}, {len(corpus.vocabulary):,} words"
    if corpus.searchable["comment"] < corpus.counts["comment"]:
        summary += f"; replies come from {corpus.searchable['comment']:,} comments"
    notes = {
        "empty_pairs": "empty pairs skipped",
        "repeated_pairs": "repeated pairs dropped",
        "clashing_ids": "ids clashed",
    }
    return summary + "".join(f"; {count:,} {notes[name]}" for name, count in corpus.facts["dropped"].items() if count)


def kind_summary(workspace: Workspace) -> Iterator[str]:
    if workspace.is_derived("hybrid"):
        yield _KINDS[kind_of(workspace)]


def screening_summary(workspace: Workspace) -> Iterator[str]:
    if workspace.corpus.trusted:
        yield "Trusted: the replies are given as written."
    elif counts := withheld(workspace):
        total, reasons = sum(counts.values()), ", ".join(f"{reason} {count:,}" for reason, count in counts.items())
        yield f"Withheld: {total:,} of {workspace.corpus.searchable['comment']:,} replies ({reasons})."
        yield "If the replies are your own answers, index them with --trusted."


def description_lines(workspace: Workspace) -> Iterator[str]:
    described = describe(workspace)
    corpus = described["corpus"]
    yield corpus_summary(workspace)
    yield from kind_summary(workspace)
    yield from screening_summary(workspace)
    yield from _outline({"sources": corpus["sources"], "index": corpus.get("server") or "embedded"})
    yield from _outline({"text pipeline": corpus["pipeline"], **described["parts"]})
    yield f"ready: {', '.join(described['systems'])} (default: {described['default_system']})"


def _outline(facts: Mapping[str, Any], indent: str = "") -> Iterator[str]:
    for name, value in facts.items():
        if isinstance(value, Mapping):
            yield f"{indent}{name}:"
            yield from _outline(value, indent + "  ")
        else:
            yield f"{indent}{name}: {_short(value)}"


def _short(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_short, value[:12])) + (", ..." if len(value) > 12 else "")
    return f"{value:.4g}" if isinstance(value, float) else str(value)
