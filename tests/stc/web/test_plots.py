import pytest

from stc.evaluation import Entry, Qrels, Run, compare


@pytest.mark.parametrize(("file_type", "mark"), [("svg", b"<!-- $x_{ -->"), ("png", b"\x89PNG")])
def test_plots_are_saved(tmp_path, file_type, mark):
    runs = [Run("$x_{", {"t": [Entry("c", "好")]}), Run("G", {"t": [Entry(None, "不错")]})]
    paths = compare(Qrels({"t": {"c": 1}}), runs, trials=10).save_plots(tmp_path, file_type)
    assert [path.stem for path in paths] == ["means", "significance", "per-topic", "diversity"]
    assert mark in paths[0].read_bytes()
