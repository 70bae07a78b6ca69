"""The loss log and its plot."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

Row = Mapping[str, float]


def write_log(history: Sequence[Row], folder: Path) -> None:
    (folder / "loss.jsonl").write_text("".join(json.dumps(row) + "\n" for row in history), encoding="utf-8")


def write_plot(history: Sequence[Row], folder: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4))
    axes = figure.subplots()
    for key, label, marker in (("train_loss", "training objective", ""), ("loss", "validation loss", "o")):
        rows = [row for row in history if key in row]
        axes.plot([row["step"] for row in rows], [row[key] for row in rows], marker=marker, label=label)
    axes.set(xlabel="step", ylabel="loss")
    axes.legend()
    figure.savefig(folder / "loss.svg", metadata={"Date": None})
