import pytest

import stc
from stc.systems.labels import as_labelled, read_labels
from stc.systems.spec import TrainOptions


def read_labelled(workspace, options):
    return as_labelled(read_labels(workspace, options))


def corpus(folder, post, comments):
    """Every corpus made here uses the same ids."""
    folder.mkdir()
    (folder / "repos-id-post").write_text(f"p1\t{post}\n" * 2)
    (folder / "repos-id-cmnt").write_text(f"c1\t{comments[0]}\nc2\t{comments[1]}\n")
    (folder / "topics").write_text(f"t1\t{post} again\n")
    (folder / "labels").write_text("t1\tc1\tL2\nt1\tc2\tL1\n")
    return stc.index(folder, folder.with_suffix(".ws"))


@pytest.fixture
def snow(tmp_path):
    corpus(tmp_path / "rain", "rain", ["wet", "grey"])
    return corpus(tmp_path / "snow", "snow", ["cold", "white"])


def test_corpora_that_share_ids_are_told_apart_by_the_order_of_the_options(snow, tmp_path):
    files = {name: [tmp_path / "snow" / name, tmp_path / "rain" / name] for name in ("topics", "labels")}
    labelled = read_labelled(snow, TrainOptions(**files, label_workspaces=[snow.path, tmp_path / "rain.ws"]))
    assert labelled.candidates.contexts == [["snow again"], ["rain again"]]
    assert labelled.candidates.texts == ["cold", "white", "wet", "grey"]
    assert labelled.gains == pytest.approx([1, 1 / 3] * 2)
    with pytest.raises(stc.StcError, match="one --label-workspace for each --labels"):
        read_labelled(snow, TrainOptions(**files, label_workspaces=[tmp_path / "rain.ws"]))


def test_a_later_file_wins_and_keeps_its_own_scale(snow, tmp_path):
    (tmp_path / "summed").write_text("# gains 1:2:3:4:5:6\nt1\tc1\tL3\nt1\ttext:brr\tL0\n")
    options = TrainOptions(topics=[tmp_path / "snow/topics"], labels=[tmp_path / "snow/labels", tmp_path / "summed"])
    labelled = read_labelled(snow, options)
    assert dict(zip(labelled.candidates.texts, labelled.grades, strict=True)) == {"cold": 0.5, "white": 0.5, "brr": 0}


def test_labels_need_their_topics(snow, tmp_path):
    assert read_labelled(snow, TrainOptions()) is None
    with pytest.raises(stc.StcError, match="go together"):
        read_labelled(snow, TrainOptions(labels=[tmp_path / "snow/labels"]))
    (tmp_path / "others").write_text("t9\tsleet\n")
    with pytest.raises(stc.StcError, match="none of its topics"):
        read_labelled(snow, TrainOptions(topics=[tmp_path / "others"], labels=[tmp_path / "snow/labels"]))
