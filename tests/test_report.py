"""`report`: what the page says, what it may overwrite, and how it behaves in a browser."""

import html
import json
import os
import re
import shutil
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from hillclimb.commands.report.chart import chart
from tests.support import CONFIG, ticket_files, tickets

PAGE = "hillclimb-report.html"
MARKUP = "</script><!--<script><img src=x onerror=\"document.title='ran'\">"
KEY = "ghp_" + "a1B2" * 9
RULES = "rules:\n  - bucket: billing\n    any: [refund]\n"
AGENT = """\
loops:
  builder:
    traces: traces/*.jsonl
    harness: [prompt.md]
    checks:
      ran-tests: any(.steps[]; .tool == "pytest")
"""


def page(project, *options):
    project.run("report", *options)
    return project.read(PAGE)


def words(source):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", source)).split())


def listing(source):
    return json.loads(re.search(r'<script type="application/json">(.*?)</script>', source)[1])


def unruly(items):
    return [
        *items,
        {"id": MARKUP, "title": MARKUP, "text": f"needle {KEY} {MARKUP}", "bucket": "open", "human": MARKUP},
    ]


def test_a_claim_stands_beside_what_happened_later(make):
    project = make(ticket_files(tickets(60, {"refund": ("billing", 1)})))
    project.merge(project.propose())
    project.commit({"traces/later.json": tickets(30, {"refund": ("billing", 0)}, seed=1, start=100)})
    source = page(project)
    assert re.search(r"Claimed gain replayed .* Since then refuted refund -> billing", words(source))
    assert "As recorded: 100% of 90 items" in words(source)
    assert source.count('class="merge"') == 1
    assert len(listing(source)["rows"]) == 90


def test_an_agent_loop_charts_outcomes_and_each_check_and_a_broken_loop_is_named(make):
    steps = [{"role": "user", "text": "Build it."}, {"role": "tool", "tool": "pytest"}]
    runs = [
        {"hillclimb": 1, "id": f"r{n}", "outcome": "pass" if n else "fail", "steps": steps[: 1 + n % 2]}
        for n in range(4)
    ]
    broken = "  broken:\n    traces: items/*.json\n    ranker: missing.yaml\n"
    project = make({CONFIG: AGENT + broken, "prompt.md": "Work.\n", "traces/a.jsonl": "\n".join(map(json.dumps, runs))})
    text = words(page(project))
    assert re.search("Runs that passed .* 75% of 4 runs .* Check: ran-tests .* 50% of 4 runs", text)
    assert "with no date" not in text  # the commit dates them
    assert "the ranker missing.yaml is missing" in text


def test_outside_text_is_redacted_and_stays_text(make):
    source = page(make(ticket_files([*unruly([]), {"id": KEY, "text": "a", "bucket": "open", "human": "done"}])))
    assert KEY not in source
    assert "<img" not in source
    assert source.count("</script>") == 2
    assert f"needle [redacted-key] {MARKUP}" in [row[3] for row in listing(source)["rows"]]


def test_markdown_escapes_in_a_record_hide_no_secret(gaplog):
    proposal = gaplog.propose()
    gaplog.merge(proposal)
    escaped = KEY.replace("_", "\\_")
    gaplog.commit({f"proposals/{proposal['id']}/record.md": f"## Title\n\nIt saw {escaped}.\n"})
    assert "[redacted-key]" in words(page(gaplog))


def test_a_large_loop_keeps_the_newest_of_each_bucket_unless_all_are_asked_for(make, monkeypatch):
    monkeypatch.setattr("hillclimb.commands.report.page._MOST_ROWS", 6)
    monkeypatch.setattr("hillclimb.commands.report.page._MOST_CHARACTERS", 4000)
    items = [item | {"text": "word " * 300} for item in tickets(20, {})]
    items[0]["text"], items[1]["human"] = "refund", "billing"  # a finding cites the second
    project = make(ticket_files(items) | {"rules.yaml": RULES})
    bounded = listing(page(project))
    assert [row[0] for row in bounded["rows"]] == ["T-19", "T-18", "T-17", "T-16", "T-1", "T-0"]
    assert (bounded["sizes"], bounded["total"], bounded["cut"]) == ([["open", 19], ["billing", 1]], 20, 500)
    whole = listing(page(project, "--all"))
    assert (len(whole["rows"]), whole["cut"]) == (20, None)


