"""Would the organisers accept this run file?"""

import math
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from stc.evaluation.items import File, TextLookup, some
from stc.evaluation.naming import RUN_NAME, SYSDESC
from stc.evaluation.runs import DEPTH
from stc_core.errors import StcError

MAX_BYTES = 256 << 20


def check_run(path: File, topics: Collection[str] | None = None, comment_texts: TextLookup | None = None) -> list[str]:
    """Every broken rule, one line each. Topics and comment ids are checked only against what is given."""
    path = Path(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            return [f"{path}: larger than {MAX_BYTES >> 20} MB; is this a run file?"]
        content = path.read_bytes().decode()  # the rules are about the very bytes that `read_lines` forgives
    except UnicodeDecodeError:
        return [f"{path}: not UTF-8 text; save it as UTF-8, uncompressed"]
    except OSError as error:
        raise StcError(f"{path}: {error.strerror}; give the path of a run file") from error
    problems = list(_problems(path, content, topics, comment_texts))
    return [f"{path}{f', line {number}' if number else ''}: {problem}" for number, problem in problems]


def _problems(
    path: Path, content: str, topics: Collection[str] | None, comment_texts: TextLookup | None
) -> Iterator[tuple[int, str]]:
    slot = RUN_NAME.fullmatch(path.stem) if path.suffix == ".txt" else None
    if slot is None:
        yield 0, "name the file <team>-C-R<n>.txt or <team>-C-G<n>.txt, with n from 1 to 5 and no '-' in the team"
    if content.startswith("\ufeff"):
        yield 1, "the file starts with a byte-order mark; save it as plain UTF-8"
    if "\r" in content:
        yield content.count("\n", 0, content.index("\r")) + 1, "a carriage return; end every line in LF alone"
    if content and not content.endswith("\n"):
        yield content.count("\n") + 1, "the last line does not end in LF; add one"
    lines = list(enumerate(content.lstrip("\ufeff").replace("\r", "").removesuffix("\n").split("\n"), 1))
    description = SYSDESC.fullmatch(lines[0][1])
    if description is None or not re.search("[A-Za-z]", description[1]):
        yield 1, "the first line must be <SYSDESC>one sentence in English</SYSDESC>"
    if "SYSDESC" in lines[0][1].upper() or not lines[0][1]:
        del lines[0]
    if not lines:
        yield 0, "the file holds no replies"

    retrieval = slot is not None and slot["kind"] == "R"
    items: dict[str, list[str]] = {}
    for number, line in lines:
        fields = line.split(" ")
        if len(fields) < 6 or not all(field.split() == [field] for field in (*fields[:3], *fields[-4:])):
            yield number, "write `topic 0 item rank score run-name`, with one space between fields"
            continue
        ranked = items.setdefault(fields[0], [])
        yield from ((number, problem) for problem in _line_problems(fields, ranked, path.stem, retrieval))
        ranked.append(" ".join(fields[2:-3]))

    if topics is not None and (unknown := [topic for topic in items if topic not in topics]):
        yield 0, f"the topic file lacks {some(unknown)}; run the system on that file"
    if retrieval and comment_texts is not None:
        ids = sorted({item for ranked in items.values() for item in ranked})
        if unknown := sorted(set(ids).difference(comment_texts(ids))):
            yield 0, f"the workspace lacks the comments {some(unknown)}; retrieve from the task's repository"


def _line_problems(fields: list[str], earlier: list[str], run_name: str, retrieval: bool) -> Iterator[str]:
    topic, zero, *words, rank, score, name = fields
    if zero != "0":
        yield f"the second field is {zero}; write 0"
    if retrieval and len(words) > 1:
        yield "a retrieval run's line has six fields; a reply's text belongs in a G run"
    if rank != str(len(earlier) + 1):
        yield f"rank {rank} should be {len(earlier) + 1}; a topic's ranks count up from 1"
    if len(earlier) == DEPTH:
        yield f"{topic} has more than {DEPTH} lines; keep the first {DEPTH}"
    if " ".join(words) in earlier[:DEPTH]:
        yield f"{' '.join(words)} stands twice for {topic}; remove the repeat"
    if not _is_finite(score):
        yield f"the score {score} is not a finite number"
    if name != run_name:
        yield f"the run name is {name}; write the file's name, {run_name}"


def _is_finite(number: str) -> bool:
    try:
        return math.isfinite(float(number))
    except ValueError:
        return False
