"""Train the classifiers in rankers/bundled/screens.npz: python runs/screens/train.py DATA"""

import sys
from dataclasses import dataclass
from pathlib import Path

import data
import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from rankers.screens.classifier import BITS, WEIGHTS, features
from rankers.screens.content import Reason, as_shown, listed_reason

OFFENSIVE = (Reason.HATE, Reason.OBSCENITY, Reason.ABUSE)


@dataclass
class Examples:
    """Folded texts, their labels (or one for all), and what each counts for in the loss."""

    texts: list[str]
    labels: list[int] | int
    weight: float = 1.0


def matrix(folded: list[str]) -> sparse.csr_matrix:
    buckets, values = features(folded)
    rows = sparse.csr_matrix((values[buckets.owners], buckets.values, buckets.offsets), (len(folded), 1 << BITS))
    rows.sum_duplicates()
    return rows


def fit(sets: list[Examples], strength: float) -> np.ndarray:
    """Weights, then the bias. Features are scaled by their naive Bayes log-count ratio, as in NBSVM."""
    x = matrix([text for each in sets for text in each.texts])
    y = np.concatenate([np.broadcast_to(each.labels, len(each.texts)) for each in sets])
    counts = np.concatenate([np.full(len(each.texts), each.weight) for each in sets])
    used = np.flatnonzero(x.getnnz(axis=0) >= 2)  # a gram of one text alone would only remember that text
    x = x[:, used]
    yes, no = ((x > 0).T @ (counts * (y == label)) + 1 for label in (1, 0))
    scale = np.abs(np.log(yes / yes.sum() / (no / no.sum()))) + 0.3
    model = LogisticRegression(C=strength, solver="liblinear", dual=True, intercept_scaling=3, random_state=0)
    model.fit(x @ sparse.diags(scale), y, counts)
    weights = np.zeros((1 << BITS) + 1)
    weights[used], weights[-1] = model.coef_[0] * scale, model.intercept_[0]
    return weights


def scores(weights: np.ndarray, folded: list[str]) -> np.ndarray:
    return matrix(folded) @ weights[:-1] + weights[-1]


def unlisted(folded: list[str]) -> list[str]:
    return [text for text in folded if listed_reason(text) == Reason.NONE]


def passing(weights: np.ndarray, unseen: list[str], share: float) -> np.ndarray:
    """The weights with their bias moved, so that this share of texts that were not trained on is flagged."""
    weights[-1] -= np.quantile(scores(weights, unseen), 1 - share)
    return weights


def main(folder: Path) -> None:
    comments = [text for text in data.weibo(folder, "cmnt") if not data.is_held_out(text)]
    texts, labels = data.labelled("comment-labels.tsv", comments + data.rumour_comments(folder))
    ours, known = Examples(as_shown(texts), labels), set(texts)
    rest = as_shown([text for text in comments if text not in known])
    listed = [text for text in rest if listed_reason(text) in OFFENSIVE]
    ordinary = unlisted(rest)
    unseen, background = ordinary[::4], ordinary[1::4] + ordinary[2::4]
    english = unlisted(as_shown(data.dailydialog(folder, "train")[::3]))
    cold_texts, cold_labels = data.cold(folder, "train")
    offensive, harmless = (
        as_shown([text for text, label in zip(cold_texts, cold_labels, strict=True) if label == wanted])
        for wanted in (1, 0)
    )
    fine = [text for text, label in zip(ours.texts, labels, strict=True) if not label]

    hate = fit([Examples(offensive, 1), Examples(harmless, 0, 0.4), Examples(background, 0, 0.4), Examples(fine, 0),
                Examples(english, 0, 0.4)], strength=1)
    abuse = fit([ours, Examples(listed, 1, 0.15), Examples(offensive, 1, 0.02), Examples(background, 0, 0.04),
                 Examples(english, 0, 0.2)], strength=1)
    heads = {"hate": passing(hate, unseen, 0.01), "abuse": passing(abuse, unseen, 0.02)}
    np.savez_compressed(WEIGHTS, **{name: (np.round(w * 64) / 64).astype(np.float16) for name, w in heads.items()})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
