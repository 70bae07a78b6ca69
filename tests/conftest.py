import logging
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

import stc

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def sample():
    return Path(stc.__file__).parent / "sample"


@pytest.fixture
def workspace(sample, tmp_path):
    return stc.index(sample, tmp_path / "workspace")


@pytest.fixture(scope="session")
def shared_workspace(sample, tmp_path_factory):
    """Read only, with R1 to R3 ready."""
    workspace = stc.index(sample, tmp_path_factory.mktemp("shared") / "workspace")
    workspace.train("R1")
    return workspace


@pytest.fixture
def warnings():
    """The messages that stc logs during the test."""
    messages, handler = [], logging.Handler(logging.WARNING)
    handler.emit = lambda record: messages.append(record.getMessage())
    logging.getLogger("stc").addHandler(handler)
    yield messages
    logging.getLogger("stc").removeHandler(handler)


@pytest.fixture
def compile_latex(tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("no pdflatex on PATH")

    def compiled(body):
        lines = [r"\documentclass{article}\usepackage{booktabs}\begin{document}", body, r"\end{document}"]
        (tmp_path / "paper.tex").write_text("\n".join(lines), "utf-8")
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper.tex"]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
        assert result.returncode == 0, result.stdout

    return compiled


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """Untrained and made on the spot, so that nothing is downloaded."""
    torch, transformers = map(pytest.importorskip, ("torch", "transformers"))
    folder, tokens = tmp_path_factory.mktemp("bert"), ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"下雪好冷热天了"]
    (folder / "vocab.txt").write_text("\n".join(tokens), encoding="utf-8")
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    transformers.BertModel(transformers.BertConfig(vocab_size=12, initializer_range=0.2, **sizes)).save_pretrained(
        folder
    )
    return folder


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    required = os.environ.get("STC_TEST_EVERYTHING") and any(
        map(item.get_closest_marker, ("server", "browser", "latex"))
    )
    if report.skipped and required:
        report.outcome, report.longrepr = "failed", f"Skipped, though CI must run it: {report.longrepr}"
    return report
