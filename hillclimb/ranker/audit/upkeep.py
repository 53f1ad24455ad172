"""The ranker loop's side of a pass, for proposals that take keywords out."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import msgspec

from hillclimb.base import Base
from hillclimb.change import Change
from hillclimb.ledger.history import History
from hillclimb.loop import Decision, Judgement, Proof, Stop, typed
from hillclimb.proof.receipt import Receipt
from hillclimb.proposals.record import Record
from hillclimb.ranker.audit import consolidate, retire, watch
from hillclimb.ranker.audit.consolidate import Consolidation, Dropped, consolidation_record, decide_consolidation
from hillclimb.ranker.audit.origins import Merges, identity, is_narrowing
from hillclimb.ranker.audit.retire import Retirement, decide_retirement, retirement_record
from hillclimb.ranker.audit.watch import AuditCriteria, Watch
from hillclimb.ranker.formats.base import NotUnderstoodError
from hillclimb.ranker.workspace import RankerWorkspace
from hillclimb.text import count
from hillclimb.types import GRADES, ChangeFingerprint, Finding, Grade, Standing

Results = Retirement | Consolidation


class Upkeep:
    def __init__(self, base: Base, space: RankerWorkspace) -> None:
        self._space, self._config, self._merges = space, space.config, Merges(base, space)
        self._floor = space.config.min_precision

    def standings(self) -> list[Standing]:
        return watch.standings(self._watches, self._config)

    def regressions(self) -> tuple[Finding, ...]:
        return tuple(watch.regression(it, self._floor) for it in self._refuted)

    def audit(self, barred: Sequence[ChangeFingerprint]) -> Proof | Stop:
        """Retire the worst refuted keyword that can be. One that cannot does not stand in the way of the next."""
        narrowings = [receipt.fingerprint for receipt in self._merges.receipts if is_narrowing(receipt)]
        kept = {
            identity(keyword)
            for fingerprint in barred
            if fingerprint not in narrowings
            for keyword in fingerprint.retired
        }
        obstacles = []
        for it in self._refuted:
            refuted = f"`{it.placed.keyword.label}` is refuted, but"
            if identity(it.placed.keyword) in kept:
                obstacles.append(f"{refuted} a person chose to keep it.")
                continue
            try:
                results = self._retire(it)
            except NotUnderstoodError as error:
                obstacles.append(f"{refuted} hillclimb cannot edit it ({error}): remove it yourself.")
                continue
            earned = decide(results, self._floor).grade
            if earned and GRADES.index(earned) >= GRADES.index(self._config.require):
                return self._proof(results)
            obstacles.append(
                f"{refuted} its removal cannot be graded {self._config.require} yet: judge more of its matches with "
                "`hillclimb review`."
            )
        return Stop("nothing-found", " ".join(obstacles) or self._all_clear())

    def consolidate(self, barred: Sequence[ChangeFingerprint]) -> Proof | Stop:
        offered = {word for fingerprint in barred for word in fingerprint.words}
        try:
            results = consolidate.consolidate(self._space, lambda it: _dropping(it) not in offered)
        except NotUnderstoodError as error:
            return Stop("nothing-found", f"hillclimb cannot edit {self._config.path} ({error}). Tidy it by hand.")
        if results.dropped:
            return self._proof(results)
        if not results.keywords:
            return Stop("nothing-found", self._all_clear())
        reason = f"Of {count(results.keywords, 'keyword')}, none is left to remove as a duplicate, redundant or unused."
        if results.distinct < watch.ENOUGH_ITEMS:
            reason += (
                f" Calling one unused takes {watch.ENOUGH_ITEMS} distinct items, and there are {results.distinct}."
            )
        return Stop("nothing-found", reason)

    def contradiction(self, receipt: Receipt, change: Change) -> str | None:
        then = _read(receipt.results)
        if isinstance(then, Consolidation):
            now = self._consolidate_again(then)
            return None if now and now.dropped == then.dropped and not now.moved else "new items need what it removes"
        if not (it := self._find(then)):
            return "new verdicts no longer show that the keyword is under the required precision"
        if then.narrowing:
            narrowing = retire.measure_narrowing(self._space, it, then.narrowing.phrase, then.narrowing.chosen_on)
            if not retire.narrowing_holds(it.verdicts, narrowing, self._floor):
                return "new verdicts say that the exception does not fix the keyword"
        return None

    def prove_again(self, receipt: Receipt, change: Change | None, history: History) -> Proof | None:
        now = self._measure_again(_read(receipt.results))
        return self._proof(now) if now else None

    def judge(self, proof: Proof, history: History) -> Judgement:
        return self._judge(proof.results, proof.change)

    def _judge(self, fields: dict[str, Any], change: Change) -> Judgement:
        results, criteria = _read(fields), msgspec.to_builtins(AuditCriteria(self._floor))
        try:
            is_measured = self._change(results) == change
        except NotUnderstoodError:
            is_measured = False
        unmeasured = Decision("aborted", "The change is not the edit that its results describe.")
        decision = decide(results, self._floor) if is_measured else unmeasured
        return Judgement(decision, title(results), criteria, fingerprint=_fingerprint(results))

    def record(self, receipt: Receipt) -> Record:
        return write(_read(receipt.results), typed(receipt.criteria, AuditCriteria).floor, receipt.grade)

    def recheck(self, receipt: Receipt, change: Change) -> Decision:
        if typed(receipt.criteria, AuditCriteria).floor != self._floor:
            return Decision(
                "aborted", "The receipt's required precision differs from `min_precision` in the base's configuration."
            )
        return self._judge(receipt.results, change).decision

    def rerun(self, receipt: Receipt, change: Change) -> tuple[bool, str]:
        then = _read(receipt.results)
        if not (now := self._measure_again(then)):
            return False, "the recorded items do not support this change"
        if differing := [field for field in then.__struct_fields__ if getattr(then, field) != getattr(now, field)]:
            return False, f"the replay differs from the receipt in: {', '.join(differing)}"
        return True, "the replay gives the same results"

    @cached_property
    def _watches(self) -> list[Watch]:
        return watch.watch(self._space, self._merges)

    @cached_property
    def _refuted(self) -> list[Watch]:
        """The one with most recent mistakes first."""
        mistakes = {it.position: watch.regression(it, self._floor).count for it in self._watches if it.alarm}
        return [self._watches[n] for n in sorted(mistakes, key=lambda n: -mistakes[n])]

    def _find(self, then: Retirement) -> Watch | None:
        return next((it for it in self._refuted if identity(it.placed.keyword) == identity(then.keyword)), None)

    def _retire(self, it: Watch) -> Retirement:
        # A keyword gets one narrowing, or it could collect exceptions for ever; and no narrowing is `proven`.
        narrowed = {identity(keyword) for receipt in self._merges.receipts for keyword in receipt.fingerprint.retired}
        may_narrow = identity(it.placed.keyword) not in narrowed and self._config.require != "proven"
        return retire.retire(self._space, it, may_narrow=may_narrow)

    def _measure_again(self, then: Results) -> Results | None:
        if isinstance(then, Consolidation):
            return self._consolidate_again(then)
        try:
            return self._retire(it) if (it := self._find(then)) else None
        except NotUnderstoodError:
            return None

    def _consolidate_again(self, then: Consolidation) -> Consolidation | None:
        chosen = set(map(_dropping, then.dropped))
        try:
            now = consolidate.consolidate(self._space, lambda it: _dropping(it) in chosen)
        except NotUnderstoodError:
            return None
        return now if now.dropped else None

    def _change(self, results: Results) -> Change:
        ranker = self._space.ranker
        if isinstance(results, Consolidation):
            return Change({self._config.path: consolidate.edit(ranker, results.dropped)})
        return Change({self._config.path: retire.edit(ranker, results.keyword, results.line, results.narrowing)})

    def _proof(self, results: Results) -> Proof:
        proposer = "audit" if isinstance(results, Retirement) else "consolidate"
        return Proof(self._change(results), proposer, msgspec.to_builtins(results))

    def _all_clear(self) -> str:
        if not self._watches:
            return f"hillclimb sees no keyword in {self._config.path}. Add some with `hillclimb pass`."
        states = Counter(it.state.replace("probation", "on probation") for it in self.standings())
        counts = ", ".join(f"{number:,} {state}" for state, number in sorted(states.items()))
        return (
            f"No keyword is refuted ({counts}). "
            "Keep recording verdicts with `hillclimb review`, on right matches as well as wrong ones."
        )


def _read(results: dict[str, Any]) -> Results:
    return typed(results, Retirement) if results["kind"] == "retirement" else typed(results, Consolidation)


def _fingerprint(results: Results) -> ChangeFingerprint:
    """It has no `keywords`, which would make it resemble the gain that it undoes."""
    if isinstance(results, Consolidation):
        return ChangeFingerprint(words=tuple(sorted(set(map(_dropping, results.dropped)))))
    verb = "narrow" if results.narrowing else "retire"
    return ChangeFingerprint(retired=(results.keyword,), words=(f"{verb} {identity(results.keyword)}",))


def _dropping(it: Dropped) -> str:
    return f"drop {it.why} {identity(it.keyword)}"


def decide(results: Results, floor: float) -> Decision:
    return decide_retirement(results, floor) if isinstance(results, Retirement) else decide_consolidation(results)


def title(results: Results) -> str:
    if isinstance(results, Consolidation):
        return f"Remove {count(len(results.dropped), 'unneeded keyword')}"
    return f"{'Add an exception to' if results.narrowing else 'Retire'} a keyword for {results.keyword.bucket}"


def write(results: Results, floor: float, earned: Grade) -> Record:
    return (
        retirement_record(results, floor, earned) if isinstance(results, Retirement) else consolidation_record(results)
    )
