"""Draw more replies to label, and keep their labels.

pools.py DATA OUT ROUND CORPUS KIND START STOP    pool replies to the contexts START to STOP of that kind
stc judge -w OUT/judging/ROUND --llm ...
pools.py DATA OUT ROUND                           add what has been judged to labels/ROUND
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from conversation import workspace_of
from data import HERE, Data, key, language_of, rows

from indexer.text import display
from rankers.hybrid.settings import SHORTLIST_GAIN
from rankers.pipeline import Stage
from stc.judging import Item, JudgmentStore
from stc_core.protocols import Contexts, ReplyOptions

BEST, LOWER, SAFEST, BY_WORDS, BY_POST = 7, 4, 3, 3, 3
STRAYS = 100
LONGEST = {"zh": 90, "en": 220}  # characters


def item(corpus, context, text):
    name = f"{corpus} {key(*context)} {key(text)}"
    return Item(name, key(*context), tuple(map(display, context)), (display(text),))


def draw(data, out, corpus, kind, start, stop, screened):
    """The top of hybrid-large's shortlist, a few from lower down, hybrid's own choices, and the nearest post's.

    As in response selection benchmarks, a chat gets what BM25 finds for all its turns, and a context from a dialogue
    gets its real next turn and another dialogue's.
    With `screened`, a sad post gets the words of sympathy that the screens allow, which no search would find.
    """
    language, rng, workspace = language_of(corpus), np.random.default_rng(start), workspace_of(data, out, corpus)
    pipeline = workspace.pipeline(f"hybrid(screened={str(screened).lower()}, kind=conversation)")
    scorer, store = pipeline.stages[0].scorer, workspace.corpus.store
    shortlister = replace(scorer, rank=replace(scorer.rank, acceptable_gain=SHORTLIST_GAIN))
    shortlist = replace(pipeline, stages=[Stage("ranker", shortlister)])
    done, real = dict(data.labelled(language).get(corpus, ())), data.next_turns(language)

    def best(system, context, k):
        (replies,) = system.respond([context], ReplyOptions(k=k))
        return store.texts("comment", store.find("comment", [reply.id for reply in replies]))

    contexts = data.contexts(language)[kind]
    for context in contexts[start:stop]:
        texts = best(shortlist, context, 30)
        lower = [texts[BEST:][at] for at in rng.permutation(len(texts[BEST:]))[:LOWER]]
        if len(context) > 1:
            found = workspace.corpus.search([" ".join(context), " ".join(context[-2:])], "comment", BY_WORDS).rows
            lower = list(store.texts("comment", found.values))
        lower += store.texts("comment", scorer.posts.comments(Contexts([context]), BY_POST).rows.values[:BY_POST])
        if context in real:
            lower += [real[context], real.get(contexts[rng.integers(len(contexts))], "")]
        for text in {*texts[:BEST], *lower, *best(pipeline, context, SAFEST)} - done.get(context, {}).keys():
            if 0 < len(display(text)) < LONGEST[language]:
                yield item(corpus, context, text)


def draw_strays(data, out, corpus, kind, start, stop):
    """The ranker's favourites among replies that were acceptable elsewhere, such as words of sympathy.

    Searches find a stock phrase only where it fits, so without these the ranker would think that it fits anywhere.
    """
    language, rng = language_of(corpus), np.random.default_rng(start)
    pools = [pool for own in data.labelled(language).values() for pool in own]
    accepted = np.array([text for _, levels in pools for text, level in levels.items() if level], object)
    workspace = workspace_of(data, out, corpus)
    for context in data.contexts(language)[kind][start:stop]:
        texts = list(dict.fromkeys(rng.choice(accepted, STRAYS)))
        scores = workspace.score(list(context), texts, "hybrid(screened=false, kind=conversation)")
        yield from (item(corpus, context, texts[at]) for at in np.argsort(scores)[-BEST:])


def keep(store, folder):
    corpora = defaultdict(lambda: defaultdict(set))
    for path in folder.glob("*.tsv"):
        corpora[path.stem].update((context, set(labels)) for context, *labels in rows(path))
    for model in store.models():
        tactless = store.marks()[model].get("tactless", ())
        for name, level in store.labels_of(model).items():
            corpus, context, reply = name.split()
            corpora[corpus][context].add(f"{reply}:{level}{'!' * (name in tactless)}")
    folder.mkdir(exist_ok=True)
    for corpus, pools in corpora.items():
        lines = ("\t".join([context, *sorted(pools[context])]) + "\n" for context in sorted(pools))
        (folder / f"{corpus}.tsv").write_text("".join(lines))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Data)
    parser.add_argument("out", type=Path)
    parser.add_argument("round")
    parser.add_argument("draws", nargs="*")
    parser.add_argument("--screened", action="store_true")
    parser.add_argument("--strays", action="store_true")
    given = parser.parse_args()
    store = JudgmentStore(given.out / "judging" / given.round)
    drawn = draw_strays if given.strays else partial(draw, screened=given.screened)
    for corpus, kind, start, stop in zip(*[iter(given.draws)] * 4, strict=True):
        store.add_pool("graded", list(drawn(given.data, given.out, corpus, kind, int(start), int(stop))), {})
    if not given.draws:
        keep(store, HERE / "labels" / given.round)


if __name__ == "__main__":
    main()
