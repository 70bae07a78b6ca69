"""Exported files give other tools the values that we report."""

import json
import os
import random
import subprocess
import sys
from types import SimpleNamespace

import ir_measures
import pytest
from typer.testing import CliRunner

from stc.cli.scoring import app
from stc.evaluation import Entry, Qrels, Run, evaluate, export_trec
from stc.evaluation.items import text_item
from stc_core.errors import StcError

IN_RANX = {"nDCG@10": "ndcg@10", "RR": "mrr", "AP": "map", "Recall@5": "recall@5", "P(rel=2)@1": "precision@1-l2"}
NAMES = [*IN_RANX, "nDCG(judged_only=True)@10", "nDCG(gains={0:0,1:1,2:3})@1", "RR@3", "Judged@10", "Bpref"]
TEXTS = {f"c{n}": [f"回复 {n // 8}！", f"reply {n}", f"ok{n}", f"好{n}"][n % 4] for n in range(24)}  # some are twins
WORKSPACE = SimpleNamespace(comment_texts=lambda ids: {id_: TEXTS[id_] for id_ in ids if id_ in TEXTS})
RANX = """
import json, sys, ranx
def values(qrels, run):
    qrels, run = ranx.Qrels.from_file(qrels, "trec"), ranx.Run.from_file(run, "trec")
    return ranx.evaluate(qrels, run, sys.argv[2:], make_comparable=True)
print(json.dumps([values(*pair) for pair in json.loads(sys.argv[1])]))
"""


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """Qrels, run and our means: for ids, texts and both, with ties, gaps, and topics that nothing is relevant to."""
    rng, cases = random.Random(0), []
    for workspace in (None, WORKSPACE):
        folder = tmp_path_factory.mktemp("trec")
        levels = {
            f"t{topic}": {
                rng.choice([id_, text_item(TEXTS[id_])]): rng.choice([0, 0, 1, 2])
                for id_ in rng.sample(list(TEXTS), rng.choice([1, 5, 20]))
            }
            for topic in range(40)
        }
        qrels = Qrels(levels).save(folder / "qrels")
        export_trec(qrels, folder / "qrels.trec", workspace)
        for share in (0, 0.3, 1):
            entries = {}
            for topic in range(3, 44):
                chosen = {TEXTS[id_]: id_ for id_ in rng.sample(list(TEXTS), rng.randint(1, 10))}
                scores = sorted((rng.choice([1, rng.random()]) for _ in chosen), reverse=True)
                entries[f"t{topic}"] = [
                    Entry(None if rng.random() < share else id_, text, score)
                    for (text, id_), score in zip(chosen.items(), scores, strict=True)
                ]
            run = Run(f"my run {share}", entries).save(folder)
            (means,) = evaluate(qrels, run, measures=NAMES, workspace=workspace).values()
            cases.append(
                (str(folder / "qrels.trec"), str(export_trec(run, folder / f"{share}.trec", workspace)), means)
            )
    return cases


def test_ir_measures_agrees(exported):
    for qrels, run, ours in exported:
        for name in NAMES:
            measure = ir_measures.parse_measure(name)
            theirs = measure.calc_aggregate(ir_measures.read_trec_qrels(qrels), ir_measures.read_trec_run(run))
            assert ours[name] == pytest.approx(theirs, abs=1e-9)
        assert 0 < ours["AP"] < 1


def test_ranx_agrees(exported, tmp_path):
    command = [sys.executable, "-c", RANX, json.dumps([case[:2] for case in exported]), *IN_RANX.values()]
    uncompiled = {**os.environ, "NUMBA_DISABLE_JIT": "1", "IR_DATASETS_HOME": str(tmp_path)}
    output = subprocess.run(command, env=uncompiled, check=True, stdout=subprocess.PIPE).stdout
    for (_, _, ours), theirs in zip(exported, json.loads(output), strict=True):
        assert [ours[name] for name in IN_RANX] == pytest.approx(list(theirs.values()), abs=1e-9)


def test_named_measures_match_replies_as_our_own_do(exported):
    for *_, ours in exported[:3]:
        assert ours["nDCG(gains={0:0,1:1,2:3})@1"] == pytest.approx(ours["nG@1"], abs=1e-9)


def test_named_measures_see_past_rank_ten():
    run = {"t": [f"d{rank}" for rank in range(1, 31)]}
    means = evaluate({"t": {"d20": 1, "x": 1}}, run, measures=["RR", "R@100", "nG@1"])["run"]
    assert (means["RR"], means["R@100"], means["nERR@10"]) == (1 / 20, 0.5, 0)


@pytest.mark.parametrize("name", ["ndcg at 10", "Nope", "P", "P@0", "P@x", "RR(rel=0)", "NumRet", "AP(x=1)", ""])
def test_a_bad_measure_is_refused(name):
    with pytest.raises(StcError, match="such as nDCG@10"):
        evaluate({"t": {"a": 1}}, {"t": ["a"]}, measures=[name])


def test_the_export_command(tmp_path):
    qrels = Qrels({"t1": {"ok": 2, "I see": 1}}).save(tmp_path / "qrels")
    run = Run.from_replies("G1", "", {"t1": ["ok", "I see!"]}).save(tmp_path)

    def export(file, out, *options):
        return CliRunner().invoke(app, ["export", str(file), "--trec", "--out", str(tmp_path / out), *options])

    for _ in range(2):
        assert (export(qrels, "q").exit_code, export(run, "r", "--qrels", str(qrels)).exit_code) == (0, 0)
    assert evaluate(tmp_path / "q", tmp_path / "r")["stc-C-G1"]["unjudged@10"] == 0
    for file, out in [(run, "q"), (qrels, "r"), (run, run.name), (tmp_path / "q", "q"), (tmp_path / "q", "qrels")]:
        assert isinstance(export(file, out).exception, StcError)
