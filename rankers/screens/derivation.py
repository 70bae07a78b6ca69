"""What the screens work out once for each comment of a corpus, and the source of sympathetic replies made from it."""

from collections import Counter
from functools import cache, partial

import numpy as np

from indexer.corpus import Corpus
from indexer.derived import Arrays, Derivation, Texts
from indexer.text import reply_keys
from rankers.screens.classifier import WEIGHTS
from rankers.screens.content import Reason, as_shown, reasons_of_folded
from rankers.screens.phrases import LISTS
from rankers.screens.tact import COMFORTED, bit, is_only_sympathy, sympathy_of_folded
from stc_core.parts import fingerprint

KEPT = 40  # sympathetic replies an occasion
_READ = 20_000  # comments among which they are chosen


def _comments(bundled: bool, texts: Texts, survey: Arrays) -> Arrays:
    folded = as_shown(texts)
    return {"reasons": reasons_of_folded(folded, bundled), "sympathy": sympathy_of_folded(folded)}


def _summary(corpus: Corpus, arrays: Arrays) -> Arrays:
    offered = corpus.searchable["comment"]
    reasons, sympathy = arrays["comment.reasons"][:offered], arrays["comment.sympathy"][:offered]
    summary = {"counts": np.bincount(reasons, minlength=len(Reason))}
    for occasion in COMFORTED:
        rows = np.flatnonzero((sympathy & bit(occasion) > 0) & (reasons == Reason.NONE))[:_READ]
        folded = as_shown(corpus.store.texts("comment", rows))
        pure = [at for at, text in enumerate(folded) if is_only_sympathy(text, occasion)]
        keys = reply_keys([folded[at] for at in pure])
        counts, places = Counter(keys), dict(zip(keys, pure, strict=True))
        best = sorted(counts, key=lambda key: -counts[key] * min(len(key), 12))[:KEPT]  # usual, but not curt
        summary[occasion.label] = rows[[places[key] for key in best]].astype(np.int32)
    return summary


@cache
def derivation(bundled: bool) -> Derivation:
    version = fingerprint([*LISTS.glob("*.txt"), *[WEIGHTS] * bundled])
    return Derivation(f"2 {version}", comment=partial(_comments, bundled), summary=_summary)


def withheld_counts(arrays: Arrays) -> dict[str, int]:
    counts = zip(list(Reason)[1:], arrays["counts"][1:].tolist(), strict=True)
    return {reason.label: count for reason, count in sorted(counts, key=lambda each: -each[1]) if count}
