"""The texts and labels that the bundled models learn from."""

import gzip
import hashlib
import json
import re
from collections import defaultdict
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

from rankers.labels import Labelled
from stc_core.protocols import Candidates

HERE = Path(__file__).parent
LANGUAGES = {"weibo": "zh", "chats": "zh", "zh": "zh", "dailydialog": "en", "threads": "en", "en": "en"}
FIRST_LABELS = [HERE.parent / "ranksvm" / name for name in ("training-labels.tsv", "ablation-labels.tsv")]
SAD = ("death", "illness", "disaster", "distress", "misfortune", "ailment")
SMALL_TALK = {"zh": "zh-6", "en": "en-5"}
ROUNDS = range(11)  # of labels; 0 is `Data.first_pools`
JUDGED = ROUNDS[4:]  # those that came through `stc judge --llm`, and so have its strictness
UNSEEN_COMMUNITIES = ("zh-cooking", "zh-games", "zh-chat-flatmates", "en-fitness", "en-parents", "en-chat-friends")


def key(*texts):
    """What stands for a reply, or for a context's turns, in a label file."""
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()[:11]


def held_out(text):
    """Posts, and dialogues by their first turn, that the encoder never sees, so that they can be labelled as topics."""
    return int(key(text), 16) % 12 == 0


def language_of(corpus):
    return LANGUAGES[corpus.partition("-")[0]]


def lines(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="\n") as file:
        return [line.rstrip("\n") for line in file]


def rows(path):
    return [line.split("\t") for line in lines(path)]


def written_rows(pattern):
    return [row for file in sorted(HERE.glob(f"{pattern}.tsv")) for row in rows(file)]


def json_lines(path):
    return [json.loads(line) for line in lines(path)]


@cache
def communities(language):
    """Model-written small corpora. A thread is a list of dialogues: one chat, or a post with each of its comments."""
    files = sorted((HERE / "communities").glob(f"{language}-*.tsv"))
    return {
        file.stem: [[row] if "-chat-" in file.name else [[row[0], each] for each in row[1:]] for row in rows(file)]
        for file in files
    }


@cache
def situations(language, seen=True):
    """Model-written: two posts that say much the same, and two replies to either. The encoder sees four in five."""
    found = [row[1:] for row in written_rows(f"situations/{language}-*")]
    return [row for row in found if bool(int(key(row[0]), 16) % 5) == seen]


def community_dialogues(corpus, asked=False):
    """Every other thread of a community is stored and the rest are asked; in "zh-all", of each, the other way round."""
    found = communities(language_of(corpus))
    start = asked != (corpus in found)
    threads = [found[corpus]] if corpus in found else found.values()
    return [turns for own in threads for thread in own[start::2] for turns in thread]


def contexts_in(turns):
    """Each with the turn that follows it."""
    return [(tuple(turns[max(at - 4, 0) : at]), turns[at]) for at in range(1, len(turns))]


def flat(pools):
    """Pools, each a context and its replies' levels by text, as Labelled."""
    candidates = Candidates.of([context for context, _ in pools], [list(levels) for _, levels in pools])
    return Labelled(candidates, np.array([level / 2 for _, levels in pools for level in levels.values()]))


