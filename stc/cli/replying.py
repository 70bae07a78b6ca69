"""`stc reply`, `stc chat` and `stc run`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import stc
from stc.cli.common import (
    DEFAULT_WORKSPACE,
    EncodingOption,
    JsonOption,
    SystemOption,
    SystemsOption,
    WorkspaceOption,
    print_json,
    with_options,
)
from stc.cli.showing import explanation, notes, printable_lines, reply_lines
from stc_core.options import ReplyOptions

app = typer.Typer()


@app.command()
@with_options(ReplyOptions)
def reply(
    turns: Annotated[list[str], Argument(help="A post, or a chat so far, oldest turn first.")],
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    system: SystemOption = None,
    as_json: JsonOption = False,
    **options: Any,
) -> None:
    """Reply to a post or a chat."""
    replies, explain = stc.open(workspace).reply(turns, system, **options), options.get("explain", False)
    if as_json:
        fields = ("text", "score", "id", "source", "confidence", *(["details"] if explain else []))
        print_json([{**{name: getattr(each, name) for name in fields}, "reason": replies.reason} for each in replies])
    elif replies:
        print("\n".join(reply_lines(replies, explain)))
    for line in notes(replies):
        print(line, file=sys.stderr)


@app.command()
@with_options(ReplyOptions, "k")
def chat(workspace: WorkspaceOption = DEFAULT_WORKSPACE, system: SystemOption = None, **options: Any) -> None:
    """Chat in the terminal. /reset forgets the chat so far; /quit or Ctrl-D ends it."""
    from stc.systems.registry import find_system

    opened, spec = stc.open(workspace), find_system(system)
    opened.reply_many([], spec, **options)  # an untrained system fails before the user has typed anything
    interactive = sys.stdin.isatty() and sys.stdout.isatty()
    if interactive:
        print(f"Chatting with {spec.name}. /reset starts again; /quit ends.", file=sys.stderr)
    turns: list[str] = []
    while (line := _next_line("you> " if interactive else "")) != "/quit":
        if line == "/reset":
            turns.clear()
        elif line:
            turns.append(line)
            replies = opened.reply(turns, spec, 1, **options)
            turns += [best.text for best in replies]
            why = explanation(replies[0]) if replies and options.get("explain") else []
            said = printable_lines(turns[-1]) if replies else ["(no reply)"]
            lines = [*(said if interactive else [" ".join(said)]), *why]  # a pipe gets one line a reply
            print(("stc> " if interactive else "") + "\n     ".join(lines), flush=True)
            for note in notes(replies):
                print(note, file=sys.stderr)


def _next_line(prompt: str) -> str:
    try:
        return input(prompt).strip()
    except EOFError:
        return "/quit"


@app.command()
@with_options(ReplyOptions, "k", "explain", "fallback")
def run(
    topics: Annotated[Path, Argument(help="The posts: id, tab, text.")],
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    systems: SystemsOption = None,
    team: Annotated[str, Option(help="The team's name, which starts each file's.")] = "stc",
    out: Annotated[Path, Option(help="The folder for the run files.")] = Path(),
    name: Annotated[str | None, Option(help="The slot of a single run, such as R3 or G2.")] = None,
    encoding: EncodingOption = "utf-8",
    as_json: JsonOption = False,
    **options: Any,
) -> None:
    """Write an NTCIR run file for each system."""
    from stc.evaluation.naming import check_team
    from stc.systems.registry import find_systems

    check_team(team)
    opened, specs = stc.open(workspace), find_systems(systems)
    if name and len(specs) > 1:
        raise stc.StcError("--name names one run: give one system with it.")
    for spec in specs:
        opened.reply_many([], spec, **options)  # fail before the first run is spent
    written = {}
    # The paper's runs go first, so that the others take the slots that are left.
    for spec in sorted(specs, key=lambda spec: not spec.name[1:].isdigit()):
        made = opened.run(topics, spec, encoding=encoding, **options)
        written[spec.name] = str(made.save(out, team=team, name=name))
        if not as_json:
            print(written[spec.name], flush=True)
    if as_json:
        print_json(written)
