"""Fit the conversation ranker to the labels: ridge regression on wording, then a small network over everything."""

import argparse
import json
from itertools import compress
from pathlib import Path

import numpy as np
import torch
from data import JUDGED, ROUNDS, Data, communities, key, language_of
from safetensors.numpy import save_file
from sklearn.linear_model import LogisticRegression
from torch import nn
from torch.nn.functional import dropout

import stc
from indexer.derived import Texts
from rankers.hybrid.bundle import encoder_of, path_of
from rankers.hybrid.conversation import ConversationRanker, Measured, expected_gain
from rankers.hybrid.dense_index import DenseIndex
from rankers.hybrid.features import vector_of
from rankers.hybrid.fitting import intercepts, ridge, wording_matrix
from rankers.hybrid.retrieval import PostSearch
from rankers.hybrid.settings import POSTS
from rankers.neural.loss import ranking_loss
from rankers.source_posts import source_posts
from stc_core.protocols import Contexts
from stc_core.ragged import Ragged
from stc_core.training import Training, train_to_the_end

FOLDS, HIDDEN = 5, 64
VECTOR_SCALE, VECTOR_DROPOUT = 0.25, 0.3  # the texts' vectors are many, and would let the network learn topics by heart
FOREIGN_SHARE = 0.15  # of replies whose own post is hidden, as a generated text has none
PENALTIES = {"reply.grams": 6, "shared.grams": 6, "post.grams": 15, "reply.meaning": 10, "post.meaning": 30}


def workspace_of(data, out, name):
    path = out / f"corpus-{name}"
    if (path / "corpus" / "manifest.json").exists():
        return stc.open(path)
    file = out / f"{name}.jsonl"
    file.write_text("".join(json.dumps({"post": post, "comment": own}) + "\n" for post, own in data.corpus(name)))
    return stc.index(file, path, search_only=True, language=language_of(name))


def measure(data, out, language, split="train", rounds=ROUNDS):
    """Each labelled pool, as the system would see it on the corpus that it came from. A community is in one fold.

    Real next turns that the corpus lacks are left out. No search found them and most are good, so they would teach
    that a foreign text is the better the less it resembles the post.
    """
    encoder = encoder_of(language)
    for name, pools in data.labelled(language, split, rounds).items():
        corpus = (workspace := workspace_of(data, out, name)).corpus
        vectors = encoder.read(corpus.store.texts("post", np.arange(corpus.counts["post"]))).meaning
        search = PostSearch(corpus, encoder, DenseIndex.of(vectors), workspace.derived("catalogue"), POSTS)
        for context, levels in pools:
            (found,) = search(Contexts([context]))
            fold = int(key(name if name in communities(language) else context[-1]), 16) // 12 % FOLDS
            if texts := list(compress(levels, source_posts(corpus, search.catalogue, Texts(levels)) >= 0)):
                yield fold, found.near.query.last, Measured.of(found.near, texts), [levels[text] for text in texts]


class Examples:
    def __init__(self, pools):
        folds, posts, measured, levels = zip(*pools, strict=True)
        self.owners, self.levels = np.repeat(np.arange(len(levels)), list(map(len, levels))), np.concatenate(levels)
        self.targets = np.column_stack([self.levels >= 1, self.levels == 2]).astype(np.float32)
        self.folds = np.array(folds)[self.owners]
        self.values, self.groups = np.vstack([each.values for each in measured]), measured[0].groups
        replies, width = [each.replies for each in measured], len(posts[0].encoder.grams)
        shared = [np.where(each.shared, each.replies.known, -1) for each in measured]
        self.blocks = {
            "reply.grams": wording_matrix(replies, [each.known for each in replies], width),
            "shared.grams": wording_matrix(replies, shared, width),
            "post.grams": wording_matrix(posts, [each.known for each in posts], width)[self.owners],
            "reply.meaning": np.vstack([each.replies.meaning for each in measured]),
            "post.meaning": np.vstack([post.meaning for post in posts])[self.owners],
        }
        self.post_vectors = np.vstack([vector_of(post, "post") for post in posts])[self.owners]
        self.reply_vectors = np.vstack([vector_of(each, "comment") for each in replies])
        widths = len(self.groups), 2, self.post_vectors.shape[1], 2, self.reply_vectors.shape[1]
        self.is_vector = np.repeat([False, False, True, False, True], widths)
        self.groups = np.array([*self.groups, *["context"] * sum(widths[1:3]), *["wording"] * sum(widths[3:])])

    def fit_wording(self, rows):
        """The features and an intercept a topic stand beside the wording, so that it learns only what they miss."""
        values = standardised(self.values[rows], **scales_of(self.values[rows]))
        blocks = [*(block[rows] for block in self.blocks.values()), values, intercepts(self.owners[rows])]
        weights = ridge(blocks, [*PENALTIES.values(), 1000, 12], self.targets[rows] - self.targets.mean(axis=0))
        return dict(zip(self.blocks, weights, strict=False))

    def wording(self, weights, rows):
        parts = {name: block[rows] @ weights[name] for name, block in self.blocks.items()}
        post = parts["post.grams"] + parts["post.meaning"]
        return np.hstack([post, parts["reply.grams"] + parts["shared.grams"] + parts["reply.meaning"]])

    def unfitted_wording(self):
        """The network learns how far to trust the wording from topics that the wording was not fitted to."""
        wording = np.zeros((len(self.levels), 4), np.float32)
        for own in (self.folds == fold for fold in range(FOLDS)):
            wording[own] = self.wording(self.fit_wording(~own), own)
        return wording

    def inputs(self, wording):
        parts = self.values, wording[:, :2], self.post_vectors, wording[:, 2:], self.reply_vectors
        return np.hstack(parts, dtype=np.float32)

    def report(self, name, logits, rows):
        scores, owners, gains = expected_gain(logits), self.owners[rows], np.array([0, 1 / 3, 1])[self.levels[rows]]
        order = np.lexsort((-scores, owners))
        firsts = order[np.unique(owners[order], return_index=True)[1]]
        print(f"{name:28} in order {order_share(scores, gains, owners):.4f}, first's gain {gains[firsts].mean():.4f}")


