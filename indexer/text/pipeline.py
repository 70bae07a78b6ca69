"""From texts to search words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from indexer.text.folding import blank_symbols
from indexer.text.markup import plain_lines
from indexer.text.segmenters import HAN_RUN, segmenter
from indexer.text.stop_words import default_stop_words
from stc_core.errors import StcError

LANGUAGES = ("zh", "en")


def detect_language(texts: Sequence[str]) -> str:
    """Chinese if one text in ten holds a Chinese character."""
    return "zh" if 10 * sum(HAN_RUN.search(text) is not None for text in texts) >= len(texts) else "en"


@dataclass(frozen=True)
class Pipeline:
    """The settings are stored whole in the workspace, so queries are treated as its corpus was."""

    language: str
    stop_words: frozenset[str]
    user_dictionary: tuple[str, ...] = ()

    @classmethod
    def default(cls, language: str = "zh") -> "Pipeline":
        if language not in LANGUAGES:
            raise StcError(f"Unknown language {language!r}: choose {' or '.join(LANGUAGES)}.")
        return cls(language, default_stop_words(language))

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> "Pipeline":
        return cls(settings["language"], frozenset(settings["stop_words"]), tuple(settings["user_dictionary"]))

    def settings(self) -> dict[str, Any]:
        return {
            "language": self.language,
            "segmenter": "jieba" if self.user_dictionary else "rjieba",
            "stop_words": sorted(self.stop_words),
            "user_dictionary": list(self.user_dictionary),
        }

    def words(self, texts: Sequence[str]) -> list[list[str]]:
        """Each text's search words. A text of nothing but stop words keeps them."""
        if not len(texts):
            return []
        stop = self.stop_words
        lines = self._segment(blank_symbols(plain_lines(texts))).split("\n")
        return [[word for word in words if word not in stop] or words for words in map(str.split, lines)]

    def _segment(self, lines: str) -> str:
        if self.language == "zh":
            return " ".join(segmenter(self.user_dictionary)(lines))
        return HAN_RUN.sub(lambda run: f" {' '.join(segmenter(self.user_dictionary)(run[0]))} ", lines)
