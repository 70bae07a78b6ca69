"""`stc demo`: the whole job on the bundled sample."""

from pathlib import Path
from typing import Annotated

import typer

import stc
from stc.cli.common import JsonOption

app = typer.Typer()

SAMPLE = Path(stc.__file__).parent / "sample"
SYSTEMS = ("R1", "R2", "R3")
POSTS = ("今天终于下雪了", "明天就要考试了，好紧张")


@app.command()
def demo(
    folder: Annotated[Path, typer.Argument(help="Where its workspace and run files are kept.")] = Path("stc-demo"),
    as_json: JsonOption = False,
) -> None:
    """Index, train, run, score and compare the bundled sample."""
    workspace = stc.index(SAMPLE, folder / "workspace", force=True)
    workspace.train("R1")
    runs = [workspace.run(SAMPLE / "test-id-post", system) for system in SYSTEMS]
    print(stc.compare(SAMPLE / "test-label", runs))
