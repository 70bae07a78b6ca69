"""The corpora and topics of the final figures. No bundled model was trained or tuned on these topics."""

import gzip
import json
from functools import partial
from itertools import pairwise
from pathlib import Path

import stc
from indexer.readers import read_topics
from indexer.text import reply_key

HERE = Path(__file__).parent


def json_lines(path):
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def rows(path):
    return [line.split("\t") for line in path.read_text("utf-8").splitlines()]


def weibo(data):
    """Each of these gives a corpus, and its topics with a real comment for each."""
    posts, real = read_topics(data / "weibo" / "heldout-id-post"), rows(data / "weibo" / "heldout-id-reference")
    first = dict(reversed(real))
    return data / "weibo", [(posts[topic], first[topic]) for topic in list(posts)[:300]]


def checked(data):
    """Posts about COVID-19, from a source that no ranker has seen. Every tenth is a topic."""
    threads = {reply_key(each["post"]): each for each in json_lines(data / "weibo-large" / "checked.jsonl.gz")}
    threads = [each for each in threads.values() if each["comments"]]
    topics, stored = threads[5:1500:10], [each for at, each in enumerate(threads) if at % 10 != 5]
    pairs = [(each["post"], comment) for each in stored for comment in each["comments"][:50]]
    return pairs, [(each["post"], each["comments"][0]) for each in topics]


def douban(data):
    """Under a thousand pairs from another platform: the contexts' later turns. The topics are the first turns."""
    with gzip.open(data / "douban" / "test-part.txt.gz", "rt", encoding="utf-8") as file:
        chats = list(dict.fromkeys(tuple(line.replace(" ", "").split("\t")[1:-1]) for line in file))
    return [pair for turns in chats for pair in pairwise(turns[1:])], [turns[:2] for turns in chats[:100]]


def dailydialog(data):
    openings = {turns[0]: turns[1] for turns in json_lines(data / "dailydialog" / "test.jsonl.gz")}
    return data / "dailydialog" / "train.jsonl.gz", list(openings.items())[:150]


def forums(language, data):
    """Two model-written forums, on subjects that no training corpus has a forum for. Every fourth post is a topic."""
    threads = [row for file in sorted((HERE / "communities").glob(f"{language}-*.tsv")) for row in rows(file)]
    pairs = [(post, each) for at, (post, *comments) in enumerate(threads) if at % 4 for each in comments]
    return pairs, [row[:2] for row in threads[::4]]


CORPORA = {"weibo": weibo, "checked": checked, "douban": douban, "dailydialog": dailydialog}
CORPORA |= {f"forums-{language}": partial(forums, language) for language in ("zh", "en")}


def workspace_of(corpus, path, **options):
    """With default settings, and no training."""
    return stc.open(path) if (path / "corpus" / "manifest.json").exists() else stc.index(corpus, path, **options)
