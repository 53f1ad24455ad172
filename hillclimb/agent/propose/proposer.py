"""Have a model fix a finding: interview the agent, write edits, vet them, and measure the best."""

import logging
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from hillclimb.agent.edit.kind import best_of
from hillclimb.agent.edit.revision import Revision
from hillclimb.agent.eval import wording
from hillclimb.agent.findings.finding import RunFinding
from hillclimb.agent.fixes import kind as fixes
from hillclimb.agent.fixes.recorded import Recorded
from hillclimb.agent.harness import structure
from hillclimb.agent.propose import interview, writer
from hillclimb.agent.propose.addressing import addressed_runs, headline
from hillclimb.agent.propose.diagnosis import Diagnosis, diagnose
from hillclimb.agent.propose.exploring import WITHHELD, ExploringRuns, explore
from hillclimb.agent.propose.vetting import Vetting
from hillclimb.agent.propose.writer import RefusedEditError
from hillclimb.agent.results import CandidateEdit, Quote, Rationale, edit_type
from hillclimb.agent.runs import transcript
from hillclimb.agent.runs.run import Run
from hillclimb.agent.workspace import AgentWorkspace
from hillclimb.base import Base
from hillclimb.budget import Budget
from hillclimb.change import Change
from hillclimb.config import AgentConfig, ModelConfig
from hillclimb.loop import Proof, ProposeRequest, Stop
from hillclimb.proof.split import stable_hash
from hillclimb.services.model.call import BadReplyError, OutOfBudgetError
from hillclimb.services.model.client import Model
from hillclimb.text.decoding import encode_like
from hillclimb.text.escape import one_line
from hillclimb.text.redaction import redact
from hillclimb.types import Claim

if TYPE_CHECKING:
    from hillclimb.agent.loop import AgentLoop

log = logging.getLogger("hillclimb.progress")

_INTERVIEW_ROOM = 20_000  # characters of the run, and as many of its instructions
_NOTHING = ("", "nothing", "none", "no", "n/a")
_NO_MODEL = (
    "With a `model:` section, a pass would interview the agent, write a small fix and prove it. "
    "Or edit the harness yourself, and test that with `git diff | hillclimb try --patch -`."
)


def _without_model(loop: "AgentLoop", request: ProposeRequest) -> str:
    decided = fixes.decided(loop, request)
    if first := next((it for it in loop.space.findings if it.key not in decided), None):
        return " ".join(filter(None, (first.summary, first.advice, _NO_MODEL)))
    return "For each finding that is left, a fix has already been merged or declined. `hillclimb status` lists them."


def propose(loop: "AgentLoop", request: ProposeRequest) -> Proof | Stop:
    comparison, settings = loop.comparison(request.history), loop.base.config.model
    if not loop.space.findings:
        return Stop("nothing-found", "The runs show no problem, apart from any that are minor, muted or addressed.")
    if not loop.space.harness:
        return Stop("not-ready", "No committed text file matches `harness:`. Correct it, or commit the files.")
    if settings is None:
        return Stop("nothing-found", _without_model(loop, request))
    exploring = explore(loop, request)
    if not exploring.findings and comparison and not comparison.are_many(comparison.held_out()):
        exploring = explore(loop, request, split=False)  # they were too few to test on
    if not exploring.findings and request.redo:
        return Stop("nothing-found", "The runs no longer show the problem that this edit was for.")
    if not exploring.findings:
        return Stop(
            "nothing-found",
            "Only runs of held-out tasks show a problem, and those are kept for testing a fix. "
            "Record runs of other tasks too.",
        )
    if stop := before_asking_model(loop, request, "gain"):
        return stop
    candidates = ModelProposer(exploring, loop.config, settings, loop.base, request.budget).candidates()
    if isinstance(candidates, Stop):
        return candidates
    if request.redo and not (candidates := [it for it in candidates if it.change != request.redo.change]):
        return Stop("nothing-found", "The model wrote the same edit again.")
    found = best_of(candidates, comparison, request.budget)
    if isinstance(found, Stop) and found.outcome == "rejected" and not found.tried:  # all failed the screening
        return replace(found, tried=tuple(candidate.change.fingerprint(loop.base.tree) for candidate in candidates))
    return found


def before_asking_model(loop: "AgentLoop", request: ProposeRequest, claim: Claim) -> Stop | None:
    """The model is not paid in a dry run, nor for an edit that could not be proved."""
    if request.budget.dry_run:
        return Stop("held", wording.dry_pass(request.budget.allowed, loop.config.eval), "dry-run")
    comparison = loop.comparison(request.history)
    return comparison.cannot_prove(claim, request.budget) if comparison else None


