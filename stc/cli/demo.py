"""`stc demo`: the whole job on the bundled sample."""

import shutil
from pathlib import Path
from typing import Annotated

import typer

import stc
from stc.cli.common import JsonOption, print_json
from stc.cli.showing import reply_lines
from stc_core.extras import has_extra

app = typer.Typer()

SAMPLE = Path(stc.__file__).parent / "sample"
SYSTEMS = ("R1", "R2", "R3", "R4", "R5", "G1", "hybrid")
TINY_GENERATOR = {"lda_topics": 20, "width": 64, "epochs": 5}
LEFT_OUT = "G1 is left out, as generators need an extra: `pip install 'stc-hybrid[generate]'` adds them."
NOTE = (
    "The sample is model-written and model-labelled, and every model here has read only 1,500 pairs:\n"
    "these scores show that everything runs, not how well it replies."
)


@app.command()
def demo(
    folder: Annotated[Path, typer.Argument(help="Where the sample, workspace and runs are kept.")] = Path("stc-demo"),
    as_json: JsonOption = False,
) -> None:
    """Index, train, run, score and compare the bundled sample."""
    from indexer.readers import read_topics

    _copy_sample(folder)
    workspace = _workspace(folder / "workspace")
    if generates := has_extra("generate"):
        workspace.train("G1", preset="small", settings=TINY_GENERATOR, device="cpu")
    else:
        typer.echo(LEFT_OUT, err=True)
    systems = [name for name in SYSTEMS if generates or name != "G1"]
    workspace.train("R1", "R4", topics=SAMPLE / "train-id-post", labels=SAMPLE / "train-label")

    runs = [workspace.run(SAMPLE / "test-id-post", system) for system in systems]
    for run in runs:
        run.save(folder / "runs", team="demo")
    comparison = stc.compare(SAMPLE / "test-label", runs)
    posts = read_topics(SAMPLE / "test-id-post", "utf-8")
    comparison.save_html(folder / "report.html", posts)
    if as_json:
        print_json(comparison.to_dict())
        return
    for post in list(posts.values())[:2]:
        print(f"Post: {post}")
        for system in ("R2", "hybrid", "G1")[: 2 + generates]:
            print(f"  {system}", *reply_lines(workspace.reply(post, system, k=3)), sep="\n    ")
        print()
    print(comparison, NOTE, sep="\n\n")
    print(f"\nThe report is {folder / 'report.html'}. Try: stc serve -w {folder / 'workspace'}")


def _copy_sample(folder: Path) -> None:
    """A folder that has the sample is an earlier demo's; anything else in it is not ours to replace."""
    sample = folder / "sample"
    if folder.exists() and any(folder.iterdir()) and not (sample / "README.md").exists():
        raise stc.StcError(f"{folder} holds other files: give the demo a folder of its own.")
    sample.mkdir(parents=True, exist_ok=True)
    for file in SAMPLE.iterdir():
        if file.is_file() and not (sample / file.name).exists():
            shutil.copyfile(file, sample / file.name)


def _workspace(path: Path) -> "stc.Workspace":
    """Only an earlier demo's corpus is replaced, never one that the user has since indexed there."""
    from stc_core.parts import MANIFEST

    if (path / "corpus" / MANIFEST).exists() and stc.open(path).corpus.counts["pair"] != _sample_pairs():
        raise stc.StcError(f"{path} now holds another corpus: give the demo another folder.")
    return stc.index(SAMPLE, path, force=True)


def _sample_pairs() -> int:
    return len((SAMPLE / "repos-id-post").read_bytes().splitlines())
