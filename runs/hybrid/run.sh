#!/usr/bin/env bash
# R4, R5 and both hybrids on the Weibo corpus: runs/hybrid/run.sh DATA OUT
set -euo pipefail
data=$1 weibo=$1/weibo out=$2 here=$(dirname "$0")
export STC_WORKSPACE=$out/workspace
topics=(--topics "$weibo/train-id-post" --topics "$weibo/heldout-id-post")
few=(--labels "$weibo/train-label")
all=("${few[@]}" --labels "$here/training-labels.tsv" --labels "$here/ablation-labels.tsv")

[ -e "$STC_WORKSPACE/corpus/manifest.json" ] || stc index "$weibo"
head -n 300 "$weibo/heldout-id-post" > "$out/test-id-post"

run() { # SYSTEM NAME
    stc run "$out/test-id-post" -s "$1" --name "$2" --out "$out/test"
    stc run "$weibo/dev-id-post" -s "$1" --name "$2" --out "$out/dev"
}

measure() { # SYSTEM...
    python "$here/pool.py" "$STC_WORKSPACE" "$weibo/dev-id-post" "$weibo/dev-label" "$@"
    python "$here/pool.py" "$STC_WORKSPACE" "$out/test-id-post" "$here/pool-labels.tsv" "$@"
    for system; do stc select "$data/douban/test-part.txt.gz" -s "$system"; done
}

stc train hybrid
run hybrid hybrid-no-labels && measure hybrid
stc train hybrid "${topics[@]}" "${few[@]}"
run hybrid hybrid-few-labels && measure hybrid
stc train R1 R4 hybrid hybrid-large "${topics[@]}" "${all[@]}"
for system in R1 R2 R3 R4 R5 hybrid hybrid-large; do run $system $system; done
measure R2 R4 hybrid hybrid-large

stc compare -w "$STC_WORKSPACE" "$here/test-labels.tsv" "$out"/test/{*R2,*R4,hybrid*}.txt
cat "$weibo/dev-label" "$here/dev-labels.tsv" > "$out/dev-label"
stc compare -w "$STC_WORKSPACE" "$out/dev-label" "$out"/dev/*.txt
python "$here/ablation.py" "$data" "$STC_WORKSPACE"
