"""How often a reply's own LDA topic is the one asked for: python runs/generator/steering.py WORKSPACE TOPIC_FILE

Each post is given one LDA topic, evenly spaced through them all. The control is the same post's replies with no topic.
"""

import sys
from pathlib import Path

import numpy as np

import stc
from indexer.readers import read_topics

workspace, posts = stc.open(sys.argv[1]), list(read_topics(Path(sys.argv[2])).values())
lda = workspace.load("lda")


def topics_of(replies):
    return lda.top(workspace.corpus.terms([reply.text for reply in replies]))


wanted = np.arange(len(posts)) * len(lda) // len(posts)
for label, rerank in (("ranked", True), ("not ranked", False)):
    requests = list(zip(wanted.tolist(), posts, strict=True))
    asked = [topics_of(workspace.reply(post, "G4", topic=topic, rerank=rerank)) == topic for topic, post in requests]
    control = [topics_of(workspace.reply(post, "G4", rerank=rerank)) == topic for topic, post in requests]
    print(f"{label}: {np.concatenate(asked).mean():.1%} with the topic, {np.concatenate(control).mean():.2%} without")
