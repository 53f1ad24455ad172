"""ConsolidateLessons: the kind of proposal that shortens a file, and accounts for every entry of the old one."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from hillclimb.agent.edit.kind import EditHarness, proof_of
from hillclimb.agent.eval.compare import EvalComparison
from hillclimb.agent.eval.pending import GROUPS, Pending
from hillclimb.agent.lessons import shorten
from hillclimb.agent.lessons.entries import Entry, entries, is_prose
from hillclimb.agent.propose.exploring import explore
from hillclimb.agent.propose.proposer import before_asking_model
from hillclimb.agent.results import CandidateEdit, Fate, Results, Test, edit_type
from hillclimb.agent.runs.transcript import CHARACTERS_PER_TOKEN
from hillclimb.budget import Budget
from hillclimb.change import Change
from hillclimb.ledger.history import History
from hillclimb.loop import Judgement, Part, Proof, ProposeRequest, Stop
from hillclimb.proof.receipt import Receipt
from hillclimb.proposals.record import Record
from hillclimb.services.model.call import OutOfBudgetError
from hillclimb.services.model.client import Model
from hillclimb.text.decoding import decode, encode_like
from hillclimb.text.escape import code, folded, prose, table
from hillclimb.types import ChangeFingerprint

if TYPE_CHECKING:
    from hillclimb.agent.loop import AgentLoop

_PROPOSER = "consolidation"
_KEEP = "keep "  # begins the fingerprint of an entry that a reviewer wants as it is
_MOST_UNFOLDED = 10  # rows


def propose(loop: "AgentLoop", request: ProposeRequest) -> Proof | Stop:
    comparison, settings = loop.comparison(request.history), loop.base.config.model
    harness, lessons = loop.space.harness, loop.space.covered.lessons
    path = lessons or max(filter(is_prose, harness), key=lambda name: len(harness[name]), default="")
    if len(present := entries(path, harness.get(path, ""))) < 2:
        return Stop("nothing-found", f"{path or 'The harness'} has too few entries to shorten.")
    states = loop.audit.states(request.history)
    pending = Pending(comparison, request.budget, GROUPS) if comparison and settings else None
    groups = _kept_groups(pending) or _ask_for_groups(loop, request, present, states)
    if isinstance(groups, Stop):
        return groups

    keep = {word.removeprefix(_KEEP) for it in request.barred for word in it.words if word.startswith(_KEEP)}

    def shortened(by: Sequence[shorten.Group]) -> tuple[shorten.Shorter, Change]:
        shorter = shorten.shorten(path, harness[path], by, states, across_sections=path == lessons, keep=keep)
        return shorter, Change({path: encode_like(loop.base.tree.read(path) or b"", shorter.text)})

    sound: list[shorten.Group] = []
    for group in groups:
        if not loop.objection(shortened([*sound, group])[1], _PROPOSER):
            sound.append(group)
    shorter, change = shortened(sound)
    if objection := loop.objection(change, _PROPOSER):
        return Stop("nothing-found", f"The shorter {path} is refused. {objection}")
    if shorter.text == harness[path]:
        more = (
            "The model found nothing to merge." if settings else "Add a `model:` section to merge similar entries too."
        )
        return Stop("nothing-found", f"{path} has no exact duplicate. {more}")
    if any(change.fingerprint(loop.base.tree).resembles(fingerprint) for fingerprint in request.barred):
        return Stop(
            "nothing-found",
            f"The shorter {path} is nearly the same as a change that a person has already decided on.",
        )
    kind = edit_type(change, loop.base.tree)
    if pending:
        pending.keep(sound, [change], "no-loss")
    measured = (
        comparison.measure(change, comparison.test_for_chosen(), request.budget, claim="no-loss")
        if comparison
        else None
    )
    if pending and isinstance(measured, Stop) and measured.outcome != "held":
        pending.drop()
    results = Results(kind=kind, claim="no-loss", fates=shorter.fates)
    return proof_of(
        CandidateEdit("consolidation", change, kind, _PROPOSER),
        measured,
        request.budget,
        results,
        kind=ConsolidateLessons.name,
    )


def _kept_groups(pending: Pending | None) -> list[shorten.Group]:
    """The model's answer to an earlier `consolidate`, whose test is unfinished."""
    if found := pending and pending.find():
        with suppress(msgspec.ValidationError):
            return msgspec.convert(found.value, list[shorten.Group])
    return []