def order_share(scores, grades, owners):
    """Of the pairs of one context's replies whose grades differ, the share that the scores put in order."""
    right = pairs = 0
    for own in np.split(np.arange(len(owners)), np.flatnonzero(np.diff(owners)) + 1):
        better = grades[own, None] > grades[own]
        right, pairs = right + (better & (scores[own, None] > scores[own])).sum(), pairs + better.sum()
    return right / pairs


def scales_of(values):
    return {"means": np.nanmean(values, axis=0), "deviations": np.nanstd(values, axis=0) + 1e-3}


def standardised(values, means, deviations):
    return np.nan_to_num((values - means) / deviations, copy=False)


class Network(nn.Module):
    def __init__(self, examples, inputs):
        super().__init__()
        self.examples, self.inputs = examples, torch.from_numpy(inputs)
        self.is_vector = torch.from_numpy(examples.is_vector)
        self.of_origin = torch.from_numpy(np.flatnonzero(examples.groups == "source post")[:2])  # NaN if foreign
        shapes = {"hidden": (inputs.shape[1], HIDDEN), "residual": (HIDDEN, HIDDEN), "output": (HIDDEN, 2)}
        self.layers = nn.ModuleDict({name: nn.Linear(*shape) for name, shape in shapes.items()})

    def forward(self, rows):
        inputs = self.inputs[rows]
        inputs = torch.where(self.is_vector, dropout(inputs, VECTOR_DROPOUT), inputs)
        inputs[(torch.rand(len(rows)) < FOREIGN_SHARE).nonzero(), self.of_origin] = 0
        hidden = self.layers["hidden"](inputs).relu()
        logits = self.layers["output"](hidden + self.layers["residual"](hidden).relu())
        return ranking_loss(logits, self.examples.levels[rows] / 2, self.examples.owners[rows], 1)


def fit_network(examples, inputs, rows):
    torch.manual_seed(0)
    network, places = Network(examples, inputs), np.flatnonzero(rows)
    pools = Ragged(places, np.append(np.unique(examples.owners[rows], return_index=True)[1], len(places)))

    def plan(rng):
        return [pools.take(some).values for some in np.array_split(rng.permutation(len(pools)), len(pools) // 24)]

    train_to_the_end(network, plan, Training(epochs=6, learning_rate=0.004, weight_decay=0.2, bfloat16=False))
    return {name.removesuffix(".weight"): weights.numpy().T for name, weights in network.layers.state_dict().items()}


def calibrated(network, examples, inputs):
    """Platt scaling on each pool's best few, as those are the replies that are shown."""
    logits = ConversationRanker(network).logits(inputs)
    order = np.lexsort((-expected_gain(logits), examples.owners))
    best = order[np.arange(len(order)) - np.searchsorted(examples.owners, examples.owners) < 4]
    fitted = [LogisticRegression().fit(logits[best, at, None], examples.targets[best, at]) for at in range(2)]
    slopes, shifts = np.array([(each.coef_.item(), each.intercept_.item()) for each in fitted]).T
    return network | {"output": network["output"] * slopes, "output.bias": network["output.bias"] * slopes + shifts}


def ablate(examples, inputs):
    """Backward elimination: drop the group whose loss costs least, measured on two folds that are not fitted to."""
    unseen, left = examples.folds < 2, list(dict.fromkeys(examples.groups))

    def logits(kept):
        own = inputs * np.isin(examples.groups, kept)
        return ConversationRanker(fit_network(examples, own, ~unseen)).logits(own[unseen])

    examples.report("all", logits(left), unseen)
    while len(left) > 1:
        tried = {group: logits([other for other in left if other != group]) for group in left}
        pool = examples.levels[unseen], examples.owners[unseen]
        left.remove(least := max(tried, key=lambda group: order_share(expected_gain(tried[group]), *pool)))
        examples.report(f"and without {least}", tried[least], unseen)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Data)
    parser.add_argument("out", type=Path)
    parser.add_argument("language", choices=("zh", "en"))
    parser.add_argument("--ablate", action="store_true", help="also eliminate the groups of features backwards")
    given = parser.parse_args()
    examples = Examples(measure(given.data, given.out, given.language))
    unseen = Examples(measure(given.data, given.out, given.language, "validation", JUDGED))
    inputs, everything = examples.inputs(examples.unfitted_wording()), examples.folds >= 0
    print(f"{len(inputs):,} labels on {examples.owners[-1] + 1:,} pools")
    scales, wording = scales_of(inputs), examples.fit_wording(everything)
    scales["deviations"][examples.is_vector] /= VECTOR_SCALE
    scaled = standardised(inputs, **scales)
    of_unseen = standardised(unseen.inputs(unseen.wording(wording, slice(None))), **scales)
    arrays = wording | scales | calibrated(fit_network(examples, scaled, everything), unseen, of_unseen)
    unseen.report("validation", ConversationRanker(arrays).logits(of_unseen), slice(None))
    halves = {name: np.ascontiguousarray(values, np.float16) for name, values in arrays.items()}
    save_file(halves, path_of("conversation", given.language))
    if given.ablate:
        ablate(examples, scaled)


if __name__ == "__main__":
    main()
