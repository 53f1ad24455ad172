"""A ranker loop's three readiness questions."""

import shlex

from hillclimb import globs
from hillclimb.base import Base
from hillclimb.gates.readiness import Answer, Readiness, enough_runs, traces_committed
from hillclimb.ranker.findings import look_first
from hillclimb.ranker.workspace import Workspace
from hillclimb.text import count
from hillclimb.traces.verdicts import folder


def readiness(base: Base, space: Workspace, uncommitted: list[str]) -> Readiness:
    config, traces = space.config, space.traces
    runs, lacks_history = traces.runs, False
    if traces.files == 1 and runs <= 1:  # one state file that grows in place
        runs, lacks_history = base.repo.count_versions(base.commit, space.trace_paths[0]), base.repo.is_shallow()
    answers = (
        enough_runs(runs, config.ready.runs, lacks_history=lacks_history),
        traces_committed(config.traces, traces.files, globs.select(uncommitted, config.traces)),
    )
    overrides = sum(item.overridden for item in traces.items)
    ok = overrides >= config.ready.overrides
    unjudged = () if ok else [item for item in traces.items if item.bucket == config.catch_all and not item.human]
    suggested = look_first(unjudged) if all(answer.ok for answer in answers) else ()
    command = [
        "hillclimb override",
        *([f"--loop {config.name}"] if len(base.config.loops) > 1 else []),
        shlex.quote(suggested[0].id) if suggested else "ID",
        'BUCKET --because "words from its text"',
    ]
    fix = f"Record one with `{' '.join(command)}`, and commit .hillclimb/."
    if waiting := globs.select(uncommitted, [folder(config.name)]):
        fix = f"Commit the {count(len(waiting), 'verdict')} in {folder(config.name)}."
    verdicts = Answer(
        "verdicts",
        "Has a person called one differently?",
        ok,
        f"{count(overrides, 'override')} of {config.ready.overrides} needed",
        None if ok else fix,
    )
    return Readiness((*answers, verdicts), suggested)
