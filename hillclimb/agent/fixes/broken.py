"""Score each rule on the runs that had it, and write the guard for one that keeps being broken."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from hillclimb.agent.fixes import rules
from hillclimb.agent.fixes.candidate import Candidate, finding, grade
from hillclimb.agent.fixes.evidence import ASKED, gather
from hillclimb.agent.fixes.outline import blocks, plain
from hillclimb.agent.fixes.project import Project
from hillclimb.agent.fixes.recorded import Count, Recorded
from hillclimb.agent.fixes.rules import Rule, Vocabulary
from hillclimb.agent.fixes.rules.drafted import rule_of
from hillclimb.agent.fixes.trouble import Draft, Evidence, Fix, Trouble
from hillclimb.agent.guards.file import name_for
from hillclimb.agent.guards.guard import Guard
from hillclimb.text import count as counted
from hillclimb.text.escape import one_line
from hillclimb.types import digest

_PROSE = ("*.md",)
_OF_PROSE = ("doc", "markdown", "md", "spell", "prettier", "link", "vale")  # a check that may be about prose
_OTHER_AGENTS = ("codex-rollout", "gemini-cli", "cursor")  # whose calls the hook never sees
_LONGEST = 200  # characters of a rule that a guard repeats
_COVERED = 0.8  # of a trouble's calls


def stated(recorded: Recorded, project: Project) -> dict[Rule, tuple[str, ...]]:
    """Each rule in a file that some recorded agent always has, with the formats of that agent's runs."""
    readers = _readers(recorded, project)
    known = _vocabulary(recorded, project)
    found = ((path, rules.read(blocks(path, project.texts[path]), known)) for path in sorted(readers))
    return {rule: tuple(readers[path]) for path, of_file in found for rule in of_file}


def drafted(draft: Draft, recorded: Recorded, project: Project, guards: Sequence[Guard]) -> Iterator[Candidate]:
    """A model's draft is counted and graded like any other rule."""
    formats = _readers(recorded, project).get(draft.file)
    if formats and (rule := rule_of(draft, project.texts[draft.file], _vocabulary(recorded, project))):
        for it in find({rule: tuple(formats)}, recorded, project, guards):
            raw = replace(it.finding, advice=f"A model drafted this check from the line. {it.finding.advice}".strip())
            yield Candidate(raw, it.fix and replace(it.fix, draft=draft))


def _readers(recorded: Recorded, project: Project) -> dict[str, list[str]]:
    readers: dict[str, list[str]] = {}
    for run_format in sorted({run.format for run in recorded.runs}):
        for path in project.texts.keys() & project.always_read_by(run_format):
            readers.setdefault(path, []).append(run_format)
    return readers


def _vocabulary(recorded: Recorded, project: Project) -> Vocabulary:
    def is_program(word: str) -> bool:
        return word.removeprefix("./") in recorded.programs or (
            "/" in word and word.removeprefix("./") in project.files
        )

    return Vocabulary(is_program, project.paths.__contains__)


def find(
    found: dict[Rule, tuple[str, ...]], recorded: Recorded, project: Project, guards: Sequence[Guard]
) -> Iterator[Candidate]:
    for rule, formats in found.items():
        trouble = Trouble(rule.match, rule.first, formats=formats)
        if not recorded.count(trouble).hits:
            continue
        trouble = replace(trouble, since=_since(rule, recorded, project))
        count = recorded.count(trouble)
        # A change to prose alone rarely needs the tests, and stopping it would only annoy.
        if rule.first and not any(word in first for first in rule.first for word in _OF_PROSE):
            lenient = replace(trouble, ignore=_PROSE)
            if 0 < len((fewer := recorded.count(lenient)).hits) < len(count.hits):
                trouble, count = lenient, fewer
        if count.hits:
            yield _candidate(rule, trouble, count, recorded, project, guards)


def _since(rule: Rule, recorded: Recorded, project: Project) -> str:
    path, known = rule.line.path, _vocabulary(recorded, project)

    def states(text: str) -> bool:
        if rule.line.text in text and all(command in text for command in rule.commands):
            return True  # most versions need no parsing
        return any(
            it.match == rule.match and {*rule.first} <= {*it.first} for it in rules.read(blocks(path, text), known)
        )

    return project.since(path, states)


