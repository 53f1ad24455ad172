"""Any text stays text in the report, as an HTML parser reads it."""

import json
from html.parser import HTMLParser
from importlib.resources import files

import pytest
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st

from hillclimb.text.escape import printable
from hillclimb.text.redaction import redact
from tests.support import CONFIG, Project, ticket_files, tickets

MARKUP = [
    *"<>&\"'`\\*=/ \n\r\x1b\u2028\u202eé",
    *("</script>", "</ScRiPt ", "<script>", "<!--", "-->", "<![CDATA[", "</style>", "</title>", "</pre>", "</svg>"),
    *("<img src=x onerror=f()>", '" onclick="f()', "' onclick='f()", "<a href=javascript:f()>", "&lt;", "&#60;"),
    *("\\u003c", "{{ 7 * 7 }}", "{% raw %}", "`<b>`", "**<i>**"),
]
# NUL cannot be an argument, and a lone surrogate cannot be in a UTF-8 file. The letters keep a name from being blank.
characters = st.characters(codec="utf-8", exclude_characters="\0")
texts = st.lists(st.sampled_from(MARKUP) | characters, min_size=3, max_size=10).map(lambda it: f"x{''.join(it)}x")
WORST = f"x{''.join(MARKUP)}x"
AGENT = "  builder:\n    traces: runs/*.json\n    harness: [prompt.md]\n"

TAGS = {
    *("html", "head", "meta", "title", "style", "script", "noscript", "body", "header", "nav", "main", "section"),
    *("h1", "h2", "h3", "h4", "h5", "p", "a", "div", "span", "strong", "code", "pre", "ul", "li", "dl", "dt", "dd"),
    *("article", "details", "summary", "table", "thead", "tbody", "tr", "th", "td", "select", "option", "input"),
    *("button", "figure", "figcaption", "svg", "g", "line", "polyline", "circle", "text"),
}


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.comments, self.text, self.code = [], [], [], "", []
        self._is_code = False
        self.feed(source)
        self.close()

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes
        self._is_code = tag in ("script", "style")
        self.code += [""] * self._is_code

    def handle_endtag(self, _):
        self._is_code = False

    def handle_comment(self, comment):
        self.comments.append(comment)

    def handle_data(self, data):
        if self._is_code:
            self.code[-1] += data
        else:
            self.text += data


def shown(text):
    return printable(redact(text))


def words(text):
    return " ".join(text.split())


@pytest.mark.slow
@settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=8,
    phases=[Phase.explicit, Phase.generate],  # each example makes a repository, so shrinking would take minutes
    suppress_health_check=[HealthCheck.too_slow],
)
@given(prose=st.lists(texts, min_size=30, max_size=30), bucket=texts, reason=texts, is_merged=st.booleans())
@example(prose=[WORST] * 30, bucket=WORST, reason=WORST, is_merged=True)
@example(prose=[WORST] * 30, bucket=WORST, reason=WORST, is_merged=False)
def test_any_text_stays_text(tmp_path_factory, prose, bucket, reason, is_merged):
    items = [
        item | {"id": f"{item['id']}{text}", "title": text, "text": f"{item['text']}\n{text}"}
        for item, text in zip(tickets(30, {"refund": (bucket, 1)}), prose, strict=True)
    ]
    runs = {
        f"runs/{number}.json": {
            "hillclimb": 1,
            "id": f"{number}{text}",
            "task": text,
            "outcome": "fail",
            "steps": [{"role": "user", "text": text}, {"role": "tool", "tool": reason, "text": reason, "error": True}],
        }
        for number, text in enumerate(prose[:5])
    }
    contents = ticket_files(items) | runs | {"prompt.md": "Work.\n"}
    contents[CONFIG] += AGENT
    project = Project.create(tmp_path_factory.mktemp("report") / "<b>&amp;", contents)
    proposal = project.propose("pass", "--loop", "tickets")
    if is_merged:
        project.merge(proposal)
    else:
        project.run("decline", proposal["id"], "--because", reason)
    project.run("report")
    page = Page(project.read("hillclimb-report.html"))

    assert set(page.tags) <= TAGS
    assert page.comments == [" hillclimb report "]
    assert not [name for name, _ in page.attributes if name.startswith("on") or name in ("src", "style")]
    assert all(value.startswith("#") for name, value in page.attributes if name == "href")
    style, of_items, of_runs, script = page.code
    assert [style, script] == [
        files("hillclimb.commands.report").joinpath("templates", name).read_text("utf-8")
        for name in ("page.css", "page.js")
    ]
    assert "<" not in of_items + of_runs  # a browser, unlike this parser, also heeds `<!--` in a script

    assert {(row[0], row[2], row[3]) for row in json.loads(of_items)["rows"]} == {
        (shown(item["id"]), shown(item["title"]), shown(item["text"])) for item in items
    }
    assert {row[3] for row in json.loads(of_runs)["rows"]} == set(map(shown, prose[:5]))
    assert "<b>&amp; · hillclimb" in page.text
    if is_merged:
        assert len(json.loads(of_items)["sizes"]) == 2
    else:
        assert words(f"It was declined: {shown(reason)}") in words(page.text)
