"""`interview`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from hillclimb.cli import completion, options
from hillclimb.cli.output import emit, note, say
from hillclimb.errors import InputError
from hillclimb.text import count
from hillclimb.text.escape import one_line

if TYPE_CHECKING:
    from hillclimb.agent.propose.interview import Interview


@click.command(short_help="Ask the agent about one of its runs.")
@click.argument("run_id", metavar="RUN", shell_complete=completion.run_ids)
@options.loop
@click.option("--fork", is_flag=True, help="Ask the run's own session, through the loop's `fork` command.")
@options.json
def interview(run_id: str, loop_name: str | None, fork: bool, as_json: bool) -> None:
    """Replay a run to the model, under the harness that it had, and ask what went well and what did not.

    The answers are saved for you to commit. A pass reads them as diagnosis, never as evidence.
    """
    from hillclimb import config
    from hillclimb.agent.propose import interview as interviews
    from hillclimb.agent.runs.transcript import CHARACTERS_PER_TOKEN
    from hillclimb.agent.study import Study
    from hillclimb.agent.workspace import AgentWorkspace
    from hillclimb.cli import context
    from hillclimb.climb.session import spending
    from hillclimb.services.git.files import WorkTree
    from hillclimb.services.model.client import Model
    from hillclimb.types import Spend

    session = context.session()
    base, files = session.base, WorkTree(session.repo.root)
    loop, settings = base.config.agent_loop(loop_name), base.config.model
    if settings is None:
        raise InputError(config.PATH, "there is no `model:` to ask", "Add one with `name` or `command`, and commit it.")
    space, study = AgentWorkspace(loop, files), Study(base, loop)
    run = space.run(run_id)
    finding = next((finding for finding in study.find(space.runs) if run.id in finding.runs), None)
    forked = interviews.fork_of(run, loop, settings, session.repo.root) if fork else None
    harness = interviews.harness_of(run, session.repo, study.harness)
    with spending(session, loop.name, Spend(0, min(2, settings.max_calls), settings.max_tokens)) as budget:
        model, live = Model(settings, session.repo, budget), Model(forked, session.repo, budget) if forked else None
        room = CHARACTERS_PER_TOKEN * min(settings.context_tokens, budget.left.tokens // 3) // 2
        held = interviews.conduct(model, run, finding, harness, room, live)
    path, data = interviews.new_file(loop.name, held)
    files.create(path, data)
    if not held.own_harness and not fork:
        note("This clone does not know the run's own harness, so the agent was shown today's.")
    if as_json:
        emit({"path": path, "interview": held, "spent": budget.spent})
        return
    _print(held, finding.summary if finding else "")
    note(f"These are a model's words. Commit {path} for the next pass to read.")


def _print(held: Interview, asked_about: str) -> None:
    answers = held.answers
    second_look = "a second look found it in the run" if held.upheld else "a second look did not find it in the run"
    lines = {
        "asked about": asked_about,
        "disputed": second_look if held.upheld is not None else "",
        "did well": answers.did_well,
        "prompted by": answers.prompted_by,
        "missed": answers.miss,
        "why": answers.why,
        "conflict": " | ".join(answers.conflict),
        "would change": answers.would_change,
        "dropped": f"{count(held.misquoted, 'quotation')} not in the harness" if held.misquoted else "",
    }
    for label, text in lines.items():
        if text:
            say(f"{label + ':':14}{one_line(text)}")


COMMANDS = (interview,)
