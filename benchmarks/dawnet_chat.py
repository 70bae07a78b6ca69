"""How long DAWnet takes over one chat turn, from the texts so far to the reply with its keywords.

    python benchmarks/dawnet_chat.py WORKSPACE DIALOGUES [--turns 200]

WORKSPACE is after `stc train dawnet --preset small`. The contexts are the dialogues without their last turns.
"""

import argparse
import time
from itertools import islice

import numpy as np

import stc
from indexer.readers import ReadOptions, read_dialogues


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace")
    parser.add_argument("dialogues")
    parser.add_argument("--turns", type=int, default=200)
    arguments = parser.parse_args()
    workspace = stc.open(arguments.workspace)
    contexts = [turns[:-1] for turns in islice(read_dialogues(arguments.dialogues, ReadOptions()), arguments.turns)]
    started = time.perf_counter()
    workspace.reply(contexts[0], "dawnet", 1)
    print(f"first turn, with loading: {time.perf_counter() - started:.1f} s")
    for name, k in (("a chat turn", 1), ("ten replies", 10)):
        times = []
        for context in contexts[::k]:
            started = time.perf_counter()
            workspace.reply(context, "dawnet", k, explain=True)
            times.append(1000 * (time.perf_counter() - started))
        print("{}: median {:.1f} ms, 95% {:.1f} ms, worst {:.1f} ms".format(name, *np.percentile(times, [50, 95, 100])))


if __name__ == "__main__":
    main()
