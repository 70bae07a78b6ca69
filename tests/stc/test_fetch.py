import hashlib
import io
import json
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from typer.testing import CliRunner

from indexer.readers import read_dialogues
from stc.cli.fetching import app
from stc.fetch import CORPORA, fetch
from stc_core.errors import StcError


def archive():
    splits = {"train": "今天", "validation": "明天", "test": "后天"}
    dialogues = [{"data_split": s, "turns": [{"utterance": day}, {"utterance": "下雪"}]} for s, day in splits.items()]
    with zipfile.ZipFile(data := io.BytesIO(), "w") as file:
        file.writestr("data/dialogues.json", json.dumps(dialogues))
    return data.getvalue()


CONTENTS = {
    "stc-weibo-20k": ["今天\n".encode(), "下雪\n".encode()],
    "lccc-toy": ["今天\t下雪\n".encode()],
    "dailydialog": [archive()],
}


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A loopback mirror of small stand-ins, with the pins changed to their hashes."""
    root = tmp_path / "mirror"
    for name, download in list(CORPORA.items()):
        contents = dict(zip(download.files, CONTENTS[name], strict=True))
        for path, data in contents.items():
            file = root / download.repository / download.commit / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)
        hashes = {path: hashlib.sha256(data).hexdigest() for path, data in contents.items()}
        monkeypatch.setitem(CORPORA, name, replace(download, files=hashes))
    monkeypatch.setattr(SimpleHTTPRequestHandler, "log_message", lambda *_: None)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=root)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("STC_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield root
        server.shutdown()


@pytest.mark.parametrize("name", CORPORA)
def test_shows_the_terms_and_prints_a_path_that_reads(served, tmp_path, name):
    result = CliRunner().invoke(app, [name, "--out", str(tmp_path / "out")])
    assert CORPORA[name].terms in result.stderr and CORPORA[name].source in result.stderr
    assert list(read_dialogues(result.stdout.strip())) == [["今天", "下雪"]]


def test_a_wrong_hash_or_a_missing_file_leaves_nothing(served, tmp_path):
    [file] = served.rglob("toy_train.txt")
    file.write_text("tampered")
    with pytest.raises(StcError, match="wrong SHA-256"):
        fetch("lccc-toy", tmp_path / "out")
    file.unlink()
    with pytest.raises(StcError, match="HTTP 404"):
        fetch("lccc-toy", tmp_path / "out")
    assert not list((tmp_path / "out").iterdir())


def test_a_second_fetch_downloads_nothing_and_spares_an_edited_file(served, tmp_path):
    path = fetch("lccc-toy", tmp_path / "out")
    next(served.rglob("toy_train.txt")).unlink()
    assert fetch("lccc-toy", tmp_path / "out") == path
    path.write_text("mine")
    with pytest.raises(StcError, match="move it away"):
        fetch("lccc-toy", tmp_path / "out")
    assert path.read_text() == "mine"


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(StcError, match="lccc-toy"):
        fetch("weibo")
