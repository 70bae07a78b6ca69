"""A model's grades against people's labels: agreement.py {pool,score} {douban,douban-rest,english} DATA WORKSPACE"""

import gzip
import json
import random
import sys
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
from scipy.stats import spearmanr
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from indexer.readers import read_selection
from stc.judging import Item, JudgmentStore
from stc.judging.items import item_key
from stc.judging.pooling import graded_key

DOUBAN_CONTEXTS = 60


def douban(data, rest=False):
    """A seeded sample of contexts, or all the others, each with its ten candidates labelled 0 or 1."""
    found = read_selection(data / "douban" / "test-part.txt.gz")
    sample = random.Random(0).sample(range(len(found.contexts)), DOUBAN_CONTEXTS)
    for at in sorted({*range(len(found.contexts))} - {*sample}) if rest else sample:
        for reply, label in zip(found.candidates[at], found.labels[at], strict=True):
            yield found.contexts[at], reply, label


def english(data):
    """Each reply with the mean of its ratings, from 1 to 5."""
    with gzip.open(data / "english-ratings" / "part.jsonl.gz", "rt", encoding="utf-8") as file:
        for row in map(json.loads, file):
            yield row["context"], row["reply"], fmean(row["ratings"])


def item(context, reply):
    topic = item_key(context)
    return Item(graded_key(topic, reply), topic, tuple(context), (reply,))


def with_interval(measure, topics, people, model):
    """The 95% interval is a bootstrap over contexts."""
    rng, rows = np.random.default_rng(0), [np.flatnonzero(topics == topic) for topic in np.unique(topics)]
    draws = (np.concatenate([rows[at] for at in rng.integers(len(rows), size=len(rows))]) for _ in range(1000))
    low, high = np.percentile([measure(people[draw], model[draw]) for draw in draws], [2.5, 97.5])
    return f"{measure(people, model):.3f} ({low:.3f} to {high:.3f})"


SETS = {"douban": douban, "douban-rest": partial(douban, rest=True), "english": english}
MEASURES = {
    "douban": {"AUC": roc_auc_score, "kappa of L1 or L2": lambda people, model: cohen_kappa_score(people, model > 0)},
    "english": {"Spearman": lambda people, model: spearmanr(people, model).statistic},
}

step, name, data, workspace = sys.argv[1:]
rated = [(item(*texts), label) for *texts, label in SETS[name](Path(data))]
store = JudgmentStore(workspace)
if step == "pool":
    store.add_pool("graded", [each for each, _ in rated], {})
else:
    for assessor in sorted(store.models()):
        grades = store.labels_of(assessor)
        rows = [(each.topic, label, int(grades[each.key])) for each, label in rated if each.key in grades]
        if rows:
            topics, people, model = map(np.array, zip(*rows, strict=True))
            print(f"{name}, {assessor}: {len(rows)} of {len(rated)} replies")
            for level in np.unique(model):
                print(f"  L{level}: {sum(model == level)} replies, people's mean {people[model == level].mean():.2f}")
            for title, measure in MEASURES[name.removesuffix("-rest")].items():
                print(f"  {title} {with_interval(measure, topics, people, model)}")
            if near := store.marks()[assessor].get("borderline"):
                marked = np.array([each.key in near for each, _ in rated if each.key in grades])
                for worth in (0.5, 1):
                    auc = with_interval(roc_auc_score, topics, people, np.maximum(model, worth * marked))
                    print(f"  AUC with a borderline L0 as {worth} {auc}")
