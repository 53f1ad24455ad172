"""Turn stale references and detours into the smallest edit that says what works."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from hillclimb.agent.fixes import edits
from hillclimb.agent.fixes.candidate import Candidate, finding, grade
from hillclimb.agent.fixes.detours import Detour
from hillclimb.agent.fixes.evidence import gather
from hillclimb.agent.fixes.outline import SHELLS, SPAN
from hillclimb.agent.fixes.project import Project
from hillclimb.agent.fixes.recorded import Count, Recorded
from hillclimb.agent.fixes.references import Mention, Stale
from hillclimb.agent.fixes.repairs.repair import Repair
from hillclimb.agent.fixes.rules import Rule
from hillclimb.agent.fixes.trouble import Fix
from hillclimb.agent.guards.match import Match, ToolCall
from hillclimb.agent.lessons.entries import lines_of
from hillclimb.proof.stats import ALPHA, by_luck
from hillclimb.text import count as counted
from hillclimb.types import digest

_MOST_CORRECTED = 5  # lines; beyond that one note is easier to review
_TITLE = 80  # characters
_STOPPED = "The newest runs do not show it, so it gets no note."
_ONE_MACHINE = (
    " All these sessions ran in one checkout, though the record has others. If the trouble is that machine's alone, "
    "decline this and put the line in its own instructions."
)
_ONLY_IMPORTS = re.compile(r"(?:#[^\n]*\n|\s)*(?:[^\n@]{0,60}@\S+\s*){1,4}")
_WARNS = re.compile(r"\b(?:not|never|don't|avoid|instead|fails?|broken|wrong|bad)\b", re.I)


def for_stale(stale: Stale, recorded: Recorded, project: Project) -> Candidate:
    name, texts = stale.name, {}
    for path in sorted({it.block.path for it in stale.mentions} & project.editable):
        old, here = project.texts[path], [it for it in stale.mentions if it.block.path == path]
        if stale.instead:
            texts[path] = edits.replaced(old, (it.block.start + it.line for it in here), name, stale.instead)
        else:
            texts[path] = edits.without_mentions(path, old, here, name)
    texts = {path: text for path, text in texts.items() if text != project.texts[path]}
    fix = Fix(
        kind="stale",
        about=("stale", name),
        title=f"Correct {name} to {stale.instead}" if stale.instead else f"Remove {name}, which does not exist",
        subject=f"`{name}`",
        advice=f"Use `{stale.instead}`." if stale.instead else "",
        trouble=stale.trouble,
        evidence=gather(stale.trouble, stale.count, recorded),
        lines=tuple(it.block.cited(it.line) for it in stale.mentions),
        why=stale.why,
    )
    advice = f"Correct it to `{stale.instead}`." if stale.instead else "Correct the line, or remove it."
    what = f"the agent tried `{name}`, which the harness names and which is not there"
    is_minor = stale.count.is_over and stale.count.total.sessions < 2
    raw = finding(fix.about, what, stale.count.hits, line=fix.lines[0], advice=advice, minor=is_minor)
    return Candidate(raw, fix, texts) if texts and grade(fix) else Candidate(raw)


def for_detour(detour: Detour, recorded: Recorded, project: Project, rules: Sequence[Rule]) -> Candidate:
    repair, count = detour.repair, detour.count
    note = f"{repair.subject} {repair.problem}. {repair.advice}"
    misleading, warning = _mentions(repair, count, project)
    fix = Fix(
        kind="detour",
        about=("detour", digest(repair.bad)[:16]),
        title=(note if len(note) <= _TITLE else f"{repair.subject} {repair.problem}").replace("`", "").rstrip("."),
        subject=repair.subject,
        advice=repair.advice,
        cure=repair.cure,
        trouble=detour.trouble,
        evidence=gather(detour.trouble, count, recorded, detour.then),
        lines=tuple(it.block.cited(it.line) for it in warning or misleading),
        why=f"In {counted(len({it.session for it in detour.then.values()}), 'session')} the agent then found the way "
        f"that works, which has worked in {counted(detour.works, 'call')} in all."
        + _ONE_MACHINE
        * _is_one_machine(count, recorded, project),
    )
    what = f"{fix.phrase} {'was not there' if repair.bad.path else 'failed'}"
    line, advice = next(iter(fix.lines), None), repair.advice
    worked, is_minor = list(detour.then.values()), count.is_over or bool(count.cut and count.mended)
    if repair.is_doubtful or any(rule.match.places(it.call) for rule in rules for it in worked if not rule.first):
        advice = f"The way round may defeat a check, so add this yourself only if it is safe: {advice}"
        return Candidate(finding(fix.about, what, count.hits, line=line, advice=advice, minor=is_minor))
    if _has_stopped(count):
        return Candidate(finding(fix.about, what, count.hits, line=line, advice=f"{advice} {_STOPPED}", minor=is_minor))
    raw = finding(fix.about, what, count.hits, line=line, advice=advice, minor=False)
    if warning:  # a second note would not help
        return Candidate(raw, replace(fix, note=note))
    texts = _corrected(repair, misleading, project)
    fix = fix if texts else replace(fix, note=note)
    texts = texts or _noted(note, misleading, count, project)
    return Candidate(raw, fix, texts) if texts and grade(fix) else Candidate(raw)


def _is_one_machine(count: Count, recorded: Recorded, project: Project) -> bool:
    """Beyond what that machine's share of the sessions would explain."""
    machines = {calls[0].session: project.machine(calls) for calls in recorded.calls.values() if calls}
    known = [machine for machine in machines.values() if machine]
    troubled = [machine for name in {hit.seen.session for hit in count.hits} if (machine := machines[name])]
    size = len(troubled)
    return len(set(troubled)) == 1 and by_luck(size, size, known.count(troubled[0]), len(known)) <= ALPHA


