"""Where the current ranker and people disagree."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from hillclimb.loop import Survey
from hillclimb.ranker.evidence import in_brief, quote, quote_for
from hillclimb.ranker.mining.cases import Mined
from hillclimb.ranker.review import please_judge
from hillclimb.ranker.workspace import RankerWorkspace
from hillclimb.text import count, name_some
from hillclimb.text.escape import one_line
from hillclimb.types import Finding, Item, Keyword, Question

_FINDINGS, _CASES, _SHOWN = 10, 5, 3


def survey(space: RankerWorkspace, favour: Collection[tuple[str, str]] = ()) -> Survey:
    """Blind spots in the catch-all first, then misroutes; the largest first within each.

    The routes in `favour`, each from the ranker's bucket to a person's, go before all others.
    """
    catch_all = space.config.catch_all
    sizes = Counter(verdict.bucket for verdict in space.verdicts)
    wrong: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for item, verdict in zip(space.traces.items, space.verdicts, strict=True):
        if item.human and item.human != verdict.bucket:
            wrong[verdict.bucket, item.human].append(item.id)
    reached = space.ranker.buckets() | set(sizes)
    findings = []
    routes = sorted(wrong, key=lambda route: (route not in favour, route[0] != catch_all, -len(wrong[route]), route))
    for got, wanted in routes[:_FINDINGS]:
        ids = wrong[got, wanted]
        share = f"{len(ids):,} of {sizes[got]:,} {got} items {'was' if len(ids) == 1 else 'were'}"
        if got != catch_all:
            summary = f"{share} moved by a person to {wanted}; a rule for {got} matches items that it should not"
        elif wanted in reached:
            summary = (
                f"{share} moved by a person to {wanted}; the rules for {wanted} miss "
                f"{'it' if len(ids) == 1 else 'them'}"
            )
        else:
            summary = f"{share} moved by a person to {wanted}; no rule sends items there"
        findings.append(Finding(summary, len(ids), tuple(ids[:_CASES])))
    return Survey(sum(map(len, wrong.values())), tuple(findings))


def display(space: RankerWorkspace, findings: Sequence[Finding], *, everything: bool) -> list[str]:
    """Lines for a person, with the words of each finding's first few items."""
    items = {item.id: item for item in space.traces.items}
    lines = [f"{space.config.name}: {count(len(findings), 'finding')} in {count(len(items), 'item')}."]
    for number, finding in enumerate(findings, 1):
        shown = finding.cases if everything else finding.cases[:_SHOWN]
        lines += [
            "",
            f"{number}. {one_line(finding.summary)}.",
        ]
        lines += (f"   {in_brief(quote(items[id], (), space.config.fields))}" for id in shown)
        if finding.count > len(shown):
            lines.append(f"   and {finding.count - len(shown):,} more")
    if findings:
        lines += [
            "",
            "`hillclimb pass` looks for keywords that sort these. `hillclimb bucket NAME` lists a whole bucket.",
        ]
    return lines


def headline(space: RankerWorkspace, found: Survey, routes: Collection[tuple[str, str]]) -> str:
    """What a change along these routes sets out to mend. Where there are several, no one finding speaks for it."""
    catch_all = space.config.catch_all
    if not found.findings:
        return "No recorded verdict disagreed with the ranker"
    if len(routes) <= 1 or any(source != catch_all for source, _ in routes):
        return found.findings[0].summary
    chosen = [item.human for item in _in_catch_all(space)]
    closed = [bucket for bucket in chosen if bucket not in (None, catch_all)]
    buckets = count(len(set(closed)), "bucket")
    return f"{len(closed):,} of {len(chosen):,} {catch_all} items were moved by a person to {buckets}"


def why_nothing(
    space: RankerWorkspace,
    mined: Mined,
    questions: Sequence[Question],
    declined: Sequence[Keyword],
    *,
    any_retired: bool,
) -> str:
    """The reason for a pass in which the miner found no keyword."""
    config = space.config
    parts = [f"{survey(space).findings[0].summary}."]
    in_catch_all = _in_catch_all(space)
    if any(question.is_sample for question in questions):
        why = "The best keywords also move items that nobody has judged, so a random sample of those must test them."
        return f"{parts[0]} {why} {please_judge(questions)}"
    if questions and sum(not item.human for item in in_catch_all) > max(30, len(in_catch_all) // 2):
        why = "Most have no verdict, so it is not yet clear which keywords are right."
        return f"{parts[0]} {why} {please_judge(questions)}"
    silence = config.catch_all if config.unreviewed == "stays" else None
    belonging = {item.human or silence for item in in_catch_all} - {None}
    if len(belonging) == 1 and config.catch_all not in belonging and not questions:
        return f"{parts[0]} {no_contrast(config.catch_all)}"
    parts.append("Every new keyword either matches too many other items, or could be right by luck.")
    if declined:
        labels = name_some([f"`{keyword.label}`" for keyword in declined])
        parts.append(f"{labels} from a declined proposal; to have one after all, use `hillclimb try --propose`.")
    if any_retired:
        parts.append("Keywords that resemble a retired one are skipped; test one with `hillclimb try`.")
    if broad := next((refusal for refusal in mined.refusals if refusal.example), None):
        item = next(item for item in space.traces.items if item.id == broad.example)
        move = "wrongly move" if item.human else "also move the unjudged"
        parts.append(f"`{broad.keyword.label}` would {move} {in_brief(quote_for(item, broad.keyword)).rstrip('.')}.")
    if lucky := next((refusal.keyword for refusal in mined.refusals if refusal.why == "could-be-chance"), None):
        parts.append(f"The nearest is `{lucky.label}` for {lucky.bucket}; to vouch for it, use `hillclimb try`.")
    more = "Record more verdicts, quoting a specific phrase: `hillclimb override ID BUCKET --because PHRASE`."
    return " ".join([*parts, please_judge(questions) if questions else more])


def _in_catch_all(space: RankerWorkspace) -> list[Item]:
    sorted_items = zip(space.traces.items, space.verdicts, strict=True)
    return [item for item, verdict in sorted_items if verdict.bucket == space.config.catch_all]


def no_contrast(catch_all: str) -> str:
    return (
        f"People moved every item that they judged in {catch_all} to the same bucket, so any keyword would seem "
        f"right. Confirm some items that belong in {catch_all} with `hillclimb review`, or name the keyword yourself "
        "with `hillclimb override ID BUCKET --because PHRASE`."
    )
