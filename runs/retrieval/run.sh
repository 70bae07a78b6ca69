#!/usr/bin/env bash
# R1, R2 and R3 on the Weibo corpus: runs/retrieval/run.sh DATA OUT
set -euo pipefail
weibo=$1/weibo out=$2 here=$(dirname "$0")
export STC_WORKSPACE=$out/workspace

[ -e "$STC_WORKSPACE/corpus/manifest.json" ] || stc index "$weibo" --search-only
[ -e "$STC_WORKSPACE/word2vec/manifest.json" ] || stc train R1 R3

stc run "$weibo/dev-id-post" -s R1 -s R2 -s R3 --team stc --out "$out/dev"
stc check "$out"/dev/stc-C-R?.txt
{ cat "$weibo/dev-label"; grep '^dev-' "$here/labels.tsv"; } > "$out/dev-label"
stc compare "$out/dev-label" "$out"/dev/stc-C-R?.txt

# The dev topics and the first 100 held-out ones together.
{ cat "$weibo/dev-id-post"; echo; head -n 100 "$weibo/heldout-id-post"; } > "$out/both-id-post"
stc run "$out/both-id-post" -s R1 -s R2 -s R3 --team stc --out "$out/both"
cat "$weibo/dev-label" "$here/labels.tsv" > "$out/both-label"
stc compare "$out/both-label" "$out"/both/stc-C-R?.txt
