"""Top replies to a file of posts, with the screens and without: python runs/screens/replies.py WORKSPACE POSTS OUT

POSTS has a post a line, with or without an id and a tab before it. OUT/sheet.tsv is for the judge: each distinct pair
once, shuffled, with no system named. Once OUT/labels.tsv has a line `id<TAB>ok|rude|tactless` for each, running this
again gives the rates.
"""

import argparse
import random
from collections import Counter
from pathlib import Path

from data import key

import stc


def main(workspace: Path, posts_file: Path, out: Path, system: str) -> None:
    posts = [line.split("\t")[-1] for line in posts_file.read_text("utf-8").splitlines() if line.strip()]
    opened, tops = stc.open(workspace), {}
    for name in (system, f"{system}(screened=false)"):
        found = zip(posts, opened.reply_many(posts, name, k=1), strict=True)
        tops[name] = [f"{post}\t{replies[0].text}" for post, replies in found if replies]
    pairs = sorted({pair for each in tops.values() for pair in each})
    random.Random(0).shuffle(pairs)
    out.mkdir(parents=True, exist_ok=True)
    (out / "sheet.tsv").write_text("".join(f"{key(pair)}\t{pair}\n" for pair in pairs), "utf-8")
    judged = out / "labels.tsv"
    labels = dict(line.split("\t") for line in judged.read_text().splitlines()) if judged.exists() else {}
    for name, each in tops.items():
        counts = Counter(labels.get(key(pair), "unjudged") for pair in each)
        counts["no reply"] = len(posts) - len(each)
        print(
            name, *(f"{label} {count} ({count / len(posts):.1%})" for label, count in sorted(counts.items())), sep="; "
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for argument in ("workspace", "posts_file", "out"):
        parser.add_argument(argument, type=Path)
    parser.add_argument("--system", default="hybrid")
    main(**vars(parser.parse_args()))
