"""Read the runs that have not been read, the most telling first, for as long as the budget allows."""

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import msgspec
from msgspec.structs import replace

from hillclimb.agent.findings.finding import RunFinding, grouped
from hillclimb.agent.fixes import broken
from hillclimb.agent.reader import group, instructions, read, rules
from hillclimb.agent.reader.readings import Answer, Question, Readings, answer_key, is_faulted
from hillclimb.agent.runs import transcript
from hillclimb.agent.runs.run import Run
from hillclimb.budget import Budget
from hillclimb.deadline import OutOfTimeError
from hillclimb.errors import AbortError
from hillclimb.services.model.call import BadReplyError, ModelError, OutOfBudgetError
from hillclimb.services.model.client import Model, identity
from hillclimb.text import count
from hillclimb.types import Kept, Spend, digest

if TYPE_CHECKING:
    from hillclimb.agent.workspace import AgentWorkspace

log = logging.getLogger("hillclimb.progress")

PROMPT_TOKENS = 13_000  # for one run, with its instructions
COST = f"A long one takes about {PROMPT_TOKENS:,} tokens."
_INSTRUCTIONS = 0.22  # their share of that
_BAD_IN_A_ROW = 2


class Progress(NamedTuple):
    read: int
    left: int
    misquoted: int = 0
    error: AbortError | None = None  # that stopped it

    @property
    def summary(self) -> str:
        left = f", and {self.left:,} {'is' if self.left == 1 else 'are'} left to read" * bool(self.left)
        dropped = f" Dropped for a false quotation: {count(self.misquoted, 'observation')}." * bool(self.misquoted)
        return f"The model read {count(self.read, 'run')}{left}.{dropped}"


