"""From an indexed corpus to the windows that a dialogue model learns from."""

from collections.abc import Iterator, Sequence

from generator.dialogue.keywords import Keywords
from generator.dialogue.settings import DialogueSettings
from generator.dialogue.training import TrainingData
from generator.dialogue.windows import Dialogues, Preprocessor
from indexer.corpus import Corpus
from stc_core.errors import StcError
from stc_core.progress import progress

HELD_OUT = 1000  # dialogues, or a twentieth of the corpus if that is less


def all_dialogues(corpus: Corpus) -> Iterator[Sequence[str]]:
    """The corpus's dialogues, then each pair that none of them holds, as a dialogue of two turns."""
    held: set[int] = set()
    for turns in corpus.dialogues():
        held.update(map(hash, zip(turns, turns[1:], strict=False)))
        yield turns
    for posts, comments in corpus.text_pairs():
        yield from (pair for pair in zip(posts, comments, strict=True) if hash(pair) not in held)


def prepare(
    corpus: Corpus, settings: DialogueSettings, validation: Sequence[Sequence[str]] = ()
) -> tuple[TrainingData, Sequence[Sequence[str]]]:
    """The data and the validation dialogues. If none are given, some are held out, evenly spaced."""
    held_out: list[Sequence[str]] = []
    stride = max(20, (corpus.counts["dialogue"] or corpus.counts["pair"]) // HELD_OUT)

    def training() -> Iterator[Sequence[str]]:
        with progress("Reading the dialogues", corpus.counts["pair"]) as advance:
            for number, turns in enumerate(all_dialogues(corpus)):
                if not validation and number % stride == 1 and len(held_out) < HELD_OUT:
                    held_out.append(turns)
                else:
                    yield turns
                advance(len(turns) - 1)

    dialogues, vocabulary = Dialogues.read(training(), corpus.pipeline, settings.vocabulary)
    if not validation and not held_out:
        raise StcError("A dialogue model needs at least two dialogues or pairs: index a larger corpus.")
    keywords = Keywords(dialogues.idf(len(vocabulary)), settings.keyword_vocabulary)
    return TrainingData.of(
        dialogues, Preprocessor(corpus.pipeline, vocabulary, keywords, settings)
    ), validation or held_out
