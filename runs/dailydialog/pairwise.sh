#!/usr/bin/env bash
# The pairwise table, after run.sh: runs/dailydialog/pairwise.sh DATA OUT [MODEL URL]
set -euo pipefail
out=$2 here=$(dirname "$0")
export STC_WORKSPACE=$out/workspace
pool=(--pairwise --dialogues "$out/sample.jsonl" -s dawnet -s seq2seq -s hred -s vhred)

python "$here/sample.py" "$STC_WORKSPACE" "$1/dailydialog/test.jsonl.gz" > "$out/sample.jsonl"
if [ $# -gt 2 ]; then
    stc judge "${pool[@]}" --llm "$3" --llm-url "$4"
else
    stc judge "${pool[@]}" --llm claude --llm-requests "$out/pairwise-requests.jsonl"
    stc judge --pairwise --llm claude --llm-answers "$here/pairwise-answers.jsonl"
fi
stc judgments --format markdown
