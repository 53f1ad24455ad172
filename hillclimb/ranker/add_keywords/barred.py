"""Which keywords earlier proposals and tests rule out. A bad keyword does not take the good ones with it."""

import re
from collections import Counter
from collections.abc import Sequence

from hillclimb.ledger.events import Declined, Looked, Merged
from hillclimb.ledger.history import History
from hillclimb.ranker.audit.origins import identity
from hillclimb.ranker.formats.base import matches
from hillclimb.ranker.mining.cases import Barred
from hillclimb.text.words import RULE_WORDS
from hillclimb.types import ChangeFingerprint, Keyword

# A reason may also name the keywords to keep, as in "refund and invoice are fine, but not crash".
_CLAUSE = re.compile(r"[;\n]|\.\s|\bbut\b", re.IGNORECASE)
_APPROVAL = re.compile(r"\b(?:is|are|looks?|seems?) (?:fine|good|ok|okay|right)\b|^\W*keep\b", re.IGNORECASE)


def barred_keywords(
    loop: str, refused: Sequence[ChangeFingerprint], history: History, *, held_out: int, for_leads: bool
) -> Barred:
    """`held_out` is how many cases are held out now. With none, no test stands behind a second offer."""
    merged = {event.proposal for event in history.of(Merged, loop)}
    declined: dict[ChangeFingerprint, str] = {}  # with the reason; the rest of `refused` were merged
    for event in history.of(Declined, loop):
        if event.proposal not in merged:
            declined[event.fingerprint] = event.reason or declined.get(event.fingerprint, "")
    times = Counter(keyword for change in refused for keyword in change.keywords)
    keywords = [keyword for keyword, number in times.items() if number > 1]
    halves = []
    for change in refused:
        reason = declined.get(change, "")
        blamed = "\n".join(clause for clause in _CLAUSE.split(reason) if not _APPROVAL.search(clause))
        named = _named(change.keywords, blamed)
        if change not in declined or not (named or held_out):
            keywords += change.keywords
        elif named:
            keywords += named
        elif change.keywords:
            halves.append(change.keywords)
    # Once there are half as many again, the cases that a keyword failed on are among those that the miner sees.
    failed = [it for look in history.of(Looked, loop) if 0 < held_out < 1.5 * look.cases for it in look.dropped]
    retired = [it for change in refused if change not in declined for it in change.retired]
    gone = set(map(identity, retired))
    return Barred(
        tuple(it for it in keywords if identity(it) not in gone),
        (*failed, *retired),
        tuple(halves),
        () if for_leads else tuple(failed),
    )


def _named(keywords: Sequence[Keyword], reason: str) -> list[Keyword]:
    """By their phrases, or having none by their values. A field's name alone blames all that test it."""

    def quotes(*phrases: str) -> bool:
        return all(map(RULE_WORDS.needle, phrases)) and matches(Keyword("", phrases), "", reason, RULE_WORDS)

    def is_quoted(keyword: Keyword) -> bool:
        values = (value for it in keyword.where for value in (*it.values, it.min, it.max) if value)
        return quotes(*keyword.phrases) if keyword.phrases else any(map(quotes, values))

    quoted = list(filter(is_quoted, keywords))
    explained = {name for keyword in quoted for name in keyword.fields}
    return [it for it in keywords if it in quoted or any(map(quotes, set(it.fields) - explained))]
