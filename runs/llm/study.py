"""A language model as the writer and as the teacher: study.py {answer,report} DATA OUT

The steps and the labels are those of runs/hybrid/fresh.py. The model's answers are read from answers/. Where they fall
short, the open requests are written to OUT/NAME-requests.jsonl: add their answers to answers/NAME.jsonl and run again.
"""

import shutil
import sys
from functools import partial
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "hybrid"))
import fresh
from corpora import CORPORA, workspace_of

import stc

ANSWERS = Path(__file__).parent / "answers"
MODEL, WRITTEN_TOPICS, WRITTEN_POSTS, REPLIES = "claude", 100, 600, 3


def files(name, out):
    (answers := ANSWERS / f"{name}.jsonl").touch()
    return out / f"{name}-requests.jsonl", answers


def writer(name, out, settings):
    requests, answers = files(name, out)
    return f"llm(model={MODEL}, requests={requests}, answers={answers}, {settings})"


def copy_of(workspace, path):
    shutil.rmtree(path, ignore_errors=True)
    return stc.open(shutil.copytree(workspace.path, path))


def taught(workspace, out):
    workspace, (requests, answers) = copy_of(workspace, out / "taught"), files("teacher", out)
    workspace.train("hybrid", llm=MODEL, llm_requests=requests, llm_answers=[answers])
    return workspace


def with_written_replies(workspace, out):
    """The model replies once to some of the corpus's posts, and those pairs join the corpus."""
    corpus = workspace.corpus
    posts = [post for rows in corpus.row_batches("post", WRITTEN_POSTS) for post in corpus.store.texts("post", rows)]
    written = workspace.reply_many(posts, writer("stored", out, "examples=0, screened=false"), REPLIES)
    workspace = copy_of(workspace, out / "stored")
    workspace.add([(post, reply.text) for post, replies in zip(posts, written, strict=True) for reply in replies])
    return workspace


def answers(data, out):
    for name, count in (("weibo", WRITTEN_TOPICS), ("checked", None)):
        corpus, topics = CORPORA[name](data)
        workspace, posts = workspace_of(corpus, out / name), [post for post, _ in topics[:count]]
        replied = partial(fresh.replied, name, k=REPLIES)
        yield from replied(workspace, posts, "R2", "hybrid")
        if name == "weibo":
            for examples in (8, 0):
                system = writer(f"writer-{examples}", out, f"examples={examples}")
                yield from replied(workspace, posts, system, title=f"llm, {examples} examples")
        else:
            yield from replied(taught(workspace, out), posts, "hybrid", title="hybrid, 5,000 labels")
            yield from replied(with_written_replies(workspace, out), posts, "hybrid", title="hybrid, written replies")


if __name__ == "__main__":
    fresh.main(answers, "study.json")
