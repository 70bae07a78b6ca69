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
    by_topic = np.ascontiguousarray(scores.transpose(1, 2, 0))  # (topics, measures, runs)
    rng = np.random.default_rng(seed)
    ranges = np.empty((measures, trials))
    for start in range(0, trials, _TRIALS_AT_ONCE):
        count = min(_TRIALS_AT_ONCE, trials - start)
        order = np.tile(np.arange(runs), (count, 1))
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


def effect_sizes(scores: np.ndarray) -> np.ndarray:
    """Differences over the residual deviation of the two-way ANOVA; NaN for a difference with no residual."""
    runs, topics, _ = scores.shape
    residuals = scores - scores.mean(0, keepdims=True) - scores.mean(1, keepdims=True) + scores.mean((0, 1))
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
