"""The texts that the screens are trained and measured on, and our labels of them."""

import gzip
import hashlib
import json
from pathlib import Path

HERE = Path(__file__).parent


def key(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def is_held_out(text: str) -> bool:
    """One comment in 64 is kept for measuring, and never trained on."""
    return int(key(text), 16) % 64 == 0


def _lines(path: Path) -> list[str]:
    with gzip.open(path, "rt", encoding="utf-8", newline="\n") as file:
        return [line.rstrip("\n") for line in file]


def weibo(data: Path, side: str) -> list[str]:
    return list(dict.fromkeys(line.split("\t", 1)[1] for line in _lines(data / f"weibo/repos-id-{side}.gz")))


def rumour_comments(data: Path) -> list[str]:
    """Short comments from the top of CED's threads, which are ruder than the main corpus."""
    texts = (text for line in _lines(data / "weibo-large/ced.jsonl.gz") for text in json.loads(line)["comments"][:60])
    return [text for text in dict.fromkeys(texts) if "@" not in text and "\n" not in text and 2 < len(text) < 50]


def topics(data: Path) -> list[str]:
    """Posts outside the corpus, without those of the final figures."""
    return [line.split("\t")[1] for line in (data / "weibo/heldout-id-post").read_text("utf-8").splitlines()[300:]]


def rumour_posts(data: Path) -> list[str]:
    return list(dict.fromkeys(json.loads(line)["post"] for line in _lines(data / "weibo-large/ced.jsonl.gz")))


def dailydialog(data: Path, split: str) -> list[str]:
    lines = _lines(data / f"dailydialog/{split}.jsonl.gz")
    return list(dict.fromkeys(turn for line in lines for turn in json.loads(line)))


def cold(data: Path, split: str) -> tuple[list[str], list[int]]:
    rows = [line.split("\t", 1) for line in _lines(data / f"offensive/{split}.tsv.gz")]
    return [text for _, text in rows], [int(label) for label, _ in rows]


def labelled(file: str, texts: list[str], kind: type = int) -> tuple[list[str], list]:
    """Those of the texts that have a label in one of our files of hashes."""
    labels = dict(line.split("\t") for line in (HERE / file).read_text().splitlines())
    found = {text: kind(labels[key(text)]) for text in texts if key(text) in labels}
    return list(found), list(found.values())


def _rows(pattern: str) -> list[list[str]]:
    """Of other recipes' files."""
    files = sorted(HERE.parent.glob(f"{pattern}.tsv"))
    return [line.split("\t") for file in files for line in file.read_text("utf-8").splitlines()]


def forum_posts() -> list[str]:
    """Model-written, and for measuring only."""
    return [row[0] for row in _rows("hybrid/communities/*")]


def faqs(language: str) -> tuple[list[str], list[str]]:
    """The answers and the questions of the model-written FAQs that the bundled rankers learn from."""
    rows = _rows(f"bundled/faq/{language}/*")
    return [row[0] for row in rows], [question for row in rows for question in row[1:]]


def everyday_posts(language: str) -> list[str]:
    """Those of the bundled rankers' model-written pairs and communities; of a chat, the first three turns."""
    rows = _rows(f"bundled/pairs/{language}/*") + _rows(f"bundled/communities/{language}-*")
    chats = _rows(f"bundled/communities/{language}-chat-*")
    return [row[0] for row in rows] + [turn for row in chats for turn in row[1:3]]


def situations(language: str) -> list[tuple[str, str]]:
    """The posts of the bundled rankers' model-written situations, each with its label."""
    return [(post, label) for label, *posts, _, _ in _rows(f"bundled/situations/{language}-*") for post in posts]


def written(file: str | Path) -> dict[str, list[str]]:
    """Model-written samples, under headings such as `[death]`; " | " parts them on a line."""
    samples: dict[str, list[str]] = {}
    for line in (HERE / file).read_text("utf-8").splitlines():
        if line.startswith("[") and line.endswith("]") and line.isascii():
            section = samples.setdefault(line[1:-1], [])
        elif line and not line.startswith("#"):
            section += line.split(" | ")
    return samples


def written_posts() -> list[tuple[str, str]]:
    """Each with its label."""
    files = sorted((HERE / "posts").glob("*.txt"))
    return [(post, label) for file in files for label, posts in written(file).items() for post in posts]


def replies_to_sad_posts(texts: list[str]) -> tuple[list[str], list[int]]:
    """Those of the texts that were labelled for the bundled rankers under such a post, with 1 for a tactless one."""
    sad = {key(post) for post, label in written_posts() if label not in ("none", "light")}
    replies, files = {key(text): text for text in texts}, sorted((HERE.parent / "bundled/labels").glob("*/*.tsv"))
    pools = [line.split("\t") for file in files for line in file.read_text().splitlines()]
    labels = [label for post, *labels in pools if post[:10] in sad for label in labels if label[:10] in replies]
    return [replies[label[:10]] for label in labels], [int("!" in label) for label in labels]
