"""The parts of a harness that can be taken out, and each one's standing from the runs with and without it."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from hillclimb.agent.eval.judge import Judge
from hillclimb.agent.eval.wording import margin
from hillclimb.agent.harness import structure
from hillclimb.agent.lessons.entries import Entry, entries, is_prose, without
from hillclimb.change import Change
from hillclimb.proof.paired import decision, scores
from hillclimb.proof.paired.scores import Conclusion, EvalPlan, Pair
from hillclimb.proof.stats import ALPHA
from hillclimb.text import count
from hillclimb.types import Claim, Standing, Worth


class Part(Struct, frozen=True):
    subject: str
    place: str
    removal: Change


class Parts:
    def __init__(self, judge: Judge, harness: Mapping[str, str]) -> None:
        # The lessons file may be yet to be written.
        raw = dict(judge.base.tree.read_all(sorted(harness.keys() & judge.base.tree.entries.keys())))
        # A file in another encoding would come back changed in every line.
        self._prose = {p: harness[p] for p in raw if is_prose(p) and raw[p].endswith(harness[p].encode())}
        self._byte_order_marks = {path: raw[path].removesuffix(text.encode()) for path, text in self._prose.items()}
        self._covered = judge.base.harness(judge.loop)
        found = (entry for path, text in self._prose.items() for entry in entries(path, text))
        self._entries = [entry for entry in found if self._may_go([entry])]
        self._files = [path for path in raw if not is_prose(path) and _is_optional(path, judge, harness)]

    def grains(self) -> list[list[Part]]:
        """Entries, sections, then files. Each list covers all that can be removed, the largest part first."""
        sections = [list(group) for _, group in groupby(self._entries, lambda entry: (entry.path, entry.section))]
        files = [list(group) for _, group in groupby(self._entries, lambda entry: entry.path)]
        optional = [Part("the whole file", path, Change({path: None})) for path in self._files]
        return [
            [self._part(group) for group in sorted(groups, key=_length, reverse=True)] + optional
            for groups in ([[entry] for entry in self._entries], sections, files)
        ]

    def none(self) -> Change:
        """The harness with all its prose emptied, and its optional files gone."""
        return Change({**dict.fromkeys(self._prose, b""), **dict.fromkeys(self._files)})

    def _may_go(self, group: Sequence[Entry]) -> bool:
        """Given that all but its last entry may. Most entries hold nothing to lose, and the check parses the file."""
        if not structure.may_hold_any(group[-1].text):
            return True
        return not structure.objection(self._covered, self._removal(group), "ablate")

    def _removal(self, group: Sequence[Entry]) -> Change:
        path = group[0].path
        return Change({path: self._byte_order_marks[path] + without(self._prose[path], group).encode()})

    def _part(self, whole: Sequence[Entry]) -> Part:
        group = [whole[0]]
        for entry in whole[1:]:  # where several hold one variable, the last of them stays
            if self._may_go([*group, entry]):
                group.append(entry)
        first = group[0]
        name = first.section if first.section and first.section == group[-1].section else first.path
        subject = f"{name} ({count(len(group), 'entry', 'entries')})" if len(group) > 1 else first.text
        return Part(subject, first.place, self._removal(group))


def _length(group: Sequence[Entry]) -> int:
    return sum(len(entry.text) for entry in group)


def _is_optional(path: str, judge: Judge, harness: Mapping[str, str]) -> bool:
    """Whether only a wildcard brings the file in. What is named somewhere is likely to be loaded by that name."""
    others = (text for other, text in harness.items() if other != path)
    stem = PurePosixPath(path).stem
    links = judge.base.harness(judge.loop).links.values()
    return not any(stem in text for text in (*judge.loop.harness, judge.settings.run or "", *links, *others))


def surveyed(part: Part, pairs: Sequence[Pair], no_loss: EvalPlan, among: int, is_noticed: bool) -> Standing:
    """`among` parts had the same chance to look helpful. No survey refutes one: that takes fresh runs.

    `is_noticed` is whether the eval has told the harness from an empty one.
    """
    standing = _unsettled(part, pairs, no_loss.max_loss)
    trials = count(len(pairs), "trial")
    if scores.too_many_broken(pairs):
        return replace(standing, worth=None, detail=f"Too many of {trials} broke without it to say what it is worth.")
    reversed_pairs = [Pair(pair.task, pair.round, pair.after, pair.before) for pair in pairs]
    if decision.fixed_p_value(replace(no_loss, max_loss=0), reversed_pairs) <= ALPHA / among:
        return replace(standing, state="confirmed", detail=f"It helps: the score fell without it, in {trials}.")
    if decision.fixed_p_value(no_loss, pairs) <= ALPHA:
        if not is_noticed:
            return replace(standing, detail=f"No loss in {trials}, but the eval has not noticed an emptied harness.")
        return replace(standing, state="dormant", detail=f"{trials} without it show that {margin(no_loss.max_loss)}.")
    return standing


def retested(part: Part, conclusion: Conclusion, claim: Claim, max_loss: float) -> Standing:
    """The suspect's standing, from the fresh runs alone."""
    standing = _unsettled(part, conclusion.pairs, max_loss)
    trials = count(len(conclusion.pairs), "fresh trial")
    if conclusion.grade and claim == "harm":
        return replace(standing, state="refuted", detail=f"It does harm: the score rose without it, in {trials}.")
    if conclusion.grade:
        return replace(standing, state="dormant", detail=f"{trials} without it show that {margin(max_loss)}.")
    if conclusion.why == "harm":
        return replace(standing, state="confirmed", detail=f"It helps: the score fell without it, in {trials}.")
    if conclusion.why in ("check-worse", "task-regressed"):
        return replace(standing, detail=f"A check or a task did worse without it, in {trials}.")
    return standing


def _unsettled(part: Part, pairs: Sequence[Pair], max_loss: float) -> Standing:
    found = scores.estimate(scores.complete(pairs))
    worth = Worth(found.before - found.after, -found.high, -found.low) if found else None
    trials = count(len(pairs), "trial")
    if worth and (worth.low > 0 or worth.high < 0):  # the test is stricter than the interval
        detail = f"It looks {'helpful' if worth.low > 0 else 'harmful'}, but {trials} are too few to be sure."
    else:
        detail = f"{trials} are too few to show that it helps or harms, or that {margin(max_loss)} without it."
    return Standing(subject=part.subject, place=part.place, state="probation", detail=detail, worth=worth)
