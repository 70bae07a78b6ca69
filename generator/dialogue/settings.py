"""The dialogue models' sizes and training recipes. Light to import."""

from dataclasses import dataclass, replace

from stc_core.errors import StcError
from stc_core.settings import Training, require_positive, setting_names


@dataclass(frozen=True)
class KeywordSettings:
    """Those that only DAWnet's wide and deep channels read."""

    context_keywords: int = 20
    predicted_keywords: int = 4
    keyword_vocabulary: int = 10_000
    wide_attention: int = 128  # hidden units of its MLP
    selector: int = 1024  # the deep channel's layers have this many units, a half and an eighth
    wide_weight: float = 0.5
    deep_weight: float = 0.5
    rarity: float = 0.0  # the wide channel adds this many times a keyword's IDF to its log-probability
    true_keywords: float = 0.0  # in training, the chance that a true keyword stands in for a predicted one
    copy: bool = False  # whether the decoder may also point at a keyword
    copy_bonus: float = 0.0  # added to the keywords' logits outside training: more specific replies, less likely ones


@dataclass(frozen=True)
class DialogueSettings(KeywordSettings):
    """The defaults are the paper's sizes."""

    embedding: int = 100
    width: int = 1024
    layers: int = 4
    vocabulary: int = 20_000
    context_length: int = 320  # tokens read; older turns are dropped whole
    turn_length: int = 128  # tokens read of one turn
    reply_length: int = 40  # the most tokens that are written
    no_repeat: int = 3  # no run of this many tokens is written twice in a reply; 0 allows any
    every_turn: bool = True  # learn each turn from those before it, and not only a dialogue's last
    batch_tokens: int = 4096
    dropout: float = 0.2

    wide: bool = True
    deep: bool = True
    latent: int = 100  # VHRED's

    def __post_init__(self) -> None:
        require_positive(self, "embedding", "layers", "context_length", "turn_length", "reply_length", "batch_tokens")
        require_positive(
            self, "context_keywords", "predicted_keywords", "keyword_vocabulary", "wide_attention", "latent"
        )
        for name in ("vocabulary", "width", "selector"):
            if getattr(self, name) < 8:
                raise StcError(f"--set {name}={getattr(self, name)}: give 8 or more")
        for name in ("dropout", "true_keywords"):
            if getattr(self, name) > 1:
                raise StcError(f"--set {name}={getattr(self, name)}: give a share from 0 to 1")


KEYWORD_SETTINGS = setting_names(KeywordSettings)
SHARED_SETTINGS = tuple(
    name for name in setting_names(DialogueSettings) if name not in (*KEYWORD_SETTINGS, "wide", "deep", "latent")
)
PAPER = DialogueSettings()
SMALL = DialogueSettings(
    embedding=128, width=256, layers=1, dropout=0.05,
    keyword_vocabulary=2000, wide_attention=16, selector=128, latent=32, rarity=0.5, true_keywords=0.1,
    copy=True, copy_bonus=0.3,
)  # fmt: skip


def preset(name: str, language: str) -> tuple[DialogueSettings, Training]:
    if name == "small":
        return SMALL, Training(epochs=3, learning_rate=4e-3, matrix_rate=4e-3, weight_decay=0.1)
    return replace(PAPER, vocabulary=40_000 if language == "zh" else 20_000), Training(learning_rate=1e-3)
