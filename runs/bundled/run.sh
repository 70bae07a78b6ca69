#!/usr/bin/env bash
# Remake the bundled rankers in rankers/bundled: runs/bundled/run.sh DATA OUT
set -euo pipefail
data=$1 out=$2 here=$(dirname "$0")
mkdir -p "$out"

make() { # LANGUAGE STAGE...
    local language=$1 stage
    python "$here/teacher.py" "$data" "$out" "$language" public
    python "$here/teacher.py" "$data" "$out" "$language" written
    python "$here/encoder.py" "$data" "$out" "$language"
    cp "$out/encoder-$language.safetensors" "$here/../../rankers/bundled"
    python "$here/answers.py" "$data" "$language"
    python "$here/conversation.py" "$data" "$out" "$language"
    for stage in "${@:2}"; do python "$here/adapter.py" "$data" "$out" "$language" "$stage"; done
    python "$here/blend.py" "$data" "$out" "$language" "$stage"
}

make zh 0 1 2 3
make en 0 1 2 3
