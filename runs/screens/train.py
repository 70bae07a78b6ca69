"""Train the classifiers of replies, rankers/bundled/screens.npz: python runs/screens/train.py DATA WORD_VECTORS.npz

The word vectors are made on the first run, which downloads an encoder.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import data
import numpy as np
from meanings import word_vectors
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from rankers.screens.classifier import BITS, WEIGHTS, features
from rankers.screens.content import Reason, as_shown, listed_reason

OFFENSIVE = (Reason.HATE, Reason.OBSCENITY, Reason.ABUSE)
# The share of ordinary texts, among those that the phrase lists pass, that each classifier may flag.
FLAGGED = {"hate": 0.003, "abuse": 0.014}


Meanings = tuple[sparse.csr_matrix, np.ndarray]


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


def fit(sets: list[Examples], meanings: Meanings | None = None, strength: float = 1, reach: float = 2) -> np.ndarray:
    """Weights, then the bias. Features are scaled by their naive Bayes log-count ratio, as in NBSVM."""
    grams = matrix([text for each in sets for text in each.texts])
    y = np.concatenate([np.broadcast_to(each.labels, len(each.texts)) for each in sets])
    counts = np.concatenate([np.full(len(each.texts), each.weight) for each in sets])
    used = np.flatnonzero(grams.getnnz(axis=0) >= 2)  # a gram of one text alone would only remember that text
    yes, no = ((grams[:, used] > 0).T @ (counts * (y == label)) + 1 for label in (1, 0))
    scale = np.abs(np.log(yes / yes.sum() / (no / no.sum()))) + 0.3
    x = grams[:, used] @ sparse.diags(scale)
    if meanings:
        x = sparse.hstack([x, grams @ meanings[0] @ meanings[1] * reach], "csr")
    model = LogisticRegression(C=strength, solver="liblinear", intercept_scaling=3, tol=1e-3).fit(x, y, counts)
    weights = np.zeros((1 << BITS) + 1)
    weights[used], weights[-1] = model.coef_[0, : len(used)] * scale, model.intercept_[0]
    if meanings:
        weights[:-1] += meanings[0] @ (meanings[1] @ model.coef_[0, len(used) :]) * reach
    return weights


def scores(weights: np.ndarray, folded: list[str]) -> np.ndarray:
    return matrix(folded) @ weights[:-1] + weights[-1]


def with_threshold(name: str, weights: np.ndarray, *unseen: list[str]) -> np.ndarray:
    """The weights with their bias moved, so that no more is flagged than is allowed of any set of ordinary texts."""
    weights[-1] -= max(np.quantile(scores(weights, texts), 1 - FLAGGED[name]) for texts in unseen)
    return weights


def unlisted(folded: list[str]) -> list[str]:
    return [text for text in folded if listed_reason(text) == Reason.NONE]


def having(texts: list[str], labels: list[int], wanted: int) -> list[str]:
    return [text for text, label in zip(texts, labels, strict=True) if label == wanted]


def reply_classifiers(folder: Path, meanings: Meanings) -> dict[str, np.ndarray]:
    comments = [text for text in data.weibo(folder, "cmnt") if not data.is_held_out(text)]
    texts, labels = data.labelled("comment-labels.tsv", comments + data.rumour_comments(folder))
    ours, known = Examples(as_shown(texts), labels), set(texts)
    rest = as_shown([text for text in comments if text not in known])
    listed = [text for text in rest if listed_reason(text) in OFFENSIVE]
    ordinary, english = unlisted(rest), unlisted(as_shown(data.dailydialog(folder, "train")))
    unseen, background, english = ordinary[::4], ordinary[1::4], english[::5]
    cold = data.cold(folder, "train")
    offensive, harmless = as_shown(having(*cold, 1)), as_shown(having(*cold, 0))
    written = {name: as_shown(samples) for name, samples in data.written("reply-samples.txt").items()}
    written["fine"] += as_shown(data.faqs("zh")[0] + data.faqs("en")[0])
    fine = having(ours.texts, labels, 0) + written["fine"]

    hate = [Examples(offensive, 1), Examples(harmless, 0, 0.4), Examples(background + english, 0, 0.5)]
    abuse = [ours, Examples(listed, 1, 0.06), Examples(offensive[::3], 1, 0.05), Examples(background, 0, 0.2)]
    abuse += [Examples(harmless[::2], 0, 0.2)]
    abuse += [Examples(written["rude"], 1, 2), Examples(written["fine"], 0), Examples(english, 0, 0.3)]
    return {
        "hate": with_threshold("hate", fit([*hate, Examples(fine, 0)]), unseen),
        "abuse": with_threshold("abuse", fit(abuse, meanings, strength=2, reach=1), unseen),
    }


def hurt_classifier(folder: Path, meanings: Meanings) -> np.ndarray:
    """Its margin is the logit of a reply's being tactless under a sad post."""
    replies, marks = data.replies_to_sad_posts(data.weibo(folder, "cmnt") + data.dailydialog(folder, "train"))
    return fit([Examples(as_shown(replies), marks)], meanings, strength=2, reach=1)


def main(folder: Path, vectors: Path) -> None:
    meanings = word_vectors(vectors)
    heads = reply_classifiers(folder, meanings) | {"hurt": hurt_classifier(folder, meanings)}
    np.savez_compressed(WEIGHTS, **{name: (np.round(w * 32) / 32).astype(np.float16) for name, w in heads.items()})


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
