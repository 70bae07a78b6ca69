"""BLEU, Distinct-n and the paired t-test."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from generator.likelihood import Likelihoods

Tokens = Sequence[str]


def bleu(replies: Sequence[Tokens], references: Sequence[Sequence[Tokens]], order: int) -> tuple[float, str]:
    """Corpus BLEU up to this order, from 0 to 1, and sacreBLEU's signature. References may differ in number."""
    from sacrebleu import BLEU

    metric = BLEU(tokenize="none", max_ngram_order=order, force=True)
    streams = list(zip_longest(*([" ".join(tokens) for tokens in own] for own in references)))
    score = metric.corpus_score([" ".join(tokens) for tokens in replies], streams).score
    return score / 100, str(metric.get_signature())


def distinct(replies: Sequence[Tokens], order: int) -> float:
    """Distinct n-grams over all generated tokens."""
    grams = {tuple(tokens[at : at + order]) for tokens in replies for at in range(len(tokens) - order + 1)}
    return len(grams) / max(sum(map(len, replies)), 1)


def paired_p_value(a: Likelihoods, b: Likelihoods) -> float | None:
    """Two-sided, on each reply's log perplexity: perplexity itself is too heavy-tailed for a t-test."""
    from scipy.stats import ttest_1samp

    differences = (a.log_probabilities - b.log_probabilities) / a.lengths
    if len(differences) < 2:
        return None
    if np.ptp(differences) == 0:
        return float(differences[0] == 0)
    return float(ttest_1samp(differences, 0).pvalue)
