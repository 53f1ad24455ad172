"""Commands that show how the loops are doing."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from hillclimb.cli import options
from hillclimb.cli.output import emit, headline, note, say, warn
from hillclimb.text import count

if TYPE_CHECKING:
    from hillclimb.agent.runs import Run
    from hillclimb.commands.read import Read

HEADING = "See how it is going"

_PROPOSALS, _STANDINGS = 10, 12


@click.command(short_help="Show each loop's last pass, and what became of its proposals.")
@options.loops
@options.shared
@options.json
def status(loop_name: str | None, pr: bool, as_json: bool) -> None:
    """Show each loop's last pass and what became of its proposals."""
    from hillclimb.cli import context
    from hillclimb.cli.output import results
    from hillclimb.commands.status import overview
    from hillclimb.ledger.store import BRANCH

    session = context.session(pr=pr)
    state = overview(session, loop_name)
    warn(session.warnings)
    if since := state.heartbeat_stopped_since:
        stale = "" if pr else " This clone's ledger may be stale: run `git fetch`, or add --pr."
        advice = "Check that the workflow is enabled; GitHub stops a public repository's schedule after 60 quiet days."
        warn([f"Scheduled passes have stopped: there has been none since {_minute(since)}. {advice}{stale}"])
    if as_json:
        emit(state)
        return
    for loop in state.loops:
        last = loop.last_pass
        summary = f"last {last.command} {last.outcome}" if last else "no pass yet"
        headline(loop.loop, "paused" if loop.paused else summary, "cyan")
        say(f"  {_minute(last.at)}: {last.reason}" if last else "  Run `hillclimb pass`.")
        results.questions(loop.asked)
        for number, proposal in enumerate(reversed(loop.proposals)):
            if number < _PROPOSALS or proposal.state == "waiting":
                say(f"  {proposal.id}  {proposal.state:9}  {proposal.url or proposal.branch}")
        results.standings([it for it in loop.standings if it.proposal or it.state == "refuted"], _STANDINGS)
        due = f"The next pass is due {_minute(loop.next_due) if loop.next_due else 'now'}."
        say(f"  {count(loop.passes, 'pass', 'passes')} so far. {due}")
    if state.lock:
        say(f"A pass holds the lock, until {_minute(state.lock.deadline)} by its own clock.")
    if (spent := state.spent_this_month).eval_runs or spent.tokens:
        say(f"Spent this month: {count(spent.eval_runs, 'eval run')}, {count(spent.tokens, 'token')}.")
    say(f"{count(state.events, 'event')} on the branch {BRANCH}.")


@click.command(short_help="List what goes wrong most often, with examples.")
@options.paths
@options.loops
@click.option(
    "--harness",
    "harness_files",
    metavar="FILE",
    multiple=True,
    type=click.Path(path_type=Path),
    help="The agent's instructions, to look for rules that were broken. May be repeated.",
)
@options.mine
@click.option("--all", "everything", is_flag=True, help="Show minor and muted findings too, and more examples.")
@click.option("--read", is_flag=True, help="First have the model read the runs that it has not read. Spends tokens.")
@click.option("--mute", metavar="KEY", callback=options.nonblank, help="Hide a finding, and propose nothing for it.")
@click.option("--because", metavar="TEXT", help="Why you mute it.")
@click.option("--unmute", metavar="KEY", callback=options.nonblank, help="Take a mute back.")
@options.json
def findings(
    paths: tuple[Path, ...],
    loop_name: str | None,
    harness_files: tuple[Path, ...],
    mine: bool,
    everything: bool,
    read: bool,
    mute: str | None,
    because: str | None,
    unmute: str | None,
    as_json: bool,
) -> None:
    """List the items that a ranker sorts wrongly, or what goes wrong in an agent's runs, worst first.

    Given files or folders of runs, it needs no configuration. With neither, it reads your own sessions.
    It calls a model only with --read.

    \b
      hillclimb findings
      hillclimb findings logs/ --harness prompt.md
      hillclimb findings --mute block-5d41402abc --because "The hook is meant to stop that."
    """
    from hillclimb.cli import context
    from hillclimb.commands.findings import of_loops, of_runs
    from hillclimb.services.git.files import WorkTree
    from hillclimb.text.decoding import decode

    if because is not None and not mute:
        raise click.UsageError("--because goes with --mute.")
    if key := mute or unmute:
        if (mute and unmute) or paths or harness_files or mine or everything or read:
            raise click.UsageError("Give one of --mute and --unmute, and no FILE, --harness, --mine, --read or --all.")
        _mute(loop_name, key.strip(), (because or "").strip(), is_muted=bool(mute), as_json=as_json)
        return
    harness = {name: decode(name, data) for name, data in map(context.read_argument, harness_files)}
    runs = context.read_runs(paths) if paths else None
    if mine or not (paths or loop_name or context.is_configured()):
        from hillclimb.commands.init.instructions import instructions_in

        runs = [*(runs or ()), *context.own_runs(repo := context.repo())]
        harness = harness or ({} if loop_name else instructions_in(repo))
        note(f"Read {count(len(runs), 'session')} of your own." + " Nothing was written or sent." * (not read))
    done = _read(loop_name, runs, harness) if read else {}
    readings = done[loop_name].readings if read and runs is not None else None
    if runs is not None and loop_name is None:
        found = [of_runs(runs, harness, readings, everything=everything)]
    else:
        found = of_loops(WorkTree(context.repo().root), loop_name, runs, harness, readings, everything=everything)
    warn(warning for loop in found for warning in loop.warnings)
    if as_json:
        counts = {
            name: {"read": it.progress.read, "unread": it.progress.left, "spent": it.spent} for name, it in done.items()
        }
        emit({"loops": [loop.data | counts.get(loop.data["loop"], {}) for loop in found]})
    else:
        say("\n\n".join("\n".join(loop.lines) for loop in found))
    for it in done.values():
        if it.progress.error:
            raise it.progress.error


