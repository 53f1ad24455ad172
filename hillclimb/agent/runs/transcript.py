"""A run as text for a model, and the check that a quotation is really in it."""

from bisect import bisect
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import groupby
from typing import NamedTuple

import msgspec

from hillclimb.agent import tools
from hillclimb.agent.runs.run import Run, Step
from hillclimb.text.redaction import redact

CHARACTERS_PER_TOKEN = 3
_SHORTEST_QUOTE = 8
_SHORTEST, _LONGEST = 70, 6000  # characters of one step
_FOLDERS = 3  # parts of a long path
_ERROR = "error"
_NAMED = 6  # commands, in a stretch that is left out


class _Line(NamedTuple):
    head: str  # who speaks, or the call
    body: str
    share: float  # of the room, beside other steps

    def within(self, limit: float) -> str:
        """A call keeps more than its result, unless it is short."""
        limit = int(min(limit, _LONGEST)) if limit < float("inf") else len(self.head + self.body)
        head = _clip(self.head, max(limit * 2 // 3, limit - len(self.body)))
        return f"{head} {_clip(self.body, max(20, limit - len(head)))}".rstrip()


def render(run: Run, room: int, cited: Collection[int] = (), *, person_room: int = 0) -> str:
    """In about `room` characters. All that the person said stays whole, if that fits in `person_room`.

    Each step is clipped to its share. Where that would leave too little of it, a stretch is only summed up.
    """
    said = [n for n, step in enumerate(run.steps) if is_person(step)]
    turns = [*said, len(run.steps)]
    lines = [
        _Line(*_parts(step), 8 if n + 1 in cited else _share(step, turns[bisect(turns, n)] - n, n + 1, cited))
        for n, step in enumerate(run.steps)
    ]
    if (spoken := sum(len(lines[n].body) for n in said)) <= person_room:
        lines = [
            it._replace(share=float("inf")) if is_person(step) else it
            for it, step in zip(lines, run.steps, strict=True)
        ]
        room = max(room, spoken + room // 3)
    low, high = 0.01, float(_LONGEST * 8)
    for _ in range(14):
        middle = (low * high) ** 0.5
        low, high = (middle, high) if len(_written(run, lines, middle)) <= room else (low, middle)
    feedback = (f"A person's feedback: {redact(complaint)}" for complaint in run.complaints)
    return "\n".join([_written(run, lines, low), *feedback])


def is_person(step: Step) -> bool:
    """A subagent's user is another agent."""
    return step.role == "user" and step.agent is None


def _share(step: Step, until_turn: int, number: int, cited: Collection[int]) -> float:
    """What the agent did and said just before the person spoke again, or before the end, is what they answered."""
    if is_person(step):
        return 8
    if step.role == "system":
        share = 3.0 if step.is_interruption else 0.4
    elif step.role == "assistant":
        share = 3 if until_turn == 1 else 0.8
    elif step.error or step.block:
        share = 1.6
    elif tools.is_shell(step.tool or ""):
        share = 1.2
    else:
        share = 0.6 if tools.named_files(step.tool or "", step.input) else 0.8
    distance = min(until_turn, *(abs(number - it) for it in cited), 50)
    return share * (1 + 1 / (2 + distance)) / (4 if step.agent else 1)


def _written(run: Run, lines: Sequence[_Line], scale: float) -> str:
    parts = []
    for is_shown, group in groupby(range(len(lines)), lambda n: lines[n].share * scale >= _SHORTEST):
        numbers = list(group)
        if is_shown:
            parts += [f"[{n + 1}] {lines[n].within(lines[n].share * scale)}" for n in numbers]
        else:
            parts.append(f"[...] {_summed_up([run.steps[n] for n in numbers])}".rstrip())
    return "\n".join(parts)


def _summed_up(steps: Sequence[Step]) -> str:
    def name(step: Step) -> str:
        words = (tools.command_line(step.tool or "", step.input) or "").split()[:3]
        return " ".join(it for it in words if it.replace(":", "").replace("-", "").isalpha())[:30] or step.tool or ""

    times = Counter(name(step) for step in steps if step.tool)
    named = [f"{' '.join(it.split())}{f' x{n}' * (n > 1)}" for it, n in times.most_common(_NAMED)]
    return ", ".join([*named, *["others"] * (len(times) > _NAMED)])


def _parts(step: Step) -> tuple[str, str]:
    """On one line, so that no step can pose as another."""
    by = "subagent's " * bool(step.agent)
    head = f"{by}{step.role}:"
    if step.tool:
        given = tools.command_line(step.tool, step.input)
        if given is None:
            path = tools.text_argument(step.input, *tools.PATH_KEYS)
            rest = {key: value for key, value in step.input.items() if value != path} if path else step.input
            if path and path.count("/") > _FOLDERS and not step.error:  # where it worked, the rest says nothing
                path = "/".join(["...", *path.split("/")[-_FOLDERS:]])
            given = f"{path or ''} {msgspec.json.encode(rest).decode() if rest else ''}"
        head = f"{by}tool {step.tool} {given}"
    mark = f"->{f' ({step.block or _ERROR})' if step.block or step.error else ''} " if step.tool else ""
    return " ".join(redact(head).split()), " ".join(redact(mark + step.text).split())


def words_of(step: Step) -> str:
    """All of it, with a call's arguments as JSON."""
    text = f"{step.role}: {step.text}"
    if step.tool:
        mark = f" ({step.block or _ERROR})" if step.block or step.error else ""
        text = f"tool {step.tool} {msgspec.json.encode(step.input).decode()} ->{mark} {step.text}"
    return " ".join(redact(text).split())


def holds(run: Run, step: int, quote: str) -> bool:
    """Whether that step has these words. A few letters would be found anywhere, so they do not count."""
    if not 1 <= step <= len(run.steps):
        return False
    quote, cited = " ".join(quote.split()), run.steps[step - 1]
    is_telling = bool(quote) and (len(quote) >= _SHORTEST_QUOTE or quote == " ".join(cited.text.split()))
    return is_telling and (quote in " ".join(_parts(cited)) or quote in words_of(cited))


def _clip(text: str, limit: int) -> str:
    return text if len(text) <= limit + 7 else f"{text[: limit * 2 // 3]} [...] {text[-limit // 3 :]}"
