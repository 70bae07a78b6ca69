"""Search and index building, beside tantivy, bm25s and sparse_dot_topn.

    python benchmarks/search.py DATA WORKSPACE [--peers tantivy ...] [--threads 1 2] [--queries 3000]

WORKSPACE is made from weibo-large unless it exists. Every engine indexes the same words. A timed search goes from the
posts' text, through the same segmenter, to the top 100 document numbers and scores. The best of several passes counts.
"""

import argparse
import atexit
import gc
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from corpora import heldout_posts, large_workspace

import stc
from indexer.search.postings import Documents, invert
from indexer.segmenting import Words
from indexer.vocabulary import VocabularyWriter
from stc_core.protocols import K1, B
from stc_core.ragged import Ragged

K = 100
Chunks = Callable[[], Iterator[list[list[str]]]]
Search = Callable[[list[list[str]], int], list[Any]]  # words and threads -> each query's scores


def build_stc(chunks: Chunks, folder: Path) -> None:
    writer = VocabularyWriter(folder)
    terms = Ragged.concatenate([writer.add(Words.of(chunk)) for chunk in chunks()])
    documents = Documents(terms.values, terms.offsets[:-1, None].copy(), terms.offsets[1:, None].copy())
    invert(documents, len(writer.finish()))[0].save(folder, "comment")


def build_tantivy(chunks: Chunks, folder: Path) -> Search:
    import tantivy

    builder = tantivy.SchemaBuilder()
    builder.add_text_field("text", tokenizer_name="whitespace", index_option="freq")
    schema = builder.build()
    index = tantivy.Index(schema, str(folder))
    writer = index.writer(heap_size=2_000_000_000, num_threads=1)  # one segment, which searches fastest
    for chunk in chunks():
        for words in chunk:
            writer.add_document(tantivy.Document(text=" ".join(words)))
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    searcher = index.searcher()

    def search_one(words: list[str]) -> list[float]:
        terms = [(tantivy.Occur.Should, tantivy.Query.term_query(schema, "text", word, "freq")) for word in words]
        return [
            score / (K1 + 1) for score, _ in searcher.search(tantivy.Query.boolean_query(terms), K, count=False).hits
        ]

    def search(queries: list[list[str]], threads: int) -> list[Any]:
        with ThreadPoolExecutor(threads) as pool:
            spans = (queries[start : start + 64] for start in range(0, len(queries), 64))
            return [scores for span in pool.map(lambda span: list(map(search_one, span)), spans) for scores in span]

    return search


def build_bm25s(chunks: Chunks, folder: Path) -> Search:
    import bm25s
    import numba

    engine = bm25s.BM25(k1=K1, b=B, method="lucene", backend="numba")
    engine.index([words for chunk in chunks() for words in chunk if words], show_progress=False)

    def search(queries: list[list[str]], threads: int) -> list[Any]:
        numba.set_num_threads(threads)
        return list(
            engine.retrieve([words or [""] for words in queries], k=K, n_threads=threads, show_progress=False)[1]
        )

    return search


def build_sparse_dot_topn(chunks: Chunks, folder: Path) -> Search:
    from sklearn.feature_extraction.text import CountVectorizer
    from sparse_dot_topn import sp_matmul_topn

    counter = CountVectorizer(analyzer=lambda words: words, dtype=np.float32)
    counts = counter.fit_transform(words for chunk in chunks() for words in chunk if words)
    lengths = np.asarray(counts.sum(axis=1)).ravel()
    matrix = counts.T.tocsr()
    df = np.diff(matrix.indptr)
    norms = K1 * (1 - B + B * lengths / lengths.mean())
    matrix.data *= np.repeat(np.log1p((len(lengths) - df + 0.5) / (df + 0.5)), df) / (
        matrix.data + norms[matrix.indices]
    )

    def search(queries: list[list[str]], threads: int) -> list[Any]:
        top = sp_matmul_topn(counter.transform(queries), matrix, K, sort=True, n_threads=threads)
        return np.split(top.data, top.indptr[1:-1])

    return search


PEERS = {"tantivy": build_tantivy, "bm25s": build_bm25s, "sparse_dot_topn": build_sparse_dot_topn}


def comment_words(workspace: stc.Workspace) -> Chunks:
    """The indexed words, as Python lists made ahead of any timing."""
    corpus = workspace.corpus
    names = np.array(corpus.vocabulary.words(np.arange(len(corpus.vocabulary))), object)
    batches = (corpus.store.terms("comment", rows) for rows in corpus.row_batches("comment"))
    chunks = [[names[text].tolist() for text in terms] for terms in batches]
    return lambda: iter(chunks)


def timed(function: Callable[..., Any], *arguments: Any, passes: int = 1) -> tuple[float, Any]:
    seconds = []
    for _ in range(passes):
        start = time.perf_counter()
        result = function(*arguments)
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def built(name: str, build: Callable[[Chunks, Path], Any], chunks: Chunks, passes: int) -> tuple[float, Any]:
    """CPU time is given too, since tantivy indexes on one thread while another feeds it."""
    times = []
    for _ in range(passes):
        folder, start = Path(tempfile.mkdtemp()), time.process_time()
        atexit.register(shutil.rmtree, folder)
        seconds, search = timed(build, chunks, folder)
        times.append((seconds, time.process_time() - start))
    seconds, cpu = min(times)
    print(f"{name}: built in {seconds:.2f} s ({cpu:.2f} s of CPU)", flush=True)
    return seconds, search


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--queries", type=int, default=3000)
    parser.add_argument("--passes", type=int, default=3)
    arguments = parser.parse_args()
    workspace = large_workspace(arguments.data, arguments.workspace)
    posts, words = heldout_posts(arguments.data)[: arguments.queries], workspace.corpus.pipeline.words
    gc.disable()  # millions of lists would make every engine pay for collections
    chunks = comment_words(workspace)
    print(f"{workspace.corpus.counts['comment']:,} comments, {len(posts):,} posts, top {K}")

    with tempfile.TemporaryDirectory() as folder:
        build_stc(lambda: iter([next(chunks())]), Path(folder))  # loads the compiled kernels
    our_build, _ = built("stc", build_stc, chunks, arguments.passes)
    ours = {}
    for threads in arguments.threads:
        os.environ["STC_THREADS"] = str(threads)
        workspace.search(posts[:10])
        ours[threads], found = timed(workspace.search, posts, "comment", K, passes=arguments.passes)
        print(f"  {threads} threads: {len(posts) / ours[threads]:,.0f} queries/s", flush=True)

    for name in arguments.peers:
        seconds, search = built(name, PEERS[name], chunks, arguments.passes)
        print(f"  stc builds {seconds / our_build:.1f}x as fast")
        search(words(posts[:10]), 1)
        for threads in arguments.threads:
            seconds, scores = timed(lambda s, n: s(words(posts), n), search, threads, passes=arguments.passes)
            print(f"  {threads} threads: {len(posts) / seconds:,.0f} queries/s; stc is {seconds / ours[threads]:.1f}x")
        same = [np.isclose(np.sum(a), np.sum(b), rtol=0.02) for a, b in zip(scores, found.scores, strict=True)]
        print(f"  its scores are within 2% of ours for {np.mean(same):.1%} of the posts", flush=True)


if __name__ == "__main__":
    main()
