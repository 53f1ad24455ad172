"""Count each step of a session once, by its `uid`, however many files or sessions hold a copy of it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from hillclimb.agent.runs.run import UNKNOWN_TOOL, Run, Step


def has_uids(run: Run) -> bool:
    return bool(run.steps) and all(step.uid for step in run.steps)


def united(copies: Sequence[Run]) -> Run:
    """One session from its files, which may repeat, overlap or follow each other, or hold one subagent each."""
    main = sorted(filter(_has_main_thread, copies), key=lambda copy: -len(copy.steps))
    side = sorted((copy for copy in copies if not _has_main_thread(copy)), key=lambda copy: (copy.at or "", copy.path))
    steps: dict[str | None, Step] = {}
    times: dict[str | None, str] = {}
    for copy in main:
        now = ""
        for step in copy.steps:
            if step.uid in steps:
                steps[step.uid], now = _fuller(steps[step.uid], step), max(now, times[step.uid])
            else:
                now = max(now, step.at) if step.at and not step.agent else now
                steps[step.uid], times[step.uid] = step, now
    threads: defaultdict[str | None, list[str | None]] = defaultdict(list)
    for step in (step for copy in side for step in copy.steps):
        if step.uid not in steps:
            steps[step.uid] = step
            threads[step.agent].append(step.uid)
        elif steps[step.uid].agent == step.agent:  # otherwise an aside replays the conversation that it is about
            steps[step.uid] = _fuller(steps[step.uid], step)
    ordered = [steps[uid] for uid in sorted(times, key=times.__getitem__)]
    whole = _with_subagents(ordered, ([steps[uid] for uid in thread] for thread in threads.values()))
    copies = main or side
    last = next((copy for copy in copies if ordered and copy.steps[-1].uid == ordered[-1].uid), copies[0])
    start = min(filter(None, (copy.at for copy in copies)), default=None)
    return _with_steps(replace(copies[0], at=start, status=last.status), whole)


def without_inherited(runs: list[Run]) -> list[Run]:
    """A fork or a resumed session opens with a copy of an older one's steps, which stay with the older one."""
    sessions = [index for index, run in enumerate(runs) if has_uids(run)]
    openings = {runs[index].steps[0].uid for index in sessions}
    holders = Counter(step.uid for index in sessions for step in runs[index].steps if step.uid in openings)
    related = [index for index in sessions if any(holders.get(step.uid, 0) > 1 for step in runs[index].steps)]
    holders = Counter(step.uid for index in related for step in runs[index].steps)

    def age(index: int) -> tuple[str, str, int, str]:
        run = runs[index]
        parting = next((step.at for step in run.steps if step.at and holders[step.uid] == 1), "")
        return run.at or "", parting, len(run.steps), run.id

    runs = list(runs)
    own: dict[int, list[Step]] = {}
    places: dict[tuple[str | None, str | None], tuple[int, int]] = {}  # the run that keeps a step, and where
    for index in sorted(related, key=age):
        steps = own[index] = []
        for step in runs[index].steps:
            if steps or (place := places.get((step.uid, step.tool))) is None:
                places.setdefault((step.uid, step.tool), (index, len(steps)))
                steps.append(step)
                continue
            keeper, position = place
            if step.text and not own[keeper][position].text:  # the result came after the older one's last copy
                own[keeper][position] = step
            runs[index] = replace(runs[index], continues=runs[keeper].id)
    for index, steps in own.items():
        run = runs[index]
        start = next((step.at for step in steps if step.at), run.at) if len(steps) < len(run.steps) else run.at
        runs[index] = _with_steps(replace(run, at=start), steps)
    return [run for index, run in enumerate(runs) if run.steps or index not in own]


def _has_main_thread(run: Run) -> bool:
    return any(step.agent is None for step in run.steps)


def _fuller(step: Step, other: Step) -> Step:
    """What two sights of one step say together."""
    if step == other:
        return step
    call = other if step.tool == UNKNOWN_TOOL else step  # a file may begin between a call and its result
    # Only a later copy has the result, or knows that a request was rewound.
    later = max(step, other, key=lambda it: (it.role != "user", bool(it.text), it.error))
    tokens = max(filter(None, (step.tokens, other.tokens)), default=None)
    return replace(later, tool=call.tool, input=call.input, agent=call.agent, at=step.at or other.at, tokens=tokens)


def _with_subagents(steps: list[Step], threads: Iterable[list[Step]]) -> list[Step]:
    """A subagent's steps follow those that it took before, or else the call that gave it its prompt."""
    latest = {step.agent: index for index, step in enumerate(steps)}
    prompts = {step.prompt: index for index, step in enumerate(steps)}
    after: defaultdict[int, list[Step]] = defaultdict(list)
    for thread in threads:
        after[latest.get(thread[0].agent, prompts.get(thread[0].text, len(steps)))] += thread
    return [it for index, step in enumerate(steps) for it in (step, *after.get(index, ()))] + after[len(steps)]


def _with_steps(run: Run, steps: Sequence[Step]) -> Run:
    if (steps := tuple(steps)) == run.steps:
        return run
    tokens = [step.tokens for step in steps if step.tokens]
    is_metered = bool(tokens) or run.input_tokens is not None
    return replace(
        run,
        steps=steps,
        tool_calls=sum(step.tool not in (None, UNKNOWN_TOOL) for step in steps),
        tool_errors=sum(step.error for step in steps),
        input_tokens=sum(pair[0] for pair in tokens) if is_metered else None,
        output_tokens=sum(pair[1] for pair in tokens) if is_metered else None,
    )
