import json

import pytest

import stc
from stc.recipes import read_recipe
from stc.systems.registry import PARTS


def by_length(data):
    labels = ["0", "1", "2", "2+rude"]
    return " ".join(f"{n}={labels[len(text) % 4]}" for post in data for n, text in post["replies"].items())


@pytest.fixture
def teach(workspace, model):
    model.respond = by_length

    def taught(**options):
        workspace.train("hybrid", **{"llm": "m", "llm_url": model.url, "llm_labels": 100, **options})
        return read_recipe(workspace.path / "hybrid", PARTS["hybrid"])

    return taught


def test_a_model_labels_the_corpus_within_its_budget_and_once(teach, workspace, model, sample):
    probe = ("今天下雪了", ["好美啊", "记得多穿点"])
    before = workspace.score(*probe)
    recipe = teach()
    assert workspace.score(*probe) != before
    assert workspace.part("hybrid").facts["recipe"]["model_labelled"] == {"m": 100}
    assert all(grade == [0, 0.5, 1, 0][len(text) % 4] for own in recipe.judged.values() for text, grade in own.items())
    posts = {}
    for batch in workspace.corpus.text_pairs():
        for post, comment in zip(*batch, strict=True):
            posts.setdefault(comment, set()).add(post)
    assert not any(posts.get(text) == {post} for (post,), own in recipe.judged.items() for text in own)
    calls = len(model.calls)
    both = teach(topics=sample / "train-id-post", labels=sample / "train-label")
    assert (len(model.calls), both.by_model) == (calls, recipe.by_model)
    assert both.labels > 600


def test_nothing_is_trained_until_the_batch_is_answered(teach, workspace, model, tmp_path):
    requests, answers = tmp_path / "requests", tmp_path / "answers"
    with pytest.raises(stc.StcError, match="Nothing is trained yet"):
        teach(llm_url=None, llm_requests=requests)
    lines = [
        json.dumps({"custom_id": r["custom_id"], "content": by_length(json.loads(r["body"]["messages"][1]["content"]))})
        for r in map(json.loads, requests.read_text("utf-8").splitlines())
    ]
    answers.write_text(lines[0])
    with pytest.raises(stc.StcError, match=r"of 100 candidates.*Nothing is trained"):
        teach(llm_url=None, llm_answers=answers)
    assert not workspace.was_trained("hybrid")
    answers.write_text("\n".join(lines[1:]))
    assert (teach(llm_url=None, llm_answers=answers).labels, model.calls) == (100, [])


def test_a_model_is_not_asked_for_a_system_that_takes_no_labels(workspace, model):
    with pytest.raises(stc.StcError, match="--llm does nothing"):
        workspace.train("R1", llm="m", llm_url=model.url)
