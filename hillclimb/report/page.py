"""Fill the page's template. Every string is redacted on its way in, and Jinja escapes it."""

import base64
import hashlib
import re
from functools import partial
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from hillclimb.report.contents import Report
from hillclimb.report.listing import EXAMPLES, clean, listing
from hillclimb.report.saving import SIGNATURE
from hillclimb.text import count
from hillclimb.version import __version__

_CODE_SPAN = re.compile(r"(?<![\\`])(`+)(?!`)(.+?)(?<!`)\1(?!`)")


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
        "of": count,
        "number": "{:,}".format,
    }
    style, script = (
        files(__package__).joinpath("templates", name).read_text("utf-8") for name in ("page.css", "page.js")
    )
    policy = f"default-src 'none'; style-src '{_hash(style)}'; script-src '{_hash(script)}'"
    ours = {"style": Markup(style), "script": Markup(script), "policy": Markup(policy)}
    page = environment.get_template("page.html").render(ours, report=report, version=__version__, examples=EXAMPLES)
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
