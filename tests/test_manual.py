"""Runs the commands and the Python in the READMEs and the manual."""

import hashlib
import re
import shlex
import shutil
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from typer.testing import CliRunner

from stc.cli.main import app
from stc.fetch import CORPORA

ROOT = Path(__file__).parent.parent
PAGES = [path for pattern in ("*.md", "docs/*.md", "runs/**/*.md") for path in ROOT.glob(pattern)]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.DOTALL | re.MULTILINE)


def commands(page):
    lines = [shlex.split(line, comments=True) for block in blocks(page, "sh") for line in block.splitlines()]
    return [words[words.index("stc") + 1 :] for words in lines if "stc" in words[:2]]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.fixture
def mirror(sample, tmp_path, monkeypatch):
    """The sample's texts, served on loopback in place of the real corpus."""
    download, hashes = CORPORA["stc-weibo-20k"], {}
    for path, name in zip(download.files, ("repos-id-post", "repos-id-cmnt"), strict=True):
        data = re.sub(rb"(?m)^\S+\t", b"", (sample / name).read_bytes())
        served = tmp_path / "mirror" / download.repository / download.commit / path
        served.parent.mkdir(parents=True, exist_ok=True)
        served.write_bytes(data)
        hashes[path] = hashlib.sha256(data).hexdigest()
    monkeypatch.setitem(CORPORA, "stc-weibo-20k", replace(download, files=hashes))
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "mirror")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("STC_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield
        server.shutdown()


@pytest.mark.parametrize("page", ["README.md", "docs/reply-bot.md", "docs/guide.md"])
def test_the_examples_run(page, mirror, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("STC_WORKSPACE", raising=False)
    for table in blocks(page, "csv"):
        Path("faq.csv").write_text(table, "utf-8")
    assert len(commands(page)) >= 4
    for words in commands(page):
        expanded = [str(each) for word in words for each in (sorted(Path().glob(word)) if "*" in word else [word])]
        result = CliRunner().invoke(app, expanded, catch_exceptions=False)
        assert result.exit_code == 0, (words, result.output)
        assert result.output.strip(), words
    for block in blocks(page, "python"):
        exec(block, {})


@pytest.mark.parametrize("page", ["docs/python.md", "docs/response-selection.md"])
def test_the_python_examples_run(page, sample, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(sample, "stc-demo/sample")
    exec("\n".join(blocks(page, "python")), {})
    assert capsys.readouterr().out


def test_a_users_ranker_is_compared_with_r2_in_under_15_lines(sample, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(sample, "stc-demo/sample")
    [block] = blocks("docs/extending.md", "python")
    assert len(block.splitlines()) < 15
    exec(block, {})
    assert re.search(r"Tukey.*R2\s+mine|Tukey.*mine\s+R2", capsys.readouterr().out, re.DOTALL)


@pytest.mark.latex
def test_the_experiment_ends_in_a_table_that_compiles(tmp_path, monkeypatch, compile_latex):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks("docs/experiments.md", "python")), {})
    table = Path("table.tex").read_text("utf-8")
    assert all(text in table for text in ("R2 &", "R2(cross-validated) &", "overlap &", "nDCG@10", r"\textbf"))
    compile_latex(r"\input{table}")


def test_the_chinese_readme_gives_the_same_commands():
    assert commands("README.zh.md") == commands("README.md")
    assert blocks("README.zh.md", "python") == blocks("README.md", "python")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), (file, anchor)
