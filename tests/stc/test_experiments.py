import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import stc
from stc.cli.main import app
from stc.systems.labels import read_labels
from stc.systems.spec import TrainOptions
from stc.validation import tables_of


def invoke(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).stdout


def longest(context, candidates):
    return list(map(len, candidates))


@pytest.fixture
def task(sample):
    return sample / "test-id-post", sample / "test-label"


@pytest.mark.parametrize(
    ("system", "grid", "spelled_out"),
    [
        ("R2", {"k1": np.array([0.2, 3.0]), "b": [0, 1]}, lambda **point: "R2(k1={k1}, b={b})".format(**point)),
        ("R1(b=0.1)", {"words": [1, 30]}, lambda words: f"R1(b=0.1, words={words})"),
        (
            stc.System("mine", score=longest),
            {"depth": [2, 30]},
            lambda depth: stc.System("it", score=longest, depth=depth),
        ),
    ],
)
def test_each_row_of_a_sweep_is_what_a_run_scores(shared_workspace, task, system, grid, spelled_out):
    swept = stc.sweep(*task, system, grid, workspace=shared_workspace, measures="AP")
    alone = stc.evaluate(
        task[1], [shared_workspace.run(task[0], spelled_out(**p)) for p in swept.points], measures="AP"
    )
    assert list(swept.values())[:-1] == list(alone.values())
    assert len({means["AP"] for means in alone.values()}) > 1
    assert swept.best == swept.points[np.argmax([means["AP"] for means in alone.values()])]
    made = stc.sweep(*task, spelled_out, grid, workspace=shared_workspace, measures="AP")
    assert list(made.values()) == list(swept.values())


def test_a_fold_has_no_say_in_its_own_settings(shared_workspace, task):
    swept = stc.sweep(
        *task, "R2", {"k1": [0.3, 0.6, 1.2], "b": [0.1, 0.2, 0.3]}, workspace=shared_workspace, by="P+", folds=4
    )
    values = swept.to_frame(per_topic=True).pivot(index="topic", columns="system", values="P+")[list(swept)[:-1]]
    assert sorted(topic for fold in swept.folds for topic in fold) == sorted(values.index)
    held_out = pd.concat(values.loc[fold, values.drop(fold).mean().round(12).idxmax()] for fold in swept.folds)
    assert swept["cross-validated"]["P+"] == pytest.approx(held_out.mean())
    assert len({str(fold["chosen"]) for fold in swept.to_dict()["folds"]}) > 1
    assert list(stc.evaluate(task[1], swept.run).values()) == [swept["cross-validated"]]


def test_the_sweep_command(shared_workspace, task):
    words = ["sweep", *task, "-w", shared_workspace.path, "-s", "R2", "--grid", "k1=0.6,0.9", "--grid", "b=0.4"]
    rows = json.loads(invoke(*words, "--json"))["rows"]
    assert [(row["system"], row["k1"]) for row in rows] == [("R2(k1=0.6, b=0.4)", 0.6), ("R2(k1=0.9, b=0.4)", 0.9)]
    assert f"{rows[1]['unjudged@10']:.1%}" in next(line for line in invoke(*words).splitlines() if "k1=0.9" in line)


@pytest.mark.parametrize(
    ("grid", "options", "cause"),
    [
        ({"k2": [1]}, {}, "no R2 setting 'k2'"),
        ({"b": [0.5, 7]}, {}, "from 0 to 1"),
        ({"b": []}, {}, "Give the grid"),
        ({"k1": range(50), "b": np.linspace(0, 1, 50)}, {}, "limit"),
        ({"b": [1]}, {"folds": 99}, "99 folds"),
        ({"b": [1]}, {"by": "best"}, "measure 'best'"),
    ],
)
def test_a_bad_sweep_is_refused(shared_workspace, task, grid, options, cause):
    with pytest.raises(stc.StcError, match=cause):
        stc.sweep(*task, "R2", grid, workspace=shared_workspace, **options)


def test_selection_compares_systems_and_scores(shared_workspace, tmp_path):
    lines = [
        "0\t你好\t下雪了\t恭喜你啊",
        "1\t你好\t下雪了\t下雪了，真好",
        "0\t无题\t甲",
        "0\t无题\t乙",
        "1\t想吃，饺子\t饺子",
        "0\t想吃，饺子\t不知道啊",
    ]
    file, scores = tmp_path / "test.txt", tmp_path / "scores"
    file.write_text("\n".join(lines), "utf-8")
    scores.write_text("1\n2\n0\n0\n-1e3\n5\n")
    both = json.loads(
        invoke("select", file, "-w", shared_workspace.path, "-s", "R2", "-s", "R3", "--scores", scores, "--json")
    )
    assert both["means"].keys() == {"R2", "R3", str(scores)}
    assert both["means"]["R2"] == {"MAP": 1, "MRR": 1, "P@1": 1, "R2@1": 1}
    assert [pair["p"] for pair in both["pairs"] if (pair["b"], pair["measure"]) == ("R2", "MAP")] == [1]
    alone = ["select", file, "-w", tmp_path / "nothing", "--scores", scores, "--json"]
    assert json.loads(invoke(*alone)) == {"MAP": 0.75, "MRR": 0.75, "P@1": 0.5, "R2@1": 0.5}
    per_context = json.loads(invoke(*alone, "--per-context"))[str(scores)]
    assert {context: row["MRR"] for context, row in per_context.items()} == {"1": 1, "3": 0.5}
    rows = [(int(label), turns, text) for label, *turns, text in (line.split("\t") for line in lines)]
    assert stc.select(rows, scores=[[1, 2], [0, 0], [-1, 5]])["scores"]["MAP"] == 0.75
    for bad, cause in [([1, 2], "2 scores for 6"), ([1, 2, 3, 4, 5, np.nan], "score 6"), (file, "line 1")]:
        with pytest.raises(stc.StcError, match=cause):
            stc.select(file, scores=bad)


