"""Rank each topic's judged replies, and give nG@1. Nothing is unjudged, but finding candidates is not tested.

python runs/ranksvm/pool.py WORKSPACE TOPICS LABELS SYSTEM...
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

import stc
from indexer.readers import read_topics
from stc.evaluation import labelled_replies

GAINS = np.array([0, 1, 3])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace")
    parser.add_argument("topics", type=Path)
    parser.add_argument("labels", type=Path)
    parser.add_argument("systems", nargs="+")
    arguments = parser.parse_args()
    workspace, posts, pools = stc.open(arguments.workspace), read_topics(arguments.topics), defaultdict(list)
    for label in labelled_replies([arguments.labels], workspace.comment_texts):
        pools[label.topic].append(label)
    pools = {topic: pool for topic, pool in pools.items() if topic in posts and any(label.level for label in pool)}
    texts = [[label.text for label in pool] for pool in pools.values()]
    gains = [GAINS[[label.level for label in pool]] for pool in pools.values()]
    print(f"{len(pools)} topics, {sum(map(len, texts)):,} replies")
    for system in arguments.systems:
        scores = workspace.score_many([posts[topic] for topic in pools], texts, system)
        # Tied best replies share the first place.
        firsts = [gain[np.equal(own, max(own))].mean() / gain.max() for gain, own in zip(gains, scores, strict=True)]
        print(f"{system:14} nG@1 {np.mean(firsts):.3f} ± {np.std(firsts) / len(firsts) ** 0.5:.3f}", flush=True)


if __name__ == "__main__":
    main()