def test_without_dates_the_last_item_is_the_newest_and_one_point_is_no_trend(make):
    files = ticket_files([]) | {"traces/run-0.json": tickets(3, {}, dated=False)}
    source = page(make(files))
    assert [row[0] for row in listing(source)["rows"]] == ["T-2", "T-1", "T-0"]
    assert "no trend to draw yet" in source
    assert "<svg" not in source


def test_only_an_earlier_report_is_overwritten(gaplog):
    assert gaplog.json("report", "--output", "out/r.html")["path"] == "out/r.html"
    gaplog.run("report", "--output", "out/r.html")
    gaplog.write({"index.html": "<!doctype html>mine"})
    assert "not an earlier report" in gaplog.run("report", "-o", "index.html", status=2).stderr
    assert gaplog.read("index.html") == "<!doctype html>mine"
    assert "takes a file's name" in gaplog.run("report", "-o", "-", status=2).stderr
    assert "cannot be written" in gaplog.run("report", "-o", "index.html/r.html", status=2).stderr


def test_a_chart_picks_its_period_and_keeps_late_merges_in_view():
    start = datetime(2026, 1, 5, tzinfo=UTC)
    cases = [(start + timedelta(hours=n), n < 24 * 7) for n in range(24 * 70)]
    merges = {1: start + timedelta(days=35), 2: start + timedelta(days=400), 3: start + timedelta(days=401)}
    drawn = chart("Share", {"All": [*cases, (None, True)]}, merges)
    assert (drawn.period, drawn.undated) == ("week", 1)
    assert [point.y for point in drawn.lines[0].points] == [0] + [100] * 9
    assert [(list(map(round, mark.xs)), mark.label) for mark in drawn.marks] == [([50], "1"), ([100, 100], "2–3")]


# The page's policy admits no script but its own, so this drives it from outside, in a frame as wide as a phone.
DRIVER = f"""\
<iframe src="{PAGE}" width="360" height="700"></iframe><pre></pre>
<script>
onload = () => {{
  const page = frames[0].document, input = page.querySelector("input");
  const seen = () => [page.querySelector("[role=status]").textContent, page.querySelectorAll(".browser li").length];
  const first = seen();
  page.querySelector(".more").click();
  const more = seen();
  input.value = "NEEDLE script";
  input.dispatchEvent(new Event("input"));
  document.querySelector("pre").textContent = JSON.stringify({{
    first, more, found: seen(), text: page.querySelector(".text").textContent, images: page.images.length,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    background: frames[0].getComputedStyle(page.body).backgroundColor,
  }});
}};
</script>
"""


@pytest.mark.slow
@pytest.mark.parametrize(("scheme", "background"), [(1, "rgb(246, 247, 249)"), (0, "rgb(15, 19, 24)")])
def test_in_a_browser_at_phone_width(make, tmp_path, scheme, background):
    browser = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if browser is None:
        pytest.skip("there is no Chromium on PATH")
    closed = {"id": "R", "text": "refund the needle script", "bucket": "billing"}
    project = make(ticket_files(unruly([*tickets(98, {}), closed])) | {"rules.yaml": RULES})
    project.run("report")
    project.write({"driver.html": DRIVER})
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
        *("--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path / 'profile'}"),
        *("--allow-file-access-from-files", f"--blink-settings=preferredColorScheme={scheme}", "--dump-dom"),
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
    ]
    command = [browser, *flags, (project.root / "driver.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    assert json.loads(html.unescape(re.search("<pre>(.*)</pre>", dom)[1])) == {
        "first": ["99 of 100 items, newest first.", 20],
        "more": ["99 of 100 items, newest first.", 40],
        "found": ['1 of 100 items, newest first. Choose "Every bucket" for 1 more.', 1],
        "text": f"needle [redacted-key] {MARKUP}",
        "images": 0,
        "overflow": 0,
        "background": background,
    }
