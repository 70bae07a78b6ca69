#!/usr/bin/env bash
# The judge against people's labels: runs/llm/agreement.sh DATA OUT [MODEL URL]
set -euo pipefail
data=$1 out=$2 here=$(dirname "$0")

for name in douban english; do
    export STC_WORKSPACE=$out/$name
    python "$here/agreement.py" pool $name "$data" "$STC_WORKSPACE"
    if [ $# -gt 2 ]; then
        stc judge --llm "$3" --llm-url "$4"
    else
        stc judge --llm claude --llm-requests "$out/$name-requests.jsonl"
        stc judge --llm claude --llm-answers "$here/$name-answers.jsonl"
    fi
    python "$here/agreement.py" score $name "$data" "$STC_WORKSPACE"
done
