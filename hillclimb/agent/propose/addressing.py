"""Which of a finding's runs an edit addresses. A finding groups runs by a symptom, which may have several causes."""

import re
from collections.abc import Sequence

from hillclimb.agent.edit.revision import Revision
from hillclimb.agent.edit.unfound import paths_of
from hillclimb.agent.findings import toolchain
from hillclimb.agent.findings.calls import found_nothing
from hillclimb.agent.findings.finding import RunFinding
from hillclimb.agent.fixes.outline import SPAN
from hillclimb.agent.fixes.recorded import Seen
from hillclimb.agent.guards.match import Match
from hillclimb.agent.results import Quote
from hillclimb.text import count, globs

# The kinds in which every run shows the same thing, which the summary names.
_ONE_CAUSE = ("stale", "detour", "rule", "expected", "contrast")
_SUMMARY = re.compile(
    r"In (?P<runs>[\d,]+) (?P<noun>(?:failed )?run)s?(?: of [\d,]+ tasks?)?(?: \([^()]*\))*, "
    r'(?P<what>.*?)(?: \([\d,]+ times\))?(?:: "(?P<quote>.*)")?\.'
)


def addressed_runs(finding: RunFinding, revision: Revision, evidence: Sequence[Quote]) -> tuple[str, ...]:
    """Those that it quotes or that show the very same trouble, if their agent is given a file that it changes."""
    runs, quoted = {run.id: run for run in revision.recorded.runs}, {quote.run for quote in evidence}
    unread = {name for name in revision.formats if revision.space.read_by(name).isdisjoint(revision.new)}
    if all(runs[name].format in unread for name in quoted & {*finding.runs}):
        unread -= {runs[name].format for name in quoted}  # vetting let it pass as a mirror of their file
    candidates = [name for name in finding.runs if runs[name].format not in unread]
    if finding.kind == "read" or (finding.kind in _ONE_CAUSE and _names_cause(finding, revision)):  # grouped by cause
        return tuple(candidates)
    places = {(quote.run, quote.step) for quote in evidence}
    cited = [it for name in quoted for it in revision.recorded.calls[name] if it.place in places and _repeats(it)]
    named = [(it, match) for match in _matches(revision) for it in cited if match.places(it.call)]
    complaints = {text for name in quoted for text in runs[name].complaints if finding.kind == "correction"}

    def is_same(seen: Seen) -> bool:
        return any(it.step.block == seen.step.block and it.step.input == seen.step.input for it in cited) or any(
            it.step.block == seen.step.block and match.places(seen.call) for it, match in named
        )

    return tuple(
        name
        for name in candidates
        if name in quoted
        or not complaints.isdisjoint(runs[name].complaints)
        or any(map(is_same, filter(_repeats, revision.recorded.calls[name] if finding.kind != "failed" else ())))
    )


def headline(finding: RunFinding, runs: Sequence[str]) -> str:
    """The finding's summary, with no count or quotation that rests on other runs."""
    if not (parts := _SUMMARY.fullmatch(finding.summary)):
        is_whole = len(runs) == len(finding.runs)
        return finding.summary if is_whole else f"The edit addresses {count(len(runs), 'run')} of a wider finding."
    if parts["runs"] == f"{len(runs):,}":
        return finding.summary
    quote = (parts["quote"] or "").rstrip("\u2026")
    is_theirs = quote and any(quote in it.excerpt for it in finding.citations if it.run in runs)
    where = count(len(runs), parts["noun"]) + " (model-labelled)" * finding.model_labelled
    return f"In {where}, {parts['what']}" + (f': "{parts["quote"]}".' if is_theirs else ".")


def _names_cause(finding: RunFinding, revision: Revision) -> bool:
    names = SPAN.findall(finding.summary)
    if finding.kind == "rule":  # "`git commit` came without `make lint` or `make test`"
        names = names[1:] or names
    text = " ".join(it.text for it in (*revision.removed, *revision.added))
    # The fixed start of a name, since the edit may write a placeholder in its own way.
    return bool(names) and all(re.split(r"[<\u2026]", name)[0].strip() in text for name in names)


def _matches(revision: Revision) -> list[Match]:
    """The calls that use a command or a path which the edit names."""
    sentences = (*revision.removed, *revision.added)
    commands = {line for it in sentences for line in it.code if re.fullmatch(r"[a-z][\w ./:=-]*", line)}
    paths = {name for it in sentences for name in paths_of(it) if not revision.project.ending_with(name)}
    return [*(Match(run=(it,)) for it in commands), *(Match(path=(globs.literal(it),)) for it in paths)]


def _repeats(seen: Seen) -> bool:
    """Whether a like call would go wrong in the same way. Apart from checks, each refusal has its own reason."""
    if seen.step.block == "refused":
        return any(toolchain.checks(seen.step))
    return not seen.worked or found_nothing(seen.step)
