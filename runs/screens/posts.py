"""Train the networks that tell a post's occasion, rankers/bundled/occasions-*: python runs/screens/posts.py DATA"""

import sys
from pathlib import Path

import data
import numpy as np
import torch
from safetensors.numpy import save_file
from torch import nn
from torch.nn.functional import cross_entropy, dropout, embedding_bag

from rankers.grams import Grams
from rankers.hybrid.bundle import path_of
from rankers.screens.classifier import gram_worth
from rankers.screens.content import as_shown
from rankers.screens.network import Inputs, language_of
from rankers.screens.occasions import OF_LABEL, Occasion, listed_occasion
from stc_core.training import Training, train_to_the_end

CLASSES = len(Occasion) - 1  # CONCERN is no class of its own
GRAMS, HIDDEN, DROPOUT, EPOCHS = 36_000, 128, 0.25, 4
GRAM_SCALE, VECTOR_SCALE = 4.0, 10.0  # they set how fast each part learns
BACKGROUND_WEIGHT = 0.4  # of an unlabelled text, which is taken to be ordinary
TERSE = 36  # bytes; so short a message is sent far more often than any one long example
TERSE_WEIGHT = {True: 3.5, False: 2}  # if it is ordinary, and if not


def examples(folder: Path, language: str) -> list[tuple[str, str, float]]:
    """Each is a post, its label and its weight."""
    found = [(post, label, 1.0) for post, label in data.written_posts() + data.situations(language)]
    real = (
        data.weibo(folder, "post") + data.rumour_posts(folder)
        if language == "zh"
        else data.dailydialog(folder, "train")
    )
    labels = dict(zip(*data.labelled("post-labels.tsv", real + data.everyday_posts(language), str), strict=True))
    found += [(post, label, 1.0) for post, label in labels.items()]
    background = [post for post in real if post not in labels] + data.faqs(language)[1]
    found += [(post, "none", BACKGROUND_WEIGHT) for post in background]
    return [
        (post, label, weight * (TERSE_WEIGHT[label in ("none", "light")] if len(post.encode()) <= TERSE else 1))
        for post, label, weight in found
        if language_of(post) == language
    ]


class Model(nn.Module):
    def __init__(self, inputs: Inputs, grams: Grams, labels: list[int], weights: list[float]) -> None:
        super().__init__()
        self.ids, self.inputs = grams.ids(inputs.grams), inputs
        self.labels, self.weights = torch.tensor(labels), torch.tensor(weights)
        self.grams = nn.Parameter(torch.zeros(len(grams), CLASSES))
        self.listed = nn.Parameter(torch.zeros(len(Occasion), CLASSES))
        self.hidden, self.output = nn.Linear(inputs.vectors.shape[1], HIDDEN), nn.Linear(HIDDEN, CLASSES)

    def forward(self, rows: np.ndarray) -> dict[str, torch.Tensor]:
        ids, vectors = self.ids.take(rows), VECTOR_SCALE * torch.from_numpy(self.inputs.vectors[rows])
        values = GRAM_SCALE * dropout(torch.from_numpy(gram_worth(ids)[ids.owners]), DROPOUT)
        bags = torch.from_numpy(ids.values).long(), self.grams, torch.from_numpy(ids.offsets[:-1])
        logits = embedding_bag(*bags, mode="sum", per_sample_weights=values) + self.listed[self.inputs.listed[rows]]
        logits = logits + self.output(dropout(self.hidden(dropout(vectors, DROPOUT)).relu(), DROPOUT))
        return {"loss": (cross_entropy(logits, self.labels[rows], reduction="none") * self.weights[rows]).mean()}


def fit(language: str, found: list[tuple[str, str, float]]) -> dict[str, np.ndarray]:
    posts, labels, weights = zip(*found, strict=True)
    folded = as_shown(posts)
    inputs = Inputs.of(language, folded, list(map(listed_occasion, folded)))
    grams = Grams.count(inputs.grams.take(np.flatnonzero([weight >= 1 for *_, weight in found])), GRAMS, 2)
    torch.manual_seed(0)
    model = Model(inputs, grams, [OF_LABEL.get(label, Occasion.NONE) for label in labels], weights)

    def plan(rng: np.random.Generator) -> list[np.ndarray]:
        return np.array_split(rng.permutation(len(posts)), len(posts) // 128)

    train_to_the_end(model, plan, Training(epochs=EPOCHS, learning_rate=0.004, weight_decay=0.1, bfloat16=False))
    model.requires_grad_(False)
    step = model.grams.abs().max() / 127
    halves = {
        "hidden": VECTOR_SCALE * model.hidden.weight.T,
        "hidden.bias": model.hidden.bias,
        "output": model.output.weight.T,
        "listed": model.listed + model.output.bias,
        "step": GRAM_SCALE * step[None],
    }
    arrays = {name: values.contiguous().half().numpy() for name, values in halves.items()}
    return arrays | {"hashes": grams.hashes, "grams": (model.grams / step).round().numpy().astype(np.int8)}


if __name__ == "__main__":
    for language in ("zh", "en"):
        save_file(fit(language, examples(Path(sys.argv[1]), language)), path_of("occasions", language))