class ModelProposer:
    def __init__(
        self, exploring: ExploringRuns, config: AgentConfig, settings: ModelConfig, base: Base, budget: Budget
    ) -> None:
        self.exploring, self.config, self.settings, self.budget = exploring, config, settings, budget
        self.tree, self.covered = base.tree, base.harness(config)
        self.space = AgentWorkspace(config, base.tree, base)  # for its files; runs come from `exploring` alone
        self.model = Model(settings, base.repo, budget)
        affordable = min(settings.max_tokens, budget.left.tokens) // (config.interviews + 2)
        self.room = transcript.CHARACTERS_PER_TOKEN * min(settings.context_tokens, affordable)

    def candidates(self) -> list[CandidateEdit] | Stop:
        diagnosis = diagnose(self.exploring, self._interview, self.config.interviews)
        if not diagnosis.findings:
            return Stop(
                "nothing-found", "The agent disputed each finding, and a second reading of its runs agreed with it."
            )
        log.info("writing a fix")
        request = writer.request(self.exploring, diagnosis, self.config, self.room)
        try:
            reply = self.model.ask(system=request.system, prompt=request.prompt, reply=writer.Reply)
        except OutOfBudgetError as error:
            return Stop("held", str(error), "model-budget")
        accepted: dict[str, CandidateEdit] = {}
        refused = []
        # What takes nothing away comes last: a harness that only grows gets worse.
        for edit in sorted(reply.edits[: self.config.candidates], key=lambda edit: edit.action == "add"):
            try:
                candidate = self._vetted(edit, diagnosis, request.runs)
                accepted.setdefault(candidate.change.id(self.config.name, self.tree), candidate)
            except RefusedEditError as error:
                refused.append(_tidy(f'"{_tidy(edit.title, 80)}" {error}', 400).rstrip("."))
        if not accepted:
            said = (
                f"Every edit was refused: {'; '.join(refused)}." if refused else "The model saw no edit worth making."
            )
            note = f" Its note: {_tidy(reply.note, 400)}" if reply.note.strip() else ""
            return Stop("nothing-found", f"{diagnosis.findings[0].summary} {said}{note}")
        return [
            replace(it, rationale=it.rationale and replace(it.rationale, refused=tuple(refused)))
            for it in sorted(accepted.values(), key=lambda it: bool(it.rationale and it.rationale.doubts))
        ]

    def _interview(self, run: Run, finding: RunFinding) -> interview.Interview | None:
        """An interview is a luxury: it leaves a call for a second look and one for the fix, and may fail."""
        calls_left = min(self.budget.left.model_calls, self.settings.max_calls - self.budget.spent.model_calls)
        if calls_left < 3:
            return None
        log.info("interviewing run %s", run.id)
        harness = interview.harness_of(run, self.tree.repo, self.exploring.harness)
        try:
            held = interview.conduct(self.model, run, finding, harness, min(self.room // 2, _INTERVIEW_ROOM))
        except (BadReplyError, OutOfBudgetError):
            return None
        self.budget.kept.append(interview.to_keep(held))
        return held

    @cached_property
    def _recorded(self) -> Recorded:
        return Recorded(self.exploring.runs.values())

    def _vetted(self, edit: writer.Edit, diagnosis: Diagnosis, shown: list[Run]) -> CandidateEdit:
        if not 1 <= edit.finding <= len(diagnosis.findings):
            raise RefusedEditError("addresses no finding")
        finding = diagnosis.findings[edit.finding - 1]
        evidence = _checked(edit, finding, shown)
        changed = writer.apply(self.exploring.harness, edit.replacements)
        change = Change({path: encode_like(self.tree.read(path) or b"", text) for path, text in changed.items()})
        if objection := structure.objection(self.covered, change, "model"):
            raise RefusedEditError(f"would break {objection}")
        revision = Revision(change, self.space, self._recorded)
        vetting = Vetting(self.exploring, diagnosis, finding, revision, evidence, edit.absent)
        if objection := next(vetting.objections(self.config.max_growth), None):
            raise RefusedEditError(objection)
        if earlier := self.exploring.refusal_of(change.fingerprint(self.tree)):
            raise RefusedEditError(f"is nearly the same as an earlier edit ({earlier.why})")
        said = (it.interview.answers for it in diagnosis.complaints if it.interview.finding == finding.key)
        runs = addressed_runs(finding, revision, evidence)
        rationale = Rationale(
            title=_tidy(edit.title, 72),
            hypothesis=_tidy(edit.hypothesis, 500),
            finding=headline(finding, runs),
            finding_key=finding.key,
            runs=runs,
            other_runs=len(finding.runs) - len(runs),
            loosens="" if edit.loosens.strip(" .").lower() in _NOTHING else _tidy(edit.loosens, 300),
            doubts=tuple(_tidy(doubt, 300) for doubt in vetting.doubts()),
            absent=tuple(_tidy(path, 300) for path in edit.absent),
            redo=self.exploring.redo_hash,
            evidence=evidence,
            interviewed=tuple(dict.fromkeys(_tidy(f"{it.miss} {it.why}", 300) for it in said)),
            shown=tuple(sorted({stable_hash(run.task) for run in self.exploring.runs.values() if run.task})),
        )
        return CandidateEdit(rationale.title, change, edit_type(change, self.tree), "model", rationale)


def _checked(edit: writer.Edit, finding: RunFinding, shown: list[Run]) -> tuple[Quote, ...]:
    quotes = []
    for it in edit.evidence:
        if not (1 <= it.run <= len(shown) and transcript.holds(shown[it.run - 1], it.step, it.quote)):
            raise RefusedEditError("cites words that are not in the trace")
        if WITHHELD in it.quote:
            raise RefusedEditError("cites a part of the trace that was hidden from the model")
        quotes.append(Quote(shown[it.run - 1].id, it.step, " ".join(it.quote.split())[:300].rstrip()))
    if not any(quote.run in finding.runs for quote in quotes):
        raise RefusedEditError("cites no run that shows its finding")
    return tuple(sorted(quotes, key=lambda quote: quote.run not in finding.runs)[:6])


def _tidy(text: str, limit: int) -> str:
    return one_line(redact(text), limit)
