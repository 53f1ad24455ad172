"""ConsolidateKeywords: the kind of proposal that removes keywords which a ranker can do without."""

from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Literal

from msgspec import Struct
from msgspec.structs import replace

from hillclimb.change import Change
from hillclimb.loop import Decision, Part, Proof, ProposeRequest, Stop
from hillclimb.proof.receipt import Receipt
from hillclimb.proposals.record import Record
from hillclimb.ranker.audit.origins import identity
from hillclimb.ranker.audit.removal import Measured, Removal
from hillclimb.ranker.audit.watch import ENOUGH_ITEMS, hits
from hillclimb.ranker.evidence import Count
from hillclimb.ranker.fields import implies, normal
from hillclimb.ranker.formats.base import KeywordEditor, NotUnderstoodError, Placed, ProbingEditor, fields_of
from hillclimb.ranker.likeness import groups
from hillclimb.ranker.workspace import RankerWorkspace
from hillclimb.text import count
from hillclimb.text.escape import code, table
from hillclimb.text.words import Matching
from hillclimb.types import TEXTS, ChangeFingerprint, Keyword

if TYPE_CHECKING:
    from hillclimb.ranker.loop import RankerLoop


class Dropped(Struct, frozen=True):
    position: Count
    keyword: Keyword
    line: Count
    why: Literal["duplicate", "shadowed", "never-fires"]
    by: Keyword | None = None  # the keyword that takes all that it would


class Consolidation(Measured, frozen=True, kw_only=True, tag="consolidation", tag_field="kind"):
    dropped: tuple[Dropped, ...]
    keywords: Count  # before the change
    items: Count
    distinct: Count
    moved: Count


def propose(loop: "RankerLoop", request: ProposeRequest) -> Proof | Stop:
    offered = {word for fingerprint in request.barred for word in fingerprint.words}
    try:
        results = _measure(loop.space, lambda it: _dropping(it) not in offered)
    except NotUnderstoodError as error:
        return Stop("nothing-found", f"hillclimb cannot edit {loop.config.path} ({error}). Tidy it by hand.")
    if results.dropped:
        return ConsolidateKeywords(loop, results).proof()
    if not results.keywords:
        return Stop("nothing-found", loop.audit.all_clear())
    reason = f"Of {count(results.keywords, 'keyword')}, none is left to remove as a duplicate, redundant or unused."
    if results.distinct < ENOUGH_ITEMS:
        reason += f" Calling one unused takes {ENOUGH_ITEMS} distinct items, and there are {results.distinct}."
    return Stop("nothing-found", reason)


class ConsolidateKeywords(Removal[Consolidation]):
    name, proposer = "consolidate-keywords", "consolidate"

    def edit(self) -> bytes:
        return _edit(self.loop.space.editor, self.results.dropped)

    def decide(self) -> Decision:
        return _decide(self.results)

    def title(self) -> str:
        return f"Remove {count(len(self.results.dropped), 'unneeded keyword')}"

    def fingerprint(self) -> ChangeFingerprint:
        return ChangeFingerprint(words=tuple(sorted(set(map(_dropping, self.results.dropped)))))

    def parts(self, change: Change) -> list[Part]:
        return [Part(it.keyword.label, ChangeFingerprint(words=(_dropping(it),))) for it in self.results.dropped]

    def without(self, labels: Collection[str], *_: object) -> Proof | None:
        rest = replace(self.results, dropped=tuple(it for it in self.results.dropped if it.keyword.label not in labels))
        now = ConsolidateKeywords(self.loop, rest).measure_again()
        return ConsolidateKeywords(self.loop, now).proof() if now else None

    def record(self, receipt: Receipt) -> Record:
        return _record(self.results)

    def contradiction(self, receipt: Receipt, change: Change) -> str | None:
        now = self.measure_again()
        is_same = now and now.dropped == self.results.dropped and not now.moved
        return None if is_same else "new items need what it removes"

    def measure_again(self) -> Consolidation | None:
        chosen = set(map(_dropping, self.results.dropped))
        try:
            now = _measure(self.loop.space, lambda it: _dropping(it) in chosen)
        except NotUnderstoodError:
            return None
        return now if now.dropped else None


def _dropping(it: Dropped) -> str:
    return f"drop {it.why} {identity(it.keyword)}"


