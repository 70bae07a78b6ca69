#!/usr/bin/env bash
# R4 and R5 beside R2 on the Weibo corpus: runs/ranksvm/run.sh DATA OUT
set -euo pipefail
data=$1 weibo=$1/weibo out=$2 here=$(dirname "$0")
export STC_WORKSPACE=$out/workspace

[ -e "$STC_WORKSPACE/corpus/manifest.json" ] || stc index "$weibo" --search-only
stc train R4 R5 --topics "$weibo/train-id-post" --topics "$weibo/heldout-id-post" \
    --labels "$weibo/train-label" --labels "$here/training-labels.tsv" --labels "$here/ablation-labels.tsv"
stc run "$weibo/dev-id-post" -s R2 -s R4 -s R5 --out "$out/dev"
cat "$weibo/dev-label" "$here/dev-labels.tsv" > "$out/dev-label"
stc compare "$out/dev-label" "$out"/dev/*.txt
python "$here/pool.py" "$STC_WORKSPACE" "$weibo/dev-id-post" "$weibo/dev-label" R2 R4 R5
stc select "$data/douban/test-part.txt.gz" -s R2 -s R4 -s R5
