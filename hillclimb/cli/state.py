"""`ready` and `status`."""

import click

from hillclimb.cli import options
from hillclimb.cli.output import emit, headline, say, warn
from hillclimb.text import count, one_line

_PROPOSALS = 10


@click.command()
@options.loops
@options.json
def ready(loop_name: str | None, as_json: bool) -> None:
    """Say whether there is enough to learn from, and what is missing."""
    from hillclimb.cli import context
    from hillclimb.kinds import open_loops

    loops = open_loops(context.head(), loop_name)
    answered = {loop.config.name: loop.readiness() for loop in loops}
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
@options.json
def status(loop_name: str | None, as_json: bool) -> None:
    """Show each loop's last pass and what became of its proposals."""
    from hillclimb.cli import context
    from hillclimb.ledger.store import BRANCH, Ledger
    from hillclimb.overview import overview

    base = context.head()
    state = overview(base, Ledger(base.repo).history, loop_name)
    if as_json:
        emit(state)
        return
    for loop in state.loops:
        last = loop.last_pass
        headline(loop.loop, f"last pass {last.outcome}" if last else "no pass yet", "cyan")
        say(f"  {last.at[:16].replace('T', ' ')} UTC: {last.reason}" if last else "  Run `hillclimb pass`.")
        for number, proposal in enumerate(reversed(loop.proposals)):
            if number < _PROPOSALS or proposal.state == "waiting":
                say(f"  {proposal.id}  {proposal.state:9}  {proposal.url or proposal.branch}")
        say(f"  {count(loop.passes, 'pass', 'passes')}, {count(loop.looks, 'candidate')} tested.")
    if state.lock:
        say(f"A pass holds the lock, until {state.lock.deadline[:19]}Z at the latest.")
    say(f"{count(state.events, 'event')} on the branch {BRANCH}.")


COMMANDS = (ready, status)
