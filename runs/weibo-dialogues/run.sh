#!/usr/bin/env bash
# DAWnet and its baselines on Weibo dialogues, with a short budget: runs/weibo-dialogues/run.sh DATA OUT
set -euo pipefail
data=$1/weibo-dialogues out=$2
export STC_WORKSPACE=$out/workspace
systems=(seq2seq hred vhred dawnet)

[ -e "$STC_WORKSPACE/corpus/manifest.json" ] || stc index "$data/train.jsonl.gz"
for system in "${systems[@]}"; do
  [ -e "$STC_WORKSPACE/$system/manifest.json" ] ||
    stc train "$system" --preset small --set epochs=1 --validation "$data/validation.jsonl.gz"
done

stc test "$data/test.jsonl.gz" "${systems[@]/#/--system=}" -s R2 --decoding greedy --format markdown
