"""`stc test`: perplexity, BLEU and Distinct-n on held-out pairs or dialogues."""

from stc.testing.held_out import HeldOut, read_held_out
from stc.testing.results import Results, measure_systems

__all__ = ["HeldOut", "Results", "measure_systems", "read_held_out"]
