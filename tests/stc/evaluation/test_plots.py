import pytest

from stc.evaluation import Entry, Qrels, Run, compare, plots


@pytest.mark.parametrize(("file_type", "mark"), [("svg", b"<!-- $x_{ -->"), ("png", b"\x89PNG")])
def test_plots_are_saved(tmp_path, file_type, mark):
    runs = [Run("$x_{", {"t": [Entry("c", "好")]}), Run("G", {"t": [Entry(None, "不错")]})]
    paths = compare(Qrels({"t": {"c": 1}}), runs, trials=10).save_plots(tmp_path, file_type)
    assert [path.stem for path in paths] == ["means", "significance", "per-topic", "diversity"]
    assert mark in paths[0].read_bytes()


@pytest.mark.parametrize("draw", [plots._means, plots._diversity])
def test_the_names_of_like_runs_do_not_overlap(draw):
    runs = {f"a long name for run {number}": {"t": ["不错"]} for number in range(8)}
    figure = draw(compare({"t": {"不错": 1}}, runs, trials=1))
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in figure.axes[0].get_yticklabels()]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * len(runs)
