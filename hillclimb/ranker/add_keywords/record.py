"""The sections of `record.md` for a ranker change."""

from hillclimb.proof import stats
from hillclimb.proposals.record import Record
from hillclimb.ranker.add_keywords import grade, held_out
from hillclimb.ranker.add_keywords.results import Replay, ReplayCriteria, Row
from hillclimb.ranker.evidence import Example, Tally, quoted
from hillclimb.ranker.mining.cases import Refusal
from hillclimb.text import count
from hillclimb.text.escape import code, folded, prose, table
from hillclimb.types import Grade

_SHORT = 6  # rows beyond which evidence folds


def title(replay: Replay, catch_all: str) -> str:
    buckets = sorted(
        {row.bucket for row in replay.rows if row.items.moved}
        | {name for name, (old, new) in replay.buckets.items() if new > old}
    )
    target = buckets[0] if len(buckets) == 1 else count(len(buckets), "bucket")
    only_from_catch_all = all(after >= before for name, (before, after) in replay.buckets.items() if name != catch_all)
    return f"Send {count(replay.moved, f'{catch_all} item' if only_from_catch_all else 'item')} to {target}"


def write(replay: Replay, criteria: ReplayCriteria, earned: Grade) -> Record:
    narrows = replay.idea.narrows
    how = (
        f" It adds an exception to {code(narrows.label)}."
        if narrows
        else " The new rule goes before all others." * replay.idea.first
    )
    sections = {
        "Check before merging": "\n".join(f"- {prose(doubt)}" for doubt in replay.doubts or ()),
        "What moved": _moves(replay),
        "What is not fixed": _still_missed(replay),
        "Buckets": _buckets(replay),
        "Keywords left out": _refusals(replay),
    }
    return Record(
        summary=f"{prose(replay.finding)}. {grade.summary(replay)}{how}",
        meaning=_meaning(replay, criteria, earned),
        next_grade=_next_grade(replay, criteria) if earned != "proven" else "",
        sections={heading: body for heading, body in sections.items() if body},
    )


def _meaning(replay: Replay, criteria: ReplayCriteria, earned: Grade) -> str:
    tested, floor = replay.tested, f"{criteria.floor:.0%}"
    if replay.test == "small" and not replay.idea.mined:
        return (
            "This is a person's idea. Run on every recorded item, it moves none wrongly, and it does better than a "
            "guess or is a reason that a person gave. Its author could see those items, so it may do worse on new ones."
        )
    if replay.test == "small":
        return (
            "There are too few new verdicts to set some aside for a separate test, so the change was run on every "
            "recorded item. It moves none wrongly, and each keyword is either right too often to be luck or a phrase "
            "that a person gave as their reason. That does not show how it will do on new items."
        )
    result = f"right on {tested.right:,} of the {count(tested.moved, 'distinct item')} that it moves"
    if replay.sample and not replay.sample.rest:
        result += " among those, all of which people judged"
    elif replay.sample:
        among = " among those" * (replay.test == "held-out")
        result = (
            f"right on {tested.right:,} of a sample of {tested.moved:,}, which hillclimb drew at random from the "
            f"{tested.moved + replay.sample.rest:,} distinct items{among} that it moves, and people judged"
        )
    if replay.test == "all":
        return (
            f"This is a person's idea. Run on every recorded item, it is {result}; the required precision is {floor}. "
            "Its author could see those items, so it may do worse on new ones."
        )
    if not tested.moved:
        return (
            "Each keyword is a phrase that a person gave as their reason. "
            "The change moves none of the items held out to test it, so the test says nothing for or against it."
        )
    bound = stats.lower_bound(tested.right, tested.moved, held_out.error_rate(replay.counts))
    side = "the newest items, which" if replay.explored.through else "items picked by a hash of their id, which"
    shortlist = replay.idea.shortlist
    text = f"The change was tested on {side} played no part in finding its keywords. It is {result}. "
    if shortlist and not shortlist.is_whole:
        text += f"That test also chose which of {count(shortlist.length, 'keyword')} to keep. Allowing for this, with"
    else:
        text += "With"
    text += f" 95% confidence its precision is at least {int(bound * 1000) / 10}%"
    is_short = bound < criteria.floor
    text += f", so the required {floor} is not assured." if is_short else f"; the required precision is {floor}."
    if earned == "replayed" and criteria.earlier.moved:
        pooled = tested + criteria.earlier
        text += f" Counting this loop's merged changes too, about {pooled.right:,} of {pooled.moved:,} are right."
        if shortlist and held_out.likely_precision(replay.rows, shortlist.optimism, criteria.floor) < criteria.floor:
            text += " By itself it is probably a little under the required precision, and they make up for that."
    return text


