#!/usr/bin/env bash
# The DAWnet paper's table: runs/dailydialog/run.sh DATA OUT [small|paper]
set -euo pipefail
data=$1/dailydialog out=$2 preset=${3:-small}
export STC_WORKSPACE=$out/workspace
systems=(seq2seq hred vhred dawnet dawnet-no-wide dawnet-no-deep)

[ -e "$STC_WORKSPACE/corpus/manifest.json" ] || stc index "$data/train.jsonl.gz"
for system in "${systems[@]}"; do
  [ -e "$STC_WORKSPACE/$system/manifest.json" ] ||
    stc train "$system" --preset "$preset" --validation "$data/validation.jsonl.gz"
done

stc test "$data/test.jsonl.gz" "${systems[@]/#/--system=}" -s R2 --decoding greedy --format markdown --keep-leaked
stc test "$data/test.jsonl.gz" "${systems[@]/#/--system=}" -s R2 --decoding greedy --format markdown
