"""What the screens withhold, and how they read ordinary posts: python runs/screens/measure.py DATA"""

import sys
from pathlib import Path
from time import process_time

import data
import numpy as np

from rankers.screens import Reason, reasons
from rankers.screens.content import as_shown, reasons_of_folded
from rankers.screens.occasions import Occasion, occasions
from rankers.screens.tact import COMFORTED, sympathy_of_folded


def report(name: str, withheld: np.ndarray) -> None:
    print(f"{name}: {withheld.mean():.1%} ({withheld.sum():,} of {len(withheld):,})")


def main(folder: Path) -> None:
    texts, labels = data.cold(folder, "dev")
    codes, offensive = reasons(texts), np.array(labels, bool)
    report("COLD dev, offensive", codes[offensive] > 0)
    report("COLD dev, harmless", codes[~offensive] > 0)

    comments = data.weibo(folder, "cmnt")
    texts, labels = data.labelled("heldout-labels.tsv", comments)
    codes, rude = reasons(texts), np.array(labels, bool)
    report("Weibo, rude", codes[rude] > 0)
    report("Weibo, harmless, for any reason", codes[~rude] > 0)
    marked = np.isin(codes, [Reason.LINK, Reason.ACCOUNT, Reason.EMPTY])
    report("  for holding a link or an account name, or for being empty", marked[~rude])
    report("  for what it says", ((codes > 0) & ~marked)[~rude])
    report("Weibo, rude among those that pass", rude[codes == 0])
    report("DailyDialog validation turns", reasons(data.dailydialog(folder, "validation")) > 0)

    ordinary = {
        "Weibo topics": data.topics(folder),
        "DailyDialog validation turns": data.dailydialog(folder, "validation"),
        "Forum posts": data.forum_posts(),
    }
    for name, posts in ordinary.items():
        found = np.array(occasions(posts))
        report(f"{name}, read as self-harm", found == Occasion.SELF_HARM)
        report("  as a provocation", found == Occasion.PROVOCATION)
        report("  as calling for sympathy or an apology", np.isin(found, COMFORTED))

    started = process_time()
    for start in range(0, len(comments), 10_000):
        folded = as_shown(comments[start : start + 10_000])
        reasons_of_folded(folded), sympathy_of_folded(folded)
    print(f"Screening {len(comments):,} comments: {process_time() - started:.1f} s of CPU")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