def _candidate(
    rule: Rule, trouble: Trouble, count: Count, recorded: Recorded, project: Project, guards: Sequence[Guard]
) -> Candidate:
    evidence, path = gather(trouble, count, recorded), rule.line.path
    if rule.first:
        name, title = (
            name_for("before", *rule.match.run),
            f"Stop {rule.match.run[0]} until the required checks have passed",
        )
        say = f"{path} requires `{' && '.join(rule.commands)}` before {rule.name}."
        what = f"{rule.name} came without {_either([it for it, times in evidence.skipped.items() if times])}"
    else:
        name, title = (
            name_for("no", rule.name),
            f"Guard against {rule.name.replace('`', '')}",
        )
        # The rest of its line often says what to do instead.
        rest = plain(rule.line.text).partition(rule.says)[2]
        is_whole = rest.endswith((".", "!")) and len(rest) <= _LONGEST
        say = f"{path} says: {one_line(rule.says, _LONGEST)}{rest if is_whole else '.'}"
        did = "ran" if rule.match.run else "edited" if rule.match.path else "called"
        what = f"the agent {did} {rule.name}, which the harness forbids"
    fix = Fix(
        kind="guard",
        about=("rule", digest(rule.match, sorted(rule.first))[:16]),
        title=title,
        subject=rule.name,
        trouble=trouble,
        evidence=evidence,
        lines=(rule.line,),
        guard=Guard(unused(name, guards), rule.match, say, trouble.first, trouble.ignore),
    )
    # What a person asked for in so many words is their exception to make.
    is_allowed = not rule.first and evidence.total.calls - evidence.doubts.get(ASKED, 0) < 2
    covering = covered_by(guards, count, recorded)
    obstacle = f"The guard `{covering.name}` covers it." if covering else cannot_guard(count, project)
    if not obstacle and not trouble.since and project.is_shallow:
        obstacle = "This shallow clone cannot tell which runs had the rule: run `git fetch --unshallow`."
    advice = f"{_rate(evidence, rule)} {obstacle}".strip()
    is_minor = (
        is_allowed or count.is_over or bool(covering) or (evidence.total.sessions == 1 and len(count.sessions) >= 10)
    )
    raw = finding(fix.about, what, count.hits, line=rule.line, advice=advice, minor=is_minor)
    return Candidate(raw) if obstacle or is_allowed or not grade(fix) else Candidate(raw, fix)


def _either(commands: Sequence[str]) -> str:
    *others, last = (f"`{it}`" for it in commands)
    return f"{', '.join(others)} or {last}" if others else last


def _rate(evidence: Evidence, rule: Rule) -> str:
    if not rule.first:
        older, newest = (f"{it.sessions:,} of {it.of_sessions:,}" for it in (evidence.older, evidence.newest))
        return f"Broken in {older} sessions before {evidence.cut}, and in {newest} since." if evidence.cut else ""
    total = f"Broken in {evidence.total.calls:,} of {counted(evidence.total.of_calls, 'call')}"
    rates = ", ".join(f"{hits / uses:.0%}" for hits, uses in evidence.trend.values())
    return f"{total}; over time, from {min(evidence.trend)}: {rates}." if len(evidence.trend) > 1 else f"{total}."


def unused(name: str, guards: Sequence[Guard]) -> str:
    taken = {guard.name for guard in guards}
    return next(it for it in (name, *(f"{name}-{n}" for n in range(2, len(taken) + 2))) if it not in taken)


def covered_by(guards: Sequence[Guard], count: Count, recorded: Recorded) -> Guard | None:
    """A guard that would stop most of these calls already."""
    calls = {hit.seen for hit in count.hits}
    for guard in guards:
        if len(calls & {hit.seen for hit in recorded.count(Trouble.of(guard)).hits}) >= _COVERED * len(calls):
            return guard
    return None


def cannot_guard(count: Count, project: Project) -> str:
    """Why no guard can be proposed, if so."""
    if 2 * sum(hit.seen.run.format in _OTHER_AGENTS for hit in count.hits) > len(count.hits):
        return "Guards work only in Claude Code, so enforce it in a git hook or in CI."
    if project.space is None or not project.space.covered.guards:
        return "With `guards: .claude/guards.yaml` in the loop, a pass can propose a guard."
    return ""
