"""The sizes and training recipes of the LSTM-VAE and its topic model. Light to import."""

from dataclasses import dataclass

from stc_core.errors import StcError
from stc_core.settings import Training, require_positive


@dataclass(frozen=True)
class VaeSettings:
    width: int = 256
    layers: int = 3
    latent: int = 32
    vocabulary: int = 7000
    post_length: int = 48  # tokens read of a post
    reply_length: int = 32  # tokens learnt of a comment, and the most that are written
    min_reply_length: int = 5  # shorter comments are not trained on
    max_copies: int = 8  # of one comment in the training set, so that stock phrases do not dominate
    validation_pairs: int = 10_000  # at most a twentieth of the corpus
    batch_size: int = 0  # pairs a step in each process; 0 is 256 on a CPU and up to 4,096 on a GPU
    dropout: float = 0.15
    free_nats: float = 5.0  # the KL is not penalised below this
    latent_share: float = 0.6  # of training replies that are given z
    topic_share: float = 0.4  # that are given their own topic
    reverse_share: float = 0.12  # that are also learnt backwards, the post from the reply
    blank_share: float = 0.08  # that are learnt without their post

    def __post_init__(self) -> None:
        require_positive(self, "width", "layers", "latent", "post_length", "reply_length", "max_copies")
        require_positive(self, "validation_pairs", "min_reply_length")
        if self.vocabulary < 10:
            raise StcError(f"--set vocabulary={self.vocabulary}: give 10 or more")
        for name in ("dropout", "latent_share", "topic_share", "reverse_share", "blank_share"):
            if getattr(self, name) > 1:
                raise StcError(f"--set {name}={getattr(self, name)}: give a share from 0 to 1")


PRESETS = {
    "paper": (VaeSettings(), Training(learning_rate=3e-3, matrix_rate=4e-3, weight_decay=0.1)),
    "small": (
        VaeSettings(width=128, layers=1, latent=16, vocabulary=5000, dropout=0.1),
        Training(epochs=10, learning_rate=5e-3, matrix_rate=5e-3, weight_decay=0.05),
    ),
}
