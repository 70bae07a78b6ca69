"""A pretrained sentence encoder: the mean of a transformer's token vectors."""

from collections.abc import Sequence

import numpy as np
import torch

from rankers.neural.pretrained import load_pretrained
from stc_core.devices import fast_dtype

MAX_TOKENS = 128
_BATCH = 64
_REMEMBERED = 50_000  # texts: about 80 MB
_LENGTH_STEP = 4  # few distinct shapes, so that the CPU's compiled kernels are reused


class SentenceEncoder:
    def __init__(self, name: str, device: torch.device) -> None:
        self.tokenizer, model = load_pretrained(name, fast_dtype(device))
        self.model = model.to(device)
        self._memory: dict[str, np.ndarray] = {}

    def remembered(self, texts: Sequence[str]) -> np.ndarray:
        """As `embed`. An FAQ's texts are asked for again and again, so each is embedded once."""
        memory = self._memory = self._memory if len(self._memory) < _REMEMBERED else {}
        new = [text for text in dict.fromkeys(texts) if text not in memory]
        memory.update(zip(new, self.embed(new), strict=True))
        return np.array([memory[text] for text in texts])

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """Unit vectors."""
        vectors = np.zeros((len(texts), self.model.config.hidden_size), np.float32)
        if not texts:
            return vectors
        tokens = self.tokenizer(list(texts), truncation=True, max_length=MAX_TOKENS)["input_ids"]
        by_length = np.argsort(list(map(len, tokens)), kind="stable")
        for rows in np.array_split(by_length, -(-len(texts) // _BATCH)):
            batch = {"input_ids": [tokens[row] for row in rows]}
            inputs = self.tokenizer.pad(batch, pad_to_multiple_of=_LENGTH_STEP, return_tensors="pt")
            with torch.inference_mode():
                states = self.model(**inputs.to(self.model.device)).last_hidden_state.float()
                sums = (states * inputs["attention_mask"][..., None]).sum(1)
                vectors[rows] = torch.nn.functional.normalize(sums).cpu().numpy()
        return vectors
