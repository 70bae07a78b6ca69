"""A BERT-style cross-encoder with a low-rank adapter, which encodes a context once for all its replies.

The context and its replies stand in one sequence. The context attends to itself, and each reply to the context and
itself, with positions that restart after the context. So a reply's score does not depend on the other replies.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from indexer.text import plain_many
from rankers.neural.pretrained import load_pretrained
from stc_core.devices import fast_dtype, mixed_precision
from stc_core.errors import StcError
from stc_core.protocols import Context

CONTEXT_TOKENS, REPLY_TOKENS, TURNS = 112, 48, 4
RANK, ADAPTED_SHARE = 8, 0.75  # of the layers, from the top
_ADAPTER_SCALE = 2.0
_LENGTH_STEP = 16  # few distinct shapes, so that the CPU's compiled kernels are reused
_SEQUENCE_TOKENS = 640  # attention is quadratic in a sequence's length
_CONTEXT, _PADDING = 0, -1  # segments; replies count from 1


@dataclass(frozen=True)
class Packed:
    """One context and its replies."""

    context: list[int]
    replies: list[list[int]]

    def __len__(self) -> int:
        return len(self.context) + sum(map(len, self.replies))


class LowRank(nn.Module):
    """LoRA (Hu et al. 2021)."""

    def __init__(self, base: nn.Linear) -> None:
        super().__init__()
        self.base = base
        self.down = nn.Parameter(torch.randn(RANK, base.in_features) / base.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(base.out_features, RANK))

    def forward(self, inputs: Tensor) -> Tensor:
        low = (inputs @ self.down.T).flatten(0, -2)
        outputs = self.base(inputs)
        return torch.addmm(outputs.flatten(0, -2), low, self.up.T, alpha=_ADAPTER_SCALE).view_as(outputs)

    def merged(self) -> nn.Linear:
        self.base.weight.data = (self.base.weight + _ADAPTER_SCALE * self.up @ self.down).to(self.base.weight.dtype)
        return self.base


class CrossEncoder(nn.Module):
    """A reply's two logits say whether it is acceptable, and whether it is of the best level."""

    def __init__(self, base: str | Path, device: torch.device) -> None:
        super().__init__()
        self.device = device
        self.tokenizer, self.bert = load_pretrained(base, fast_dtype(device))
        if self.bert.config.model_type != "bert":
            raise StcError(f"{base} is a {self.bert.config.model_type} model: give --model one of BERT's architecture.")
        self.bert.pooler = None
        self.bert.set_attn_implementation("sdpa" if device.type == "cuda" else "eager")  # whichever is faster there
        layers = self.bert.encoder.layer
        for layer in layers[len(layers) - round(ADAPTED_SHARE * len(layers)) :]:
            for name, module in list(layer.named_modules()):
                if isinstance(module, nn.Linear):
                    layer.set_submodule(name, LowRank(module))
        self.head = nn.Linear(self.bert.config.hidden_size, 2)
        self.to(device)

    def train(self, mode: bool = True) -> "CrossEncoder":
        return super().train(False)  # a few passes need no dropout, which is slow on a CPU

    @torch.no_grad()
    def merged(self) -> "CrossEncoder":
        """Faster to run, but no longer trainable."""
        for name, module in list(self.bert.named_modules()):
            if isinstance(module, LowRank):
                self.bert.set_submodule(name, module.merged())
        return self

    def pack(self, context: Context, replies: Sequence[str], most: int = _SEQUENCE_TOKENS) -> list[Packed]:
        """The replies in order, over as few sequences of about `most` tokens as will hold them."""
        turns = context[-TURNS:]
        ends = [turn[-8 * CONTEXT_TOKENS :] for turn in turns]
        texts = plain_many([*ends, *(reply[: 8 * REPLY_TOKENS] for reply in replies)])
        tokens, separator = self.tokenizer(texts, add_special_tokens=False)["input_ids"], self.tokenizer.sep_token_id
        history = [token for turn in tokens[: len(turns)] for token in (*turn, separator)]
        head = [self.tokenizer.cls_token_id, *history[-CONTEXT_TOKENS:]]
        tails = [[*reply[:REPLY_TOKENS], separator] for reply in tokens[len(turns) :]]
        count = min(-(-sum(map(len, tails)) // (most - len(head))), len(tails))
        return [Packed(head, [tails[at] for at in part]) for part in np.array_split(range(len(tails)), count)]

    def forward(self, batch: Sequence[Packed]) -> Tensor:
        """(replies, 2)"""
        length = -(-max(map(len, batch)) // _LENGTH_STEP) * _LENGTH_STEP
        inputs = np.zeros((3, len(batch), length), np.int64)
        inputs[2] = _PADDING
        count = 0
        for row, packed in enumerate(batch):
            pieces, start = [packed.context, *packed.replies], len(packed.context)
            inputs[:, row, : len(packed)] = [
                np.concatenate(pieces),
                np.concatenate([np.arange(start), *(start + np.arange(len(reply)) for reply in packed.replies)]),
                np.repeat([_CONTEXT, *range(count + 1, count + len(pieces))], list(map(len, pieces))),
            ]
            count += len(packed.replies)
        tokens, positions, segments = torch.from_numpy(inputs).to(self.device)
        visible = (segments[:, None, :] == segments[:, :, None]) | (segments[:, None, :] == _CONTEXT)
        in_reply = segments > _CONTEXT
        mask = torch.where(visible[:, None], 0.0, -1e4).to(self.bert.dtype)
        states = self.bert(
            tokens, attention_mask=mask, token_type_ids=in_reply.long(), position_ids=positions
        ).last_hidden_state[in_reply]  # (reply tokens, width)
        owners = segments[in_reply] - 1
        with torch.autocast(self.device.type, enabled=False):
            sums = torch.zeros(count, 2, device=self.device).index_add(0, owners, self.head(states.float()))
        return sums / owners.bincount()[:, None]

    def logits(self, context: Context, replies: Sequence[str]) -> np.ndarray:
        with torch.inference_mode(), mixed_precision(self.device):
            return torch.cat([self([packed]) for packed in self.pack(context, replies)]).cpu().numpy()
