"""Fill the page's template. Every string is redacted on its way in, and Jinja escapes it."""

import base64
import hashlib
import logging
import re
from collections import Counter
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from hillclimb.redaction import redact
from hillclimb.report.cases import Cases
from hillclimb.report.contents import Report
from hillclimb.report.saving import SIGNATURE
from hillclimb.text import count, printable
from hillclimb.version import __version__

_progress = logging.getLogger("hillclimb.progress")
_CODE_SPAN = re.compile(r"(?<![\\`])(`+)(?!`)(.+?)(?<!`)\1(?!`)")
# A loop's rows share this many characters, so that a page of 100,000 items still opens quickly.
_ALL_TEXT, _SHORTEST, _LONGEST = 20_000_000, 200, 4000
_OVERLAP = 500  # redacted beyond the cut, so that the cut cannot hide a secret from its pattern


def render(report: Report) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=_finalize,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {"clean": _clean, "spans": _spans, "summary": _summary, "listing": _listing, "of": count}
    environment.filters["number"] = "{:,}".format
    style, script = (
        files(__package__).joinpath("templates", name).read_text("utf-8") for name in ("page.css", "page.js")
    )
    policy = f"default-src 'none'; style-src '{_hash(style)}'; script-src '{_hash(script)}'"
    ours = {"style": Markup(style), "script": Markup(script), "policy": Markup(policy)}
    return f"{SIGNATURE}\n" + environment.get_template("page.html").render(ours, report=report, version=__version__)


def _finalize(value: object) -> object:
    return _clean(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _clean(text: str) -> str:
    return printable(redact(text))


def _spans(text: str, is_markdown: bool = False) -> Markup:
    """A sentence whose `code` is set as code. In a record's Markdown, stars and escapes are dropped too."""
    parts = _CODE_SPAN.split(_clean(text))
    plain = [re.sub(r"\\(.)|\*\*", r"\1", part) if is_markdown else part for part in parts[::3]]
    spans = (Markup("{}<code>{}</code>").format(*pair) for pair in zip(plain, parts[2::3], strict=False))
    return Markup().join(spans) + plain[-1]


def _summary(record: str) -> Markup:
    """What a record claims, which is the paragraph after its title."""
    return _spans("".join(record.split("\n\n")[1:2]), is_markdown=True)


def _listing(cases: Cases) -> dict[str, Any]:
    """What the page's script searches."""
    limit = max(_SHORTEST, min(_LONGEST, _ALL_TEXT // max(1, len(cases.rows))))

    @cache  # buckets and notes repeat
    def cut(text: str) -> str:
        shown = _clean(text[: limit + _OVERLAP])
        return f"{shown[:limit]}…" if len(text) > limit else shown

    rows = []
    for number, row in enumerate(cases.rows, 1):
        rows.append(list(map(cut, row)))
        if number % 5000 == 0:
            _progress.info("Redacted %s of %s", f"{number:,}", count(len(cases.rows), cases.noun))
    sizes = Counter(cut(row.bucket) for row in cases.rows).most_common()
    is_cut = any(len(row.text) > limit for row in cases.rows)
    return {"noun": cases.noun, "focus": cut(cases.focus), "sizes": sizes, "cut": is_cut and limit, "rows": rows}


def _hash(source: str) -> str:
    return f"sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}"
