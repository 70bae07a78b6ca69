"""G1 to G5, and the topic model and the LSTM-VAE that they share."""

from __future__ import annotations

from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from generator.topic_settings import LDA_PRESETS, LdaSettings
from generator.vae.settings import PRESETS, VaeSettings
from stc.systems.spec import GENERATOR_OPTIONS, PartKind, Screening, Spec, TrainOptions, with_settings
from stc_core.errors import StcError
from stc_core.extras import require_extra
from stc_core.settings import Training, setting_names

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from generator.topics import TopicModel
    from generator.vae.inference import VaeModel
    from rankers.pipeline import Pipeline
    from rankers.sources.union import Source
    from stc.systems.resources import Resources
    from stc_core.parts import Part
    from stc_core.protocols import Context, Responder

RETRIEVED = 30  # comments whose topics G2 and G5 take
DRAFTS = 3  # offered to a hybrid: the generator knows best which of its drafts are fluent


def _train_lda(resources: Resources, options: TrainOptions, folder: Path) -> dict[str, Any]:
    from generator.topics import learn_topics
    from stc_core.parts import save_arrays

    settings = with_settings(LDA_PRESETS[options.preset], options)
    arrays = learn_topics(resources.corpus, settings, options.seed, options.deadline)
    save_arrays(folder, arrays)
    words, topics = arrays["counts"].shape
    return {"topics": topics, "words": words, "settings": asdict(settings)}


def _load_lda(resources: Resources, part: Part) -> TopicModel:
    from generator.topics import TopicModel

    if (now := resources.terms_now(part)) is not None:  # the words that the corpus still has, in its order
        terms = now[part.array("terms")]
        kept = terms.argsort()[(terms < 0).sum() :]
        if not len(kept):
            raise StcError(f"lda knows none of this corpus's words: run `{resources.cure('G1')}`.")
        part = replace(part, replaced={"terms": terms[kept], "counts": part.array("counts")[kept]})
    return TopicModel(resources.corpus, part)


def _train_vae(resources: Resources, options: TrainOptions, folder: Path) -> dict[str, Any]:
    from generator.vae.dataset import prepare
    from generator.vae.ngrams import NgramFilter
    from generator.vae.training import learn
    from stc_core.devices import choose_device
    from stc_core.parts import save_arrays

    settings = with_settings(PRESETS[options.preset][0], options)
    training = with_settings(replace(PRESETS[options.preset][1], seed=options.seed), options)
    device = choose_device(options.device)
    vocabulary, data = prepare(resources.corpus, resources.load("lda"), settings, options.seed, options.held_out)
    vocabulary.save(folder / "vocabulary.json")
    save_arrays(folder, {"phrases": NgramFilter.of(data.training.comments, data.training.pairs[:, 1]).bits})
    identity = f"{resources.corpus.fingerprint} {resources.part('lda').fingerprint}"
    facts = learn(data, settings, training, (folder, resources.checkpoints("vae")), device, options.deadline, identity)
    sizes = {"pairs": len(data.training), "validation_pairs": len(data.validation), "tokens": len(vocabulary)}
    return {"preset": options.preset, **sizes, **facts, "settings": asdict(settings), "training": asdict(training)}


def _load_vae(resources: Resources, part: Part) -> VaeModel:
    from generator.vae.inference import VaeModel

    return VaeModel.load(part, len(resources.load("lda")), resources.corpus.pipeline.language)


def _post_topics(resources: Resources, contexts: Sequence[Context]) -> list[int]:
    return resources.load("lda").top(resources.corpus.terms([context[-1] for context in contexts])).tolist()


def _retrieved_topics(rank: int, resources: Resources, contexts: Sequence[Context]) -> list[int]:
    corpus, lda = resources.corpus, resources.load("lda")
    hits = corpus.index.search(corpus.context_queries(contexts), "comment", RETRIEVED)
    return [lda.shared(corpus.store.terms("comment", rows), rank) for rows in hits.rows]


def _sieve(resources: Resources, context: Context) -> Callable[[str], bool]:
    from rankers.repeats import NearRepeats

    repeats = NearRepeats(resources.corpus, [context])
    return lambda text: repeats.admits(0, repeats.keys([text])[0], row=-1)


def _generator(resources: Resources, choose_topics: Any, mean: float, deviation: float) -> Responder:
    from generator.vae.responder import Generator

    topics = choose_topics and partial(choose_topics, resources)
    return Generator(resources.load("vae"), resources.load("lda"), topics, mean, deviation, partial(_sieve, resources))


def _system(name: str, topic: str, choose_topics: Any, mean: float, deviation: float) -> Spec:
    def build(resources: Resources, settings: Screening) -> Pipeline:
        from rankers.pipeline import Pipeline
        from rankers.sources.union import generated

        generator = _generator(resources, choose_topics, mean, deviation)
        return Pipeline(resources.corpus, [generated(lambda: generator, resources.load("vae").relevance)], rounds=2)

    description = f"An LSTM-VAE with {topic} and noise N({mean:g}, {deviation:g})."
    return Spec(name, description, build, ("lda", "vae"), extra="generate")


def drafts_on_request(resources: Resources) -> Source:
    """G1's best replies, as a source that the option `generate` turns on."""
    from rankers.sources.union import generated

    def load() -> Responder:
        require_extra("generate", "--generate")
        if not resources.was_trained("vae"):
            raise StcError(f"There is no generator to ask: run `{resources.cure('G1')}`, or leave out --generate.")
        return _generator(resources, _post_topics, 0, 0.9)

    return replace(generated(load, on_request=True), depth=DRAFTS, depth_for=lambda k: 0)


PARTS = [
    PartKind("lda", _train_lda, _load_lda, settings=setting_names(LdaSettings), options=("preset",), time_share=0.15),
    PartKind(
        "vae",
        _train_vae,
        _load_vae,
        needs=("lda",),
        settings=setting_names(VaeSettings, Training),
        options=GENERATOR_OPTIONS,
        parallel=True,
        extra="generate",
    ),
]
SYSTEMS = [
    _system("G1", "the post's first topic", _post_topics, 0, 0.9),
    _system("G2", "the first topic of the retrieved comments", partial(_retrieved_topics, 0), 0, 0.9),
    _system("G3", "no topic", None, 0.1, 0.8),
    _system("G4", "no topic", None, 0, 0.8),
    _system("G5", "the second topic of the retrieved comments", partial(_retrieved_topics, 1), 0, 0.9),
]
