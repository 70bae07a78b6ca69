"""`stc reply`, `stc chat`, `stc run` and `stc select`."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import stc
from stc.cli.common import (
    DEFAULT_WORKSPACE,
    EncodingOption,
    JsonOption,
    SeedOption,
    SystemOption,
    SystemsOption,
    WorkspaceOption,
    print_json,
)
from stc.cli.showing import explanation, printable, reply_lines

app = typer.Typer()

Explain = Annotated[bool, Option("--explain", help="Show where a reply came from: features, topic or keywords.")]
Noise = Annotated[float | None, Option(help="G1-G5: the noise's standard deviation.")]
NoiseMean = Annotated[float | None, Option(help="G1-G5: the noise's mean.")]
Topic = Annotated[int | None, Option(help="G1-G5: the topic to write about; see `stc topics`.")]
Rerank = Annotated[bool | None, Option("--rerank/--no-rerank", help="G1-G5: order samples by both likelihoods.")]
Decoding = Annotated[str | None, Option(help="Generators: greedy, beam or sample.")]
Generate = Annotated[bool | None, Option("--generate/--no-generate", help="Hybrids: whether to ask the generator.")]


@app.command()
def reply(
    turns: Annotated[list[str], Argument(help="A post, or a chat so far, oldest turn first.")],
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    system: SystemOption = None,
    k: Annotated[int, Option("-k", min=1, help="How many replies.")] = 10,
    explain: Explain = False,
    noise: Noise = None,
    noise_mean: NoiseMean = None,
    topic: Topic = None,
    rerank: Rerank = None,
    decoding: Decoding = None,
    generate: Generate = None,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Reply to a post or a chat."""
    replies = stc.open(workspace).reply(
        turns,
        system,
        k,
        explain=explain,
        noise=noise,
        noise_mean=noise_mean,
        topic=topic,
        rerank=rerank,
        decoding=decoding,
        generate=generate,
        seed=seed,
    )
    if as_json:
        fields = ("text", "score", "id", "source", *(["details"] if explain else []))
        print_json([{name: getattr(each, name) for name in fields} for each in replies])
    elif replies:
        print("\n".join(reply_lines(replies, explain)))
    else:
        print("No reply: no comment in the corpus matches this.", file=sys.stderr)


@app.command()
def chat(
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    system: SystemOption = None,
    explain: Explain = False,
    noise: Noise = None,
    topic: Topic = None,
    decoding: Decoding = None,
    generate: Generate = None,
    seed: SeedOption = 0,
) -> None:
    """Chat in the terminal. /reset forgets the chat so far; /quit or Ctrl-D ends it."""
    opened = stc.open(workspace)
    opened.responder(system)  # an untrained system fails before the user has typed anything
    interactive = sys.stdin.isatty() and sys.stdout.isatty()
    if interactive:
        print(f"Chatting with {system or opened.default_system}. /reset starts again; /quit ends.", file=sys.stderr)
    turns: list[str] = []
    while (line := _next_line("you> " if interactive else "")) != "/quit":
        if line == "/reset":
            turns.clear()
        elif line:
            turns.append(line)
            replies = opened.reply(
                turns,
                system,
                1,
                explain=explain,
                noise=noise,
                topic=topic,
                decoding=decoding,
                generate=generate,
                seed=seed,
            )
            turns += [best.text for best in replies]
            lines = [printable(turns[-1]), *(explanation(replies[0]) if explain else [])] if replies else ["(no reply)"]
            print(("stc> " if interactive else "") + "\n     ".join(lines), flush=True)


def _next_line(prompt: str) -> str:
    try:
        return input(prompt).strip()
    except EOFError:
        return "/quit"


@app.command()
def run(
    topics: Annotated[Path, Argument(help="The posts: id, tab, text.")],
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    systems: SystemsOption = None,
    team: Annotated[str, Option(help="The team's name, which starts each file's.")] = "stc",
    out: Annotated[Path, Option(help="The folder for the run files.")] = Path(),
    name: Annotated[str | None, Option(help="The slot of a single run, such as R3 or G2.")] = None,
    noise: Noise = None,
    noise_mean: NoiseMean = None,
    topic: Topic = None,
    rerank: Rerank = None,
    decoding: Decoding = None,
    generate: Generate = None,
    seed: SeedOption = 0,
    encoding: EncodingOption = "utf-8",
    as_json: JsonOption = False,
) -> None:
    """Write an NTCIR run file for each system."""
    from stc.evaluation.naming import check_team
    from stc.systems.table import find_system

    check_team(team)
    opened = stc.open(workspace)
    names = list(dict.fromkeys(find_system(each).name for each in systems or [opened.default_system]))
    if name and len(names) > 1:
        raise stc.StcError("--name names one run: give one system with it.")
    for each in names:
        opened.responder(each)  # fail before the first run is spent
    options = {"noise": noise, "noise_mean": noise_mean, "topic": topic, "rerank": rerank, "decoding": decoding}
    written = {}
    # The paper's runs go first, so that the others take the slots that are left.
    for each in sorted(names, key=lambda system: not system[1:].isdigit()):
        made = opened.run(topics, each, encoding=encoding, generate=generate, seed=seed, **options)
        written[each] = str(made.save(out, team=team, name=name))
        if not as_json:
            print(written[each], flush=True)
    if as_json:
        print_json(written)


@app.command()
def select(
    file: Annotated[Path, Argument(help="Lines of label, turns and candidate, separated by tabs.")],
    workspace: WorkspaceOption = DEFAULT_WORKSPACE,
    system: SystemOption = None,
    encoding: EncodingOption = "utf-8",
    as_json: JsonOption = False,
) -> None:
    """Rank given candidates, and score the ranking: MAP, MRR, P@1 and R10@k."""
    from indexer.readers import read_selection
    from stc.evaluation import selection_measures

    given = read_selection(file, encoding)
    scores = stc.open(workspace).score_many(given.contexts, given.candidates, system)
    measures = selection_measures(given.labels, scores)
    if as_json:
        print_json(measures)
    else:
        for measure, value in measures.items():
            print(f"{measure:<20}{value:.4f}" if isinstance(value, float) else f"{measure:<20}{value}")
