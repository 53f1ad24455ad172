"""An agent loop's runs and harness, read for what they teach: all of it for people, part of it for a proposer."""

from collections.abc import Collection, Sequence
from functools import cached_property

from msgspec.structs import replace

from hillclimb.agent import interview, provenance
from hillclimb.agent.eval.tasks import Tasks
from hillclimb.agent.findings import find
from hillclimb.agent.findings.finding import RunFinding
from hillclimb.agent.harness_text import harness_texts
from hillclimb.agent.propose.exploring import Censor, Exploring, Refusal
from hillclimb.agent.workspace import Workspace
from hillclimb.base import Base
from hillclimb.config import AgentConfig
from hillclimb.ledger.events import Declined, Looked
from hillclimb.ledger.history import History
from hillclimb.loop import Survey
from hillclimb.traces.runs.run import Run
from hillclimb.types import Finding, Gist

_FINDINGS = 10


class Study:
    def __init__(self, base: Base, config: AgentConfig) -> None:
        self.base, self.config = base, config
        self.space = Workspace(config, base.tree)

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
        self, tasks: Tasks, held_out: Collection[str], history: History, barred: Sequence[Gist], goals: Sequence[str]
    ) -> Exploring:
        censor = Censor(tasks, held_out)
        runs = censor.visible(self.space.runs)
        names = {run.id for run in runs}
        refusals = (
            Refusal(replace(it.gist, lines=tuple(map(censor.clean, it.gist.lines))), censor.clean(it.why))
            for it in self._refusals(history, barred)
        )
        return Exploring(
            harness=self.harness,
            runs={run.id: replace(run, expected=None) for run in runs},
            findings=tuple(self.find(runs) if held_out else self.findings),
            interviews=tuple(it for it in interview.stored(self.base.tree, self.config.name) if it.run in names),
            task_texts=censor.exploring_texts,
            held_out_failures=sum(run.outcome == "fail" and run.id not in names for run in self.space.runs),
            goals=tuple(map(censor.clean, (*self.base.config.goals, *self.config.goals, *goals))),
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
            addressed=provenance.addressed(self.base.tree, config.name),
        )

    def _refusals(self, history: History, barred: Sequence[Gist]) -> list[Refusal]:
        """An eval's refusal comes with no detail, which would tell of the held-out tasks."""
        name = self.config.name
        comments = {event.gist: event.reason for event in history.of(Declined, name) if event.reason}
        failed = [look for look in history.of(Looked, name) if look.outcome in ("rejected", "inconclusive")]
        by_eval = [Refusal(look.gist, "the eval did not show a gain") for look in failed if look.gist.lines]
        by_eval += [Refusal(gist, "it failed on the eval") for event in history.passes(name) for gist in event.tried]
        by_people = [
            Refusal(
                gist, f"a reviewer declined it: {comments[gist]}" if gist in comments else "a person has decided on it"
            )
            for gist in barred
        ]
        # Putting back what was taken out would start a cycle.
        removals = (gist for gist in barred if gist.words and all(word.startswith("-") for word in gist.words))
        undoing = [Refusal(Gist(words=tuple(f"+{w[1:]}" for w in gist.words)), "it was retired") for gist in removals]
        return [*by_eval, *undoing, *by_people]
