"""Print the first 100 test dialogues that are not in the corpus: sample.py WORKSPACE DIALOGUES"""

import json
import sys

import stc
from stc.systems.held_out import read_held_out

for dialogue in read_held_out(stc.open(sys.argv[1]), sys.argv[2]).dialogues[:100]:
    print(json.dumps(dialogue.turns))
