"""R1 from a post's text to ten replies, on weibo-large: embedded, our server back end, and the paper's stack.

    STC_OPENSEARCH_HEAP=1g scripts/opensearch run python benchmarks/r1_stack.py DATA FOLDER [--posts 1000]

The paper's stack is jieba, one server request a search, and gensim. It gets the same words, vectors, expansion and
depth, merged indices on the same server, a kept-alive connection, and its candidates already segmented. FOLDER keeps
the workspaces, and what the server already holds is not loaded again. Every pass answers posts that are new to the
server, after a warm-up; the best pass counts.
"""

import argparse
import os
import shutil
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
import orjson
from corpora import heldout_posts, large_workspace
from gensim.models import KeyedVectors

import stc
from indexer.server import ServerOptions
from indexer.server.client import Client, ServerError
from indexer.text import display, plain
from indexer.text.segmenters import jieba_tokenizer
from stc_core.protocols import Side

Answer = Callable[[list[str]], list[list[str]]]


class PaperStack:
    def __init__(self, workspace: stc.Workspace, url: str) -> None:
        self.corpus, self.client = workspace.corpus, Client(ServerOptions(url))
        self.r1, self.jieba = workspace.pipeline("R1"), jieba_tokenizer()
        self.words = self.corpus.vocabulary.words(np.arange(len(self.corpus.vocabulary)))
        self.idf = dict(zip(self.words, self.corpus.idf("pair").tolist(), strict=True))
        ours = workspace.load("word2vec")
        known = np.flatnonzero(ours.places < len(ours.vectors) - 1)
        self.vectors = KeyedVectors(ours.vectors.shape[1])
        self.vectors.add_vectors([self.words[term] for term in known], ours.vectors[ours.places[known]])
        self.indices = {side: self._load(side) for side in ("post", "comment")}

    def _load(self, side: Side) -> str:
        index, client, store = f"paper-{self.corpus.fingerprint}-{side}", self.client, self.corpus.store
        try:
            if client.request("GET", f"/{index}/_count")["count"] == self.corpus.counts[side]:
                return index
        except ServerError:
            properties = {"words": {"type": "text", "analyzer": "whitespace", "index_options": "freqs"}}
            settings = {"number_of_replicas": 0, "refresh_interval": -1}
            client.request(
                "PUT", f"/{index}", {"settings": settings, "mappings": {"dynamic": False, "properties": properties}}
            )
        for rows in self.corpus.row_batches(side):
            words = (" ".join(self.words[term] for term in terms.tolist()) for terms in store.terms(side, rows))
            sources = (
                orjson.dumps({"text": a, "words": b}) for a, b in zip(store.texts(side, rows), words, strict=True)
            )
            client.bulk(index, [b'{"index":{"_id":"%d"}}\n%b\n' % line for line in zip(rows, sources, strict=True)])
        for step in ("_refresh", "_forcemerge?max_num_segments=1", "_refresh"):
            client.request("POST", f"/{index}/{step}", timeout=3600)
        return index

    def _search(self, side: Side, weights: dict[str, float], size: int) -> list[dict]:
        clauses = [{"term": {"words": {"value": word, "boost": weight}}} for word, weight in weights.items()]
        body = {"query": {"bool": {"should": clauses}}, "size": size}
        return self.client.request("POST", f"/{self.indices[side]}/_search", body)["hits"]["hits"]

    def reply(self, post: str) -> list[str]:
        expansion, stop_words = self.r1.make_queries, self.corpus.pipeline.stop_words
        query = Counter(word for word in self.jieba.cut(plain(post)) if word in self.idf and word not in stop_words)
        if not query:
            return []
        shares: Counter[str] = Counter()
        for hit in self._search("post", query, expansion.posts):
            for word in (words := hit["_source"]["words"].split()):
                shares[word] += hit["_score"] / len(words)
        added = sorted(shares, key=lambda word: -shares[word] * self.idf[word])[: expansion.words]
        scale = expansion.weight * query.total() / (sum(shares[word] for word in added) or 1)
        query.update({word: scale * shares[word] for word in added})

        comments = [hit["_source"] for hit in self._search("comment", query, self.r1.depth)]
        if not comments:
            return []
        mean = self.vectors.get_mean_vector
        center = mean(list(query), list(query.values()), pre_normalize=False, post_normalize=True)
        others = [mean(comment["words"].split(), pre_normalize=False, post_normalize=True) for comment in comments]
        best = np.argsort(-(np.array(others) @ center), kind="stable")
        return list(dict.fromkeys(display(comments[at]["text"]) for at in best[:20]))[:10]


def on_server(embedded: stc.Workspace, data: Path, folder: Path, url: str) -> stc.Workspace:
    try:
        stc.open(folder, url=url).search("你好")
    except stc.StcError:
        stc.index(
            sorted((data / "weibo-large").glob("*.jsonl.gz")),
            folder,
            force=True,
            search_only=True,
            url=url,
            name="r1-stack",
        )
    # The corpus is the same, so the vectors are valid here too.
    shutil.copytree(embedded.path / "word2vec", folder / "word2vec", dirs_exist_ok=True)
    return stc.open(folder, url=url)


def ours(workspace: stc.Workspace) -> Answer:
    return lambda posts: [[reply.text for reply in found] for found in workspace.reply_many(posts, system="R1")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--posts", type=int, default=1000, help="in the warm-up, and in each of two passes")
    parser.add_argument("--url", default=os.environ.get("STC_TEST_URL"), required="STC_TEST_URL" not in os.environ)
    arguments = parser.parse_args()

    embedded = large_workspace(arguments.data, arguments.folder / "embedded")
    if not embedded.has("word2vec"):
        embedded.train("R1")
    served = on_server(embedded, arguments.data, arguments.folder / "server", arguments.url)
    paper = PaperStack(embedded, arguments.url)
    stacks: dict[str, Answer] = {
        "the paper's stack": lambda posts: [paper.reply(post) for post in posts],
        "stc on the server": ours(served),
        "stc embedded": ours(embedded),
    }
    posts, size = heldout_posts(arguments.data), arguments.posts
    warm_up, *passes = (posts[start : start + size] for start in range(0, 3 * size, size))
    speeds, replies = dict.fromkeys(stacks, 0.0), {}
    for some in (warm_up, *passes):
        for name, answer in stacks.items():
            start = time.perf_counter()
            replies[name] = answer(some)
            if some is not warm_up:
                speeds[name] = max(speeds[name], len(some) / (time.perf_counter() - start))

    print(f"{embedded.corpus.counts['comment']:,} comments, {os.cpu_count()} cores shared with the server")
    for name, speed in speeds.items():
        expected = replies["stc embedded"]
        shared = sum(len(set(a) & set(b)) for a, b in zip(replies[name], expected, strict=True))
        ratio, overlap = speed / speeds["the paper's stack"], shared / sum(map(len, expected))
        print(f"{name:18} {speed:8,.0f} posts/s {ratio:6.1f}x   {overlap:.0%} of the embedded replies")


if __name__ == "__main__":
    main()
