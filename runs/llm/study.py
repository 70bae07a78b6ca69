"""A language model as the writer and as the teacher: study.py {answer,report} DATA OUT

The steps and the labels are those of runs/hybrid/fresh.py. The model's answers are read from answers/. Where they fall
short, the open requests are written to OUT/NAME-requests.jsonl: add their answers to answers/NAME.jsonl and run again.
"""

import shutil
import sys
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
    def replied(name, title, workspace, posts, system):
        for post, found in zip(posts, workspace.reply_many(posts, system, REPLIES), strict=True):
            yield name, title, post, *((found[0].text, found[0].confidence) if found else ("", None))

    for name, count in (("weibo", WRITTEN_TOPICS), ("checked", None)):
        corpus, topics = CORPORA[name](data)
        workspace, posts = workspace_of(corpus, out / name), [post for post, _ in topics[:count]]
        for system in ("R2", "hybrid"):
            yield from replied(name, system, workspace, posts, system)
        if name == "weibo":
            for examples in (8, 0):
                system = writer(f"writer-{examples}", out, f"examples={examples}")
                yield from replied(name, f"llm, {examples} examples", workspace, posts, system)
        else:
            yield from replied(name, "hybrid, 5,000 labels", taught(workspace, out), posts, "hybrid")
            yield from replied(name, "hybrid, written replies", with_written_replies(workspace, out), posts, "hybrid")


if __name__ == "__main__":
    fresh.main(answers, "study.json")
