"""Bundle the adapter, and fit how hybrid-large weighs it against the conversation ranker."""

import argparse
from pathlib import Path

import numpy as np
from adapter import STAGES, with_garbled
from conversation import order_share, workspace_of
from data import JUDGED, Data
from safetensors.numpy import save_file
from safetensors.torch import load_file
from safetensors.torch import save_file as save_tensors
from sklearn.linear_model import LogisticRegression

from rankers.hybrid.bundle import bundle_of, path_of
from rankers.hybrid.conversation import Measured, expected_gain
from rankers.hybrid.query import Neighbours
from rankers.hybrid.settings import POSTS
from stc.systems.hybrid_parts import cross_encoder, post_search
from stc_core.protocols import Contexts


def fitted_blend(name, pools):
    logits, levels = zip(*pools, strict=True)
    owners = np.repeat(np.arange(len(levels)), list(map(len, levels)))
    logits, levels = np.vstack(logits), np.concatenate(levels)
    fitted = [LogisticRegression(C=0.1).fit(logits, levels >= level) for level in (1, 2)]
    blend = np.column_stack([np.append(each.coef_, each.intercept_) for each in fitted])
    print(f"{name}: {len(levels):,} labels on {len(pools)} pools; the blend:\n{blend.T.round(2)}")
    both = logits @ blend[:-1] + blend[-1]
    for model, own in {"ranker": logits[:, :2], "cross-encoder": logits[:, 2:], "blend": both}.items():
        print(f"{model:14} in order {order_share(expected_gain(own), levels, owners):.3f}")
    return blend


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Data)
    parser.add_argument("out", type=Path)
    parser.add_argument("language", choices=("zh", "en"))
    given = parser.parse_args()
    language, ranker = given.language, bundle_of(given.language).conversation
    weights = load_file(given.out / f"adapter-{language}-{len(STAGES) - 1}" / "weights.safetensors")
    save_tensors({name.removeprefix("model."): w.half() for name, w in weights.items()}, path_of("adapter", language))

    pools, large, rng = {"posts": [], "chats": [], "foreign": []}, None, np.random.default_rng(0)
    for name, own in given.data.labelled(language, "validation", JUDGED).items():
        workspace = workspace_of(given.data, given.out, name)
        search, large = post_search(workspace, POSTS), large or cross_encoder(workspace)
        for context, levels in with_garbled(own, rng, share=1):
            texts, near = list(levels), search(Contexts([context]))[0].near
            of_large, grades = large.logits(context, texts), np.array(list(levels.values()))
            # Without the corpus behind it, a reply that answers none of the neighbours is as good as foreign.
            bare = Neighbours(near.query, near.written, near.comments, near.owners)
            for kind, view in {"chats" if len(context) > 1 else "posts": near, "foreign": bare}.items():
                measured = Measured.of(view, texts)
                logits = np.hstack([ranker.logits(ranker.inputs(view, measured)[0]), of_large])
                kept = measured.sources < 0 if kind == "foreign" else measured.stored
                pools[kind].append((logits[kept], grades[kept]))
    blends = [fitted_blend(kind, own) for kind, own in pools.items()]
    save_file({"blend": np.ascontiguousarray(blends, np.float32)}, path_of("blend", language))


if __name__ == "__main__":
    main()
