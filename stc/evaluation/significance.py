"""The randomised Tukey HSD test, effect sizes and confidence intervals. Scores are (runs, topics, measures)."""

import numpy as np

_TRIALS_AT_ONCE = 250  # keeps a block's sums in cache
_ROUNDING = 1e-9


def differences(scores: np.ndarray) -> np.ndarray:
    """(runs, runs, measures): the row's mean minus the column's."""
    means = scores.mean(axis=1)
    return means[:, None] - means[None, :]


def tukey_p_values(scores: np.ndarray, trials: int, seed: int) -> np.ndarray:
    """(runs, runs, measures): how often shuffling each topic's scores spreads the means as far as that pair."""
    runs, topics, measures = scores.shape
    by_topic = _canonical(scores)
    ranges = np.empty((measures, trials))
    for start in range(0, trials, _TRIALS_AT_ONCE):
        count = min(_TRIALS_AT_ONCE, trials - start)
        rng, order = np.random.default_rng([seed, start]), np.tile(np.arange(runs), (count, 1))
        sums = np.zeros((measures, count, runs))
        for topic in by_topic:
            rng.permuted(order, axis=1, out=order)
            for total, values in zip(sums, topic, strict=True):
                total += values.take(order, mode="wrap")
        ranges[:, start : start + count] = np.ptp(sums, axis=2) / topics
    ranges.sort(axis=1)
    observed = np.abs(differences(scores)) - _ROUNDING
    smaller = np.stack([np.searchsorted(ranges[m], observed[..., m]) for m in range(measures)], axis=-1)
    return (trials - smaller) / trials


def _canonical(scores: np.ndarray) -> np.ndarray:
    """(topics, measures, runs), sorted so that no order of runs, topics or measures changes what a seed draws.

    Topics on which all runs tie spread nothing: they go last, and are dropped.
    """
    by_measure = np.sort(scores.transpose(2, 1, 0), axis=-1)
    tied = by_measure[..., 0] == by_measure[..., -1]
    ordered = [rows[np.lexsort((*rows.T, ties))] for rows, ties in zip(by_measure, tied, strict=True)]
    return np.stack(ordered, axis=1)[: (~tied).sum(axis=1).max()]


def effect_sizes(scores: np.ndarray) -> np.ndarray:
    """Differences over the residual deviation of the two-way ANOVA; NaN for a difference with no residual."""
    runs, topics, _ = scores.shape
    table = np.stack(sorted(scores, key=np.ndarray.tobytes))  # the same rounding in any order of the runs
    residuals = table - table.mean(0, keepdims=True) - table.mean(1, keepdims=True) + table.mean((0, 1))
    deviation = np.sqrt((residuals**2).sum((0, 1)) / max((runs - 1) * (topics - 1), 1))
    gaps = differences(scores)
    return np.where(np.abs(gaps) < _ROUNDING, 0.0, gaps / np.where(deviation > _ROUNDING, deviation, np.nan))


def confidence_intervals(scores: np.ndarray) -> np.ndarray:
    """(runs, measures, 2): Student's 95% interval of each mean, kept within [0, 1]."""
    from scipy.special import stdtrit

    topics = scores.shape[1]
    means = scores.mean(axis=1)
    margin = stdtrit(topics - 1, 0.975) * scores.std(axis=1, ddof=1) / np.sqrt(topics) if topics > 1 else 1.0
    return np.stack([means - margin, means + margin], axis=-1).clip(0, 1)