def _measure(space: RankerWorkspace, may_drop: Callable[[Dropped], bool]) -> Consolidation:
    """May raise NotUnderstoodError."""
    editor, items = space.editor, space.traces.items
    placed, distinct = editor.keywords(), len(set(groups(items, fields_of(space.ranker, space.config.fields))))

    def can_go(it: Dropped) -> bool:
        return may_drop(it) and _is_removable(editor, it.position)

    dropped = list(filter(can_go, _covered(placed, editor.matching)))
    if placed and distinct >= ENOUGH_ITEMS:
        # Credit goes to the keywords that stay, or two that stand in for each other would both seem idle.
        gone = {it.position for it in dropped}
        firing = {next((n for n in matched if n not in gone), None) for matched in hits(space, placed)}
        idle = (n for n in range(len(placed)) if n not in gone and n not in firing)
        dropped += filter(can_go, (Dropped(n, placed[n].keyword, placed[n].line, "never-fires") for n in idle))
    after = space.replay(space.version(_edit(editor, dropped))) if dropped else space.verdicts
    return Consolidation(
        dropped=tuple(sorted(dropped, key=lambda it: it.position)),
        keywords=len(placed),
        items=len(items),
        distinct=distinct,
        moved=sum(old.bucket != new.bucket for old, new in zip(space.verdicts, after, strict=True)),
        method=space.method,
    )


def _edit(editor: KeywordEditor, dropped: Sequence[Dropped]) -> bytes:
    if isinstance(editor, ProbingEditor):
        return editor.without([(it.keyword, it.line) for it in dropped])
    there = {(n, it.keyword) for n, it in enumerate(editor.keywords())}
    if not there.issuperset((it.position, it.keyword) for it in dropped):
        raise NotUnderstoodError("the ranker has other keywords")
    return editor.remove({it.position for it in dropped})


def _covered(placed: Sequence[Placed], matching: Matching) -> list[Dropped]:
    """The keywords that could decide no item at all, since another takes whatever they match."""
    needles = [{matching.needle(phrase) for phrase in it.keyword.phrases} for it in placed]
    conditions = [set(map(normal, it.keyword.where)) for it in placed]

    def covers(m: int, n: int) -> bool:
        wide, narrow = placed[m], placed[n]
        return (
            (wide.rule == narrow.rule or (m < n and not wide.has_unless))
            and (not needles[m] or _searches_all_of(wide.keyword.field, narrow.keyword.field))
            and all(any(implies(ours, theirs) for ours in conditions[n]) for theirs in conditions[m])
            and all(any(part in whole for whole in needles[n]) for part in needles[m])
        )

    dropped: dict[int, Dropped] = {}
    for n, it in reversed(list(enumerate(placed))):  # from the end, so that the first of two copies stays
        m = next((m for m in range(len(placed)) if m != n and m not in dropped and covers(m, n)), None)
        if m is not None:
            is_same = (needles[m], conditions[m]) == (needles[n], conditions[n])
            is_copy = is_same and placed[m].keyword.bucket == it.keyword.bucket
            dropped[n] = Dropped(n, it.keyword, it.line, "duplicate" if is_copy else "shadowed", placed[m].keyword)
    return list(dropped.values())


def _searches_all_of(wide: str | None, narrow: str | None) -> bool:
    return wide == narrow or (wide is None and narrow in TEXTS)


def _is_removable(editor: KeywordEditor, position: int) -> bool:
    try:
        editor.remove([position])
    except NotUnderstoodError:
        return False
    return True


def _decide(results: Consolidation) -> Decision:
    if results.moved or not results.dropped:
        reason = (
            f"Removing the keywords that seem unneeded would move {count(results.moved, 'item')}. Tidy them by hand."
        )
        return Decision("rejected", reason, claim="no-loss")
    if results.distinct < ENOUGH_ITEMS and any(it.why == "never-fires" for it in results.dropped):
        reason = f"It takes {ENOUGH_ITEMS} distinct items to call a keyword unused. Record more runs."
        return Decision("inconclusive", reason, claim="no-loss")
    reason = (
        f"The ranker can do without {len(results.dropped):,} of its {count(results.keywords, 'keyword')}: "
        f"replayed on {count(results.items, 'recorded item')}, the change moves none."
    )
    return Decision("proposed", reason, "replayed", "no-loss")


def _record(results: Consolidation) -> Record:
    meaning = f"Replayed on all {count(results.items, 'recorded item')}, the shorter ranker moves none."
    if any(it.why == "never-fires" for it in results.dropped):
        meaning += (
            f" A keyword that sorted none of {results.distinct:,} distinct items would, with 95% confidence, sort "
            f"under 1 in {results.distinct // 3:,} items like them. Keep any that is there for a rare case."
        )
    rows = [[code(it.keyword.label), code(it.keyword.bucket), str(it.line), _why(it)] for it in results.dropped]
    return Record(
        summary=f"The ranker can do without {len(results.dropped):,} of its {count(results.keywords, 'keyword')}.",
        meaning=meaning,
        next_grade="",
        sections={"Keywords removed": table(["keyword", "to", "line", "why"], rows)},
    )


def _why(it: Dropped) -> str:
    if it.by is None:
        return "unused: it sorted no recorded item"
    if it.why == "duplicate":
        return f"a duplicate of {code(it.by.label)}"
    return f"redundant: {code(it.by.label)} already sends every item that it matches to {code(it.by.bucket)}"
