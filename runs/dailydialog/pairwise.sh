#!/usr/bin/env bash
# The pairwise table, after run.sh: runs/dailydialog/pairwise.sh DATA OUT
# The labels fit only the replies that they were given for. For other replies, have OUT/pairs.jsonl labelled.
set -euo pipefail
out=$2 here=$(dirname "$0")
export STC_WORKSPACE=$out/workspace

python "$here/sample.py" "$STC_WORKSPACE" "$1/dailydialog/test.jsonl.gz" > "$out/sample.jsonl"
stc pool --dialogues "$out/sample.jsonl" --limit 100 -s dawnet -s seq2seq -s hred -s vhred --out "$out/pairs.jsonl"
stc pool --read "$here/pairwise-labels.jsonl"
stc judgments --format markdown
