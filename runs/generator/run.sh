#!/usr/bin/env bash
# G1 to G5 on the Weibo corpus: runs/generator/run.sh DATA OUT
set -euo pipefail
data=$1 weibo=$1/weibo out=$2 here=$(dirname "$0")
export STC_WORKSPACE=$out/workspace

[ -e "$STC_WORKSPACE/corpus/manifest.json" ] ||
    stc index "$data/weibo-dialogues/train.jsonl.gz" --reply-from "$weibo" --search-only
[ -e "$STC_WORKSPACE/vae/manifest.json" ] || stc train G1 --set epochs=6
stc info

stc run "$weibo/dev-id-post" -s G1 -s G2 -s G3 -s G4 -s G5 -s R2 --team stc --out "$out/runs"
stc check "$out"/runs/stc-C-*.txt
# P@1 and P@10 are the acceptable shares at rank 1 and in the top ten. Diversity counts acceptable replies only.
stc compare "$here/labels.tsv" "$out"/runs/stc-C-*.txt -m P@1 -m P@10

python "$here/steering.py" "$STC_WORKSPACE" "$weibo/dev-id-post"
