"""A cross-encoder that was tuned whole, as workspaces of format 1 hold them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification

from indexer.text import plain_many
from rankers.neural.pretrained import load_pretrained
from stc_core.devices import fast_dtype
from stc_core.protocols import Context

MAX_TOKENS = 128
_BATCH = 16


class PairClassifier:
    def __init__(self, folder: Path, device: torch.device) -> None:
        self.tokenizer, model = load_pretrained(folder, fast_dtype(device), AutoModelForSequenceClassification)
        self.tokenizer.truncation_side, self.model = "left", model.to(device)

    def logits(self, context: Context, replies: Sequence[str]) -> np.ndarray:
        post, *texts = plain_many([" ".join(context), *replies])
        pairs = [(post[-8 * MAX_TOKENS :], text[: 8 * MAX_TOKENS] or ".") for text in texts]
        options = {"truncation": True, "max_length": MAX_TOKENS, "padding": True, "return_tensors": "pt"}
        batches = (self.tokenizer(pairs[at : at + _BATCH], **options) for at in range(0, len(pairs), _BATCH))
        with torch.inference_mode():
            return (
                torch.cat([self.model(**each.to(self.model.device)).logits for each in batches]).float().cpu().numpy()
            )
