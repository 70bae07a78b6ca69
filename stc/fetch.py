"""Public corpora, pinned by commit and checked against their hashes."""

import json
import os
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from stc_core.errors import StcError

GITHUB = "https://raw.githubusercontent.com"
TIMEOUT = 60  # seconds without an answer


@dataclass(frozen=True)
class Download:
    description: str
    credit: str
    terms: str
    repository: str
    commit: str
    files: Mapping[str, str]  # SHA-256 by path in the repository
    corpus: str = ""  # what `stc index` takes, within the folder
    unpack: Callable[[Path], None] | None = None

    @property
    def source(self) -> str:
        return f"https://github.com/{self.repository}/tree/{self.commit}"


def _split_dailydialog(folder: Path) -> None:
    """One file a split, so that the test dialogues are not indexed by accident."""
    from stc_core.outputs import OutputKind, write_output

    def write(path: Path, content: bytes) -> None:
        write_output(path, content, OutputKind("the published split", lambda old: old.read_bytes() == content))

    with zipfile.ZipFile(folder / "data.zip") as archive:
        dialogues = json.loads(archive.read("data/dialogues.json"))
    for split in ("train", "validation", "test"):
        turns = ([turn["utterance"] for turn in item["turns"]] for item in dialogues if item["data_split"] == split)
        write(
            folder / f"{split}.jsonl", "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in turns).encode()
        )


CORPORA = {
    "stc-weibo-20k": Download(
        description="an extract of the STC Weibo corpus: Chinese posts and comments",
        credit="Shang, Lu and Li (2015)",
        terms="For research use. The texts are their Weibo authors'.",
        repository="DengBoCong/hlp",
        commit="a95733cc3177e9ad382ed429e64b445ed2df1d4b",
        files={
            "hlp/chat/free/data/stc_weibo_train_post": (
                "aac84edf6c6003943e7255787111461ddf0fe60de442cdc5f61f8493026cd86b"
            ),
            "hlp/chat/free/data/stc_weibo_train_response": (
                "3ca276d29ec92601c0d927dce64a76ec47d256ba08b326708900ccc20cc8a12b"
            ),
        },
    ),
    "lccc-toy": Download(
        description="an extract of LCCC: short Chinese dialogues",
        credit="Wang et al. (2020)",
        terms="For research use; see the repository. The texts are their authors'.",
        repository="thu-coai/CDial-GPT",
        commit="81064865221d3503251d633f3d0b651004c938a6",
        files={"data/toy_train.txt": "04b3c4a9c70937dae585abd3832b228e90443d6c8f983530bfb482ef4b352421"},
        corpus="toy_train.txt",
    ),
    "dailydialog": Download(
        description="DailyDialog: English dialogues, as train.jsonl, validation.jsonl and test.jsonl",
        credit="Li et al. (2017), in ConvLab-3's edition",
        terms="CC BY-NC-SA 4.0: credit the authors, no commercial use, share alike.",
        repository="ConvLab/ConvLab-3",
        commit="2a168fc9843e54a468ddec71e001b7559c36aff4",
        files={
            "data/unified_datasets/dailydialog/data.zip": (
                "b1f38f3bf5431f9384107011a943f1a3446027721292e3a248a894b7766fa9d3"
            )
        },
        corpus="train.jsonl",
        unpack=_split_dailydialog,
    ),
}


def download_of(name: str) -> Download:
    if name not in CORPORA:
        raise StcError(f"no corpus is named {name!r}; stc fetch knows {', '.join(CORPORA)}")
    return CORPORA[name]


def fetch(name: str, folder: str | Path | None = None, mirror: str | None = None) -> Path:
    """Download a corpus into `folder` (by default ./NAME) and return the path that `stc.index` takes.

    A mirror (or STC_MIRROR) serves the same `repository/commit/path` addresses as GitHub.
    """
    download = download_of(name)
    folder = Path(folder or name)
    base = (mirror or os.environ.get("STC_MIRROR") or GITHUB).rstrip("/")
    try:
        for path, sha256 in download.files.items():
            _retrieve(f"{base}/{download.repository}/{download.commit}/{path}", sha256, folder / Path(path).name)
        if download.unpack:
            download.unpack(folder)
    except OSError as error:
        raise StcError(f"cannot write in {folder}: {error.strerror or error}; choose another with --out") from None
    return folder / download.corpus


def _retrieve(url: str, sha256: str, target: Path) -> None:
    import pooch
    import requests

    if target.exists() and pooch.file_hash(str(target)) != sha256:
        raise StcError(f"{target} is not the published file; move it away, or choose another folder with --out")
    pooch.get_logger().setLevel("WARNING")
    try:
        downloader = pooch.HTTPDownloader(timeout=TIMEOUT)
        pooch.retrieve(url, f"sha256:{sha256}", target.name, target.parent, downloader=downloader)
    except requests.RequestException as error:
        cause = type(error).__name__ if error.response is None else f"HTTP {error.response.status_code}"
        raise StcError(f"cannot download {target.name} ({cause}); check the network, or name a --mirror") from None
    except ValueError:
        raise StcError(f"{target.name} came with the wrong SHA-256 and was discarded; try another --mirror") from None
