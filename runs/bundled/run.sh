#!/usr/bin/env bash
# Remake the bundled rankers in rankers/bundled, each language on half of the cores: runs/bundled/run.sh DATA OUT
set -euo pipefail
data=$1 out=$2 here=$(dirname "$0")
mkdir -p "$out"
export OMP_NUM_THREADS=$((($(getconf _NPROCESSORS_ONLN) + 1) / 2))
export MALLOC_TRIM_THRESHOLD_=4000000000 MALLOC_MMAP_THRESHOLD_=1000000000 # glibc keeps its pages: a fifth faster

make() {
    local language=$1
    python "$here/adapter.py" "$data" "$out" "$language" 0
    python "$here/adapter.py" "$data" "$out" "$language" 1
    python "$here/teacher.py" "$data" "$out" "$language" public
    python "$here/teacher.py" "$data" "$out" "$language" written
    python "$here/encoder.py" "$data" "$out" "$language"
    cp "$out/encoder-$language.safetensors" "$here/../../rankers/bundled"
    python "$here/answers.py" "$data" "$language"
    python "$here/conversation.py" "$data" "$out" "$language"
    python "$here/blend.py" "$data" "$out" "$language"
}

make zh &
chinese=$!
make en
wait $chinese
