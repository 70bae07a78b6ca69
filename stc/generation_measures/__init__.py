"""`stc test`: perplexity, BLEU and Distinct-n on held-out pairs or dialogues."""

from stc.generation_measures.results import Results, measure_systems

__all__ = ["Results", "measure_systems"]
