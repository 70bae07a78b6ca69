"""What each source of candidates and each group of signals adds to hybrid's top reply.

    python runs/hybrid/ablation.py DATA WORKSPACE [--sheet FILE]

It answers held-out topics 301 to 700 with rankers fitted to the labels of the other training topics. WORKSPACE has
the dual encoder, and the generator for the last rows. --sheet writes the top replies, to have them judged.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import numpy as np

import stc
from indexer.readers import read_topics
from indexer.text import display
from rankers.candidates import DEPTHS, fresh, gather
from rankers.hybrid import Hybrid
from rankers.hybrid_training import HybridSettings, measure, train_ranker
from rankers.linear import fit_weights, stacked
from rankers.ranksvm import preferences
from stc.evaluation import Entry, Qrels, Run
from stc.systems.ranking import generator_of, knowledge
from stc.systems.ranking_labels import read_labelled
from stc.systems.rows import TrainOptions
from stc_core.protocols import Candidates, ReplyOptions

HERE = Path(__file__).parent


def fitter(known, equal, labelled):
    """A function from the group to leave out to the weights of the signals and of the grams."""
    signals, wordings = measure(known, labelled.candidates)

    def fit(without=None):
        left_out = equal.groups.get(without, False)
        start = replace(equal, weights=np.where(left_out, 0, equal.weights))
        values, grams = np.where(left_out, np.nan, stacked(signals)), wordings * (without != "wording")
        learned, gram_weights = fit_weights(start, values, labelled.gains, labelled.candidates.owners, grams)
        return learned.weights, gram_weights

    return fit


def scorer(known, equal, candidates):
    """A function from weights to scores. The signals are measured once."""
    signals, grams = measure(known, candidates)
    values = equal.standardised(stacked(signals))
    return lambda weights, gram_weights=None: values @ weights + (0 if gram_weights is None else grams @ gram_weights)


def variants(known, contexts, labelled, few, judged):
    """Each variant's name and top replies. It also prints how well each group orders the replies already judged."""
    pools, equal = gather(known, contexts), train_ranker(known, None, None, HybridSettings()).equal
    candidates = Candidates.of(contexts, [pool.texts for pool in pools])
    fit, score = fitter(known, equal, labelled), scorer(known, equal, candidates)

    def tops(weights, sources=DEPTHS):
        best, scores = [], np.split(score(*weights), candidates.offsets[1:-1])
        for context, pool, own in zip(contexts, pools, scores, strict=True):
            offered = np.isin(pool.entries, np.concatenate([pool.found_by[source] for source in sources]))
            order = [at for at in np.argsort(-own, kind="stable") if offered[at]]
            best.append([display(pool.texts[at]) for at in fresh(context, pool.texts, order, 1)])
        return best

    fitted = {group: fit(group) for group in (None, *equal.groups, "wording")}
    yield f"hybrid, {len(labelled):,} labels", tops(fitted[None])
    yield f"hybrid, {len(few):,} labels", tops(fitter(known, equal, few)())
    yield "hybrid, no labels", tops([equal.weights])
    for source in DEPTHS:
        yield f"without candidates from {source}", tops(fitted[None], [other for other in DEPTHS if other != source])
    score_judged = scorer(known, equal, judged.candidates)
    better, worse = preferences(judged, np.random.default_rng(0)).T
    print(f"Share of {len(better):,} preferences in the right order, with labels and without:")
    for group, weights in fitted.items():
        both = score_judged(*weights), score_judged(np.where(equal.groups.get(group, False), 0, equal.weights))
        print(f"{'without ' + group if group else 'all':45}", *(f"{np.mean(s[better] > s[worse]):.3f}" for s in both))
        if group:
            yield f"without the group {group}", tops(weights)


def with_generator(workspace, contexts, labelled):
    generator, known = generator_of(workspace), knowledge(workspace)
    hybrid = Hybrid(known, train_ranker(known, labelled, generator, HybridSettings()), generator)
    replies = hybrid.respond(contexts, ReplyOptions(k=30))
    print(f"A generated reply wins {sum(r[0].source == 'generated' for r in replies if r)} of {len(contexts)} topics.")
    yield "with the generator", [[reply.text for reply in ranked[:1]] for ranked in replies]
    free = replace(hybrid, ranker=replace(hybrid.ranker, handicap=0.0)).respond(contexts, ReplyOptions(k=1))
    print(f"With no handicap it wins {sum(r[0].source == 'generated' for r in free if r)}.")
    yield "with the generator and no handicap", [[reply.text for reply in ranked] for ranked in free]
    retrieved = [[reply.text for reply in ranked if reply.source == "retrieved"][:1] for ranked in replies]
    yield "with its likelihoods only", retrieved


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("workspace")
    parser.add_argument("--sheet", type=Path)
    arguments = parser.parse_args()
    weibo, workspace = arguments.data / "weibo", stc.open(arguments.workspace)
    posts = dict(list(read_topics(weibo / "heldout-id-post").items())[300:700])
    contexts, topics = [[post] for post in posts.values()], [weibo / "train-id-post", weibo / "heldout-id-post"]
    labelled = read_labelled(workspace, TrainOptions(topics, [weibo / "train-label", HERE / "training-labels.tsv"]))
    few = read_labelled(workspace, TrainOptions(topics, [weibo / "train-label"]))
    judged = read_labelled(workspace, TrainOptions(topics, [HERE / "ablation-labels.tsv"]))

    tops = {"R2": [[reply.text for reply in ranked] for ranked in workspace.reply_many(contexts, "R2", k=1)]}
    tops.update(variants(knowledge(workspace), contexts, labelled, few, judged))
    if workspace.has("vae"):
        tops.update(with_generator(workspace, contexts, labelled))
    if arguments.sheet:
        pairs = {(topic, text) for run in tops.values() for topic, top in zip(posts, run, strict=True) for text in top}
        lines = [json.dumps({"topic": topic, "post": posts[topic], "reply": text}) for topic, text in sorted(pairs)]
        arguments.sheet.write_text("\n".join(lines) + "\n")
    runs = [
        Run(name, {topic: [Entry(None, text) for text in top] for topic, top in zip(posts, run, strict=True)})
        for name, run in tops.items()
    ]
    report = stc.evaluate(Qrels.read(*sorted(HERE.glob("ablation-*.tsv"))), runs, workspace=workspace)
    for name, means in report.means.items():
        print(f"{name:45} nG@1 {means['nG@1']:.3f}   unjudged {means['unjudged@1']:.0%}")


if __name__ == "__main__":
    main()
