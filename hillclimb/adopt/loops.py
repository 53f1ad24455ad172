"""Decide which loops a repository gets, and which of them each flag is for."""

from msgspec.structs import replace

from hillclimb import globs
from hillclimb.adopt import agent_loop, evals, patterns, ranker_loop, runs, traces
from hillclimb.adopt.draft import Choices, Draft
from hillclimb.adopt.listing import Listing
from hillclimb.errors import InputError
from hillclimb.services import jq

_NO_AGENT = "no agent (for one, delete the new files and run `hillclimb init --harness PROMPT.md`)"


def drafts(listing: Listing, choices: Choices) -> list[Draft]:
    """A loop of each kind that is there or is asked for. Failing both, an empty ranker loop."""
    choices = replace(choices, traces=tuple(patterns.inside("--traces", it) for it in choices.traces))
    if choices.select:
        jq.check(choices.select, "--select")
    chosen = _chosen_runs(listing, choices)
    judge = evals.find(listing)
    # Tasks may hold messages or labels, and so pass for the traces of either kind.
    tasks = (judge.tasks,) if judge else ()
    all_runs = [chosen] if chosen else [it for it in runs.find(listing) if it.paths != tasks]
    not_items = [globs.literal(path) for path in tasks] + [pattern for it in all_runs for pattern in it.patterns]

    for_ranker, for_agent = _shared_out(choices, traces_are_runs=chosen is not None)
    ranker = ranker_loop.draft(listing, for_ranker, not_items)
    has_items = ranker.evidence == "traces" or choices.asks_for_ranker or bool(for_ranker.traces)
    if has_items and not (all_runs or choices.asks_for_agent):
        return [ranker]  # many a repository has a CLAUDE.md, and no agent loop
    if not has_items and not ranker.evidence:
        agent = agent_loop.draft(listing, replace(for_agent, loop=choices.loop), all_runs, judge, None)
        return [agent or replace(ranker, found=(*ranker.found, _NO_AGENT))]
    if for_agent.loop == ranker.name:
        ranker = ranker_loop.draft(listing, replace(for_ranker, loop=f"{ranker.name[:57]}-ranker"), not_items)
    agent = agent_loop.draft(listing, for_agent, all_runs, judge, ranker)
    return [ranker, agent] if agent else [ranker]


def _shared_out(choices: Choices, *, traces_are_runs: bool) -> tuple[Choices, Choices]:
    """The ranker loop's flags and the agent loop's. `--traces` and `--loop` each go to only one of them."""
    names_agent = not choices.asks_for_ranker and (choices.asks_for_agent or traces_are_runs)
    return (
        replace(choices, traces=() if traces_are_runs else choices.traces, loop=None if names_agent else choices.loop),
        replace(choices, traces=choices.traces if traces_are_runs else (), loop=choices.loop if names_agent else None),
    )


def _chosen_runs(listing: Listing, choices: Choices) -> runs.Runs | None:
    """What `--traces` names, if it is the agent's. Where it matches nothing yet, the other flags tell."""
    found = runs.at(listing, choices.traces) if choices.traces else None
    is_for_agent = choices.asks_for_agent and not choices.asks_for_ranker
    if is_for_agent and choices.traces and not found and traces.read(listing, choices.traces, None).problem:
        raise InputError("--traces", "these files hold no agent run", "`hillclimb runs FILE` says what is wrong.")
    return found if found and (found.paths or is_for_agent) else None
