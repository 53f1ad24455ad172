"""The ranker loop, behind the protocol that a pass drives."""

import shlex
from functools import cached_property
from typing import TYPE_CHECKING

from hillclimb import config as configuration
from hillclimb.base import Base
from hillclimb.budget import Budget
from hillclimb.change import Change
from hillclimb.config import RankerConfig
from hillclimb.ledger.history import History
from hillclimb.loop import Proof, ProposalKind, ProposeRequest, Stop, Survey, typed, unknown_kind
from hillclimb.proof.receipt import Inputs, Receipt
from hillclimb.ranker import findings, formats
from hillclimb.ranker.items.verdicts import folder
from hillclimb.ranker.review import look_first, unanswered
from hillclimb.ranker.workspace import METHOD, Method, RankerWorkspace
from hillclimb.readiness import Answer, Readiness, enough_runs, traces_committed, unread
from hillclimb.services.git.files import is_data
from hillclimb.text import count, globs
from hillclimb.types import Question, Spend, Standing, digest

if TYPE_CHECKING:
    from hillclimb.ranker.audit.watch import KeywordAudit

_NO_ABLATION = (
    "`ablate` needs an eval, and a ranker loop has none. "
    "To check each keyword against people's verdicts, run `hillclimb audit`."
)


class RankerLoop:
    max_spend = max_proof_spend = Spend()

    def __init__(self, base: Base, config: RankerConfig, method: Method = METHOD) -> None:
        self.base, self.config = base, config
        self.space = RankerWorkspace(config, base.tree, method)

    def by_method(self, method: Method) -> "RankerLoop":
        return self if method == self.space.method else RankerLoop(self.base, self.config, method)

    @cached_property
    def inputs(self) -> Inputs:
        config = self.config
        imported = formats.dependencies(config, self.base.tree)
        judge = [config.ranker, config.select, config.catch_all, config.min_precision, config.unreviewed]
        # Only where they are set, so that the receipts of a loop without them keep their hash.
        calling = (config.run, config.args, config.returns, config.keywords, config.match == "all")
        return Inputs(
            harness=self.base.hash((*config.harness, *map(globs.literal, imported))),
            judge=digest(*judge, *(calling if any(calling) else ()), *sorted(config.fields)),
            cases=self.base.hash((*config.traces, *map(folder, config.names))),
        )

    def warnings(self) -> list[str]:
        return [*unread(self._uncommitted), *(self.space.warnings() if "traces" in vars(self.space) else ())]

    def readiness(self, history: History) -> Readiness:
        return readiness(self.base, self.space, self._uncommitted)

    def recall(self, history: History, goals: tuple[str, ...]) -> None:
        """A ranker loop pays for nothing."""

    def learn(self, request: ProposeRequest) -> None:
        return None

    def survey(self) -> Survey:
        survey = findings.survey(self.space)
        regressions = self.audit.regressions() if self.config.audit else ()
        return Survey(survey.residual, (*regressions, *survey.findings), len(regressions))

    def standings(self, history: History) -> list[Standing]:
        return self.audit.standings()

    def questions(self, history: History) -> list[Question]:
        return unanswered(self.space, history.questions(self.config.name))

    # The kinds are imported where they are used: they are most of the code, and a pass with nothing new needs none.

    def propose(self, request: ProposeRequest) -> Proof | Stop:
        from hillclimb.ranker.add_keywords import kind as add_keywords
        from hillclimb.ranker.audit import consolidate, retire

        match request.proposer:
            case "audit":
                return retire.propose(self, request)
            case "consolidate":
                return consolidate.propose(self, request)
            case "ablate":
                return Stop("nothing-found", _NO_ABLATION)
        if self.config.audit and isinstance(retirement := retire.propose(self, request), Proof):
            return retirement
        return add_keywords.propose(self, request, self.audit.questions() if self.config.audit else ())

    def prove(self, change: Change, history: History, budget: Budget) -> Proof:
        from hillclimb.ranker.add_keywords.kind import prove_patch

        return prove_patch(self, change, history)

    def objection(self, change: Change, proposer: str) -> str | None:
        return None  # a replay loads the changed ranker

    def kind_of(self, stored: Proof | Receipt) -> ProposalKind:
        from hillclimb.ranker.add_keywords.kind import AddKeywords
        from hillclimb.ranker.add_keywords.results import Replay
        from hillclimb.ranker.audit.consolidate import ConsolidateKeywords, Consolidation
        from hillclimb.ranker.audit.retire import RetireKeyword, Retirement

        match stored.kind:
            case AddKeywords.name:
                return AddKeywords(self, typed(stored.results, Replay))
            case RetireKeyword.name:
                return RetireKeyword(self, typed(stored.results, Retirement))
            case ConsolidateKeywords.name:
                return ConsolidateKeywords(self, typed(stored.results, Consolidation))
        raise unknown_kind(stored)

    @cached_property
    def audit(self) -> "KeywordAudit":
        from hillclimb.ranker.audit.watch import KeywordAudit

        return KeywordAudit(self.base, self.space)

    @cached_property
    def _uncommitted(self) -> list[str]:
        config = self.config
        read = (*config.traces, *map(folder, config.names), *config.harness, configuration.PATH)
        return [path for path in self.base.uncommitted(read) if is_data(path)]


def readiness(base: Base, space: RankerWorkspace, uncommitted: list[str]) -> Readiness:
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
        "Has a person corrected the ranker?",
        ok,
        f"{count(overrides, 'override')} ({config.ready.overrides} needed)",
        None if ok else fix,
    )
    return Readiness((*answers, verdicts), suggested)
