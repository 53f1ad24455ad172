"""What the page's script searches: a loop's rows, redacted, and within bounds that keep the page quick."""

import heapq
import itertools
import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import Any

from hillclimb.redaction import redact
from hillclimb.report.cases import Cases, Row
from hillclimb.text import count, printable
from hillclimb.types import Finding

_progress = logging.getLogger("hillclimb.progress")
EXAMPLES = 5  # of a finding's cases, how many the page names
_MOST_ROWS, _MOST_CHARACTERS = 20_000, 6_000_000
_LIMITS = (4000, 2000, 1000, 500, 250)  # on each text; the first that fits is used
_OVERLAP = 500  # redacted beyond the cut, so that the cut cannot hide a secret from its pattern


def clean(text: str) -> str:
    return printable(redact(text))


def listing(cases: Cases, findings: Sequence[Finding], *, everything: bool) -> dict[str, Any]:
    cited = {case for finding in findings for case in finding.cases[:EXAMPLES]}
    kept = cases.rows if everything else _chosen(cases.rows, cited)
    lengths = [len(text) for row in kept for text in (row.title, row.text)]
    limit = _LIMITS[0] if everything else _limit(lengths)

    @cache  # buckets and notes repeat
    def cut(text: str) -> str:
        shown = clean(text[: limit + _OVERLAP])
        return f"{shown[:limit]}…" if len(text) > limit else shown

    rows = []
    for number, row in enumerate(kept, 1):
        rows.append(list(map(cut, row)))
        if number % 5000 == 0:
            _progress.info("Redacted %s of %s", f"{number:,}", count(len(kept), cases.noun))
    return {
        "noun": cases.noun,
        "grouping": cases.grouping,
        "focus": cut(cases.focus),
        "sizes": Counter(cut(row.bucket) for row in cases.rows).most_common(),
        "total": len(cases.rows),
        "cut": limit if max(lengths) > limit else None,
        "rows": rows,
    }


def _chosen(rows: Sequence[Row], cited: Collection[str]) -> list[Row]:
    """The cited, then the newest of each bucket in turn, so that only the largest lose any. The order is kept."""
    counters: defaultdict[str, Iterator[int]] = defaultdict(itertools.count)
    turns = [-1 if row.id in cited else next(counters[row.bucket]) for row in rows]
    return [rows[index] for index in sorted(heapq.nsmallest(_MOST_ROWS, range(len(rows)), key=turns.__getitem__))]


def _limit(lengths: Sequence[int]) -> int:
    fitting = (limit for limit in _LIMITS if sum(min(length, limit) for length in lengths) <= _MOST_CHARACTERS)
    return next(fitting, _LIMITS[-1])
