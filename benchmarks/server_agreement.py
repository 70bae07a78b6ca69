"""How often R2's top-10 scores on a server are within 1% of the embedded index's, on the dev topics.

scripts/opensearch run python benchmarks/server_agreement.py DATA [--shards 1 3] [--url URL]
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np

import stc
from indexer.readers import read_topics


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--shards", type=int, nargs="+", default=[1, 3])
    parser.add_argument("--url", default=os.environ.get("STC_TEST_URL"), required="STC_TEST_URL" not in os.environ)
    arguments = parser.parse_args()
    weibo = arguments.data / "weibo"
    posts = list(read_topics(weibo / "dev-id-post").values())

    with tempfile.TemporaryDirectory() as folder:
        expected = stc.index(weibo, folder, search_only=True).reply_many(posts, system="R2")
        for shards in arguments.shards:
            workspace = stc.index(
                weibo, folder, search_only=True, force=True, url=arguments.url, name="agreement", shards=shards
            )
            close = same = 0
            for ours, theirs in zip(expected, workspace.reply_many(posts, system="R2"), strict=True):
                scores = [[reply.score for reply in replies] for replies in (theirs, ours)]
                close += len(ours) == len(theirs) and np.allclose(*scores, rtol=0.01, atol=0)
                same += [reply.id for reply in ours] == [reply.id for reply in theirs]
            print(f"{shards} shards: scores within 1% on {close} of {len(posts)} topics; the same ten ids on {same}")


if __name__ == "__main__":
    main()
