"""Greedy, sampled and beam decoding for any model that can take one step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
import torch
from torch import Tensor

from generator.vocabulary import END, PAD, START, UNKNOWN


class Stepper(Protocol):
    """A decoder's state for some rows, each of them a reply being written."""

    def step(self, tokens: Tensor) -> Tensor:
        """Read each row's last token (rows,) and return fresh float32 log-probabilities (rows, vocabulary)."""

    def keep(self, rows: Tensor) -> None:
        """Go on with these rows only, in this order. A row may be named several times."""


@dataclass(frozen=True)
class Decoding:
    method: Literal["greedy", "beam", "sample"] = "greedy"
    width: int = 10  # of the beam
    temperature: float = 1.0
    min_share: float = 0.02  # sampling skips tokens less likely than this share of the likeliest
    min_length: int = 1
    no_repeat: int = 0  # no n-gram of this length twice in a reply; 0 allows any
    length_power: float = 1.0  # a beam is ordered by log-probability / length ** this
    banned: tuple[int, ...] = (PAD, UNKNOWN, START)

    @property
    def negligible(self) -> float:
        """A token less likely than this share of the likeliest is not chosen, unless the likeliest is forbidden."""
        return {"greedy": 1.0, "sample": self.min_share, "beam": 0.0}[self.method]


@dataclass(frozen=True, slots=True)
class Hypothesis:
    tokens: list[int]  # without END
    log_probability: float  # with END
    cut: bool  # ended by the length limit, not by the model


@torch.no_grad()
def decode(
    stepper: Stepper,
    limits: Sequence[int],
    settings: Decoding,
    seeds: Sequence[int] | None = None,
    device: torch.device | str = "cpu",
) -> list[list[Hypothesis]]:
    """Each row's replies of at most `limits[row]` tokens: one, or a beam's, best first.

    A sampled row draws from its own seed alone, so its reply does not depend on the other rows.
    """
    found: list[list[Hypothesis]] = [[] for _ in limits]
    if not found:
        return found
    steps = max(limits) + 1
    limit = torch.tensor(limits, device=device)
    owners = torch.arange(len(limits), device=device)
    history = torch.full((len(limits), 1), START, device=device)
    totals = torch.zeros(len(limits), device=device)
    room = torch.full_like(limit, settings.width)
    if settings.method == "sample":
        draws = np.stack([np.random.default_rng(seed).random(steps) for seed in seeds or range(len(limits))])
        uniform = torch.tensor(draws, dtype=torch.float32, device=device)

    for length in range(steps):
        scores = stepper.step(history[:, -1])
        ending = scores[:, END].clone()
        full = limit[owners] <= length
        _forbid(scores, history, full, settings)
        if settings.method == "beam":
            parents, tokens = _widen(scores + totals[:, None], owners, room)
        else:
            parents = torch.arange(len(owners), device=device)
            tokens = _draw(scores, uniform[owners, length], settings) if settings.method == "sample" else _best(scores)
        ended = tokens == END
        totals = totals[parents] + torch.where(ended, ending[parents], scores[parents, tokens])
        if ended.any():
            done = parents[ended]
            columns = (owners[done], history[done, 1:], totals[ended], full[done])
            for owner, *fields in zip(*(column.tolist() for column in columns), strict=True):
                found[owner].append(Hypothesis(*fields))
            room -= torch.bincount(owners[done], minlength=len(room))
            parents, tokens, totals = parents[~ended], tokens[~ended], totals[~ended]
        if not len(parents):
            break
        if settings.method == "beam" or len(parents) < len(owners):
            stepper.keep(parents)
        owners, history = owners[parents], torch.cat([history[parents], tokens[:, None]], 1)

    for beam in found:
        beam.sort(key=lambda reply: -reply.log_probability / (len(reply.tokens) + 1) ** settings.length_power)
    return found


def _forbid(scores: Tensor, history: Tensor, full: Tensor, settings: Decoding) -> None:
    length, size = history.shape[1] - 1, settings.no_repeat
    scores[:, list(settings.banned)] = -torch.inf
    if 0 < size <= length:
        grams = history[:, 1:].unfold(1, size, 1)  # (rows, n-grams, size)
        repeats = (grams[:, :, :-1] == history[:, None, length + 2 - size :]).all(-1)
        rows, places = repeats.nonzero(as_tuple=True)
        scores[rows, grams[rows, places, -1]] = -torch.inf
    # END stays possible, however unlikely, for a row that has nothing else left.
    scores[:, END] = -1e9 if length < settings.min_length else scores[:, END].clamp(min=-1e9)
    if full.any():
        ending = scores[full, END]
        scores[full] = -torch.inf
        scores[full, END] = ending


def _best(scores: Tensor) -> Tensor:
    # On a CPU, NumPy's searches are vectorised and torch's are not.
    return torch.from_numpy(scores.numpy().argmax(1)) if scores.is_cpu else scores.argmax(1)


def _at_least(scores: Tensor, floors: Tensor) -> Tensor:
    if scores.is_cpu:
        return torch.from_numpy(np.flatnonzero(scores.numpy() >= floors.numpy()))
    return (scores >= floors).flatten().nonzero().squeeze(1)


def _draw(scores: Tensor, uniform: Tensor, settings: Decoding) -> Tensor:
    best = scores.amax(1)
    places = _at_least(scores, best[:, None] + np.log(max(settings.min_share, 1e-30)))
    rows, tokens = places // scores.shape[1], places % scores.shape[1]
    # Few tokens pass, so the rest of the work is on a narrow table of those alone.
    starts = torch.searchsorted(rows, torch.arange(len(scores), device=rows.device))
    columns = torch.arange(len(rows), device=rows.device) - starts[rows]
    weights = scores.new_zeros(len(scores), int(columns.max()) + 1)
    weights[rows, columns] = ((scores[rows, tokens] - best[rows]) / settings.temperature).exp()
    cumulative = weights.cumsum(1)
    return tokens[starts + torch.searchsorted(cumulative, uniform[:, None] * cumulative[:, -1:]).squeeze(1)]


def _widen(totals: Tensor, owners: Tensor, room: Tensor) -> tuple[Tensor, Tensor]:
    """The parent rows and tokens of each owner's `room[owner]` best continuations, grouped by owner."""
    best, tokens = totals.topk(min(int(room.max()), totals.shape[1]))
    parents = torch.arange(len(owners), device=owners.device).repeat_interleave(best.shape[1])
    order = best.flatten().argsort(descending=True, stable=True)
    order = order[owners[parents[order]].argsort(stable=True)]
    grouped = owners[parents[order]]
    ranks = torch.arange(len(order), device=owners.device) - torch.searchsorted(grouped, grouped)
    order = order[(ranks < room[grouped]) & ((best.flatten()[order] > -1e8) | (ranks == 0))]
    return parents[order], tokens.flatten()[order]
