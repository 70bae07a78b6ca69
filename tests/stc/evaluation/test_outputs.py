import pytest
from typer.testing import CliRunner

from stc.cli.scoring import app
from stc.evaluation import Entry, Qrels, Run, compare
from stc_core.errors import StcError
from stc_core.outputs import marked, write_output

NOTE = marked("a note", b"note:")
QRELS = Qrels({"t1": {"a": 2}})
RUN = Run("R1", {"t1": [Entry("a", None)]})


@pytest.mark.parametrize("before", [None, "", "note: old"])
def test_an_output_replaces_its_own_kind(tmp_path, before):
    if before is not None:
        (tmp_path / "out").write_text(before)
    assert write_output(tmp_path / "out", "note: new", NOTE).read_text() == "note: new"


@pytest.mark.parametrize(
    ("name", "cause"),
    [("other", "is not a note"), ("link", "also an input"), (".", "a folder"), ("other/a/b", "not a folder")],
)
def test_nothing_else_is_replaced(tmp_path, name, cause):
    files = {"other": "a thesis", "input": "note: mine"}
    for file, content in files.items():
        (tmp_path / file).write_text(content)
    (tmp_path / "link").symlink_to("input")
    with pytest.raises(StcError, match=cause):
        write_output(tmp_path / name, "note: new", NOTE, [None, tmp_path / "input"])
    assert {file: (tmp_path / file).read_text() for file in files} == files


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("qrels", lambda folder: QRELS.save(folder / "qrels")),
        ("topics.txt", lambda folder: RUN.save(folder, name="topics")),
        ("report.html", lambda folder: compare(QRELS, RUN, trials=1).save_html(folder / "report.html")),
        *[
            (f"means.{type_}", lambda folder, type_=type_: compare(QRELS, RUN, trials=1).save_plots(folder, type_))
            for type_ in ("svg", "pdf", "png")
        ],
    ],
)
def test_each_writer_knows_its_own_files_from_others(tmp_path, name, save):
    save(tmp_path)
    save(tmp_path)
    (tmp_path / name).write_text("t1\ta post of my own\n")
    with pytest.raises(StcError, match="exists and is not"):
        save(tmp_path)
    assert (tmp_path / name).read_text() == "t1\ta post of my own\n"


def test_forgetting_the_reports_name_costs_no_run(tmp_path):
    runs = [RUN.save(tmp_path, name=slot) for slot in ("R1", "R2")]
    before = runs[0].read_bytes()
    result = CliRunner().invoke(app, ["compare", str(QRELS.save(tmp_path / "qrels")), "--html", *map(str, runs)])
    assert (type(result.exception), result.stdout, runs[0].read_bytes()) == (StcError, "", before)