def _next_grade(replay: Replay, criteria: ReplayCriteria) -> str:
    needed = stats.moves_to_prove(criteria.floor)
    if replay.test == "all":
        return "The grade `proven` is only for a change that was chosen without seeing the items that test it."
    if replay.test == "small":
        return (
            f"To be graded `proven`, a change must correctly move {needed} items held out for testing. A third are "
            f"held out, so people must first move about {3 * replay.shortfall:,} more items out of "
            f"{code(criteria.catch_all)}. Like items of one day count once."
        )
    if not criteria.may_prove:
        return (
            "No change can be graded `proven` for now: an earlier one was tested on these held-out items and fell "
            "short of that grade, and each such test makes a lucky pass likelier. Half of them must be new first, "
            f"which takes at most {3 * replay.held_out:,} more judged items."
        )
    more = _more_right_moves(replay.tested, criteria.floor, held_out.error_rate(replay.counts))
    return f"To be graded `proven`, it would have to move {count(more, 'more held-out item')} correctly."


def _more_right_moves(tested: Tally, floor: float, error_rate: float) -> int:
    more = 1
    while stats.at_most(tested.wrong, tested.moved + more, 1 - floor) > error_rate:
        more += 1 + more // 50
    return more


def _moves(replay: Replay) -> str:
    side = "sample" if replay.sample else "held out" if replay.test == "held-out" else ""
    header = ["keyword", "to", "right", "wrong", *([f"{side}: right", f"{side}: wrong"] if side else [])]
    rows = [
        [_label(row), code(row.bucket), *_cells(row.items), *(_cells(row.tested) if side else [])]
        for row in replay.rows
    ]
    examples = "\n".join(
        f"- {_label(row)}\n"
        + "\n".join(
            [f"  - right: {quoted(example)}" for example in row.right]
            + [f"  - **wrong** ({_belongs(example)}): {quoted(example)}" for example in row.wrong]
        )
        for row in replay.rows
        if row.items.moved
    )
    parts = [table(header, rows), examples if len(rows) <= _SHORT else folded("Examples for each keyword", examples)]
    if replay.unjudged:
        counted = "not counted above" if replay.left_out else "counted as wrong"
        parts.append(f"It moves {count(replay.unjudged, 'item')} that nobody has judged, {counted}.")
    if replay.uncounted:
        parts.append("\n".join(f"- to {code(bucket)}: {quoted(example)}" for bucket, example in replay.uncounted))
    return "\n\n".join(parts)


def _still_missed(replay: Replay) -> str:
    left = replay.missed - replay.items.right
    if not left:
        return "Every item that a person has moved is now sorted as they chose."
    lines = [f"- {quoted(example)} ({_belongs(example)})" for example in replay.still_missed]
    such_as = ", such as" if left > len(lines) else ""
    return f"Still sorted wrongly: {left:,} of {replay.missed:,}{such_as}\n\n" + "\n".join(lines)


def _buckets(replay: Replay) -> str:
    rows = [
        [code(name), f"{before:,}", f"{after:,}", f"{after - before:+,}" if after != before else "unchanged"]
        for name, (before, after) in sorted(replay.buckets.items(), key=lambda entry: -abs(entry[1][1] - entry[1][0]))
    ]
    body = table(["bucket", "before", "after", "change"], rows)
    return body if len(rows) <= _SHORT else folded(f"All {len(rows)} buckets, before and after", body)


def _refusals(replay: Replay) -> str:
    dropped = replay.idea.shortlist.dropped if replay.idea.shortlist else ()
    kept = {row.keyword for row in replay.rows} | {it.keyword for it in dropped}
    refusals = (*dropped, *(it for it in replay.idea.refusals if it.keyword not in kept))
    lines = "\n".join(_refusal(refusal, replay) for refusal in refusals)
    return lines if len(replay.rows) <= _SHORT or not lines else folded("Each keyword, and why it was left out", lines)


def _refusal(refusal: Refusal, replay: Replay) -> str:
    line = f"- {code(refusal.keyword.label)} for {code(refusal.keyword.bucket)}"
    if refusal.why == "could-be-chance":
        return f"{line} moves {count(refusal.right, 'item')} correctly, which could be luck."
    if refusal.why == "failed-test":
        return f"{line} was right on only {refusal.right:,} of {count(refusal.right + refusal.wrong, 'held-out item')}."
    if refusal.why == "may-not-last":
        return f"{line} may not last: {held_out.few_newer(refusal.right + refusal.wrong)}."
    example = replay.refused.get(refusal.example or "")
    among = " among those that were not held out" * (replay.test == "held-out")
    line += f" also matches items that belong elsewhere: {refusal.right:,} right, {refusal.wrong:,} wrong{among}."
    unjudged = "" if not example or example.human else ", which nobody has judged"
    return f"{line} It would have wrongly moved {quoted(example)}{unjudged}" if example else line


def _cells(tally: Tally) -> list[str]:
    return [f"{tally.right:,}", f"{tally.wrong:,}"]


def _label(row: Row) -> str:
    if row.keyword is None:
        return "the patch"
    return code(row.keyword.label) + (" (a person's reason)" if row.vouched else "")


def _belongs(example: Example) -> str:
    return f"a person chose {code(example.human)}" if example.human else "not judged"
