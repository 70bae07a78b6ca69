"""The loss that the rankers learn labels by."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from rankers.hybrid.conversation import level_targets


def ranking_loss(logits: Tensor, grades: np.ndarray, owners: np.ndarray, pairwise: float = 0.5) -> dict[str, Tensor]:
    """Cross-entropy on both logits, and a pairwise loss among one context's replies.

    "order" is the share of those pairs that are in the right order.
    """
    better, worse = np.nonzero((grades[:, None] > grades) & (owners[:, None] == owners))
    scores, gaps = logits.mean(1), torch.tensor(grades[better] - grades[worse]).to(logits)
    leads, pairs = scores[better] - scores[worse], torch.tensor(max(len(gaps), 1))
    loss = binary_cross_entropy_with_logits(logits, torch.tensor(level_targets(grades)).to(logits))
    loss = loss + pairwise * (gaps * softplus(-leads)).sum() / gaps.sum().clamp(1)
    return {"loss": loss, "order": (leads > 0).sum() / pairs, "pairs": pairs}
