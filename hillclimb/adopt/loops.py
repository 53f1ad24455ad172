"""Decide which loops a repository gets, and which of them each flag is for."""

from msgspec.structs import replace

from hillclimb import globs
from hillclimb.adopt import agent_loop, evals, patterns, ranker_loop, runs, traces
from hillclimb.adopt.draft import Choices, Draft
from hillclimb.adopt.listing import Listing
from hillclimb.errors import InputError


def drafts(listing: Listing, choices: Choices) -> list[Draft]:
    """A loop of each kind that is there or is asked for. Failing both, an empty ranker loop."""
    choices = replace(choices, traces=tuple(patterns.inside("--traces", it) for it in choices.traces))
    chosen = _chosen_runs(listing, choices)
    judge = evals.find(listing)
    # Tasks may hold messages or labels, and so pass for the traces of either kind.
    tasks = (judge.tasks,) if judge else ()
    all_runs = [chosen] if chosen else [it for it in runs.find(listing) if it.paths != tasks]
    not_items = [globs.literal(path) for path in tasks] + [pattern for it in all_runs for pattern in it.patterns]

    for_ranker = replace(choices, traces=()) if chosen else choices
    for_agent = choices if chosen else replace(choices, traces=())
    is_agent_named = not choices.asks_for_ranker and (choices.asks_for_agent or chosen is not None)
    ranker = ranker_loop.draft(listing, replace(for_ranker, loop=None) if is_agent_named else for_ranker, not_items)
    has_items = ranker.evidence == "traces" or choices.asks_for_ranker or bool(for_ranker.traces)
    if has_items and not (all_runs or choices.asks_for_agent):
        return [ranker]  # many a repository has a CLAUDE.md, and no agent loop
    if not has_items and not ranker.evidence:
        agent = agent_loop.draft(listing, for_agent, all_runs, judge, None)
        return [agent or ranker]
    for_agent = for_agent if is_agent_named else replace(for_agent, loop=None)
    if for_agent.loop == ranker.name:
        ranker = ranker_loop.draft(listing, replace(for_ranker, loop=f"{ranker.name[:57]}-ranker"), not_items)
    agent = agent_loop.draft(listing, for_agent, all_runs, judge, ranker)
    return [ranker, agent] if agent else [ranker]


def _chosen_runs(listing: Listing, choices: Choices) -> runs.Runs | None:
    """What `--traces` names, if it is the agent's. Where it matches nothing yet, the other flags tell."""
    found = runs.at(listing, choices.traces) if choices.traces else None
    is_for_agent = choices.asks_for_agent and not choices.asks_for_ranker
    if is_for_agent and choices.traces and not found and traces.read(listing, choices.traces, None).problem:
        raise InputError("--traces", "these files hold no agent run", "`hillclimb runs FILE` says what is wrong.")
    return found if found and (found.paths or is_for_agent) else None
