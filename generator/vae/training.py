"""Training the generator on examples, and the measures that show what it uses."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from generator.vae.batches import Batch, as_source, as_target
from generator.vae.examples import Examples, epoch_plan, training_batch
from generator.vae.model import Vae
from generator.vae.settings import VaeSettings
from generator.vocabulary import END
from stc_core.seeds import seed_of
from stc_core.training import Task, Training, train

CPU_BATCH, GPU_BATCH = 256, 4096
PROBE_PAIRS = 2000  # of the validation pairs, for the measures beyond perplexity


@dataclass(frozen=True, eq=False)
class TrainingData:
    training: Examples
    validation: Examples
    tokens: int  # in the vocabulary
    topics: int


def new_model(data: TrainingData, settings: VaeSettings, seed: int) -> Vae:
    torch.manual_seed(seed)
    model = Vae(settings, data.tokens, data.topics)
    sample = data.training.comments.take(data.training.pairs[:: len(data.training) // 200_000 + 1, 1])
    counts = np.bincount(sample.values, minlength=data.tokens)
    counts[END] = len(sample)
    model.output.start_from(counts)
    return model


def task_of(model: Vae, data: TrainingData, device: torch.device) -> Task:
    settings, examples = model.settings, data.training
    # A small corpus gets small batches, so that an epoch still has some steps.
    size = settings.batch_size or int(
        np.clip(len(examples) // 200, 32, GPU_BATCH if device.type == "cuda" else CPU_BATCH)
    )
    return Task(
        model,
        plan=lambda random: epoch_plan(examples, size, random),
        batch=lambda pairs, random, _: training_batch(examples, pairs, settings, random, device),
        validate=lambda: validate(model, data.validation, device),
        validation_steps=0.3 * (len(data.validation) + 4 * min(len(data.validation), PROBE_PAIRS)) / size,
    )


def learn(
    data: TrainingData,
    settings: VaeSettings,
    training: Training,
    folders: tuple[Path, Path],
    device: torch.device,
    deadline: float | None,
    identity: str,
) -> dict[str, Any]:
    """Train into the first folder, with checkpoints in the second."""
    task = task_of(new_model(data, settings, training.seed), data, device)
    identity = f"{identity} {settings} {seed_of(data.validation.pairs.tolist())}"
    return train(replace(task, identity=identity), training, *folders, device, deadline)


def perplexity(model: Vae, examples: Examples, device: torch.device) -> float:
    """Exact, with neither z nor a topic."""
    total = tokens = 0.0
    for pairs in epoch_plan(examples, CPU_BATCH, np.random.default_rng(0)):
        batch = _whole_batch(model, examples, pairs, device, with_latent=False)
        total += float(model.token_log_probabilities(batch, model.encode(batch.sources)).sum())
        tokens += len(batch.targets)
    return float(np.exp(-total / tokens))


def validate(model: Vae, examples: Examples, device: torch.device) -> dict[str, float]:
    """Perplexity on all the pairs. The `probe_` measures are on one sample of them, and compare with each other."""
    random = np.random.default_rng(0)
    probe = examples.only(random.permutation(len(examples))[:PROBE_PAIRS])
    posts, comments = probe.pairs.T
    shuffled = Examples(probe.posts, probe.comments, probe.topics, np.stack([np.roll(posts, 1), comments], 1))
    sums: dict[str, float] = defaultdict(float)
    for pairs in epoch_plan(probe, CPU_BATCH, random):
        batch = _whole_batch(model, probe, pairs, device, with_latent=True)
        memory = model.encode(batch.sources)
        latents = model.infer(batch, memory)
        others = latents.z[torch.as_tensor(random.permutation(len(pairs)), device=device)]
        sums["own"] -= float(model.token_log_probabilities(batch, memory, latents.z).sum())
        sums["other"] -= float(model.token_log_probabilities(batch, memory, others).sum())
        sums["kl"] += float(latents.kl.sum())
        sums["tokens"] += len(batch.targets)
    whole = perplexity(model, examples, device)
    measures = {
        "loss": np.log(whole),
        "perplexity": whole,
        "kl": sums["kl"] / len(probe),
        "probe_perplexity": perplexity(model, probe, device),
        "probe_shuffled_posts": perplexity(model, shuffled, device),
        "probe_elbo": np.exp((sums["own"] + sums["kl"]) / sums["tokens"]),
        "probe_own_z": np.exp(sums["own"] / sums["tokens"]),
        "probe_shuffled_z": np.exp(sums["other"] / sums["tokens"]),
    }
    return {name: round(float(value), 5) for name, value in measures.items()}


def _whole_batch(model: Vae, examples: Examples, pairs: np.ndarray, device: torch.device, with_latent: bool) -> Batch:
    posts, source_of = np.unique(examples.pairs[pairs, 0], return_inverse=True)
    sources = as_source(examples.posts.take(posts), model.settings.post_length)
    targets = as_target(examples.comments.take(examples.pairs[pairs, 1]), model.settings.reply_length)
    return Batch.of(sources, targets, source_of, device, with_latent=with_latent)
