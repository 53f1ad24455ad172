"""`ready`, `status` and `resume`."""

import click

from hillclimb.cli import options
from hillclimb.cli.output import emit, headline, note, say, warn
from hillclimb.text import count
from hillclimb.text.escape import one_line

_PROPOSALS, _STANDINGS = 10, 12


@click.command(short_help="Say whether there is enough to learn from.")
@options.loops
@options.json
def ready(loop_name: str | None, as_json: bool) -> None:
    """Say whether there is enough to learn from, and what is missing."""
    from hillclimb.cli import context
    from hillclimb.climb.session import open_loops

    session = context.session()
    loops = open_loops(session.base, loop_name)
    answered = {loop.config.name: loop.readiness(session.ledger.history) for loop in loops}
    warn(warning for loop in loops for warning in loop.warnings())
    if as_json:
        reports = [
            {"loop": name, "ready": readiness.ready, "missing": readiness.missing, "questions": readiness.answers}
            | {"look_first": [{"id": i.id, "title": i.title, "text": i.text} for i in readiness.look_first]}
            for name, readiness in answered.items()
        ]
        emit({"loops": reports})
        return
    for name, readiness in answered.items():
        headline(name, "ready" if readiness.ready else "not-ready", "green" if readiness.ready else "yellow")
        for answer in readiness.answers:
            say(f"  {'yes' if answer.ok else 'NO '}  {answer.question} {answer.detail}.")
            if answer.fix:
                say(f"       {answer.fix}")
        if readiness.look_first:
            say("\n  Look at these first:")
        for item in readiness.look_first:
            say(f"    {one_line(item.id, 40)}  {one_line(': '.join(filter(None, (item.title, item.text))), 150)}")


@click.command()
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
        warn([f"The heartbeat has stopped: no scheduled pass since {_minute(since)}. {advice}{stale}"])
    if as_json:
        emit(state)
        return
    for loop in state.loops:
        last = loop.last_pass
        summary = f"last {last.command} {last.outcome}" if last else "no pass yet"
        headline(loop.loop, "paused" if loop.paused else summary, "cyan")
        say(f"  {_minute(last.at)}: {last.reason}" if last else "  Run `hillclimb pass`.")
        for number, proposal in enumerate(reversed(loop.proposals)):
            if number < _PROPOSALS or proposal.state == "waiting":
                say(f"  {proposal.id}  {proposal.state:9}  {proposal.url or proposal.branch}")
        results.standings([it for it in loop.standings if it.proposal or it.state == "refuted"], _STANDINGS)
        due = f"The next is due {_minute(loop.next_due) if loop.next_due else 'now'}."
        say(f"  {count(loop.looks, 'candidate')} tested in {count(loop.passes, 'pass', 'passes')}. {due}")
    if state.lock:
        say(f"A pass holds the lock, until {_minute(state.lock.deadline)} at the latest.")
    if (spent := state.spent_this_month).eval_runs or spent.tokens:
        say(f"Spent this month: {count(spent.eval_runs, 'eval run')}, {count(spent.tokens, 'token')}.")
    say(f"{count(state.events, 'event')} on the branch {BRANCH}.")


@click.command()
@options.loops
@options.shared
@options.json
def resume(loop_name: str | None, pr: bool, as_json: bool) -> None:
    """Lift the pause that follows declined or rejected changes.

    With --pr, this also accepts the loss of events from the remote's ledger.
    """
    from hillclimb.cli import context
    from hillclimb.climb.claim import lost_events
    from hillclimb.ledger.events import Resumed

    session = context.session(pr=pr)
    config, ledger = session.base.config, session.ledger
    names = [config.loop(loop_name).name] if loop_name else list(config.loops)
    lost = tuple(lost_events(session.base, {event.id for event in ledger.history.events}, ledger.history) if pr else ())
    ledger.append(*session.reviews.statuses(ledger.history)[1])  # so that refusals made before now count before it
    ledger.append(*(Resumed(loop=name, lost=lost) for name in names))
    if not pr and any(event.shared for event in ledger.history.passes()):
        note("Only this clone knows. To tell the scheduled pass, add --pr.")
    if as_json:
        emit({"resumed": names, "lost_events": lost})
    else:
        say(f"Resumed {', '.join(names)}." + (f" Accepted the loss of {count(len(lost), 'event')}." if lost else ""))


def _minute(moment: str) -> str:
    return f"{moment[:16].replace('T', ' ')} UTC"


COMMANDS = (ready, status, resume)
