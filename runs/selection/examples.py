"""Print a file for `stc select`: from each test dialogue, one real turn among nine turns of other dialogues."""

import argparse
import random
import sys

import stc
from indexer.text import reply_key
from stc.systems.held_out import read_held_out

CANDIDATES = 10


def examples(dialogues, rng):
    """Negatives are other contexts' real turns, so that a turn alone does not show whether it is real."""
    cuts = [turns[: rng.randint(2, len(turns))] for turns in rng.sample(dialogues, len(dialogues))]
    turns = {reply_key(cut[-1]): cut[-1] for cut in cuts}
    for *context, real in cuts:
        own = reply_key(real)
        negatives = rng.sample([turn for key, turn in turns.items() if key != own], CANDIDATES - 1)
        yield context, rng.sample([(1, real), *((0, turn) for turn in negatives)], CANDIDATES)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace")
    parser.add_argument("dialogues")
    parser.add_argument("contexts", type=int)
    arguments = parser.parse_args()
    unseen = read_held_out(stc.open(arguments.workspace), arguments.dialogues).dialogues
    sys.stdout.reconfigure(encoding="utf-8")
    for context, candidates in list(examples([each.turns for each in unseen], random.Random(0)))[: arguments.contexts]:
        for label, candidate in candidates:
            print(label, *(" ".join(turn.split()) for turn in (*context, candidate)), sep="\t")


if __name__ == "__main__":
    main()
