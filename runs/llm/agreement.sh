#!/usr/bin/env bash
# The judge against people's labels: runs/llm/agreement.sh DATA OUT [MODEL URL]
set -euo pipefail
data=$1 out=$2 here=$(dirname "$0")

for name in douban douban-rest english; do
    export STC_WORKSPACE=$out/$name
    python "$here/agreement.py" pool $name "$data" "$STC_WORKSPACE"
    rubric=$out/$name-rubric.txt
    stc judge --print-rubric > "$rubric"
    if [ $name = douban-rest ]; then
        echo "+borderline: its label is 0, but with some goodwill it could be read as a reply to this post." >> "$rubric"
    fi
    if [ $# -gt 2 ]; then
        stc judge --rubric "$rubric" --llm "$3" --llm-url "$4"
    else
        stc judge --rubric "$rubric" --llm claude --llm-requests "$out/$name-requests.jsonl"
        stc judge --rubric "$rubric" --llm claude --llm-answers "$here/$name-answers.jsonl"
    fi
    python "$here/agreement.py" score $name "$data" "$STC_WORKSPACE"
done
