"""Train the bundled encoder: distil the teacher into the meaning table, then learn the response table from pairs."""

import argparse
import json
import logging
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from data import Data, held_out, situations
from safetensors.numpy import save_file
from torch import nn
from torch.nn.functional import cross_entropy, normalize

from rankers.grams import Grams, hash_grams
from rankers.hybrid.encoder import Table, distinct, readable
from rankers.vectors import unit_rows
from stc_core.ragged import Ragged
from stc_core.training import Task, Training, train

MEANING, RESPONSE, HIDDEN = 192, 128, 256
UNITS, PAIRS = {"zh": 7000, "en": 33_000}, {"zh": 36_000, "en": 9000}
REWORDING_WEIGHT, REWORDED_POSTS, WRITTEN_WEIGHT = 0.08, 256, 3
CPU = torch.device("cpu")


def grams_of(texts):
    return distinct(hash_grams(texts))


def vocabulary(language, texts, words):
    """The commonest units and pairs. A word of the word list counts as seen a few more times."""
    found = grams_of(texts)
    hashes, places = np.unique(np.concatenate([found.values, grams_of(words).values]), return_inverse=True)
    counts = np.bincount(places[: len(found.values)], minlength=len(hashes))
    ranks = counts + {"zh": 12, "en": 4}[language] * np.isin(hashes, grams_of(words).values)
    order = np.argsort(-ranks, kind="stable")
    units, pairs = order[hashes[order] & 1 == 0], order[hashes[order] & 1 == 1]
    kept = np.sort(np.concatenate([units[: UNITS[language]], pairs[: PAIRS[language]]]))
    return Grams(hashes[kept], np.log(len(texts) / (counts[kept] + 3)).astype(np.float32))


class Bag(nn.Module):
    """Each gram has a direction and, learned apart, a weight."""

    def __init__(self, table, weights):
        super().__init__()
        self.table, self.log_weights = nn.Parameter(torch.tensor(table)), nn.Parameter(torch.tensor(weights).log())

    def forward(self, texts):
        ids, offsets = torch.from_numpy(texts.values).long(), torch.from_numpy(texts.offsets[:-1])
        weights = self.log_weights[ids].exp()
        return normalize(nn.functional.embedding_bag(ids, self.table, offsets, mode="sum", per_sample_weights=weights))

    def vectors(self):
        return (self.table * self.log_weights.exp()[:, None]).detach().numpy()


def contrastive(left, right, sharpness):
    """With in-batch negatives."""
    logits, own = sharpness * left @ right.T, torch.arange(len(left))
    loss = (cross_entropy(logits, own) + cross_entropy(logits.T, own)) / 2
    return {"loss": loss, "first": (logits.argmax(1) == own).float().mean()}


class Distillation(nn.Module):
    def __init__(self, bag):
        super().__init__()
        self.bag = bag

    def forward(self, batch):
        texts, targets = batch
        vectors, rewordings = self.bag(texts).split([len(targets), len(texts) - len(targets)])
        losses = {"teacher": 1 - (vectors * targets).sum(1).mean(), "rewordings": torch.tensor(0.0)}
        if len(rewordings):
            losses["rewordings"] = contrastive(*rewordings.chunk(2), 12)["loss"]
        return {"loss": losses["teacher"] + REWORDING_WEIGHT * losses["rewordings"], **losses}


class Towers(nn.Module):
    def __init__(self, bag):
        super().__init__()
        self.bag = bag
        self.heads = nn.ModuleDict(
            {
                side: nn.Sequential(nn.Linear(RESPONSE, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, RESPONSE, bias=False))
                for side in ("post", "comment")
            }
        )

    def forward(self, texts):
        sums = self.bag(texts).chunk(2)
        posts, comments = (normalize(x + head(x)) for x, head in zip(sums, self.heads.values(), strict=True))
        return contrastive(posts, comments, 9)


def fit(model, plan, batch, validation, folder, **settings):
    task = Task(model, plan, lambda rows, rng, _: batch(rows, rng), lambda: model(validation))
    folder.mkdir(exist_ok=True)
    for stale in folder.glob("checkpoints/*"):
        stale.unlink()
    print(train(task, Training(bfloat16=False, patience=99, **settings), folder, folder / "checkpoints", CPU))


