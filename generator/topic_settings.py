"""The topic model's sizes. Light to import."""

from dataclasses import dataclass

from stc_core.settings import require_positive


@dataclass(frozen=True)
class LdaSettings:
    lda_topics: int = 300
    lda_words: int = 12_000
    lda_documents: int = 200_000  # a larger corpus is sampled
    lda_passes: int = 3

    def __post_init__(self) -> None:
        require_positive(self, "lda_topics", "lda_words", "lda_documents", "lda_passes")


LDA_PRESETS = {"paper": LdaSettings(), "small": LdaSettings(50, 8000, 50_000, 2)}