class Reader:
    """Adds to `readings`, and to what the budget keeps. `texts` are the agent's instructions."""

    def __init__(
        self,
        model: Model,
        budget: Budget,
        readings: Readings,
        texts: Mapping[str, str],
        space: "AgentWorkspace | None",
        questions: Sequence[Question] = (),
        clean: Callable[[str], str] = str,
    ) -> None:
        self._model, self._budget, self._readings = model, budget, readings
        self._texts, self._space, self._questions = texts, space, questions
        self._clean = clean  # takes held-out tasks out of a question
        self._most = transcript.CHARACTERS_PER_TOKEN * model.config.context_tokens
        self._room = min(self._most, transcript.CHARACTERS_PER_TOKEN * PROMPT_TOKENS)

    def waiting(self, runs: Sequence[Run]) -> list[Run]:
        return [
            run
            for run in runs
            if (self._readings.is_unread(run) or self._readings.unanswered(run, self._questions))
            and any(step.role in ("assistant", "tool") for step in run.steps)
            and self._attempt(run) not in self._readings.unusable
        ]

    def read_all(self, runs: Sequence[Run], findings: Callable[[], Sequence[RunFinding]], *, spare: Spend) -> Progress:
        """`findings` help to tell which runs are telling. `spare` is left in the budget."""
        waiting, done, misquoted, bad, error = self.waiting(runs), 0, 0, 0, None
        queue = _most_telling(waiting, findings()) if waiting else []
        last_call = self._budget.spent.model_calls + self._model.config.max_reads  # a cached answer is no call
        deadline = self._budget.deadline
        spare_seconds = deadline.left / 2  # for the grouping, and for a fix
        try:
            for run in queue:
                request = self._request(run, self._readings.unanswered(run, self._questions))
                # One call is kept for the grouping.
                is_affordable = self._leaves(spare + Spend(model_calls=1), request.system, request.prompt)
                if (
                    self._budget.spent.model_calls >= last_call
                    or not is_affordable
                    or (done and deadline.left < spare_seconds)
                ):
                    break
                log.info("reading run %s", run.id)
                try:
                    misquoted += self._read(run, request)
                    done, bad = done + 1, 0
                except BadReplyError:
                    self._keep("unusable", self._attempt(run), None)
                    if (bad := bad + 1) == _BAD_IN_A_ROW or (run is queue[-1] and not done):
                        raise
            self._group(runs, spare)
        except (ModelError, BadReplyError, OutOfBudgetError) as stopped:
            error = stopped
        except OutOfTimeError as late:
            raise OutOfTimeError(f"{Progress(done, len(self.waiting(runs))).summary} {late}") from None
        return Progress(done, len(self.waiting(runs)), misquoted, error)

    def draft_rules(self, runs: Sequence[Run], *, spare: Spend) -> None:
        """Once for each version of the instructions. May raise ModelError."""
        if not (texts := self.undrafted(runs)):
            return
        assert self._space
        search = self._space.search
        understood = [f"{rule.line.text} (on {rule.name})" for rule in broken.stated(search.recorded, search.project)]
        request = rules.request(texts, understood, runs, self._most // 2)
        if self._leaves(spare, request.system, request.prompt):
            log.info("reading the instructions' rules")
            try:
                drafts = request.drafts(
                    self._model.ask(system=request.system, prompt=request.prompt, reply=rules.Reply)
                )
            except BadReplyError:
                drafts = ()
            self._keep("rules", digest(texts)[:24], drafts)

    def undrafted(self, runs: Sequence[Run]) -> dict[str, str]:
        """The files whose rules a replay could check, unless the model has seen them as they are."""
        if self._space is None or not any(run.tool_calls for run in runs):
            return {}
        search = self._space.search
        paths = {
            path
            for name in {run.format for run in search.recorded.runs}
            for path in search.project.always_read_by(name)
        }
        texts = {path: text for path, text in search.project.texts.items() if path in paths and text.strip()}
        return {} if digest(texts)[:24] in self._readings.drafts else texts

    def ask_afresh(self, run: Run) -> list[Answer]:
        """The questions alone, without what people said of the run. Nothing is kept."""
        request = self._request(replace(run, complaints=()), self._questions, is_open=False)
        reply = self._model.ask(system=request.system, prompt=request.prompt, reply=read.Answered, afresh=True)
        return read.answers(run, reply, len(self._questions))

    def _request(self, run: Run, questions: Sequence[Question], *, is_open: bool = True) -> read.Request:
        had = instructions.of_run(run, self._texts, self._space)
        if not had and run.steps[0].role == "system":  # with no files, the trace may have the instructions itself
            had = {"system prompt": run.steps[0].text}
        shown = instructions.shown(had, int(self._room * _INSTRUCTIONS))
        is_open = is_open and self._readings.is_unread(run)
        asked = [Question(it.kind, self._clean(it.text)) for it in questions]
        return read.request(run, shown, asked, is_open=is_open, room=self._room, person_room=self._most // 2)

    def _read(self, run: Run, request: read.Request) -> int:
        """Returns how many observations it dropped."""
        questions = self._readings.unanswered(run, self._questions)
        reply = self._model.ask(system=request.system, prompt=request.prompt, reply=request.reply)
        if not isinstance(reply, read.Observed):
            for question, answer in zip(questions, read.answers(run, reply, len(questions)), strict=True):
                self._keep("answer", answer_key(run, question), answer)
        if isinstance(reply, read.Answered):
            return 0
        self._keep("reading", run.id, reading := read.reading(run, reply))
        return reading.misquoted

    def needs_grouping(self, runs: Sequence[Run]) -> bool:
        return group.Sorting.of(self._readings, runs).needs_model

    def _group(self, runs: Sequence[Run], spare: Spend) -> None:
        sorting, reply = group.Sorting.of(self._readings, runs), group.Reply([])
        if sorting.needs_model:
            if not self._leaves(Spend(model_calls=spare.model_calls), group.SYSTEM, sorting.prompt):
                return
            log.info("grouping %s", count(len(sorting.new), "observation"))
            reply = self._model.ask(system=group.SYSTEM, prompt=sorting.prompt, reply=group.Reply)
        for key, cause in sorting.causes(reply):
            self._keep("cause", key, cause)

    def _leaves(self, spare: Spend, system: str, prompt: str) -> bool:
        left, most = self._budget.left, self._model.most_tokens(system, prompt)
        return left.model_calls > spare.model_calls and left.tokens - most >= spare.tokens

    def _attempt(self, run: Run) -> str:
        """With other settings, a run that gave no usable reply is worth another try."""
        config = self._model.config
        return digest(run.id, len(run.steps), identity(config), config.reply_tokens, config.context_tokens)[:24]

    def _keep(self, what: str, key: str, value: object) -> None:
        kept = Kept(what, key, msgspec.to_builtins(value))
        self._readings.add(kept)
        self._budget.kept.append(kept)


def _most_telling(runs: Sequence[Run], findings: Sequence[RunFinding]) -> list[Run]:
    """Runs that are known to have gone wrong, then those in which a person stepped in. Each task takes its turn."""
    objections = grouped((run, it) for it in findings if it.kind == "correction" for run in it.runs)
    others = grouped((run, it) for it in findings if it.needs_fix and it.kind != "correction" for run in it.runs)

    def signs(run: Run) -> tuple[bool, float, str]:
        turns, errors = sum(map(transcript.is_person, run.steps)), sum(step.error for step in run.steps)
        score = 2 * len(objections.get(run.id, ())) + len(others.get(run.id, ())) / 2 + min(turns, 8) / 4
        return is_faulted(run), score + min(errors, 10) / 10 - 5 * (run.outcome == "pass"), run.at or ""

    ordered = sorted(runs, key=signs, reverse=True)
    by_task = grouped((run.task or run.id, run) for run in ordered)
    turn = {run.id: n for of_task in by_task.values() for n, run in enumerate(of_task)}
    return sorted(ordered, key=lambda run: (not is_faulted(run), turn[run.id]))
