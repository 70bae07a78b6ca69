"""A trusted answer keeps its line breaks, except where one line is one record."""

import csv
import json

import openpyxl
import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

import stc
from stc.cli.main import app
from stc.web.api import reply_app
from stc.web.guard import Access

QUESTION, ANSWER = "How do I reset my password?", "Two steps:\n\n1. Open Settings.\n  2. Choose Reset."
ONE_LINE = ANSWER.replace("\n", " ")
ROWS = [("question", "answer"), (QUESTION, ANSWER), ("Where is my parcel?", "See the Orders page.")]


def write(path):
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in ROWS:
            book.active.append(row)
        book.save(path)
    elif path.suffix == ".json":
        path.write_text(json.dumps([dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]))
    elif path.suffix == ".txt":
        path.write_text("".join(f"Q: {question}\nA: {answer}\n\n" for question, answer in ROWS[1:]))
    else:
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(ROWS)
    return path


@pytest.fixture(scope="module")
def faq(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faq")
    return stc.index(write(folder / "faq.csv"), folder / "ws", trusted=True)


def command(faq, *arguments, **options):
    return CliRunner().invoke(app, [*arguments, "-w", str(faq.path)], catch_exceptions=False, **options).stdout


@pytest.mark.parametrize("name", ["faq.csv", "faq.json", "faq.xlsx", "faq.txt"])
def test_every_form_keeps_them_through_changes(tmp_path, name):
    workspace = stc.index(write(tmp_path / name), tmp_path / "ws", trusted=True)
    workspace.add([("When are you open?", "Weekdays: 9 to 5\nSundays: closed")])
    assert workspace.reply(QUESTION)[0].text == ANSWER
    assert workspace.reply("When are you open?")[0].text == "Weekdays: 9 to 5\nSundays: closed"
    assert workspace.remove(texts=[ANSWER]).pairs == 1


def test_the_command_line_indents_them(faq):
    assert json.loads(command(faq, "reply", QUESTION, "--json"))[0]["text"] == ANSWER
    lines = command(faq, "reply", QUESTION, "-k", "1").splitlines()
    assert [line[lines[0].index("Two") :] for line in lines] == ANSWER.split("\n")


def test_http_gives_them(faq):
    with TestClient(reply_app(faq, Access("127.0.0.1", None, ()), ["hybrid"]), base_url="http://127.0.0.1") as client:
        assert client.post("/reply", json={"context": QUESTION}).json()["replies"][0]["text"] == ANSWER
        chat = client.post("/v1/chat/completions", json={"messages": [{"role": "user", "content": QUESTION}]})
        assert chat.json()["choices"][0]["message"]["content"] == ANSWER


def test_a_pipe_and_a_run_file_get_one_line_a_reply(faq, tmp_path):
    assert command(faq, "chat", input=f"{QUESTION}\n") == f"{ONE_LINE}\n"
    path = faq.run({"t1": QUESTION}).save(tmp_path, name="G1")
    assert stc.Run.read(path).entries["t1"][0].text == " ".join(ANSWER.split())


def test_an_untrusted_reply_is_one_line_and_breaks_change_no_id(faq, tmp_path):
    for name, answer in (("broken", ANSWER), ("whole", ONE_LINE)):
        [reply] = stc.index([(QUESTION, answer)], tmp_path / name).reply(QUESTION, "R2")
        assert (reply.text, reply.id) == (ONE_LINE, faq.reply(QUESTION)[0].id)
