"""The kinds of proposal that notes and guards make. Whoever judges one finds it again in the committed runs."""

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, ClassVar

import msgspec
from msgspec.structs import replace

from hillclimb.agent.fixes import record
from hillclimb.agent.fixes.candidate import Candidate, grade
from hillclimb.agent.fixes.evidence import gather
from hillclimb.agent.fixes.reduced import reduced
from hillclimb.agent.fixes.trouble import Fix, Replay, Trouble
from hillclimb.agent.guards import edit, file, hook
from hillclimb.budget import Budget
from hillclimb.change import NO_ID, Change, stamp
from hillclimb.ledger.history import History
from hillclimb.loop import Decision, Judgement, Part, Proof, ProposeRequest, Stop, typed
from hillclimb.proof.receipt import Receipt
from hillclimb.proposals.record import Record
from hillclimb.text.decoding import decode, encode_like
from hillclimb.text.escape import one_line
from hillclimb.types import GRADES, ChangeFingerprint, Claim
from hillclimb.version import __version__

if TYPE_CHECKING:
    from hillclimb.agent.loop import AgentLoop

_PERSON = "person"


def propose(loop: "AgentLoop", request: ProposeRequest) -> Proof | None:
    search = loop.space.search
    drafted = [] if request.proposer == "audit" else search.drafted(loop.space.readings.rules)
    for candidate in search.next_steps if request.proposer == "audit" else (*search.candidates, *drafted):
        fix = candidate.fix
        if fix is None or candidate.finding.key in loop.space.muted:
            continue
        is_enough = GRADES.index(grade(fix) or "unproven") >= GRADES.index(loop.config.require)
        if is_enough and not _is_barred(fix, request):
            proof = _proof(loop, candidate)
            if not loop.objection(proof.change, proof.proposer):
                return proof
    return None


def decided(loop: "AgentLoop", request: ProposeRequest) -> set[str]:
    """The keys of findings whose fix a person has already merged or refused."""
    return {it.finding.key for it in loop.space.search.candidates if it.fix and _is_barred(it.fix, request)}


def _is_barred(fix: Fix, request: ProposeRequest) -> bool:
    return any(map(_fingerprint(fix).resembles, request.barred))


def replay(loop: "AgentLoop", change: Change) -> Proof:
    """A person's own change to the guards file."""
    ((path, data),) = change.files.items()
    recorded, old = loop.space.search.recorded, loop.space.guards
    new = file.read(path, data or b"")
    troubles = {guard: Trouble.of(guard) for guard in new if guard not in old}
    replays = tuple(Replay(guard, gather(it, recorded.count(it), recorded)) for guard, it in troubles.items())
    removed = tuple(guard.name for guard in old if guard.name not in {it.name for it in new})
    names = ", ".join([*(guard.name for guard in troubles), *removed])
    verb = "Change" if removed or {it.name for it in old} & {it.name for it in troubles} else "Add"
    title = (
        f"{verb if troubles else 'Remove'} the guard{'s' * (', ' in names)} {names}"
        if names
        else "Tidy the guards file"
    )
    about = (_PERSON, change.id(loop.config.name, loop.base.tree))
    fix = Fix(kind="guard", about=about, title=title, subject="", replays=replays, removed=removed)
    return Proof(change, _PERSON, msgspec.to_builtins(fix), kind=fix.kind)


