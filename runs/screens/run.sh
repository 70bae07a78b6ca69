#!/usr/bin/env bash
# Remake the screens' classifiers in rankers/bundled, and measure the screens: runs/screens/run.sh DATA OUT
set -euo pipefail
data=$1 out=$2 here=$(dirname "$0")
mkdir -p "$out"

python "$here/train.py" "$data" "$out/word-vectors.npz"
python "$here/posts.py" "$data"
python "$here/measure.py" "$data"