def distil(grams, words, texts, vectors, faqs, reworded, folder):
    """A word starts as the teacher embeds it alone, as in Model2Vec; the texts then teach how grams add up.

    Each step also draws together the rewordings of a few FAQs' questions, and of some everyday posts.
    """
    vectors = vectors.astype(np.float32) - vectors[len(words) :].mean(axis=0, dtype=np.float32)
    variances, axes = np.linalg.eigh(vectors.T @ vectors)
    targets = unit_rows(vectors @ (axes * variances.clip(1e-6) ** -0.15)[:, ::-1][:, :MEANING])
    ids, table = grams.ids(grams_of(words + texts)), np.zeros((len(grams), MEANING), np.float32)
    alone = np.flatnonzero(grams_of(words).lengths * ids.lengths[: len(words)] == 1)
    table[ids.values[ids.offsets[alone]]] = targets[alone]
    model = Distillation(Bag(table, (grams.idf / 8).clip(0.1, 1) * np.where(grams.hashes & 1, 0.5, 1).astype("f")))
    validation, rows = np.split(np.random.default_rng(0).permutation(len(ids)), [2000])

    faqs = [[grams.ids(grams_of(readable(questions))) for _, *questions in faq] for faq in faqs]
    reworded = [grams.ids(grams_of(readable(side))) for side in zip(*reworded, strict=True)]

    def batch(rows, rng=None):
        entries = [] if rng is None else [entry for at in rng.choice(len(faqs), 2, replace=False) for entry in faqs[at]]
        asked = [entry.take(rng.choice(len(entry), 2, replace=False)) for entry in entries]
        posts = rows[:0] if rng is None else rng.choice(len(reworded[0]), REWORDED_POSTS, replace=False)
        left, right = ([*(each.span(at, at + 1) for each in asked), reworded[at].take(posts)] for at in (0, 1))
        return Ragged.concatenate([ids.take(rows), *left, *right]), torch.from_numpy(targets[rows])

    def plan(rng):
        return np.array_split(rng.permutation(rows), len(rows) // 2048)

    fit(model, plan, batch, batch(validation), folder, epochs=6, learning_rate=0.008, weight_decay=0.0)
    return model.bag


def learn_responses(grams, meaning, pairs, written, folder):
    """A post is drawn by the root of its number of comments, so that a few busy posts do not rule.

    The last `written` pairs are model-written, and are drawn more often.
    """
    posts, owners, counts = np.unique(np.array([p for p, _ in pairs], object), return_inverse=True, return_counts=True)
    ids = grams.ids(grams_of([*posts, *(comment for _, comment in pairs)]))
    rng = np.random.default_rng(0)
    unseen = np.isin(owners, rng.choice(len(posts), 1000, replace=False))
    validation = np.flatnonzero(unseen)[np.unique(owners[unseen], return_index=True)[1]]
    chances = counts[owners] ** -0.5 * ~unseen
    chances[len(pairs) - written :] *= WRITTEN_WEIGHT
    start = meaning.vectors()[:, :RESPONSE]
    lengths = np.linalg.norm(start, axis=1) + 0.02
    model = Towers(Bag(start / lengths[:, None], lengths**0.7))

    def batch(rows, rng=None):
        texts = ids.take(np.concatenate([owners[rows], len(posts) + rows]))
        return texts if rng is None else texts.where(rng.random(len(texts.values)) > 0.25)

    def plan(rng):
        return rng.choice(len(pairs), (int(chances.sum()) // 1024, 1024), p=chances / chances.sum())

    fit(model, plan, batch, batch(validation), folder, epochs=5, learning_rate=0.003, weight_decay=0.0)
    return model


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Data)
    parser.add_argument("out", type=Path)
    parser.add_argument("language", choices=UNITS)
    given = parser.parse_args()
    data, out, language = given.data, given.out, given.language
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    torch.manual_seed(0)

    names = [out / f"teacher-{language}-{part}" for part in ("public", "written")]
    public, written = (json.loads(name.with_suffix(".json").read_text()) for name in names)
    vectors = [np.load(name.with_suffix(".npy")) for name in names]
    dialogues = [turns for turns in data.dialogues[language, "train"] if not held_out(turns[0])]
    pairs = [pair for turns in dialogues for pair in pairwise(turns)]
    pairs += data.weibo_pairs + data.rumour_pairs if language == "zh" else []
    pairs = [pair for pair in dict.fromkeys(pairs) if language == "en" or not held_out(pair[0])]
    everyday = data.written_pairs(language)
    pairs = list(zip(*map(readable, zip(*pairs, *everyday, strict=True)), strict=True))

    texts = public["texts"] + 3 * written["texts"]
    grams = vocabulary(language, [*{text for pair in pairs for text in pair}, *texts], public["words"])
    targets = np.concatenate([vectors[0], *3 * [vectors[1]]])
    rewordings = data.faqs(language, "train"), [row[:2] for row in situations(language)]
    meaning = distil(grams, public["words"], texts, targets, *rewordings, out / f"meaning-{language}")
    towers = learn_responses(grams, meaning, pairs, len(everyday), out / f"response-{language}")

    arrays = {"hashes": grams.hashes, "idf": grams.idf.astype(np.float16)}
    arrays |= Table.packed(meaning.vectors(), "meaning") | Table.packed(towers.bag.vectors(), "response")
    for side, head in towers.heads.items():
        weights = {"hidden": head[0].weight.T, "bias": head[0].bias, "output": head[2].weight.T}
        arrays |= {f"{side}.{name}": weight.detach().contiguous().half().numpy() for name, weight in weights.items()}
    save_file(arrays, out / f"encoder-{language}.safetensors")


if __name__ == "__main__":
    main()