class NoteOrGuard:
    name: ClassVar[str] = "guard"  # or another of `KINDS`, as its results say

    def __init__(self, loop: "AgentLoop", fix: Fix) -> None:
        self.loop, self.fix = loop, fix

    def judge(self, change: Change, history: History) -> Judgement:
        again = self._found_again(change)
        if again is None or again.change != change or typed(again.results, Fix) != self.fix:
            return Judgement(Decision("rejected", "The committed runs do not show what this change is for."), "", {})
        criteria = {"is_hook_installed": hook.is_installed(self.loop.base.tree.read(hook.SETTINGS_PATH))}
        return Judgement(self._decision(), one_line(self.fix.title, 90), criteria, None, _fingerprint(self.fix))

    def record(self, receipt: Receipt) -> Record:
        return record.write(self.fix, receipt.grade, is_hook_installed=bool(receipt.criteria.get("is_hook_installed")))

    def recheck(self, receipt: Receipt, change: Change) -> Decision:
        if receipt.hillclimb == __version__:
            return self.judge(change, History(())).decision
        # Another version may search and word things in another way. What it counted must still be there.
        recorded = self.loop.space.search.recorded
        for trouble, then in self._counts():
            count = recorded.count(trouble)
            if (then[0] and not count.tally(count.sessions - count.newest).sessions) or (
                then[1] and not count.tally(count.newest).sessions
            ):
                return Decision("rejected", "The base's runs do not show the trouble that the receipt counts.")
        return self._decision()

    def rerun(self, receipt: Receipt, change: Change, budget: Budget) -> tuple[bool, str]:
        return bool(self.recheck(receipt, change).grade), "every call in the base's runs was counted again"

    def contradiction(self, receipt: Receipt, change: Change) -> str | None:
        again = self._found_again(change)
        return None if again else "the runs that came since no longer support it"

    def prove_again(self, receipt: Receipt, change: Change | None, history: History, budget: Budget) -> Proof | None:
        return self._found_again(change)

    def parts(self, change: Change) -> list[Part]:
        """None needs a bar of its own: once the rest is merged, the same trouble gets no second fix."""
        fix = self.fix
        first = fix.guard.first if fix.guard and fix.kind == "guard" else ()
        labels = [it.guard.name for it in fix.replays] or first or ([fix.guard.name] if fix.guard else change.files)
        return list(map(Part, labels))

    def without(
        self, labels: Collection[str], receipt: Receipt, change: Change, history: History, budget: Budget
    ) -> Proof | Stop | None:
        if not self.fix.replays:
            left_out = (*self.fix.left_out, *labels)
            return NoteOrGuard(self.loop, replace(self.fix, left_out=left_out))._found_again(change)
        if not change.files or any(it.name in labels for it in self.loop.space.guards):
            return Stop("held", "That guard was there before. Edit the branch yourself to keep it as it was.")
        ((path, data),) = change.files.items()
        text = decode(path, data or b"")
        for position in reversed([n for n, it in enumerate(file.read(path, data or b"")) if it.name in labels]):
            text = edit.without_guard(path, text, position)
        return replay(self.loop, Change({path: encode_like(data or b"", text)}))

    def _counts(self) -> Iterator[tuple[Trouble, tuple[int, int]]]:
        fix = self.fix
        stored = [(Trouble.of(it.guard), it.evidence) for it in fix.replays]
        for trouble, evidence in [*stored, *([(fix.trouble, fix.evidence)] if fix.trouble and fix.evidence else [])]:
            yield trouble, (evidence.older.sessions, evidence.newest.sessions)

    def _found_again(self, change: Change | None) -> Proof | None:
        if self.fix.about[:1] == (_PERSON,):
            return replay(self.loop, change) if change and self.loop.changes_only_guards(change) else None
        search = self.loop.space.search
        candidates = search.drafted([self.fix.draft]) if self.fix.draft else search.candidates
        same = (it for it in candidates if it.fix and it.fix.key == self.fix.key)
        rest = ((reduced(it, self.fix.left_out, search.recorded), it.fix) for it in same)
        return next((_proof(self.loop, it, whole) for it, whole in rest if it), None)

    def _decision(self) -> Decision:
        fix, claim = self.fix, _claim(self.fix)
        if given := grade(fix):
            return Decision("proposed", record.headline(fix), given, claim)
        return Decision("rejected", "Too few runs show it, or none of the newest does.", claim=claim)


def _claim(fix: Fix) -> Claim:
    if not fix.kind.startswith("retire"):
        return "fix"
    return "harm" if fix.trouble else "no-loss"  # it got in the way, or it had nothing to do


def _fingerprint(fix: Fix) -> ChangeFingerprint:
    return ChangeFingerprint(words=(fix.key,), lines=(one_line(fix.title, 300),))


def _proof(loop: "AgentLoop", candidate: Candidate, whole: Fix | None = None) -> Proof:
    """`whole` is the fix before a reviewer dropped parts of it, whose id the proposal keeps."""
    fix, tree = candidate.fix, loop.base.tree
    assert fix

    def change(texts: dict[str, str]) -> Change:
        return Change({path: encode_like(tree.read(path) or b"", text) for path, text in texts.items()})

    texts, path = candidate.texts, loop.space.covered.guards
    if fix.guard and path:
        old = decode(path, tree.read(path) or b"")
        if fix.kind == "retire-guard":
            texts = {path: edit.without_guard(path, old, loop.space.guards.index(fix.guard))}
        else:
            reason = f"for {fix.lines[0].path}:{fix.lines[0].line}" if fix.lines else f"after {fix.follows}"
            draft = edit.with_guard(path, old, (whole or fix).guard or fix.guard, stamp(NO_ID, reason))
            proposal = change({path: draft}).id(loop.config.name, tree)
            texts = {path: edit.with_guard(path, old, fix.guard, stamp(proposal, reason))}
    proposer = "audit" if fix.follows or fix.kind.startswith("retire") else "record"
    return Proof(change(texts), proposer, msgspec.to_builtins(fix), kind=fix.kind)
