import json
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stc.llm.client import Client, Failure
from stc.llm.completions import Request, UnusableAnswer
from stc.llm.rubric import Rubric, pack
from stc.llm.settings import LlmSettings
from stc_core.errors import StcError

CUT_OFF = {"message": {"content": "1"}, "finish_reason": "length"}
REFUSAL = {"message": {"content": None, "refusal": "I cannot"}, "finish_reason": "stop"}


def number(text):
    if not text.strip().isdigit():
        raise UnusableAnswer("not a number")
    return int(text)


@pytest.fixture
def ask(model, tmp_path):
    """Asks the server to double some numbers."""
    model.respond = lambda data: str(2 * data)

    def asked(*numbers, **options):
        client = Client(LlmSettings.of("m", model.url, **{"concurrency": 1, **options}), tmp_path)
        answers = dict(client.ask([Request("Double it.", each, number, 10) for each in numbers]))
        return [a.reason if isinstance(a := answers.get(at), Failure) else a for at in range(len(numbers))]

    return asked


def test_a_request_is_paid_for_once(ask, model):
    assert ask(0, 1, 2, 1, concurrency=3) == [0, 2, 4, 2]
    assert ask(2, 0, 3) == [4, 0, 6]
    assert len(model.calls) == 4
    assert ask(2, temperature=None, top_p=0.5) == [4]
    assert model.calls[-1].keys() == {"model", "messages", "max_tokens", "top_p"}


@pytest.mark.parametrize("step", [429, 500, 503, "hang", "seven", CUT_OFF, REFUSAL, {"message": 3}])
def test_one_mishap_is_overcome(ask, model, step):
    model.script = [step]
    assert ask(4, timeout=1 if step == "hang" else 60) == [8]


@pytest.mark.parametrize(
    ("script", "reason"),
    [([CUT_OFF] * 2, "cut off"), ([REFUSAL] * 2, "refused"), (["x"] * 2, "not a number"), ([400], "answered 400")],
)
def test_an_unusable_answer_is_reported_and_not_cached(ask, model, script, reason):
    model.script = list(script)
    failed, answered = ask(1, 2)
    assert (reason in failed, answered, len(model.calls)) == (True, 4, len(script) + 1)
    assert ask(1, 2) == [2, 4]


@pytest.mark.parametrize(
    ("step", "message"), [(401, "refused the key"), (404, "model's name"), (500, "answered 500"), ("hang", "no answer")]
)
def test_a_failing_server_stops_the_work_and_the_key_stays_secret(ask, model, tmp_path, monkeypatch, step, message):
    monkeypatch.setenv("STC_LLM_KEY", "sesame\n")
    assert ask(1) == [2]
    model.script = [step]
    with pytest.raises(StcError, match=message) as raised:
        ask(1, 2, 3, retries=0, timeout=1 if step == "hang" else 60)
    assert step != "hang" or model.hanging.wait(60)  # the client may give up before the server has read the call
    assert model.keys == ["Bearer sesame"] * 2
    assert "sesame" not in str(raised.value)
    assert b"sesame" not in (tmp_path / "llm" / "answers.sqlite").read_bytes()


def test_an_openai_key_is_not_sent_to_another_server(ask, model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "private")
    ask(1)
    assert "private" not in model.keys[0]


def test_the_cap_counts_second_tries_too(ask, model):
    with pytest.raises(StcError, match=r"3 requests .* tokens .* over the cap of 2"):
        ask(1, 2, 3, max_calls=2)
    model.script = ["x", "x", "x"]
    assert ask(1, 2, max_calls=3) == ["not a number"] * 2
    assert len(model.calls) == 3


def test_batch_files_go_out_and_come_back(ask, model, tmp_path):
    requests, answers = tmp_path / "requests.jsonl", tmp_path / "answers.jsonl"
    assert ask(1, 2, 3, requests=requests) == [None] * 3
    first, second, third = map(json.loads, requests.read_text().splitlines())
    assert (first["method"], first["url"], first["body"]["model"]) == ("POST", "/v1/chat/completions", "m")
    completion = {"choices": [{"message": {"content": "<think>1, 1</think>2"}, "finish_reason": "stop"}]}
    lines = [
        {"custom_id": third["custom_id"], "response": None, "error": {"code": "batch_expired"}},
        {"custom_id": second["custom_id"], "content": "4"},
        {"custom_id": first["custom_id"], "response": {"status_code": 200, "body": completion}, "error": None},
    ]
    answers.write_text("\n".join(map(json.dumps, lines)))
    assert ask(1, 2, 3, answers=[answers], requests=requests)[:2] == [2, 4]
    assert [json.loads(line) for line in requests.read_text().splitlines()] == [third]
    with pytest.raises(StcError, match="not a file of requests"):
        ask(1, requests=answers)
    assert (ask(1, 2), model.calls) == ([2, 4], [])
    answers.write_text('{"custom_id": "other", "content": "4"}')
    with pytest.raises(StcError, match="none of the open requests"):
        ask(3, answers=[answers])


@pytest.mark.parametrize("url", [None, "localhost:11434", "http://me:secret@127.0.0.1/v1", "http://127.0.0.1:x/v1"])
def test_nothing_is_sent_without_a_plain_address(model, url):
    with pytest.raises(StcError, match="11434/v1") as raised:
        LlmSettings.of("m", url)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    "answer",
    ["1=2 2=0+rude", "2: L0 + Rude\n1: L2.", 'Here:\n```json\n{"1": 2, "2": "0+rude"}\n```', "- **1**=2,\n- 2=0+rude"],
)
def test_verdicts_are_read_in_the_usual_forms(answer):
    assert Rubric.load("graded").parse(answer, 2) == [("2", ()), ("0", ("rude",))]


@pytest.mark.parametrize(
    "answer",
    ["", "2 0", "1=2", "1=2 2=0 3=1", "1=2 2=3", "1=2 2=0 1=1", "1=2 2=0 or 1", "1=2 2=1.5", "1=2 2=0+dull", "1=22=0"],
)
def test_a_doubtful_answer_is_never_guessed(answer):
    with pytest.raises(UnusableAnswer):
        Rubric.load("graded").parse(answer, 2)


@given(st.lists(st.integers(1, 30), max_size=12), st.integers(1, 25))
def test_packing_keeps_everything_and_parts_only_large_posts(counts, size):
    questions = [SimpleNamespace(context=post, at=at) for post, count in enumerate(counts) for at in range(count)]
    groups = pack(questions, size)
    assert [question for group in groups for question in group] == questions
    assert all(0 < len(group) <= size for group in groups)
    for post, count in enumerate(counts):
        assert count > size or sum(any(each.context == post for each in group) for group in groups) == 1
