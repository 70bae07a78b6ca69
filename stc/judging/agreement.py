"""How far assessors agree, beyond chance. None where that is undefined."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence


def cohen_kappa(pairs: Sequence[tuple[str, str]]) -> float | None:
    if not pairs:
        return None
    first, second = Counter(a for a, _ in pairs), Counter(b for _, b in pairs)
    chance = sum(first[label] * second[label] for label in first) / len(pairs) ** 2
    return _kappa(sum(a == b for a, b in pairs) / len(pairs), chance)


def weighted_kappa(pairs: Sequence[tuple[int, int]]) -> float | None:
    """Cohen's, with quadratic weights: L0 against L2 is four times the disagreement of L0 against L1."""
    first, second = Counter(a for a, _ in pairs), Counter(b for _, b in pairs)
    chance = sum(first[a] * second[b] * (a - b) ** 2 for a in first for b in second)
    return 1 - len(pairs) * sum((a - b) ** 2 for a, b in pairs) / chance if chance else None


def kendall_tau(first: Sequence[float], second: Sequence[float]) -> float | None:
    """Tau-b, which allows for ties."""
    if min(len(set(first)), len(set(second))) < 2:
        return None
    from scipy.stats import kendalltau  # slow to import

    return float(kendalltau(first, second).statistic)


def fleiss_kappa(ratings: Iterable[Sequence[str]]) -> float | None:
    """Over the items that have two labels or more."""
    items = [(Counter(labels), len(labels)) for labels in ratings if len(labels) > 1]
    if not items:
        return None
    observed = sum(sum(n * (n - 1) for n in counts.values()) / (size * (size - 1)) for counts, size in items)
    totals = Counter(label for counts, _ in items for label in counts.elements())
    return _kappa(observed / len(items), sum(n * n for n in totals.values()) / totals.total() ** 2)


def sign_test(wins: int, losses: int) -> float:
    """Two-sided, with ties left out."""
    tail = sum(math.comb(wins + losses, count) for count in range(min(wins, losses) + 1))
    return min(1.0, 2 * tail / 2 ** (wins + losses))


def _kappa(observed: float, chance: float) -> float | None:
    return None if chance == 1 else (observed - chance) / (1 - chance)