def _read(loop_name: str | None, runs: list[Run] | None, harness: dict[str, str]) -> dict[str | None, Read]:
    from hillclimb.cli import context
    from hillclimb.commands import read

    session = context.session()
    done: dict[str | None, Read] = {}
    if runs is None:
        done.update(read.of_loops(session, loop_name).items())
    else:
        done[loop_name] = read.of_runs(session, loop_name, runs, harness)
    for it in done.values():
        warn(it.warnings)
        again = " Run this again to go on." if it.spent.model_calls else " Raise the limits in `model`."
        left = again * bool(it.progress.left and not it.progress.error)
        note(f"{it.progress.summary} That took {count(it.spent.tokens, 'token')}.{left}")
    return done


def _mute(loop_name: str | None, key: str, because: str, *, is_muted: bool, as_json: bool) -> None:
    from hillclimb.cli import context
    from hillclimb.commands.mute import mute, unmute

    space, files = context.agent_on_disk(loop_name)
    done = mute(space, files, key, because) if is_muted else unmute(space, files, key)
    if as_json:
        emit(done)
    else:
        say(f"{'Muted' if is_muted else 'Unmuted'} {key}. A pass follows this once you commit {done['path']}")


@click.command(short_help="Write an HTML page on how the loops are doing.")
@options.loops
@click.option(
    "-o",
    "--output",
    "file",
    type=click.Path(path_type=Path, dir_okay=False),
    default="hillclimb-report.html",
    show_default=True,
    help="Where to write it. Only an earlier report is overwritten.",
)
@click.option("--all", "everything", is_flag=True, help="Make every item searchable, however large the page grows.")
@options.json
def report(loop_name: str | None, file: Path, everything: bool, as_json: bool) -> None:
    """Write one self-contained HTML page: trends, proposals and how they held up, findings, spend, and a search.

    It shows what is committed, with secrets redacted, and works offline.
    """
    from hillclimb.cli import context
    from hillclimb.commands import report as reports

    if file == Path("-"):
        raise click.UsageError("--output takes a file's name. The page is not written to stdout.")
    reports.check_target(file)  # before the long part
    session = context.session()
    contents = reports.gather(session, loop_name)
    reports.save(file, reports.render(contents, everything=everything))
    warn(session.warnings)
    if as_json:
        emit({"path": str(file), "loops": [loop.state.loop for loop in contents.loops]})
    else:
        say(f"Wrote {file}. Open it in a browser: {file.resolve().as_uri()}")


def _minute(moment: str) -> str:
    return f"{moment[:16].replace('T', ' ')} UTC"


COMMANDS = (status, findings, report)
