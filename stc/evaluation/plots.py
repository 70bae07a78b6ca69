"""A comparison's plots, as files for a paper."""

import io
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names

from stc.evaluation.analysis import Analysis
from stc.evaluation.scores import ALPHA
from stc_core.errors import StcError
from stc_core.outputs import OutputKind, check_output, write_output

_BLUE, _ORANGE, _GREEN = "#0072b2", "#d55e00", "#009e73"  # told apart in grey and by colour-blind readers
_LOOKS = {"retrieval": (_BLUE, "o"), "generation": (_ORANGE, "s"), "mixed": (_GREEN, "D")}
_CHINESE_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "PingFang SC", "Microsoft YaHei")
_MAKER = "stc compare"
_METADATA = {  # without a date, so that the same scores give the same bytes
    "svg": {"Creator": _MAKER, "Date": None},
    "pdf": {"Creator": _MAKER, "CreationDate": None},
    "png": {"Software": _MAKER},
}
_PLOT_FILE = OutputKind("a plot of stc's", lambda path: _MAKER.encode() in path.read_bytes())


def save_plots(comparison: Analysis, folder: Path, file_type: str = "svg") -> list[Path]:
    if file_type not in _METADATA:
        raise StcError(f"plots cannot be saved as {file_type!r}; choose from {', '.join(_METADATA)}")
    plots = {"means": _means}
    if len(comparison) > 1:
        plots |= {"significance": _significance, "per-topic": _per_topic}
    if comparison.diversity:
        plots["diversity"] = _diversity
    style = {
        "font.family": ["DejaVu Sans", *(font for font in _CHINESE_FONTS if font in get_font_names())],
        "font.size": 9,
        "text.parse_math": False,  # a run's name is text, dollars and all
        "axes.spines.top": False,
        "axes.spines.right": False,
        "figure.constrained_layout.use": True,
        "svg.hashsalt": "stc",
    }
    paths = [check_output(folder / f"{name}.{file_type}", _PLOT_FILE) for name in plots]
    with matplotlib.rc_context(style):  # type: ignore[arg-type]
        for path, draw in zip(paths, plots.values(), strict=True):
            image = io.BytesIO()
            draw(comparison).savefig(image, format=file_type, dpi=200, metadata=_METADATA[file_type])
            write_output(path, image.getvalue(), _PLOT_FILE)
    return paths


def _names(comparison: Analysis) -> list[str]:
    return [comparison.names[row] for row in comparison.order]


def _width(comparison: Analysis) -> float:
    """In inches, with room for the longest names of a run and of a measure."""
    panel = max(1.9, 0.1 * max(map(len, comparison.measures)))
    return max(1.3, 0.08 * max(map(len, comparison))) + panel * len(comparison.measures)


def _means(comparison: Analysis) -> Figure:
    figure = Figure((_width(comparison), 1 + 0.24 * len(comparison)))
    panels = figure.subplots(1, len(comparison.measures), sharex=True, sharey=True)
    names, intervals = _names(comparison), comparison.intervals[comparison.order]
    means = comparison.scores[comparison.order].mean(axis=1)
    for m, axes in enumerate(panels):
        for kind, facts in comparison.kinds.items():
            rows = [names.index(name) for name in facts["runs"]]
            colour, marker = _LOOKS[kind]
            axes.hlines(rows, *intervals[rows, m].T, color=colour)
            axes.plot(means[rows, m], rows, marker, color=colour, markersize=4, label=kind)
        axes.set_title(comparison.measures[m])
        axes.grid(axis="x", alpha=0.3)
    panels[0].set_yticks(range(len(names)), names)
    panels[0].set(xlim=(0, None), ylim=(len(names) - 0.5, -0.5))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return figure


def _significance(comparison: Analysis) -> Figure:
    names, side = _names(comparison), min(1.8 + 0.16 * len(comparison), 12)
    figure = Figure((len(comparison.measures) * side + 1.5, side + 1))
    square = np.ix_(comparison.order, comparison.order)
    widest = max(np.abs(comparison.differences).max(), 1e-9)
    panels = figure.subplots(1, len(comparison.measures), sharey=True)
    for m, axes in enumerate(panels):
        image = axes.imshow(comparison.differences[square][..., m], cmap="RdBu", vmin=-1.3 * widest, vmax=1.3 * widest)
        rows, columns = np.nonzero(comparison.p_values[square][..., m] < ALPHA)
        axes.plot(columns, rows, "k*", markersize=min(6, 300 / len(names)))
        axes.set_xticks(range(len(names)), names, rotation=90)
        axes.set_yticks(range(len(names)), names)
        axes.tick_params(labelsize=min(9, 700 / len(names)))
        axes.set_title(comparison.measures[m])
    figure.colorbar(image, ax=panels, shrink=0.8, label=f"row − column (* p < {ALPHA})")
    return figure


def _per_topic(comparison: Analysis) -> Figure:
    a, b = comparison.rivals
    figure = Figure((_width(comparison), 2.4))
    panels = figure.subplots(1, len(comparison.measures), sharey=True)
    for m, axes in enumerate(panels):
        gaps = np.sort(comparison.scores[a, :, m] - comparison.scores[b, :, m])[::-1]
        axes.stairs(gaps.clip(min=0), fill=True, color=_BLUE)
        axes.stairs(gaps.clip(max=0), fill=True, color=_ORANGE)
        axes.axhline(0, color="black", linewidth=0.6)
        axes.set(title=comparison.measures[m], xlabel="topics, by difference", ylim=(-1.05, 1.05))
    figure.suptitle(f"{comparison.runs[a].name} − {comparison.runs[b].name}")
    return figure


def _diversity(comparison: Analysis) -> Figure:
    """A row a run, best first: names on a scatter plot collide whenever two runs are alike."""
    runs = [comparison.runs[row] for row in comparison.best_first() if comparison.names[row] in comparison.diversity]
    figure = Figure((max(7, 5 + 0.08 * max(map(len, comparison))), 1 + 0.24 * len(runs)))
    columns = {
        "nG@1": [comparison[run.name]["nG@1"] for run in runs],
        "distinct tokens": [comparison.diversity[run.name].types for run in runs],
        "mean length": [comparison.diversity[run.name].mean_length for run in runs],
    }
    panels = figure.subplots(1, len(columns), sharey=True)
    for axes, (title, values) in zip(panels, columns.items(), strict=True):
        axes.barh(range(len(runs)), values, color=[_LOOKS[run.origin][0] for run in runs])
        axes.set_title(title)
    panels[0].set_yticks(range(len(runs)), [run.name for run in runs])
    panels[0].invert_yaxis()
    return figure