def _ask_for_groups(
    loop: "AgentLoop", request: ProposeRequest, present: Sequence[Entry], states: Mapping[str, str]
) -> list[shorten.Group] | Stop:
    if (settings := loop.base.config.model) is None:
        return []
    if stop := before_asking_model(loop, request, "no-loss"):
        return stop
    room = CHARACTERS_PER_TOKEN * min(settings.context_tokens, request.budget.left.tokens // 5)
    model = Model(settings, loop.base.tree.repo, request.budget)
    try:
        return shorten.ask(model, present, states, explore(loop, request), room).groups
    except OutOfBudgetError as error:
        return Stop("held", str(error), "model-budget")


class ConsolidateLessons(EditHarness):
    name = "consolidate-lessons"

    def judge(self, change: Change, history: History) -> Judgement:
        judgement, fates = super().judge(change, history), self.results.fates
        kept = sum(it.fate == "kept" for it in fates)
        rewritten = len({it.into for it in fates if it.fate in ("merged", "settled")})
        return replace(judgement, title=f"Shorten {min(change.files)} from {len(fates)} entries to {kept + rewritten}")

    def record(self, receipt: Receipt) -> Record:
        written = super().record(receipt)
        return replace(written, sections={"Every entry": _account(self.results.fates)} | written.sections)

    def parts(self, change: Change) -> list[Part]:
        changed = dict.fromkeys(it.entry for it in self.results.fates if it.fate != "kept")
        return [Part(entry, ChangeFingerprint(words=(_KEEP + entry,))) for entry in changed]

    def without(
        self, labels: Collection[str], receipt: Receipt, change: Change, history: History, budget: Budget
    ) -> Proof | Stop | None:
        path, fates = receipt.files[0], self.results.fates
        text = self.space.harness.get(path, "")
        if [it.text for it in entries(path, text)] != [it.entry for it in fates]:
            return Stop("held", f"{path} has changed since. The next pass looks at this proposal again.")
        groups: dict[object, shorten.Group] = {}
        for number, it in enumerate(fates, 1):
            if it.fate in ("merged", "settled", "dropped"):
                groups.setdefault(it.into or number, shorten.Group([], it.fate, it.into, it.why)).entries.append(number)
        keep = {*labels, *(receipt.revision.dropped if receipt.revision else ())}
        is_lessons = path == self.space.covered.lessons
        shorter = shorten.shorten(path, text, list(groups.values()), {}, across_sections=is_lessons, keep=keep)
        if shorter.text == text:
            return None
        rest = Change({path: encode_like(self.tree.read(path) or b"", shorter.text)})
        results = replace(self.results, kind=edit_type(rest, self.tree), fates=shorter.fates)
        return ConsolidateLessons(self.loop, results).prove_again(receipt, rest, history, budget)

    def _misfit(self, change: Change) -> str | None:
        return (
            super()._misfit(change)
            if self._accounts_for(change)
            else "The list of what happened to each entry does not match the change."
        )

    def _accounts_for(self, change: Change) -> bool:
        """Whether the fates list the old file's entries, and lead to exactly the new one's."""
        (path, data), *others = change.files.items()
        old = [entry.text for entry in entries(path, self.space.harness.get(path, ""))]
        new = {entry.text for entry in entries(path, decode(path, data or b""))}
        led_to = {it.entry if it.fate == "kept" else it.into for it in self.results.fates} - {""}
        return not others and [it.entry for it in self.results.fates] == old and led_to == new

    def _test_again(self, comparison: EvalComparison) -> Test:
        return comparison.test_for_chosen()

    def _what_was_tried(self, change: Change) -> str:
        return f"Tried a shorter {min(change.files)}."


def _account(fates: Sequence[Fate]) -> str:
    tally = ", ".join(f"{number:,} {fate}" for fate, number in Counter(it.fate for it in fates).most_common())
    rows = [
        [code(it.entry, 200), it.fate, code(it.into, 300) if it.into else "", prose(it.why)]
        for it in sorted(fates, key=lambda it: it.fate == "kept")
    ]
    body = table(["entry", "what happened", "new text", "the model's reason (not evidence)"], rows)
    return f"{tally}.\n\n{body if len(rows) <= _MOST_UNFOLDED else folded('Each entry', body)}"
