import json
import shutil

import pytest

import stc

POST = "明天就要考试了，好紧张"


def write(path, *lines):
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path


def test_an_untrained_system_names_the_command(workspace):
    with pytest.raises(stc.StcError, match="stc train R3 -w"):
        workspace.reply(POST, "R3")


def test_the_same_input_and_seed_give_the_same_run_file(shared_workspace, workspace, sample, tmp_path):
    workspace.train("R1")
    files = [
        each.run(sample / "test-id-post", "R1").save(tmp_path / name, team="Us")
        for name, each in {"a": shared_workspace, "b": workspace}.items()
    ]
    assert files[0].name == "Us-C-R1.txt"
    assert files[0].read_bytes() == files[1].read_bytes()


def test_extra_corpora_never_supply_replies(tmp_path):
    own = write(tmp_path / "own.tsv", "晚饭吃啥\t云海很壮观")
    extra = write(tmp_path / "extra.tsv", "黄山的云海\t黄山值得去")
    workspace = stc.index([extra, own], tmp_path / "workspace", reply_from=own)
    workspace.train("R1")
    assert workspace.corpus.counts["pair"] == 2
    assert workspace.reply("黄山", "R2") == []
    assert workspace.search("黄山", "pair").ids == [[]]
    assert [reply.text for reply in workspace.reply("黄山", "R1")] == ["云海很壮观"]


def test_search_gives_the_corpus_ids(tmp_path):
    write(tmp_path / "repos-id-post", "1\t去哪", "001\t吃啥")
    write(tmp_path / "repos-id-cmnt", "007\t黄山 黄山", "7\t去黄山吃饺子和面条")
    workspace = stc.index(tmp_path, tmp_path / "workspace")
    found = workspace.search(["黄山", "台风"], k=100)
    assert found.ids == [["007", "7"], []]
    assert found.scores[0][0] > found.scores[0][1] > 0
    assert workspace.search(["面条"], "pair").ids == [[("001", "7")]]


def test_the_pipeline_travels_with_the_workspace(tmp_path):
    words = write(tmp_path / "words.txt", "藍瘦香菇 100")
    stop = write(tmp_path / "stop.txt", "今天")
    stc.index(write(tmp_path / "pairs.tsv", "怎么了\t今天蓝瘦香菇"), tmp_path / "w", user_dict=words, stop_words=stop)
    words.unlink()
    assert stc.open(tmp_path / "w").corpus.pipeline.words(["今天我蓝瘦香菇"]) == [["我", "蓝瘦香菇"]]


def test_a_corpus_is_replaced_only_when_forced(workspace, tmp_path):
    other = write(tmp_path / "other.tsv", "考试\t考试加油")
    with pytest.raises(stc.StcError, match="--force"):
        stc.index(other, workspace.path)
    assert stc.index(other, workspace.path, force=True).corpus.counts["pair"] == 1


@pytest.mark.parametrize("entry", ["notes.txt", "corpus/manifest.json"])
def test_a_folder_that_is_no_workspace_is_left_alone(sample, tmp_path, entry):
    (tmp_path / entry).parent.mkdir(exist_ok=True)
    write(tmp_path / entry, "mine")
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(stc.StcError, match="not a workspace"):
        stc.index(sample, tmp_path, force=True)
    assert sorted(tmp_path.rglob("*")) == before


def test_nothing_to_index_leaves_the_old_corpus(workspace, tmp_path):
    empty = write(tmp_path / "empty.jsonl", json.dumps({"post": "在吗", "comment": ""}))
    with pytest.raises(stc.StcError, match="Nothing to index"):
        stc.index(empty, workspace.path, force=True)
    assert stc.open(workspace.path).reply(POST) == workspace.reply(POST)


def test_reindexing_keeps_models_and_judgments(shared_workspace, sample, tmp_path):
    path = shutil.copytree(shared_workspace.path, tmp_path / "带 空格 的")
    (path / "judgments").mkdir()
    judgments = write(path / "judgments" / "mine", "t01 c0001 L2")
    assert stc.index(sample, path, force=True).reply(POST, "R3") == shared_workspace.reply(POST, "R3")
    changed = stc.index([sample, write(tmp_path / "more.tsv", "考试\t加油")], path, force=True)
    assert changed.reply(POST, "R3")
    assert judgments.read_text() == "t01 c0001 L2\n"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda w: w.reply(POST, "R9"), "no system 'R9'"),
        (lambda w: w.reply(POST, k=0), "k is 0"),
        (lambda w: w.reply([]), "no turns"),
        (lambda w: w.reply(float("nan")), "must be a string"),
        (lambda w: w.reply("雪" * 100_001), "limit is 100,000"),
        (lambda w: w.reply_many(POST), "not one string"),
        (lambda w: w.score(POST, "加油"), "not one string"),
        (lambda w: w.search([POST], "title"), "no field"),
        (lambda w: w.train("R1", settings={"colour": 1}), "colour is no setting"),
        (lambda w: w.train("R1", settings={"window": "wide"}), "window=wide"),
        (lambda w: w.train("R1", settings={"window": 0}), "above 0"),
    ],
)
def test_mistakes_are_named(workspace, call, message):
    with pytest.raises(stc.StcError, match=message):
        call(workspace)


def test_empty_batches(shared_workspace):
    assert shared_workspace.reply_many([]) == []
    assert shared_workspace.score(POST, []) == []
    assert shared_workspace.search([]).ids == []
