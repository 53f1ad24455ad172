"""A subject that people keep raising when they stop the agent, far more than at other times."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache

from hillclimb.agent.findings.calls import action, calls, command
from hillclimb.agent.findings.corrections import own_words
from hillclimb.agent.findings.declines import topics
from hillclimb.agent.findings.finding import Occurrence, Place, RawFinding, grouped
from hillclimb.agent.runs.run import Run
from hillclimb.proof.stats import by_luck

_OPENING = 160  # the reason comes first
_RUNS = 3
_BEYOND_CHANCE = 0.005
_ANY = "*"
_TURN_TAKING = re.compile("wait|stop|pause|hold|hang|continue|proceed|resume|retry|again|actually|don|let|first")


def detect(runs: Sequence[Run]) -> Iterator[RawFinding]:
    turns = [(seen, _subjects(seen)) for run in runs for seen in _turns(run)]
    stops = [(name, seen, said) for seen, said in turns if (name := _stopped(seen)) is not None]
    if len(stops) < _RUNS:
        return
    usual = Counter(word for _, said in turns for word in said)
    sizes = Counter(name for name, _, _ in stops) + Counter({_ANY: len(stops)})
    commands = cache(lambda: _commands(runs))  # slow, and seldom needed
    mentions = grouped(((it, word), seen) for name, seen, said in stops for word in said for it in (name, _ANY))
    causes = []
    for (name, word), group in mentions.items():
        if len({seen.run.id for seen in group}) < _RUNS:
            continue
        if by_luck(len(group), usual[word], sizes[name], len(turns)) > _BEYOND_CHANCE:
            continue
        # The word must name something: a command that the agent runs, or what people speak of mostly at this stop.
        if word in commands() or (name != _ANY and 2 * len(group) > usual[word]):
            causes.append((-len(group), name == _ANY, word not in commands(), -len(word), word, name))
    taken: set[Place] = set()
    for *_, word, name in sorted(causes):
        if 2 * len(taken & (places := {seen.place for seen in mentions[name, word]})) < len(places):
            taken |= places
            did = "stopped the agent" if name == _ANY else f"refused `{name}`" if name else "interrupted the agent"
            yield RawFinding(
                kind="correction",
                about=("stopped", name, word),
                what=f"a person {did}, and spoke of the same thing",
                quote=word,
                severity=1.3,
                occurrences=mentions[name, word],
            )


def _commands(runs: Sequence[Run]) -> set[str]:
    return {word for run in runs for _, step in calls(run) if command(step) for word in action(step).split()}


def _turns(run: Run) -> Iterator[Occurrence]:
    for number, step in enumerate(run.steps, 1):
        if (words := own_words(step)) and not step.is_interruption:
            yield Occurrence(run, number, words)


def _subjects(seen: Occurrence) -> set[str]:
    opening = (seen.text or "")[:_OPENING]
    if opening.startswith("The user "):  # the agent's tool, speaking for a person who pressed a button
        return set()
    return {word for word in topics(opening) if not _TURN_TAKING.fullmatch(word)}


def _stopped(seen: Occurrence) -> str | None:
    """The action that the person had just refused, "" after a plain interruption, and None after neither."""
    name = None
    for index in range((seen.step or 0) - 2, -1, -1):
        if (step := seen.run.steps[index]).block == "refused":
            return action(step)
        if step.is_interruption:
            name = ""
        elif step.role != "system":
            break
    return name
