"""A pretrained transformer that reads a post and a reply together, and its fine-tuning."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch.nn.functional import binary_cross_entropy_with_logits
from transformers import AutoModelForSequenceClassification, AutoTokenizer
from transformers.utils import logging as transformers_logging

from indexer.text import plain
from rankers.cross_examples import Examples, Tuning
from stc_core.errors import StcError
from stc_core.parts import replace_file
from stc_core.progress import progress
from stc_core.protocols import Candidates

MAX_TOKENS = 128
SAVE_SECONDS = 180  # the most tuning that an interruption can lose
_MAX_CHARACTERS = 8 * MAX_TOKENS
_PADDING_STEP = 4  # few distinct shapes, so that the CPU's compiled kernels are reused


class CrossEncoder:
    """Its two logits say whether the reply is acceptable, and whether it is of the best level."""

    def __init__(
        self, name: str | Path, device: torch.device, half: bool, *, training: bool = False, seed: int = 0
    ) -> None:
        """`half` asks for bfloat16."""
        transformers_logging.set_verbosity_error()
        transformers_logging.disable_progress_bar()
        torch.manual_seed(seed)
        self.device, self.half = device, half
        self._history = hashlib.sha256(str(name).encode())  # what the weights have been through
        try:
            self.tokenizer: Any = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            model: Any = AutoModelForSequenceClassification.from_pretrained(
                name,
                num_labels=2,
                ignore_mismatched_sizes=training,
                use_safetensors=True,
                trust_remote_code=False,
                dtype=torch.bfloat16 if self.half and not training else torch.float32,
                attn_implementation="eager" if training else None,  # the fused backward pass is slow on a CPU
            )
        except (OSError, ValueError) as error:
            reason = str(error).strip().partition("\n")[0]
            raise StcError(
                f"cannot load the model {name}: give --model a Hugging Face name or a folder, "
                f"with safetensors weights ({reason})"
            ) from error
        self.model = model.to(device).eval()  # also while tuning: one pass needs no dropout

    def score(self, candidates: Candidates) -> np.ndarray:
        """The expected gain, from 0 to 1."""
        scores = np.zeros(len(candidates.texts), np.float32)
        with torch.inference_mode():
            # Batches stay within a context, so that rounding does not depend on the other contexts.
            for context, start, end in zip(
                candidates.contexts, candidates.offsets, candidates.offsets[1:], strict=False
            ):
                if start == end:
                    continue
                tokens = self._tokenize([" ".join(context)] * (end - start), candidates.texts[start:end])
                for batch in _by_length(tokens, np.arange(end - start), 12 if self.device.type == "cpu" else 128):
                    chances = self._logits(tokens, batch).sigmoid()
                    scores[start + batch] = ((chances[:, 0] + 2 * chances[:, 1]) / 3).cpu().numpy()
        return scores

    def tune(
        self, examples: Examples, tuning: Tuning, seed: int, checkpoints: Path, deadline: float | None = None
    ) -> int:
        """Return how many examples were read. The rate falls to zero by the last of them, or by the deadline."""
        if not len(examples.grades):
            return 0
        tokens, rng = self._tokenize(examples.posts, examples.replies), np.random.default_rng(seed)
        grades = torch.tensor(examples.grades, dtype=torch.float32, device=self.device)
        targets = torch.stack([2 * grades, 2 * grades - 1], dim=1).clamp(0, 1)
        passes = (_shuffled_batches(tokens, tuning.cross_batch_size, rng) for _ in range(tuning.cross_passes))
        batches = [batch for one_pass in passes for batch in one_pass]
        weights = self._unfreeze(tuning.frozen_share)
        optimizer = torch.optim.AdamW(weights, tuning.cross_learning_rate, betas=(0.9, 0.99), fused=True)
        self._history.update(repr((tuning, seed, examples.posts, examples.replies, examples.grades.tolist())).encode())
        checkpoint = checkpoints / f"{self._history.hexdigest()[:16]}.safetensors"
        step = first = _resume(checkpoint, weights, optimizer)
        started = saved = monotonic()
        with progress("Tuning the cross-encoder", len(batches) - first) as advance:
            for batch in batches[first:]:
                done = (step + 0.5) / len(batches)
                if deadline is not None and step > first:
                    done = max(done, (monotonic() - started) / max(deadline - started, 1e-9))
                if done >= 1:
                    break
                optimizer.param_groups[0]["lr"] = tuning.cross_learning_rate * min(done / 0.05, 1.0, (1 - done) / 0.7)
                with torch.autocast(self.device.type, torch.bfloat16, enabled=self.half):
                    logits = self._logits(tokens, batch)
                binary_cross_entropy_with_logits(logits, targets[batch]).backward()
                torch.nn.utils.clip_grad_norm_(weights, 1.0)
                optimizer.step()
                optimizer.zero_grad()
                step += 1
                advance(1)
                if monotonic() - saved >= SAVE_SECONDS:
                    _save(checkpoint, weights, optimizer)
                    saved = monotonic()
        return sum(map(len, batches[:step]))

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    def _unfreeze(self, frozen_share: float) -> list[torch.nn.Parameter]:
        """Everything from the first tuned layer upwards; the whole model if its layers cannot be told."""
        count = getattr(self.model.config, "num_hidden_layers", 0)
        stacks = [part for part in self.model.modules() if isinstance(part, torch.nn.ModuleList) and len(part) == count]
        weights = list(self.model.parameters())
        if stacks and frozen_share > 0:
            lowest = next(stacks[0][min(int(count * frozen_share), count - 1)].parameters())
            weights = weights[[weight is lowest for weight in weights].index(True) :]
        self.model.requires_grad_(False)
        return [weight.requires_grad_() for weight in weights]

    def _tokenize(self, posts: Sequence[str], replies: Sequence[str]) -> list[dict[str, list[int]]]:
        self.tokenizer.truncation_side = "left"  # the end of a conversation matters most
        firsts = [plain(post)[-_MAX_CHARACTERS:] for post in posts]
        seconds = [plain(reply)[:_MAX_CHARACTERS] or "." for reply in replies]
        columns = self.tokenizer(firsts, seconds, truncation=True, max_length=MAX_TOKENS)
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def _logits(self, tokens: list[dict[str, list[int]]], batch: np.ndarray) -> torch.Tensor:
        inputs = self.tokenizer.pad([tokens[i] for i in batch], pad_to_multiple_of=_PADDING_STEP, return_tensors="pt")
        return self.model(**inputs.to(self.device)).logits.float()


def _by_length(tokens: list[dict[str, list[int]]], rows: np.ndarray, size: int) -> list[np.ndarray]:
    rows = rows[np.argsort([len(tokens[row]["input_ids"]) for row in rows], kind="stable")]
    return np.array_split(rows, -(-len(rows) // size))


def _shuffled_batches(tokens: list[dict[str, list[int]]], size: int, rng: np.random.Generator) -> list[np.ndarray]:
    batches = _by_length(tokens, rng.permutation(len(tokens)), size)
    return [batches[i] for i in rng.permutation(len(batches))]


def _save(path: Path, weights: Sequence[torch.nn.Parameter], optimizer: torch.optim.Optimizer) -> None:
    tensors = {
        f"{at} {name}": value.detach().cpu()
        for at, weight in enumerate(weights)
        if weight in optimizer.state
        for name, value in {"weight": weight, **optimizer.state[weight]}.items()
    }
    with replace_file(path) as temporary:
        save_file(tensors, temporary)


def _resume(path: Path, weights: Sequence[torch.nn.Parameter], optimizer: torch.optim.Optimizer) -> int:
    """Return the step to go on from."""
    step = 0
    for key, value in (load_file(path) if path.exists() else {}).items():
        at, name = key.split()
        weight = weights[int(at)]
        if name == "weight":
            weight.data.copy_(value)
        else:
            optimizer.state[weight][name] = value.to(weight.device, copy=True)
            step = int(value) if name == "step" else step
    return step
