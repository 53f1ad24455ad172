"""Fill the page's template and save it. Every string is redacted on its way in, and Jinja escapes it."""

import base64
import hashlib
import heapq
import itertools
import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache, partial
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from hillclimb.commands.report.contents import Cases, Report, SearchRow
from hillclimb.errors import InputError
from hillclimb.text import count
from hillclimb.text.escape import one_line, printable
from hillclimb.text.redaction import redact
from hillclimb.types import Finding
from hillclimb.version import __version__

_CODE_SPAN = re.compile(r"(?<![\\`])(`+)(?!`)(.+?)(?<!`)\1(?!`)")
_EXAMPLE_WIDTH = 160

SIGNATURE = "<!doctype html><!-- hillclimb report -->"


def render(report: Report, *, everything: bool = False) -> str:
    """`everything` lifts the bounds on what can be searched."""
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=_finalize,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {
        "clean": clean,
        "spans": _spans,
        "summary": _summary,
        "listing": partial(listing, everything=everything),
        "with_examples": _with_examples,
        "of": count,
        "number": "{:,}".format,
    }
    style, script = (
        files(__package__).joinpath("templates", name).read_text("utf-8") for name in ("page.css", "page.js")
    )
    policy = f"default-src 'none'; style-src '{_hash(style)}'; script-src '{_hash(script)}'"
    ours = {"style": Markup(style), "script": Markup(script), "policy": Markup(policy)}
    page = environment.get_template("page.html").render(ours, report=report, version=__version__)
    return f"{SIGNATURE}\n{page}"


def _finalize(value: object) -> object:
    return clean(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _spans(text: str, is_markdown: bool = False) -> Markup:
    """A sentence whose `code` is set as code. In a record's Markdown, stars and escapes are dropped too."""
    parts = _CODE_SPAN.split(clean(text))
    # An escape may have hidden a secret from its pattern.
    plain = [clean(re.sub(r"\\(.)|\*\*", r"\1", part)) if is_markdown else part for part in parts[::3]]
    spans = (Markup("{}<code>{}</code>").format(*pair) for pair in zip(plain, parts[2::3], strict=False))
    return Markup().join(spans) + plain[-1]


def _summary(record: str) -> Markup:
    """What a record claims, which is the paragraph after its title."""
    return _spans("".join(record.split("\n\n")[1:2]), is_markdown=True)


def _hash(source: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"


_progress = logging.getLogger("hillclimb.progress")
_EXAMPLES = 5  # of a finding's cases, how many the page names
_MOST_ROWS, _MOST_CHARACTERS = 20_000, 6_000_000
_LIMITS = (4000, 2000, 1000, 500, 250)  # on each text; the first that fits is used
_OVERLAP = 500  # redacted beyond the cut, so that the cut cannot hide a secret from its pattern


def clean(text: str) -> str:
    return printable(redact(text))


def _with_examples(cases: Cases, findings: Sequence[Finding]) -> Iterator[tuple[Finding, list[str]]]:
    """Each finding with its first few cases: an item with its words, or a step of a run."""
    cited = {case for finding in findings for case in finding.cases[:_EXAMPLES]}
    words = {row.id: " - ".join(filter(None, (row.title, row.text))) for row in cases.rows if row.id in cited}
    for finding in findings:
        shown = (f"{case}: {words[case]}" if case in words else case for case in finding.cases[:_EXAMPLES])
        yield finding, [one_line(clean(text[: _EXAMPLE_WIDTH + _OVERLAP]), _EXAMPLE_WIDTH) for text in shown]


def listing(cases: Cases, findings: Sequence[Finding], *, everything: bool) -> dict[str, Any]:
    """What the page's script searches: a loop's rows, redacted, and within bounds that keep the page quick."""
    cited = {case for finding in findings for case in finding.cases[:_EXAMPLES]}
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
            _progress.info("looking for secrets: %s of %s", f"{number:,}", count(len(kept), cases.noun))
    return {
        "noun": cases.noun,
        "grouping": cases.grouping,
        "focus": cut(cases.focus),
        "sizes": Counter(cut(row.bucket) for row in cases.rows).most_common(),
        "total": len(cases.rows),
        "cut": limit if max(lengths) > limit else None,
        "rows": rows,
    }


def _chosen(rows: Sequence[SearchRow], cited: Collection[str]) -> list[SearchRow]:
    """The cited, then the newest of each bucket in turn, so that only the largest lose any. The order is kept."""
    counters: defaultdict[str, Iterator[int]] = defaultdict(itertools.count)
    turns = [-1 if row.id in cited else next(counters[row.bucket]) for row in rows]
    return [rows[index] for index in sorted(heapq.nsmallest(_MOST_ROWS, range(len(rows)), key=turns.__getitem__))]


def _limit(lengths: Sequence[int]) -> int:
    fitting = (limit for limit in _LIMITS if sum(min(length, limit) for length in lengths) <= _MOST_CHARACTERS)
    return next(fitting, _LIMITS[-1])


def check_target(file: Path) -> None:
    try:
        if file.exists() and not _is_report(file):
            raise InputError(str(file), "this exists, and is not an earlier report", "Name another with --output.")
    except OSError as error:
        raise InputError(str(file), f"cannot be read ({error.strerror})", "Name another with --output.") from None


def save(file: Path, page: str) -> None:
    """Whole or not at all."""
    check_target(file)
    target = file.resolve()  # a link stays a link
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(page.encode())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(str(file), f"cannot be written ({error.strerror})", "Name another with --output.") from None


def _is_report(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return stream.read(len(SIGNATURE)) == SIGNATURE.encode()
