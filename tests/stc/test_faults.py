"""Whatever goes wrong, the old state still works or the error says what to do."""

import itertools
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from multiprocessing import get_context

import pytest

import stc
from stc_core.parts import building

POST = "明天就要考试了，好紧张"
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*")


@pytest.fixture
def path(shared_workspace, tmp_path):
    return shutil.copytree(shared_workspace.path, tmp_path / "moved")


@pytest.fixture
def other(tmp_path):
    (tmp_path / "other.tsv").write_text("".join(f"考试{at}\t考试加油{at}\n" for at in range(2000)), "utf-8")
    return tmp_path / "other.tsv"


def answer(path, system="R2"):
    return stc.open(path).reply(POST, system)


def killed_at(step, action):
    """Run `action` in a child that is killed just before its nth file operation. False if it finished first."""
    if (child := os.fork()) == 0:
        steps = itertools.count()

        def watch(event, arguments):
            writes = event in ("os.rename", "os.mkdir", "shutil.rmtree") or (event == "open" and arguments[2] & 3)
            if writes and next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        sys.addaudithook(watch)
        try:
            action()
            os._exit(0)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL)
    return status != 0


def test_index_killed_at_any_step_leaves_the_old_corpus_or_the_new(path, other, tmp_path):
    old, new = answer(path), stc.index(other, tmp_path / "new").reply(POST, "R2")
    seen = []
    for step in itertools.count():
        if not killed_at(step, lambda: stc.index(other, path, force=True)):
            break
        seen.append([old, new].index(answer(path)))
    assert seen == sorted(seen)
    assert set(seen) == {0, 1}
    assert answer(path) == new
    assert len(list((path / "corpus").glob("build-*"))) == 1


@pytest.mark.parametrize("change", ["add", "remove"])
def test_a_change_killed_at_any_step_leaves_the_old_corpus_or_the_new(path, tmp_path, change):
    def state(path):
        workspace = stc.open(path)
        return workspace.corpus.fingerprint, workspace.reply(POST, "R3")

    def act(path):
        workspace = stc.open(path)
        return workspace.add([(POST, "考试别紧张啦")]) if change == "add" else workspace.remove(ids=[best.id])

    best, done, seen = answer(path, "R3")[0], shutil.copytree(path, tmp_path / "done"), [0]
    act(done)
    states = [state(path), state(done)]
    for step in itertools.count(0, 3):
        if seen[-1] or not killed_at(step, lambda: act(path)):
            break
        seen.append(states.index(state(path)))
    assert len(seen) > 10 and state(path) == states[1] != states[0]


def test_train_killed_at_any_step_leaves_a_working_part(path):
    def train():
        stc.open(path).train("R3", settings={"passes": 1})

    seen = [answer(path, "R3")]
    for step in itertools.count():
        if not killed_at(step, train):
            break
        seen.append(answer(path, "R3"))
    assert seen[1] == seen[0] != answer(path, "R3")
    assert all(each in (seen[0], answer(path, "R3")) for each in seen)


@pytest.mark.parametrize("limit", [0, 20_000])
def test_a_full_disk_is_one_line_and_changes_nothing(path, sample, limit):
    before = answer(path, "R3")
    for command in (["index", sample, sample / "dialogues.jsonl", "--force"], ["train", "R3", "--set", "passes=1"]):
        result = subprocess.run(
            [sys.executable, "-m", "stc", *command, "-w", path],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
            capture_output=True,
            text=True,
        )
        assert result.returncode == 1
        assert "Traceback" not in result.stderr
        assert result.stderr.splitlines()[-1].startswith("stc: ")
        assert answer(path, "R3") == before


def test_a_second_writer_is_turned_away(path, other):
    with building(path / "corpus"), pytest.raises(stc.StcError, match="Another stc process"):
        stc.index(other, path, force=True)


def test_readers_see_whole_corpora_during_rebuilds(path, sample, other, tmp_path):
    early, expected = stc.open(path), [answer(path), stc.index(other, tmp_path / "new").reply(POST, "R2")]
    corpora = [other, sample] * 3 + [other]
    writer = get_context("fork").Process(target=lambda: [stc.index(each, path, force=True) for each in corpora])
    writer.start()
    while writer.is_alive():
        assert answer(path) in expected
        time.sleep(0.002)
    assert answer(path) == expected[1]
    assert early.reply(POST, "R2") == expected[0]


@pytest.mark.parametrize("damage", ["truncate", "remove"])
def test_every_damaged_file_is_noticed(path, damage):
    files = [file for file in path.rglob("*") if file.is_file() and file.stat().st_size and file.name != ".lock"]
    files = [file for file in files if not {"derived", "vocabularies"} & set(file.parts)]
    assert len(files) > 40
    for file in files:
        whole = file.read_bytes()
        file.unlink()
        if damage == "truncate":
            file.write_bytes(whole[: len(whole) // 2])
        with pytest.raises(stc.StcError, match=r"run `stc (index|train)"):
            answer(path, "R1")
        file.write_bytes(whole)


def test_the_named_command_mends_a_damaged_part(path):
    before = answer(path, "R1")
    (path / "word2vec" / "manifest.json").write_text("{")
    stc.open(path).train("R1")
    assert answer(path, "R1") == before


def test_a_later_format_is_neither_read_nor_overwritten(path, sample):
    manifest = path / "corpus" / "manifest.json"
    manifest.write_text(json.dumps({"format": 99}))
    for action in (lambda: stc.open(path), lambda: stc.index(sample, path, force=True)):
        with pytest.raises(stc.StcError, match="upgrade stc"):
            action()
    assert list((path / "corpus").glob("build-*"))


def test_reading_writes_nothing(path, shared_workspace):
    """Modes do not bind root, so the times are checked as well."""
    entries = [path, *path.rglob("*")]
    for entry in entries:
        entry.chmod(0o555)
    times = [entry.stat().st_mtime_ns for entry in entries]
    assert answer(path, "R1") == shared_workspace.reply(POST, "R1")
    assert [entry.stat().st_mtime_ns for entry in entries] == times
    for entry in entries:
        entry.chmod(0o755)


def test_overwritten_bytes_are_noticed_in_every_file(path):
    files = [file for file in path.glob("*/build-*/**/*") if file.is_file() and "derived" not in file.parts]
    for file in (file for file in files if file.stat().st_size):
        whole = file.read_bytes()
        file.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
        with pytest.raises(stc.StcError, match=r"run `stc (index|train)"):
            answer(path, "R1")
        file.write_bytes(whole)
    assert len(files) > 40


def test_verify_finds_a_change_that_left_a_large_parts_times_alone(workspace, monkeypatch):
    monkeypatch.setattr("stc_core.parts.ALWAYS_VERIFIED_BYTES", 0)
    workspace.verify()
    file = next(workspace.path.rglob("comment.ids.utf8"))
    stat = file.stat()
    file.write_bytes(file.read_bytes().replace(b"c", b"d"))
    os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    with pytest.raises(stc.StcError, match=r"comment.ids.utf8 has changed.*stc index"):
        stc.open(workspace.path).verify()


def test_workers_end_with_a_killed_parent():
    code = (
        "import os, time; from stc_core.processes import map_processes\n"
        "for pid in map_processes(lambda wait: time.sleep(wait) or os.getpid(), [(0,), (600,), (600,)], True):\n"
        "    print(pid, flush=True)"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, env=os.environ | {"STC_THREADS": "2"}
    ) as parent:
        assert int(parent.stdout.readline()) != parent.pid
        parent.kill()
        parent.communicate(timeout=60)  # the workers share the pipe, which closes only once they have ended
