"""The hybrids against people's labels, which nothing was trained or tuned on: people.py DATA OUT"""

import sys
from pathlib import Path

import numpy as np
from corpora import dailydialog, json_lines, rows, workspace_of
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

SYSTEMS = ("hybrid", "hybrid-large")
data, out = map(Path, sys.argv[1:])

faq = workspace_of(data / "faq" / "pairs.tsv", out / "faq")
stored, asked = rows(data / "faq" / "pairs.tsv"), rows(data / "faq" / "questions.tsv")
answerable = np.isin([row[-1] for row in asked], [answer for _, answer in stored])
for system in SYSTEMS:
    found = faq.reply_many([row[0] for row in stored + asked], system, k=1)
    right = np.array([bool(own) and own[0].text == row[-1] for own, row in zip(found, stored + asked, strict=True)])
    confidences = np.array([own[0].confidence if own else 0 for own in found[len(stored) :]])
    of_stored, of_asked = np.split(right, [len(stored)])
    print(
        f"CLINC150, {system}: {of_stored.sum():,} of {len(stored):,} stored questions,",
        f"{of_asked[answerable].mean():.1%} of {answerable.sum():,} reworded;",
        f"AUC {roc_auc_score(answerable, confidences):.3f} against {(~answerable).sum()} without an answer;",
        f"mean confidence {confidences.mean():.3f} for {of_asked.mean():.3f} right",
    )

english, rated = (
    workspace_of(dailydialog(data)[0], out / "dailydialog"),
    json_lines(data / "english-ratings/part.jsonl.gz"),
)
for system in ("R2", *SYSTEMS):
    scores = english.score_many([row["context"] for row in rated], [[row["reply"]] for row in rated], system)
    rho = spearmanr(np.ravel(scores), [np.mean(row["ratings"]) for row in rated]).statistic
    print(f"GRADE's ratings, {system}: Spearman {rho:.3f}")
