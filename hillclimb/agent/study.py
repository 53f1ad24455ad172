"""An agent loop's runs and harness, read for what they teach: all of it for people, part of it for a proposer."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property

import msgspec
from msgspec.structs import replace

from hillclimb.agent.eval.tasks import Tasks
from hillclimb.agent.findings import find
from hillclimb.agent.findings.finding import EVERY_FINDING, RunFinding
from hillclimb.agent.propose import interview
from hillclimb.agent.propose.exploring import EarlierRefusal, ExploringRuns, HeldOutFilter
from hillclimb.agent.results import Rationale
from hillclimb.agent.runs.run import Run
from hillclimb.agent.workspace import AgentWorkspace, harness_texts
from hillclimb.base import Base
from hillclimb.config import AgentConfig
from hillclimb.ledger.events import Declined, Looked
from hillclimb.ledger.history import History
from hillclimb.loop import Survey
from hillclimb.proof import receipt as receipts
from hillclimb.services.git.files import Files
from hillclimb.types import ChangeFingerprint, Finding

_FINDINGS = 10


class Study:
    def __init__(self, base: Base, config: AgentConfig) -> None:
        self.base, self.config = base, config
        self.space = AgentWorkspace(config, base.tree)

    @cached_property
    def harness(self) -> dict[str, str]:
        """By path, with the lessons file even if it is yet to be written."""
        texts = harness_texts(self.base.tree.read_all(self.base.harness_files(self.config)))
        return texts | ({self.config.lessons: texts.get(self.config.lessons, "")} if self.config.lessons else {})

    @cached_property
    def findings(self) -> list[RunFinding]:
        return self.find(self.space.runs)

    def survey(self) -> Survey:
        summaries = (
            Finding(
                f"{it.summary} {it.advice}".strip(),
                len(it.runs),
                tuple(f"{c.run} step {c.step}" if c.step else c.run for c in it.citations[:5]),
            )
            for it in self.findings[:_FINDINGS]
        )
        return Survey(len({run for it in self.findings for run in it.runs}), tuple(summaries))

    def exploring(
        self,
        tasks: Tasks,
        held_out: Collection[str],
        history: History,
        barred: Sequence[ChangeFingerprint],
        goals: Sequence[str],
    ) -> ExploringRuns:
        held_out_filter = HeldOutFilter(tasks, held_out)
        runs = held_out_filter.visible(self.space.runs)
        names = {run.id for run in runs}
        refusals = (
            EarlierRefusal(
                replace(it.fingerprint, lines=tuple(map(held_out_filter.clean, it.fingerprint.lines))),
                held_out_filter.clean(it.why),
            )
            for it in self._refusals(history, barred)
        )
        return ExploringRuns(
            harness=self.harness,
            runs={run.id: replace(run, expected=None) for run in runs},
            findings=tuple(self.find(runs) if held_out else self.findings),
            interviews=tuple(it for it in interview.stored(self.base.tree, self.config.name) if it.run in names),
            task_texts=held_out_filter.exploring_texts,
            held_out_failures=sum(run.outcome == "fail" and run.id not in names for run in self.space.runs),
            goals=tuple(map(held_out_filter.clean, (*self.base.config.goals, *self.config.goals, *goals))),
            refusals=tuple(refusals),
            has_eval=bool(tasks),
        )

    def find(self, runs: Sequence[Run]) -> list[RunFinding]:
        config = self.config
        return find(
            runs,
            harness=self.harness,
            harness_hash=self.base.hash(config.harness),
            checks=config.checks,
            checks_place=config.place("checks"),
            addressed=addressed(self.base.tree, config.name),
        )

    def _refusals(self, history: History, barred: Sequence[ChangeFingerprint]) -> list[EarlierRefusal]:
        """An eval's refusal comes with no detail, which would tell of the held-out tasks."""
        name = self.config.name
        comments = {event.fingerprint: event.reason for event in history.of(Declined, name) if event.reason}
        failed = [look for look in history.of(Looked, name) if look.outcome in ("rejected", "inconclusive")]
        by_eval = [
            EarlierRefusal(look.fingerprint, "the eval did not show a gain")
            for look in failed
            if look.fingerprint.lines
        ]
        by_eval += [
            EarlierRefusal(fingerprint, "it failed on the eval")
            for event in history.passes(name)
            for fingerprint in event.tried
        ]
        by_people = [
            EarlierRefusal(
                fingerprint,
                f"a reviewer declined it: {comments[fingerprint]}"
                if fingerprint in comments
                else "a person has decided on it",
            )
            for fingerprint in barred
        ]
        # Putting back what was taken out would start a cycle.
        removals = (
            fingerprint
            for fingerprint in barred
            if fingerprint.words and all(word.startswith("-") for word in fingerprint.words)
        )
        undoing = [
            EarlierRefusal(ChangeFingerprint(words=tuple(f"+{w[1:]}" for w in fingerprint.words)), "it was retired")
            for fingerprint in removals
        ]
        return [*by_eval, *undoing, *by_people]


def addressed(files: Files, loop: str) -> dict[str, set[str]]:
    """For each finding's key, the runs that showed it when a fix for it was proposed.

    A run that a fix was written from is answered whichever findings it is in, and is listed under EVERY_FINDING.
    """
    answered: defaultdict[str, set[str]] = defaultdict(set)
    for receipt in receipts.merged(files):
        if receipt.loop == loop and (fields := receipt.results.get("pitch")):
            rationale = msgspec.convert(fields, Rationale)
            answered[rationale.finding_key].update(rationale.runs)
            answered[EVERY_FINDING].update(
                quote.run for quote in rationale.evidence if not rationale.runs or quote.run in rationale.runs
            )
    return dict(answered)
