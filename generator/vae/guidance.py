"""Steppers that bend another's next-token scores, so that a search spends its width on drafts worth ranking."""

from dataclasses import dataclass

import torch
from torch import Tensor

from generator.decoding import Stepper

MAX_GAIN = 2.0  # nats a token; without a bound, the search chases rare tokens
COPY_COST = 1.0  # nats


@dataclass(frozen=True)
class SingleMarks:
    """No punctuation mark follows another. Otherwise half of a beam differs only in its dots and exclamation marks."""

    stepper: Stepper
    marks: Tensor  # their ids

    def step(self, tokens: Tensor) -> Tensor:
        scores = self.stepper.step(tokens)
        scores[torch.isin(tokens, self.marks).nonzero(), self.marks] = -torch.inf
        return scores

    def keep(self, rows: Tensor) -> None:
        self.stepper.keep(rows)


@dataclass(frozen=True)
class OwnWords:
    """Favours the tokens that the post makes likelier but does not hold. A plain search mostly finds its pieces."""

    given_post: Stepper
    alone: Stepper
    post: Tensor  # its distinct ids

    def step(self, tokens: Tensor) -> Tensor:
        scores = self.given_post.step(tokens)
        gains = (scores - self.alone.step(tokens)).clamp_(-MAX_GAIN, MAX_GAIN)
        gains[:, self.post] = gains[:, self.post].clamp(max=0) - COPY_COST
        return scores + gains

    def keep(self, rows: Tensor) -> None:
        self.given_post.keep(rows)
        self.alone.keep(rows)
