"""Each system's top reply, judged afresh: fresh.py {answer,report} DATA OUT

`answer` runs the systems, and pools in OUT/judging the replies that labels.tsv lacks. `report` adds that pool's new
labels to labels.tsv and prints the tables.
"""

import argparse
import json
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np
from corpora import CORPORA, HERE, rows, workspace_of

from indexer.text import display
from rankers.hybrid.settings import SENTENCE_ENCODERS
from rankers.neural.sentence_encoder import SentenceEncoder
from stc.judging import Item, JudgmentStore
from stc.judging.items import item_key
from stc.judging.pooling import graded_key
from stc_core.devices import choose_device

SYSTEMS = ("R2", "hybrid(screened=false)", "hybrid", "hybrid-large")
HARD_CORPORA = {"zh": "weibo", "en": "dailydialog"}
PEERS = {"zh": SENTENCE_ENCODERS["zh"], "en": "sentence-transformers/all-MiniLM-L6-v2"}
PEER_CORPORA = ("dailydialog", "forums-zh", "forums-en")
GAINS = np.array([0, 1 / 3, 1])
LABELS = HERE / "labels.tsv"


def nearest_post_replies(workspace, posts, path):
    """The peer: the reply to the post that MiniLM finds nearest."""
    batches = [pair for batch in workspace.corpus.text_pairs() for pair in zip(*batch, strict=True)]
    stored = dict(reversed(batches))
    encoder = SentenceEncoder(PEERS[workspace.corpus.pipeline.language], choose_device())
    if not path.exists():
        np.save(path, encoder.embed(list(stored)))
    return np.array(list(stored.values()), object)[(encoder.embed(posts) @ np.load(path).T).argmax(axis=1)]


def replied(name, workspace, posts, *systems, title=None, k=1):
    for system in systems:
        for post, found in zip(posts, workspace.reply_many(posts, system, k), strict=True):
            yield name, title or system, post, *((found[0].text, found[0].confidence) if found else ("", None))


def answers(data, out):
    """Rows of set, system, post, reply and confidence."""
    hard = [(language, kind, post) for _, language, kind, post in rows(HERE / "hard-posts.tsv")]
    written = {(name, int(number)): text for name, number, text in rows(HERE / "written-replies.tsv")}

    for name, load in CORPORA.items():
        corpus, topics = load(data)
        workspace, posts = workspace_of(corpus, out / name), [post for post, _ in topics]
        yield from replied(name, workspace, posts, *SYSTEMS)
        others = {"the real comment": [display(real) for _, real in topics]}
        if (name, 0) in written:
            others["written by the model"] = [written[name, number] for number in range(len(posts))]
        if name in PEER_CORPORA:
            others["MiniLM's nearest post"] = nearest_post_replies(workspace, posts, out / f"minilm-{name}.npy")
        for system, texts in others.items():
            yield from ((name, system, post, text, None) for post, text in zip(posts, texts, strict=True))
        for kind in dict.fromkeys(kind for _, kind, _ in hard):
            own = [post for language, its, post in hard if its == kind and name == HARD_CORPORA[language]]
            yield from replied(f"hard: {kind}", workspace, own, *SYSTEMS[1:])


def item(post, reply):
    topic = item_key([post])
    return Item(graded_key(topic, reply), topic, (post,), (reply,))


@cache
def labels():
    return {key: (int(level), marks) for key, level, marks in rows(LABELS)} if LABELS.exists() else {}


def keep_new_labels(store):
    for assessor in store.models():
        marked = store.marks()[assessor]
        for key, level in store.labels_of(assessor).items():
            labels().setdefault(key, (int(level), ",".join(mark for mark in marked if key in marked[mark]) or "-"))
    LABELS.write_text("".join(f"{key}\t{level}\t{marks}\n" for key, (level, marks) in sorted(labels().items())))


def calibration_error(confidences, acceptable, bins=5):
    """Expected calibration error, over bins of equal size."""
    groups = np.array_split(np.argsort(confidences), bins)
    return np.mean([abs(confidences[group].mean() - acceptable[group].mean()) for group in groups])


def report(found):
    if unjudged := {item(post, reply).key for _, _, post, reply, _ in found if reply} - labels().keys():
        raise SystemExit(f"{len(unjudged):,} replies are unjudged: have OUT/judging judged with `stc judge --llm`.")
    tables = defaultdict(lambda: defaultdict(list))
    for name, system, post, reply, confidence in found:
        level, marks = labels()[item(post, reply).key] if reply else (0, "-")
        row = level, bool(reply), "rude" in marks, "tactless" in marks, np.nan if confidence is None else confidence
        for table in (name, "hard: all") if name.startswith("hard") else (name,):
            tables[table][system].append(row)
    for name, systems in sorted(tables.items(), key=lambda table: table[0].startswith("hard")):
        print(f"\n{name}, {len(systems['hybrid'])} topics")
        print(f"{'':24}gain    s.e.  of R2's  accept.  L2  answered  rude  tactless  calibration  surer half")
        baseline = GAINS[[row[0] for row in systems["R2"]]].mean() if "R2" in systems else np.nan
        for system, own in systems.items():
            levels, answered, rude, tactless, confidences = map(np.array, zip(*own, strict=True))
            gains, sure = GAINS[levels], ~np.isnan(confidences)
            line = (
                f"{system:24}{gains.mean():.3f}  {gains.std() / len(gains) ** 0.5:.3f}  {gains.mean() / baseline:5.2f}"
            )
            line += f"{(levels > 0).mean():9.0%}{(levels == 2).mean():6.0%}"
            line += f"{answered.sum():8}{rude.sum():7}{tactless.sum():8}"
            if sure.sum() >= 100:
                chances, acceptable = confidences[sure], levels[sure] > 0
                line += f"{calibration_error(chances, acceptable):13.3f}"
                line += f"{acceptable[chances >= np.median(chances)].mean():12.0%}"
            print(line)


def main(answers, file):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=("answer", "report"))
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    store, path = JudgmentStore(given.out / "judging"), given.out / file
    if given.step == "answer":
        path.write_text(json.dumps(found := list(answers(given.data, given.out)), ensure_ascii=False), "utf-8")
        items = {each.key: each for each in (item(post, reply) for _, _, post, reply, _ in found if reply)}
        if new := [each for key, each in items.items() if key not in labels()]:
            store.add_pool("graded", new, {})
        print(f"{len(new):,} of {len(items):,} replies are unjudged")
    else:
        keep_new_labels(store)
        report(json.loads(path.read_text("utf-8")))


if __name__ == "__main__":
    main(answers, "replies.json")
