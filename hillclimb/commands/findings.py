"""`findings`: where each loop is weakest, from the files as they are on disk."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from hillclimb.base import read_config
from hillclimb.config import AgentConfig, RankerConfig
from hillclimb.services.git.files import Files

if TYPE_CHECKING:
    from hillclimb.agent.reader.readings import Readings
    from hillclimb.agent.runs import Run


class LoopFindings(NamedTuple):
    data: dict[str, Any]  # for --json
    lines: list[str]  # for a person
    warnings: Sequence[str] = ()


def of_runs(
    runs: list[Run], harness: Mapping[str, str], readings: Readings | None = None, *, everything: bool
) -> LoopFindings:
    """For runs that belong to no loop."""
    from hillclimb.agent.findings import find
    from hillclimb.agent.findings.display import display
    from hillclimb.agent.fixes.search import Search
    from hillclimb.agent.reader.findings import observed

    explained = Search(runs, harness).findings
    read = list(observed(readings, runs, explained)) if readings else []
    found = find(runs, harness=harness, harness_hash=None, checks={}, checks_place="", explained=explained, read=read)
    lines = display(runs, found, everything=everything)
    return LoopFindings({"loop": None, "runs": len(runs), "findings": found}, lines)


def of_loops(
    files: Files,
    loop_name: str | None,
    runs: list[Run] | None,
    harness: Mapping[str, str],
    readings: Readings | None = None,
    *,
    everything: bool,
) -> list[LoopFindings]:
    """`runs`, a `harness` and `readings` stand in for an agent loop's own."""
    config = read_config(files)
    several = len(config.loops) > 1
    if runs is not None or harness:
        return [_of_agent(config.agent_loop(loop_name), files, runs, harness, readings, everything, several)]
    return [
        _of_ranker(loop, files, everything)
        if isinstance(loop, RankerConfig)
        else _of_agent(loop, files, None, {}, None, everything, several)
        for loop in ([config.loop(loop_name)] if loop_name else config.loops.values())
    ]


def _of_agent(
    config: AgentConfig,
    files: Files,
    given: list[Run] | None,
    harness: Mapping[str, str],
    readings: Readings | None,
    everything: bool,
    name_loop: bool,
) -> LoopFindings:
    from hillclimb.agent.findings.display import display
    from hillclimb.agent.workspace import AgentWorkspace

    space, warnings = AgentWorkspace(config, files), []
    if readings:
        space.readings = readings
    runs = space.runs if given is None else given
    if given is None:
        warnings = space.harness_warnings() + space.warnings()
        warnings += [f"No run is recorded in {config.sources}. {space.how_to_add}"] * (not runs)
    found = space.find(runs, harness, are_recorded=given is None)
    mute = f"hillclimb findings{f' --loop {config.name}' * name_loop} --mute KEY" if given is None else None
    heading, *lines = display(runs, found, everything=everything, mute_command=mute)
    data = {"loop": config.name, "runs": len(runs), "findings": found}
    return LoopFindings(data, [f"{config.name}: {heading}", *lines], warnings)


def _of_ranker(config: RankerConfig, files: Files, everything: bool) -> LoopFindings:
    from hillclimb.ranker.findings import display, survey
    from hillclimb.ranker.workspace import RankerWorkspace

    space = RankerWorkspace(config, files)
    found = survey(space).findings
    data = {"loop": config.name, "runs": space.traces.runs, "findings": found}
    return LoopFindings(data, display(space, found, everything=everything), space.warnings())
