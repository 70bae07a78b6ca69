"""`stc index`, `stc train` and `stc info`."""

from dataclasses import asdict
from pathlib import Path
from time import monotonic
from typing import Annotated, Any

import typer
from typer import Argument, Option

import stc
from indexer.read_options import ReadOptions
from stc.cli.common import DEFAULT_WORKSPACE, JsonOption, WorkspaceOption, print_json, with_options
from stc.systems.spec import TrainOptions

app = typer.Typer()


@app.command()
@with_options(ReadOptions)
def index(
    corpus: Annotated[list[Path] | None, Argument(help="Files, or folders in NTCIR's layout.")] = None,
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    posts: Annotated[Path | None, Option(help="Posts, one a line, parallel to --comments.")] = None,
    comments: Annotated[Path | None, Option(help="Comments, one a line, parallel to --posts.")] = None,
    reply_from: Annotated[
        list[Path] | None, Option(help="Take replies only from this corpus; the others help training and expansion.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace the workspace's corpus.")] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only show what would be taken for post and comment, with the first pairs.")
    ] = False,
    trusted: Annotated[
        bool, Option("--trusted", help="The replies are your own answers: give them as written, unscreened.")
    ] = False,
    bundled: Annotated[
        bool, Option(help="Use the bundled weights, whose training data is for research; see the README.")
    ] = True,
    search_only: Annotated[
        bool, Option("--search-only", help="Leave the default system's data to its first use.")
    ] = False,
    language: Annotated[str | None, Option(help="zh or en. [default: found from the texts]")] = None,
    user_dict: Annotated[Path | None, Option(help="A jieba user dictionary; segments with jieba itself.")] = None,
    stop_words: Annotated[Path | None, Option(help="Stop words, one a line, in place of the default ones.")] = None,
    url: Annotated[str | None, Option(help="Index into this Elasticsearch or OpenSearch server.")] = None,
    name: Annotated[str | None, Option(help="The name of the indices on the server.")] = None,
    shards: Annotated[int | None, Option(min=1, help="Shards an index. [default: 1]")] = None,
    replicas: Annotated[int | None, Option(min=0, help="Replicas a shard.")] = None,
    user: Annotated[str | None, Option(help="For basic authentication.")] = None,
    password: Annotated[str | None, Option(help="Safer given as STC_SERVER_PASSWORD.")] = None,
    api_key: Annotated[str | None, Option(help="Safer given as STC_SERVER_API_KEY.")] = None,
    ca_file: Annotated[Path | None, Option(help="The CA that signed the server's certificate.")] = None,
    as_json: JsonOption = False,
    **reading: Any,
) -> None:
    """Index one or more corpora into a workspace."""
    options = {key: value for key, value in locals().items() if key not in ("corpus", "as_json", "dry_run", "reading")}
    from stc.describing import corpus_summary, describe, kind_summary, screening_summary
    from stc.indexing import previews

    if dry_run:
        found = previews(corpus or [], posts, comments, reply_from or [], ReadOptions(**reading))
        if as_json:
            print_json(list(map(asdict, found)))
        else:
            print(*found, sep="\n")
        return
    built = stc.index(corpus or [], **{**options, **reading, "reply_from": reply_from or []})
    if as_json:
        print_json(describe(built))
    else:
        print(corpus_summary(built), *kind_summary(built), *screening_summary(built), sep="\n")


@app.command()
@with_options(TrainOptions)
def train(
    systems: Annotated[list[str], Argument(help="Such as R1, G1, hybrid or dawnet.")],
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    settings: Annotated[list[str] | None, Option("--set", metavar="NAME=VALUE", help="Change one setting.")] = None,
    as_json: JsonOption = False,
    **options: Any,
) -> None:
    """Train systems, and any part that they need. A model is trained as it was before, but for the options given."""
    started, opened = monotonic(), stc.open(workspace)
    trained = opened.train(*systems, settings=dict(map(_setting, settings or [])), started=started, **options)
    if as_json:
        print_json({name: opened.part(name).facts for name in trained})
    else:
        print(f"Trained {', '.join(trained) or 'nothing, as nothing needs it'}. Ready: {', '.join(opened.systems())}.")


def _setting(text: str) -> tuple[str, Any]:
    from stc.systems.registry import setting_value

    name, equals, value = text.partition("=")
    if not equals:
        raise stc.StcError(f"--set {text}: write it as name=value.")
    return name.replace("-", "_"), setting_value(value)


@app.command()
def info(
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    verify: Annotated[bool, Option("--verify", help="First check every stored file against its hash.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Show a workspace's corpus, its trained parts and the systems that are ready."""
    from stc.describing import describe, description_lines

    opened = stc.open(workspace)
    if verify:
        opened.verify()
        typer.echo("Every file is as it was written.", err=True)
    if as_json:
        print_json(describe(opened))
    else:
        print("\n".join(description_lines(opened)))