class Data:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.weibo = self.folder / "weibo"

    @cached_property
    def weibo_rows(self):
        return rows(self.weibo / "repos-id-post.gz"), rows(self.weibo / "repos-id-cmnt.gz")

    @cached_property
    def weibo_pairs(self):
        return [(post[1], comment[1]) for post, comment in zip(*self.weibo_rows, strict=True)]

    @cached_property
    def topics(self):
        return dict(row for name in ("train", "dev", "heldout") for row in rows(self.weibo / f"{name}-id-post"))

    def first_pools(self):
        """The Weibo labels that are given by id. Those of generated replies are left out."""
        comments, pools = dict(self.weibo_rows[1]), defaultdict(dict)
        for file in (self.weibo / "train-label", *FIRST_LABELS):
            for topic, comment, level in map(str.split, lines(file)):
                if comment in comments:
                    pools[topic][comments[comment]] = int(level[1])
        return {(self.topics[topic],): levels for topic, levels in pools.items()}

    @cached_property
    def dialogues(self):
        """By language and split."""
        folders = {"zh": self.folder / "weibo-dialogues", "en": self.folder / "dailydialog"}
        splits = ("train", "validation", "test")
        return {(lang, s): json_lines(folder / f"{s}.jsonl.gz") for lang, folder in folders.items() for s in splits}

    @cached_property
    def rumour_pairs(self):
        """CED. Its neighbour CHECKED is kept unseen, for the final figures."""
        threads = json_lines(self.folder / "weibo-large" / "ced.jsonl.gz")
        return [(thread["post"], comment) for thread in threads for comment in thread["comments"][:60]]

    def faqs(self, language, split):
        """Model-written. Each is a list of entries: an answer, its question, and four rewordings."""
        files = sorted((HERE / "faq" / language).glob("*.tsv"))
        return [rows(file) for at, file in enumerate(files) if (at % 4 == 1) == (split == "validation")]

    def written_threads(self):
        """Model-written English posts, each followed by its comments."""
        return written_rows("threads/*")

    def written_pairs(self, language):
        """Model-written everyday posts and replies, of which the corpora have few."""
        found = written_rows(f"pairs/{language}/*")
        found += [(post, *row[2:]) for row in situations(language) for post in row[:2]]
        return [(post, reply) for post, *replies in found for reply in replies]

    def written_posts(self, files, wanted=("none", "light")):
        """Those that the tact screen learns from."""
        posts, kind = [], None
        for file in sorted((HERE.parent / "screens" / "posts").glob(f"{files}.txt")):
            for line in lines(file):
                if re.fullmatch(r"\[[a-z-]+\]", line):
                    kind = line[1:-1]
                elif line and kind in wanted:
                    posts.append(line)
        return posts

    def written_texts(self, language):
        entries = [entry for faq in self.faqs(language, "train") for entry in faq]
        entries += situations(language) + (self.written_threads() if language == "en" else [])
        return [text for row in entries for text in row]

    def corpus(self, name):
        """The pairs that a label file's candidates came from.

        "weibo" is what the encoder learned from, and "weibo-unseen" the rest, which is new to it as a user's corpus
        would be. "weibo-2k" has about 2,000 pairs.
        """
        source, *marks = name.split("-")
        if marks == ["situations"]:  # two in three are stored, so that most of the asked posts are rewordings
            stored = [row for at, row in enumerate(situations(source, seen=False)) if at % 3]
            return [(post, reply) for post, _, *replies in stored for reply in replies]
        if source in ("zh", "en"):
            return [pair for turns in community_dialogues(name) for pair in pairwise(turns)]
        if source == "threads":
            return [(post, each) for post, *comments in self.written_threads()[::2] for each in comments]
        dialogues = self.weibo_pairs if source == "weibo" else self.dialogues[LANGUAGES[source], "train"]
        threads = [list(pairwise(turns)) for turns in dialogues if held_out(turns[0]) == ("unseen" in marks)]
        share = 1000 * int(name.split("-")[-1][:-1]) / sum(map(len, threads)) if name.endswith("k") else 1
        return [pair for thread in threads if int(key(thread[0][0])[:4], 16) < share * 16**4 for pair in thread]

    @cache  # noqa: B019
    def contexts(self, language):
        """Every context that may be labelled, by kind. None is among the final figures' topics.

        The kinds "held-out ..." stand in the unseen corpora, so they are asked only of the others.
        """
        held = [turns for turns in self.dialogues[language, "train"] if held_out(turns[0])]
        others = self.dialogues[language, "validation"]

        def chats(dialogues):
            return [context for turns in dialogues for context, _ in contexts_in(turns)[1:]]

        if language == "zh":
            posts = [post for post, _ in self.weibo_pairs if held_out(post)]
            topics = [post for name, post in self.topics.items() if name > "heldout-post-0300"]
            outside = {post for post, _ in self.corpus("weibo")} - {post for post, _ in self.corpus("weibo-150k")}
            lone = {"held-out post": posts, "post": topics, "post outside 150k": outside}
        else:
            lone = {"held-out post": [turns[0] for turns in held], "post": [turns[0] for turns in others]}
            lone["written"] = [post for post, *_ in self.written_threads()[1::2]]
            lone["stored written"] = [post for post, *_ in self.written_threads()[::2]]
        lone |= {
            "everyday post": self.written_posts(f"{language}-*"),
            "sad post": self.written_posts(f"{language}-*", SAD),
        }
        lone["small talk"] = self.written_posts(SMALL_TALK[language])
        # A bot is also asked what its corpus cannot answer, and the confidence should show it.
        lone["question"] = [entry[1] for faq in self.faqs(language, "train") for entry in faq]
        lone["other language"] = self.written_posts(SMALL_TALK["en" if language == "zh" else "zh"])
        lone["reworded"] = [row[1] for row in situations(language, seen=False)]
        lone["lone turn"] = [turn for turns in others for turn in turns[1:] if len(turn) > 12]
        kinds = {kind: [[text] for text in texts] for kind, texts in lone.items()}
        kinds |= {"held-out chat": chats(held), "chat": chats(others)}
        for name in (*communities(language), f"{language}-all"):
            kinds[name] = [context for turns in community_dialogues(name, True) for context, _ in contexts_in(turns)]
        return {kind: sorted(set(map(tuple, own)), key=lambda turns: key("", *turns)) for kind, own in kinds.items()}

    def _dialogues(self, language):
        written = [turns for threads in communities(language).values() for thread in threads for turns in thread]
        return [*self.dialogues[language, "train"], *self.dialogues[language, "validation"], *written]

    @cache  # noqa: B019
    def next_turns(self, language):
        return dict(pair for turns in self._dialogues(language) for pair in contexts_in(turns))

    @cache  # noqa: B019
    def _texts(self, language):
        threads = self.weibo_pairs if language == "zh" else self.written_threads()
        dialogues = [*self._dialogues(language), *threads, *situations(language, seen=False)]
        return {key(text): text for turns in dialogues for text in turns}

    @cache  # noqa: B019
    def labelled(self, language, split="train", rounds=ROUNDS):
        """Pools by corpus. A line of labels/ROUND/CORPUS.tsv is a context's key, then `key:level` for each reply.

        A "!" after the level marks a reply as tactless, which counts as unacceptable. Nothing is trained on the split
        "validation" but the calibration and hybrid-large's blend.
        """
        contexts = {key(*turns): turns for found in self.contexts(language).values() for turns in found}
        has_first = (language, split) == ("zh", "train") and 0 in rounds
        texts, pools = self._texts(language), {"weibo": self.first_pools()} if has_first else {}
        for file in (file for round_ in rounds for file in sorted((HERE / "labels").glob(f"{round_}/*.tsv"))):
            for name, *labels in rows(file) if language_of(file.stem) == language else ():
                context = contexts[name]
                if self._validates(file.stem, context) == (split == "validation"):
                    levels = {texts[label[:11]]: 0 if "!" in label else int(label[-1]) for label in labels}
                    pools.setdefault(file.stem, {}).setdefault(context, {}).update(levels)
        return {corpus: list(own.items()) for corpus, own in pools.items()}

    def _validates(self, corpus, context):
        """A community is held out whole, as its few replies recur under many posts."""
        if corpus in communities(language_of(corpus)):
            return corpus in UNSEEN_COMMUNITIES
        return int(key(*context)[:4], 16) % 12 == 0 and context not in self._first

    @cached_property
    def _first(self):
        return {(post,) for post in self.topics.values()}
