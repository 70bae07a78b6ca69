"""The hybrids' defaults and public base models. Light to import."""

from dataclasses import dataclass

from stc_core.settings import require_positive

POSTS, QUESTIONS = 20, 48  # the nearest stored posts that are read, in a corpus of conversation and in one of answers
SHORTLIST_GAIN = 0.1  # of a merely acceptable reply, so that stock phrases do not crowd the cross-encoder's list
CROSS_ENCODERS = {"zh": "google-bert/bert-base-chinese", "en": "google-bert/bert-base-uncased"}
SENTENCE_ENCODERS = {
    "zh": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "en": "sentence-transformers/all-MiniLM-L12-v2",
}


@dataclass(frozen=True)
class Tuning:
    cross_pairs: int = 2000  # of the corpus, read by a base model that has no bundled adapter
    cross_passes: int = 1
    cross_learning_rate: float = 3e-4

    def __post_init__(self) -> None:
        require_positive(self, "cross_passes", "cross_learning_rate")
