"""Draw more replies to label, as blind sheets, and read the filled sheets into labels/.

    pools.py DATA OUT draw CORPUS KIND START STOP     the contexts START to STOP of that kind
    pools.py DATA OUT read

A sheet has a numbered context and then its lettered replies. Its answer, SHEET.labels, has a line a context: `7 a2 b0`.
"""

import argparse
import json
import re
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from string import ascii_lowercase

import numpy as np
from conversation import workspace_of
from data import HERE, LANGUAGES, Data, key

from indexer.text import display
from rankers.hybrid.settings import SHORTLIST_GAIN
from rankers.pipeline import Stage
from stc_core.protocols import Contexts, ReplyOptions

BEST, LOWER, OF_SIMILAR_POSTS = 8, 5, 1
SHEET_CHARACTERS = {"zh": 45_000, "en": 85_000}


def draw(data, out, round_, corpus, kind, start, stop):
    """The present ranker's top choices, a few from further down, the replies to the nearest posts, and the real one.

    Every other context is ranked as for hybrid-large's shortlist.
    """
    language, rng = LANGUAGES[corpus.split("-")[0]], np.random.default_rng(start)
    workspace = workspace_of(data, out, corpus)
    pipeline, store = workspace.pipeline("hybrid(screened=false, kind=conversation)"), workspace.corpus.store
    scorer = pipeline.stages[0].scorer
    shortlister = replace(scorer, rank=replace(scorer.rank, acceptable_gain=SHORTLIST_GAIN))
    pipelines = cycle([pipeline, replace(pipeline, stages=[Stage("ranker", shortlister)])])
    done, real, pools = dict(data.labelled(language).get(corpus, ())), data.next_turns(language), []
    for context in data.contexts(language)[kind][start:stop]:
        (replies,) = next(pipelines).respond([context], ReplyOptions(k=30))
        texts = store.texts("comment", store.find("comment", [reply.id for reply in replies]))
        near = scorer.posts(Contexts([context]))[0].near
        similar = [
            near.comments[at] for at in np.argsort(-near.likeness[near.owners], kind="stable")[:OF_SIMILAR_POSTS]
        ]
        chosen = {*texts[:BEST], *(texts[BEST:][at] for at in rng.permutation(len(texts[BEST:]))[:LOWER]), *similar}
        chosen |= {real[context]} if context in real else set()
        chosen = [
            text for text in sorted(chosen - done.get(context, {}).keys(), key=key) if 0 < len(display(text)) < 220
        ]
        pools += [(context, chosen)] if chosen else []
    name = f"{language}-{round_}-{corpus}-{kind.replace(' ', '-')}-{start}"
    write_sheets(out / "sheets", name, f"{round_}/{corpus}", pools, language)


def write_sheets(folder, name, corpus, pools, language):
    folder.mkdir(exist_ok=True)
    blocks = [
        "\n".join([" ⏎ ".join(map(display, context)), *map("{} {}".format, ascii_lowercase, map(display, texts))])
        for context, texts in pools
    ]
    sheets = np.cumsum([len(block) for block in blocks]) // SHEET_CHARACTERS[language]
    for sheet in np.unique(sheets):
        own, path = np.flatnonzero(sheets == sheet), folder / f"{name}-{sheet}.txt"
        path.write_text("".join(f"#{number} {blocks[at]}\n" for number, at in enumerate(own, 1)))
        keys = [[key(*pools[at][0]), *map(key, pools[at][1])] for at in own]
        path.with_suffix(".keys").write_text(json.dumps({"corpus": corpus, "pools": keys}))


def read(out):
    """A line whose letters are not exactly its context's is left out."""
    for answers in sorted((out / "sheets").glob("*.labels")):
        sheet, path = json.loads(answers.with_suffix(".keys").read_text()), HERE / "labels"
        path /= f"{sheet['corpus']}.tsv"
        path.parent.mkdir(exist_ok=True)
        found = set(path.read_text().splitlines()) if path.exists() else set()
        for number, rest in re.findall(r"(?m)^#?(\d+) (.*)", answers.read_text()):
            (context, *replies), labels = sheet["pools"][int(number) - 1], re.findall(r"([a-z])([012])", rest)
            if "".join(letter for letter, _ in labels) == ascii_lowercase[: len(replies)]:
                found.add("\t".join([context, *map("{}:{}".format, replies, (level for _, level in labels))]))
        path.write_text("".join(f"{line}\n" for line in sorted(found)))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Data)
    parser.add_argument("out", type=Path)
    parser.add_argument("action", choices=("draw", "read"))
    parser.add_argument("draws", nargs="*")
    parser.add_argument("--round", default="1")
    given = parser.parse_args()
    for corpus, kind, start, stop in zip(*[iter(given.draws)] * 4, strict=True):
        draw(given.data, given.out, given.round, corpus, kind, int(start), int(stop))
    if given.action == "read":
        read(given.out)


if __name__ == "__main__":
    main()
