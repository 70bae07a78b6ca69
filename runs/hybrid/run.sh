#!/usr/bin/env bash
# What a user gets with no labels and no training: runs/hybrid/run.sh DATA OUT [MODEL URL]
# Replies that labels.tsv lacks, as another processor may give, are judged by the model at URL.
set -euo pipefail
data=$1 out=$2 here=$(dirname "$0")

python "$here/fresh.py" answer "$data" "$out"
if [ $# -gt 2 ]; then
    stc judge -w "$out/judging" --llm "$3" --llm-url "$4"
fi
python "$here/people.py" "$data" "$out"
stc select "$data/douban/test-part.txt.gz" -w "$out/weibo" -s R2 -s hybrid -s hybrid-large
python "$here/fresh.py" report "$data" "$out"