@pytest.fixture
def douban(sample, tmp_path):
    """Contexts of two turns, each with its own comment and another's."""
    posts, comments = (
        [line.split("\t")[1] for line in (sample / name).read_text("utf-8").splitlines()]
        for name in ("repos-id-post", "repos-id-cmnt")
    )
    pairs = list(dict(zip(posts, comments, strict=True)).items())

    def write(name, chosen):
        lines = [
            f"{label}\t在吗\t{pairs[at][0]}\t{pairs[at if label else at - 47][1]}" for at in chosen for label in (1, 0)
        ]
        (tmp_path / name).write_text("\n".join(lines), "utf-8")
        return tmp_path / name

    return write("train.txt", range(60)), write("test.txt", range(60, 100))


def test_a_ranker_trains_on_doubans_form(workspace, douban):
    train, test = douban
    workspace.train("R4", labels=train)
    held_out, seen = (stc.select(file, "R4", workspace=workspace) for file in (test, train))
    assert held_out["R4"]["R2@1"] > 0.7
    assert ("§" in str(held_out), "R4 was trained on 60 of these contexts" in str(seen)) == (False, True)


def test_training_takes_objects_as_it_takes_files(workspace, sample, douban):
    topics, labels = sample / "train-id-post", sample / "train-label"
    rows = [line.split("\t") for line in douban[0].read_text("utf-8").splitlines()]
    examples = pd.DataFrame({"label": int(label), "context": turns, "response": text} for label, *turns, text in rows)
    frame = pd.read_csv(topics, sep="\t", names=["topic", "post"])
    from_files = read_labels(workspace, TrainOptions(topics=tables_of(topics), labels=tables_of([douban[0], labels])))
    for qrels in (stc.Qrels.read(labels), stc.Qrels.read(labels).to_frame(), stc.Qrels.read(labels).levels):
        assert (
            read_labels(workspace, TrainOptions(topics=tables_of(frame), labels=tables_of([examples, qrels])))
            == from_files
        )
    rows = stc.Qrels.read(labels).to_frame().to_dict("records")
    assert (
        read_labels(workspace, TrainOptions(topics=tables_of(frame.to_dict("records")), labels=tables_of(rows))).items()
        <= from_files.items()
    )
    assert len(from_files) == 60 + len(frame)
    for options in ({"labels": labels}, {"labels": examples, "topics": frame}):
        with pytest.raises(stc.StcError, match="go together"):
            workspace.train("R4", **options)


def test_a_runs_provenance(workspace, sample, task, tmp_path):
    workspace.train("R4", topics=sample / "train-id-post", labels=sample / "train-label")
    first = json.loads(workspace.run(task[0], "R4", seed=3).save(tmp_path).with_suffix(".provenance.json").read_bytes())
    assert (first["stc"], first["system"], first["seed"]) == (stc.__version__, "R4", 3)
    assert (first["corpus"], first["trained_on_topics"]) == (workspace.corpus.fingerprint, [])

    workspace.train("R4", topics=task[0], labels=task[1])
    renamed = {f"new-{n}": line.split("\t")[1] for n, line in enumerate(task[0].read_text("utf-8").splitlines()[:2])}
    assert workspace.run(renamed | {"fresh": "从没见过的帖子"}, "R4").provenance["trained_on_topics"] == list(renamed)
    runs = [workspace.run(task[0], system) for system in ("R4", "R2(b=0.3)")]
    assert runs[0].provenance["labels"].keys() == first["labels"].keys()
    assert all(runs[0].provenance[key] != first[key] for key in ("labels", "models"))
    assert (runs[1].provenance["settings"]["b"], runs[1].provenance["models"]) == (0.3, {})
    table = invoke("evaluate", task[1], *(run.save(tmp_path) for run in runs))
    assert [line.split()[0] for line in table.splitlines()[4:6]] == ["R2(b=0.3)", "stc-C-R4§"]


def test_replies_from_a_file_score_as_a_systems_do(shared_workspace, sample, tmp_path):
    stored = [
        (sample / name).read_text("utf-8").splitlines()[0].split("\t")[1] for name in ("repos-id-post", "repos-id-cmnt")
    ]
    dialogues = [stored, ["下雪了", "多穿点"], ["下雪了", "真冷"], ["你好", "想吃饺子", "饺子好吃"], ["zzz", "不懂"]]
    file, replies = tmp_path / "held-out.jsonl", tmp_path / "replies"
    file.write_text("".join(json.dumps(turns) + "\n" for turns in dialogues))
    found = shared_workspace.reply_many([turns[:-1] for turns in dialogues], "R2", 1)
    replies.write_text("".join((each[0].text if each else "") + "\n" for each in found), "utf-8")
    rows = json.loads(invoke("test", file, "-w", shared_workspace.path, "-s", "R2", "--replies", replies, "--json"))
    assert rows["R2"] == rows[str(replies)]
    assert (rows["R2"]["leaked"], rows["R2"]["unanswered"], rows["R2"]["BLEU-1"] > 0) == (1, 1, True)

    replies.write_text("".join(turns[-1] + "\n" for turns in dialogues), "utf-8")
    alone = ["test", file, "-w", tmp_path / "nothing", "--replies", replies, "--json"]
    assert json.loads(invoke(*alone))[str(replies)]["BLEU-2"] == pytest.approx(1)
    replies.write_text("好\n", "utf-8")
    with pytest.raises(stc.StcError, match="1 replies for 5 dialogues"):
        invoke(*alone)