def _has_stopped(count: Count) -> bool:
    """It is not in the newest third, or the form has begun to work."""
    return bool(count.cut) and (not count.tally(count.newest).sessions or bool(count.mended))


def _mentions(repair: Repair, count: Count, project: Project) -> tuple[list[Mention], list[Mention]]:
    """The lines that give the failing form, and those that warn of it to the agents that made it."""
    misleading, warning = [], []
    always = {path for name in {hit.seen.run.format for hit in count.hits} for path in project.always_read_by(name)}
    for mention in _lines_with(repair.bad, project):
        text = mention.block.text.split("\n")[mention.line]
        if not _WARNS.search(SPAN.sub("_", text) if mention.block.kind != "code" else text.partition("#")[2]):
            misleading.append(mention)
        elif mention.block.path in always:
            warning.append(mention)
    return misleading, warning


def _lines_with(match: Match, project: Project) -> Iterator[Mention]:
    for block in project.blocks:
        for number, line in enumerate(block.text.split("\n")):
            if _gives(match, line, is_code=block.kind == "code" and block.language in SHELLS):
                yield Mention(block, number)


def _gives(match: Match, line: str, *, is_code: bool) -> bool:
    if match.tool:
        wanted = (*match.tool, *(value for _, value in match.arguments if not value.startswith("<")))
        is_particular = len(wanted) > 1 or not match.arguments  # or any line that names the tool would do
        return is_particular and all(re.search(rf"[`'\" ]{re.escape(it)}[`'\"(]", line) for it in wanted)
    # A placeholder would be read as a redirection.
    lines = [line.strip().removeprefix("$ ")] if is_code else SPAN.findall(line)
    calls = (ToolCall("Bash", {"command": re.sub(r"<[\w -]+>", "X", it)}) for it in lines)
    return any(map(match.places, calls))


def _corrected(repair: Repair, misleading: Sequence[Mention], project: Project) -> dict[str, str]:
    """Nothing, unless every such line that may be edited can be put right where it stands."""
    places = [it for it in misleading if it.block.path in project.editable]
    if not repair.swap or len(places) > _MOST_CORRECTED:
        return {}
    (old, new), files = repair.swap, {it.block.path: lines_of(project.texts[it.block.path]) for it in places}

    def swapped(text: str, *, is_code: bool) -> str:
        return (
            re.sub(edits.whole(old), lambda _: new, text, count=1)
            if _gives(repair.bad, text, is_code=is_code)
            else text
        )

    for block, number in places:
        lines, at, is_code = files[block.path], block.start + number, block.kind == "code"
        if is_code or repair.bad.tool:
            lines[at] = swapped(lines[at], is_code=is_code)
        else:
            lines[at] = SPAN.sub(lambda span: swapped(span[0], is_code=False), lines[at])
        if _gives(repair.bad, lines[at], is_code=is_code):
            return {}
    return {path: "".join(lines) for path, lines in files.items()}


def _noted(note: str, misleading: Sequence[Mention], count: Count, project: Project) -> dict[str, str]:
    """Beside what misleads; or in the lessons file; or in the main file of the agent that fails most."""
    run_format = Counter(hit.seen.run.format for hit in count.hits).most_common(1)[0][0]
    given = project.editable & project.read_by(run_format)
    if block := next((it.block for it in misleading if it.block.path in given and it.block.kind != "heading"), None):
        return {block.path: edits.with_note_after(project.texts[block.path], block, note)}
    lessons = project.space and project.space.covered.lessons
    # A file that only imports another is there so that all agents share the other.
    always = sorted(
        project.always_read_by(run_format), key=lambda it: bool(_ONLY_IMPORTS.fullmatch(project.texts.get(it, "")))
    )
    path = next((it for it in (lessons, *always) if it in given), None)
    return {path: edits.with_note(path, project.texts[path], note, under_heading=path != lessons)} if path else {}
