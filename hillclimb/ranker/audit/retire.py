"""RetireKeyword: the kind of proposal that removes a keyword which verdicts refute, or gives it an exception."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from hillclimb.change import Change
from hillclimb.errors import AbortError
from hillclimb.loop import Decision, Part, Proof, ProposeRequest, Stop, typed
from hillclimb.proof.receipt import Receipt
from hillclimb.proposals.record import Record
from hillclimb.ranker.audit import cusum
from hillclimb.ranker.audit.narrow import Narrowing, choose_exception, measure_narrowing, narrowing_holds, tested
from hillclimb.ranker.audit.origins import Origin, identity, is_narrowing
from hillclimb.ranker.audit.removal import AuditCriteria, Measured, Removal
from hillclimb.ranker.audit.unjudged import Check, Verdicts
from hillclimb.ranker.audit.watch import Watch, describe_decline
from hillclimb.ranker.evidence import Count, Example, Tally, quote_for, quoted
from hillclimb.ranker.formats.base import KeywordEditor, NotUnderstoodError, ProbingEditor
from hillclimb.ranker.workspace import RankerWorkspace
from hillclimb.text import count
from hillclimb.text.escape import code, table
from hillclimb.types import GRADES, ChangeFingerprint, Grade, Keyword

if TYPE_CHECKING:
    from hillclimb.ranker.loop import RankerLoop

_EXAMPLES = 3


class Retirement(Measured, frozen=True, kw_only=True, tag="retirement", tag_field="kind"):
    keyword: Keyword
    line: Count
    origin: Origin | None
    since: str | None  # the proposal after whose merge cases count
    verdicts: Verdicts
    unjudged: Count  # items that it closed in that time and nobody judged
    narrowing: Narrowing | None
    mistakes: tuple[Example, ...]
    moved: Count  # recorded items, of any age, that change bucket
    relieved: Count  # of those, the ones that were in the wrong bucket
    lost: dict[str, Count]  # and the ones that were in the right one, by where they go
    losses: tuple[Example, ...]
    latest: str  # the date of the newest recorded item
    check: Check | None = None


def propose(loop: "RankerLoop", request: ProposeRequest) -> Proof | Stop:
    """Retire the worst refuted keyword that can be. One that cannot does not stand in the way of the next."""
    narrowings = [receipt.fingerprint for receipt in loop.audit.merges.receipts if is_narrowing(receipt)]
    kept = {
        identity(keyword)
        for fingerprint in request.barred
        if fingerprint not in narrowings
        for keyword in fingerprint.retired
    }
    obstacles = []
    for it in loop.audit.refuted:
        refuted = f"`{it.placed.keyword.label}` is refuted, but"
        if identity(it.placed.keyword) in kept:
            obstacles.append(f"{refuted} a person chose to keep it.")
            continue
        try:
            kind = RetireKeyword(loop, _retire(loop, it))
        except NotUnderstoodError as error:
            obstacles.append(f"{refuted} hillclimb cannot edit it ({error}): remove it yourself.")
            continue
        earned = kind.decide().grade
        if earned and GRADES.index(earned) >= GRADES.index(loop.config.require):
            return kind.proof()
        obstacles.append(
            f"{refuted} its removal cannot be graded {loop.config.require} yet: judge more of its matches with "
            "`hillclimb review`."
        )
    return Stop("nothing-found", " ".join(obstacles) or loop.audit.all_clear(), questions=loop.audit.questions())


class RetireKeyword(Removal[Retirement]):
    name, proposer = "retire-keyword", "audit"

    def edit(self) -> bytes:
        return _edit(self.loop.space.editor, self.results.keyword, self.results.line, self.results.narrowing)

    def decide(self) -> Decision:
        return _decide(self.results, self.floor)

    def title(self) -> str:
        verb = "Add an exception to" if self.results.narrowing else "Retire"
        return f"{verb} a keyword for {self.results.keyword.bucket}"

    def fingerprint(self) -> ChangeFingerprint:
        keyword, verb = self.results.keyword, "narrow" if self.results.narrowing else "retire"
        return ChangeFingerprint(retired=(keyword,), words=(f"{verb} {identity(keyword)}",))

    def parts(self, change: Change) -> list[Part]:
        return [Part(self.results.keyword.label, self.fingerprint())]

    def without(self, *_: object) -> None:
        return None

    def record(self, receipt: Receipt) -> Record:
        return _record(self.results, typed(receipt.criteria, AuditCriteria).floor, receipt.grade)

    def contradiction(self, receipt: Receipt, change: Change) -> str | None:
        if not (it := self._still_refuted()):
            return "new verdicts no longer show that the keyword is under the required precision"
        if then := self.results.narrowing:
            now = measure_narrowing(self.loop.space, it, then.phrase, then.chosen_on)
            if not narrowing_holds(it.verdicts, now, self.floor):
                return "new verdicts say that the exception does not fix the keyword"
        return None

    def measure_again(self) -> Retirement | None:
        try:
            return _retire(self.loop, it) if (it := self._still_refuted()) else None
        except NotUnderstoodError:
            return None

    def _still_refuted(self) -> Watch | None:
        wanted = identity(self.results.keyword)
        return next((it for it in self.loop.audit.refuted if identity(it.placed.keyword) == wanted), None)


def _retire(loop: "RankerLoop", watch: Watch) -> Retirement:
    """Narrow it where that is shown to work, and otherwise remove it. May raise NotUnderstoodError."""
    # A keyword gets one narrowing, or it could collect exceptions for ever; and no narrowing is `proven`.
    narrowed = {identity(keyword) for receipt in loop.audit.merges.receipts for keyword in receipt.fingerprint.retired}
    may_narrow = identity(watch.placed.keyword) not in narrowed and loop.config.require != "proven"
    if may_narrow and (choice := choose_exception(watch)):
        with suppress(NotUnderstoodError):
            narrowing = measure_narrowing(loop.space, watch, *choice)
            if narrowing_holds(watch.verdicts, narrowing, loop.config.min_precision):
                return _measure(loop.space, watch, narrowing)
    return _measure(loop.space, watch, None)


def _edit(editor: KeywordEditor, keyword: Keyword, line: int, narrowing: Narrowing | None) -> bytes:
    if isinstance(editor, ProbingEditor) and not narrowing:
        return editor.without([(keyword, line)])
    placed = editor.keywords()
    # An exact copy would take over the same items, so a removal takes the copies too.
    copies = [n for n, it in enumerate(placed) if identity(it.keyword) == identity(keyword)]
    position = next((n for n in copies if placed[n].line == line), None)
    if position is None:
        raise NotUnderstoodError(f"line {line} has no keyword `{keyword.label}`")
    if narrowing:
        return editor.narrow(position, narrowing.phrase)
    return editor.remove([n for n in copies if n == position or (n > position and not placed[n].has_unless)])


def _measure(space: RankerWorkspace, watch: Watch, narrowing: Narrowing | None) -> Retirement:
    items, keyword = space.traces.items, watch.placed.keyword
    changed = space.version(_edit(space.editor, keyword, watch.placed.line, narrowing))
    after = space.replay(changed)
    space.check_repeatable(changed, after)
    moves = [
        (item, old.bucket, new.bucket)
        for item, old, new in zip(items, space.verdicts, after, strict=True)
        if old.bucket != new.bucket
    ]
    if any(old == space.config.catch_all and new == keyword.bucket for _, old, new in moves):
        # A pattern joined from an empty list matches everything.
        raise NotUnderstoodError(f"without it, the classifier sends more items to {keyword.bucket}")
    lost = [(item, new) for item, old, new in moves if item.human == old]
    mistakes = [case for case, verdict in zip(watch.cases, watch.verdicts, strict=True) if verdict == cusum.WRONG]
    return Retirement(
        keyword=keyword,
        line=watch.placed.line,
        origin=watch.origin,
        since=watch.since,
        verdicts=watch.verdicts,
        unjudged=len(watch.unjudged),
        narrowing=narrowing,
        mistakes=tuple(quote_for(item, keyword) for item in mistakes[-_EXAMPLES:]),
        moved=len(moves),
        relieved=sum(item.human not in (None, old) for item, old, _ in moves),
        lost=dict(Counter(new for _, new in lost)),
        losses=tuple(quote_for(item, keyword) for item, _ in lost[-_EXAMPLES:]),
        latest=max((item.at or "" for item in items), default=""),
        method=space.method,
        check=watch.check,
    )


def _decide(results: Retirement, floor: float) -> Decision:
    name, narrowing = f"`{results.keyword.label}`", results.narrowing
    is_upheld = results.check.holds(floor) if results.check else results.method == 1 or not results.unjudged
    if not (alarm := cusum.alarm(results.verdicts, floor)) or not is_upheld:
        return Decision(
            "rejected",
            f"People's verdicts do not show that {name} is under the required precision of {floor:.0%}.",
            claim="harm",
        )
    if narrowing and not narrowing_holds(results.verdicts, narrowing, floor):
        return Decision(
            "rejected", f"Later verdicts do not show that an `unless` exception fixes {name}.", claim="harm"
        )
    # Where some matches went unjudged, people may have recorded only the mistakes.
    grade: Grade = "proven" if alarm.is_conclusive and not narrowing and not results.unjudged else "replayed"
    remedy = f"makes it skip items that contain `{narrowing.phrase}`" if narrowing else "removes it"
    reason = f"{name} was {describe_decline(results.verdicts, alarm, floor)}. The change {remedy}."
    return Decision("proposed", reason, grade, "harm")


def _record(results: Retirement, floor: float, earned: Grade) -> Record:
    if not (alarm := cusum.alarm(results.verdicts, floor)):
        raise AbortError("The verdicts in these results do not refute the keyword.")
    keyword, narrowing = results.keyword, results.narrowing
    remedy = f"makes it skip items that contain {code(narrowing.phrase)}" if narrowing else "removes it"
    meaning = (
        "A statistical test that follows people's verdicts in date order finds that the keyword's precision has "
        f"lately been under the required {floor:.0%} (`min_precision`)."
    )
    if earned == "proven":
        meaning += " A keyword that always met it would have at most a 5% chance of ever looking this bad."
    if narrowing:
        kept, skipped = tested(results.verdicts, narrowing)
        meaning += (
            f" On later items, which played no part in choosing the exception, it skips {skipped.wrong:,} wrong and "
            f"{skipped.right:,} right matches. Of the matches left, {kept.right:,} of {kept.moved:,} are right."
        )
    lost = sum(results.lost.values())
    cost = f" That also loses {count(lost, 'recorded item')} that it sorted rightly." * bool(lost)
    return Record(
        summary=f"{code(keyword.label)} sends items to {code(keyword.bucket)}, and was "
        f"{describe_decline(results.verdicts, alarm, floor)}. This change {remedy}.{cost}",
        meaning=meaning,
        next_grade=""
        if earned == "proven"
        else "The grade `proven` is only for a removal, with a verdict on every match and stronger evidence.",
        sections={
            "Where it came from": _origin(results),
            "What happened since": _since(results, alarm),
            "What this change moves": _back(results),
        },
    )


def _origin(results: Retirement) -> str:
    origin = results.origin
    text = "A person wrote it; it did not come from a proposal."
    if origin:
        wording = f" as {code(origin.keyword.label)}" if origin.keyword.label != results.keyword.label else ""
        text = (
            f"Proposal {code(origin.proposal)} added it{wording}, claiming a {origin.claim} with the grade "
            f"`{origin.grade}`: in that test it was right on {origin.claimed.right:,} of "
            f"{count(origin.claimed.moved, 'item')}."
        )
    if results.since and results.since != (origin and origin.proposal):
        text += f" Proposal {code(results.since)} added an exception to it."
    return text + (" Only items that arrived after that merge count." if results.since else " All its matches count.")


def _since(results: Retirement, alarm: cusum.Alarm) -> str:
    def row(label: str, tally: Tally) -> list[str]:
        return [label, f"{tally.right:,}", f"{tally.wrong:,}"]

    earlier, lately = cusum.tally(results.verdicts[: alarm.onset]), cusum.tally(results.verdicts[alarm.onset :])
    rows = [*([row("earlier", earlier)] if earlier.moved else []), row("lately", lately)]
    parts = [table(["judged matches (copies count once)", "right", "wrong"], rows), _examples(results.mistakes)]
    if results.unjudged:
        parts.append(
            f"It also sorted {count(results.unjudged, 'item')} that nobody has judged. {_upheld(results.check)}"
        )
    return "\n\n".join(parts)


def _upheld(check: Check | None) -> str:
    if check is None:
        return "If people record only mistakes, it may be better than it looks."
    if not check.is_sample:
        return "The test fails it even with all of those counted as right."
    tally = cusum.tally(check.verdicts)
    return (
        f"Of {tally.moved:,} recent matches that hillclimb drew at random, people judged {tally.wrong:,} to be wrong."
    )


def _back(results: Retirement) -> str:
    if not results.moved:
        return "No recorded item moves: other keywords send the same items to the same bucket, and are audited next."
    lost = sum(results.lost.values())
    text = (
        f"The change takes {count(results.moved, 'recorded item')} out of {code(results.keyword.bucket)}: "
        f"{results.relieved:,} that did not belong there, {lost:,} that did, and "
        f"{results.moved - results.relieved - lost:,} with no verdict."
    )
    if not lost:
        return text
    where = ", ".join(f"{number:,} to {code(bucket)}" for bucket, number in sorted(results.lost.items()))
    text += (
        f" Those that did belong there end up in the wrong bucket ({where}), such as:\n\n{_examples(results.losses)}"
    )
    return (
        f"{text}\n\nTo keep them where they are, decline this proposal. "
        "Later passes may then find an exception or an earlier rule, if words tell the two kinds apart."
    )


def _examples(examples: Sequence[Example]) -> str:
    return "\n".join(f"- {quoted(example)} (a person chose {code(example.human or '')})" for example in examples)
