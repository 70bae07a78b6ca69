#!/usr/bin/env bash
# Picking the real next turn on DailyDialog, from public data alone: runs/selection/run.sh OUT [CONTEXTS]
set -euo pipefail
out=$1 data=$1/dailydialog contexts=${2:-500} here=$(dirname "$0")
export STC_WORKSPACE=$out/workspace

[ -e "$data/test.jsonl" ] || stc fetch dailydialog --out "$data"
[ -e "$STC_WORKSPACE/corpus/manifest.json" ] || stc index "$data/train.jsonl"
python "$here/examples.py" "$STC_WORKSPACE" "$data/test.jsonl" "$contexts" > "$out/examples.tsv"
stc select "$out/examples.tsv" -s R2 -s hybrid -s hybrid-large --format markdown
