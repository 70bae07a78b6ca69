"""Reading `--topics` and `--labels`, from one corpus or several, into what rankers learn from."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

import numpy as np

from indexer.readers import Selection, read_topics
from indexer.text import reply_keys
from rankers.labels import Labelled
from stc.evaluation import Qrels, labelled_replies
from stc.evaluation.selection import holds_selection, selection_of
from stc.systems.resources import Resources
from stc.systems.spec import TrainOptions
from stc_core.errors import StcError
from stc_core.progress import log
from stc_core.protocols import Candidates

Lookup = Callable[[Sequence[str]], Mapping[str, str]]
Judged = dict[tuple[str, ...], dict[str, float]]  # a context's turns -> each reply's text -> its grade, from 0 to 1


def read_labels(resources: Resources, options: TrainOptions) -> Judged:
    """Where two files label one reply to one post, the later wins."""
    if not options.topics and not options.labels and not options.label_workspaces:
        return {}
    if not options.labels:
        raise StcError("--topics and --labels go together: the first holds the posts that the second is about.")
    topics = [partial(_known, read_topics(given, options.encoding)) for given in options.topics]
    about_topics = [not holds_selection(given, options.encoding) for given in options.labels]
    if any(about_topics) != bool(topics):
        raise StcError(
            "--topics and --labels go together, unless the labels hold their contexts, as Douban's form does."
        )
    others = [Resources(path).comment_texts for path in options.label_workspaces]
    judged: Judged = {}
    for number, given in enumerate(options.labels):
        if not about_topics[number]:
            judged = merged(judged, _selected(selection_of(given, options.encoding)))
            continue
        qrels = Qrels.of(given, options.encoding)
        path, at, files = qrels.source, sum(about_topics[:number]), sum(about_topics)
        posts_of = _lookup(topics, [], at, files, "--topics")
        texts_of = _lookup(others, [resources.comment_texts], at, files, "--label-workspace")
        labels = labelled_replies(qrels, texts_of)
        posts = posts_of(sorted({label.topic for label in labels}))
        kept = [label for label in labels if label.topic in posts]
        if not kept:
            raise StcError(f"{path}: --topics holds none of its topics, such as {labels[0].topic}; give their file.")
        if len(kept) < len(labels):
            log.warning(f"{path}: left out {len(labels) - len(kept):,} labels, whose topics are not in --topics")
        top = max(2 if qrels.gains is None else len(qrels.gains), *(label.level for label in kept))
        own: Judged = {}
        for label in kept:
            own.setdefault((posts[label.topic],), {})[label.text] = label.level / top
        judged = merged(judged, own)
    return judged


def _selected(selection: Selection) -> Judged:
    """A sampled negative may be a copy of the right reply, which stays right."""
    judged: Judged = {}
    top = max(1, *map(max, selection.labels))
    for turns, texts, labels in zip(selection.contexts, selection.candidates, selection.labels, strict=True):
        own = judged.setdefault(tuple(turns), {})
        for text, label in zip(texts, labels, strict=True):
            own[text] = max(label / top, own.get(text, 0.0))
    return judged


def merged(earlier: Judged, later: Judged) -> Judged:
    """A later label replaces an earlier one of the same reply, however that is spelt."""
    judged = dict(earlier)
    for context, labels in later.items():
        both = [*judged.get(context, {}).items(), *labels.items()]
        judged[context] = dict(dict(zip(reply_keys([text for text, _ in both]), both, strict=True)).values())
    return judged


def without(judged: Judged, others: Judged) -> Judged:
    """The labels of the replies that `others` does not label."""
    rest: Judged = {}
    for context, labels in judged.items():
        taken = set(reply_keys(list(others.get(context, ()))))
        keyed = zip(labels.items(), reply_keys(list(labels)), strict=True)
        rest[context] = dict(label for label, key in keyed if key not in taken)
    return {context: labels for context, labels in rest.items() if labels}


def count_labels(judged: Judged) -> int:
    return sum(map(len, judged.values()))


def as_labelled(judged: Judged) -> Labelled | None:
    grades = np.array([grade for labels in judged.values() for grade in labels.values()])
    candidates = Candidates.of([list(turns) for turns in judged], [list(labels) for labels in judged.values()])
    return Labelled(candidates, grades) if len(grades) else None


def _known(texts: Mapping[str, str], ids: Iterable[str]) -> dict[str, str]:
    return {name: texts[name] for name in ids if name in texts}


def _lookup(given: Sequence[Lookup], own: Sequence[Lookup], at: int, files: int, option: str) -> Lookup:
    """Corpora reuse ids. If `option` was given once for each label file, that file's own has the last word."""
    in_step = len(given) == files

    def texts_of(ids: Sequence[str]) -> dict[str, str]:
        settled = dict(given[at](ids)) if in_step else {}
        found: dict[str, str] = {}
        for lookup in (*own, *given):
            for name, text in lookup([name for name in ids if name not in settled]).items():
                if found.setdefault(name, text) != text:
                    raise StcError(f"The id {name} names two texts: give one {option} for each --labels, in order.")
        return found | settled

    return texts_of
