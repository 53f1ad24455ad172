"""Paths and tasks that the harness names, that the tree does not have, and that runs tripped on."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from hillclimb.agent.findings.calls import found_nothing
from hillclimb.agent.fixes import names
from hillclimb.agent.fixes.outline import SPAN, Block
from hillclimb.agent.fixes.project import Project
from hillclimb.agent.fixes.recorded import Count, Recorded, Seen
from hillclimb.agent.fixes.trouble import Trouble
from hillclimb.agent.guards.match import Match, paths_in
from hillclimb.text import globs

_PATH = re.compile(
    r"(?<![\w./:*<>{}$~#%@\\-])(?:\./|/(?=[\w.]))?([\w.-]*[\w-](?:/[\w.-]*[\w-])*)(/?)(?![\w*<{$-]|/[*<{$]|\.[\w*])"
)
_TASK = re.compile(r"(?<![\w-])((?:npm|pnpm|yarn|bun|mise) run|make|just|pnpm|yarn) ([a-z][\w:.-]*\w)(?![\w<*])")
_TASK_FILES = {
    "make": ("**/Makefile", "**/makefile", "**/GNUmakefile", "**/*.mk"),
    "just": ("**/justfile", "**/Justfile", "**/.justfile", "**/*.just"),
    "mise": ("**/*mise*.toml", "**/mise/*.toml", "**/.mise/*.toml"),
}
_PACKAGES = ("**/package.json",)
# The line does not claim that it is there.
_HEDGED = re.compile(
    r"\b(?:if (?:it |one |there |present|available|any|you have)|exists?|optional\w*|create[sd]?|generate[sd]?|e\.g"
    r"|example|such as|no longer|removed|deleted|renamed|formerly|deprecated|there is no|never|not|don't"
    r"|writes?|written|saves?|saved|outputs?|fails)\b",
    re.I,
)
_SCRIPTS = (".sh", ".py", ".js", ".md")  # which a tree may have had just one of
_SURE = 3  # sessions
_NEAR = 6  # calls after a trip, in which the agent may have found the right place


class Mention(NamedTuple):
    block: Block
    line: int  # within the block


class Stale(Struct, frozen=True):
    name: str  # as the harness writes it
    mentions: list[Mention]
    trouble: Trouble
    count: Count
    instead: str | None  # what to write, where the tree leaves no doubt
    why: str  # the facts, in Markdown


def find(recorded: Recorded, project: Project) -> Iterator[Stale]:
    if project.files:
        yield from _paths(recorded, project)
        yield from _tasks(recorded, project)


def paths_named(text: str) -> list[str]:
    """A word needs a slash or a dot to be taken for one."""
    return [
        name for name, slash in _PATH.findall(text) if ".." not in name and (slash or re.search(r"/|\.[A-Za-z]", name))
    ]


def tasks_named(code: str) -> list[tuple[str, str]]:
    """Each runner, such as `npm run`, with its task."""
    return _TASK.findall(code)


def task_files(runner: str, project: Project) -> tuple[list[str], str]:
    """The files that may define the runner's tasks, and all of their text."""
    files = globs.select(project.files, _TASK_FILES.get(runner.split()[0], _PACKAGES))
    return files, "\n".join(map(project.read, files))


def is_task(task: str, defined: str, project: Project) -> bool:
    return _has_word(defined, task) or bool(project.ending_with(task.replace(":", "/")))


def _paths(recorded: Recorded, project: Project) -> Iterator[Stale]:
    mentions: defaultdict[str, list[Mention]] = defaultdict(list)
    for block in project.blocks:
        for number, line in enumerate(block.text.split("\n")):
            for name in dict.fromkeys(paths_named(line)):
                is_somewhere = "/" not in name and project.ending_with(name)  # a bare name says nothing of its folder
                if not is_somewhere and project.paths.isdisjoint(readings(name, block)):
                    mentions[name].append(Mention(block, number))
    tried = [
        (seen, path)
        for seen in recorded.all
        if seen.failed or found_nothing(seen.step)
        for path in _named_by(seen, recorded, project)
        if path not in project.paths
    ]
    for name, places in mentions.items():
        meant = {reading for it in places for reading in readings(name, it.block)}
        missed = {
            full
            for seen, path in tried
            if (full := _up_to(name, path))
            and (full in meant or ("/" in name and full.removesuffix(f"/{name}") in project.paths))
            and full not in project.paths
            and any(it.block.path in project.read_by(seen.run.format) for it in places)
        }
        claimed = [it for it in places if not _is_hedged(it)]
        if missed and claimed and not any(map(project.may_exist_untracked, missed)):
            yield from _stale_path(name, claimed, sorted(missed), recorded, project)


def readings(name: str, block: Block) -> list[str]:
    """From the root, from the file's folder, or from a folder that a heading above it names."""
    folders = ["", posixpath.dirname(block.path), *(it for heading in block.headings for it in paths_named(heading))]
    return [posixpath.normpath(posixpath.join(folder, name)) for folder in folders]


def _named_by(seen: Seen, recorded: Recorded, project: Project) -> list[str]:
    files = [path for command in seen.call.commands for path in paths_in(command)] or seen.call.files
    return [path for file in files if (path := project.relative(file, recorded.calls[seen.run.id]))]


def _up_to(name: str, path: str) -> str | None:
    start, found, _ = f"/{path}/".partition(f"/{name}/")
    return f"{start}/{name}"[1:] if found else None


def _is_hedged(mention: Mention) -> bool:
    return bool(_HEDGED.search(SPAN.sub("_", mention.block.text.split("\n")[mention.line])))


def _stale_path(
    name: str, mentions: list[Mention], missed: Sequence[str], recorded: Recorded, project: Project
) -> Iterator[Stale]:
    trouble = Trouble(Match(path=tuple(map(globs.literal, missed))), must_fail=True)
    count = recorded.count(trouble)
    failed = {hit.seen for hit in count.hits}
    # A file that the agent opens or writes lately is there, though it is not committed.
    opened = (it for it in count.uses if it not in failed and it.call.line is None and "pattern" not in it.call.given)
    if not failed or any(
        (it.session in count.newest or not count.cut) and not project.paths.issuperset(_named_by(it, recorded, project))
        for it in opened
    ):
        return
    if 2 * len(failed) < len(count.uses) and not project.was_committed(missed[0]):
        return  # calls that name it mostly work, so it is no path, but a branch or the like
    elsewhere = project.ending_with(name)
    instead, why = _right_path(name, missed[0], failed, recorded, project)
    is_gone = project.was_committed(missed[0]) or (count.total.sessions >= _SURE and _is_source(missed[0], project))
    if instead or (is_gone and not elsewhere):  # with several such paths the line is vague, and not wrong
        yield Stale(name, mentions, trouble, count, instead, f"The tree has no `{missed[0]}`{why}")


def _is_source(path: str, project: Project) -> bool:
    """For one that was never committed. A log, a database or a git ref is unlike anything that the tree holds."""
    (folder, ending), top = (posixpath.dirname(path), posixpath.splitext(path)[1]), path.split("/")[0]
    if not ending:
        return folder in project.paths or not (folder or top.startswith("."))
    is_usual = ending in _SCRIPTS or any(it.endswith(ending) for it in project.files)
    return is_usual and (not top.startswith(".") or top in project.paths or not folder)


def _right_path(
    name: str, missed: str, failed: Iterable[Seen], recorded: Recorded, project: Project
) -> tuple[str | None, str]:
    (folder, last), start = posixpath.split(missed), missed.removesuffix(name)
    stem, namesakes = posixpath.splitext(last)[0], project.ending_with(last)
    went: defaultdict[str, set[str]] = defaultdict(set)
    for seen in failed:
        for later in (it for it in recorded.after(seen, _NEAR) if it.worked):
            for path in _named_by(later, recorded, project):
                went[_up_to(last, path) or ""].add(seen.session)
    beside = [
        it
        for it in project.paths
        if posixpath.dirname(it) == folder and posixpath.splitext(it)[0] == missed.removesuffix(last) + stem
    ]
    is_file = "." in last
    candidates = {
        "to which git shows it renamed": list(filter(None, [project.renamed(missed)])),
        "the only file of that name in its folder, with another ending": [it for it in beside if is_file and "." in it],
        "the only path that ends in the same way": project.ending_with(name) if "/" in name else [],
        "where the agent went next": [it for it in namesakes if len(went[it]) >= 2],
        "the only one of that name": namesakes if is_file or _are_near(namesakes, missed) else [],
    }
    for why, found in candidates.items():
        if len(found) == 1 and not re.search(r"[\s`]", found[0]):
            return found[0].removeprefix(start), f". It has `{found[0]}`, {why}."
    return None, ", and nothing that clearly took its place."


def _are_near(paths: Sequence[str], missed: str) -> bool:
    """Folders with common names turn up in unrelated places."""
    return all(path.split("/")[0] == missed.split("/")[0] for path in paths)


def _tasks(recorded: Recorded, project: Project) -> Iterator[Stale]:
    mentions: defaultdict[tuple[str, str], list[Mention]] = defaultdict(list)
    for block in project.blocks:
        for number, line in enumerate(block.text.split("\n")):
            for found in tasks_named(line if block.kind == "code" else "\n".join(SPAN.findall(line))):
                mentions[found].append(Mention(block, number))
    for (runner, task), places in mentions.items():
        files, defined = task_files(runner, project)
        claimed = [it for it in places if not _is_hedged(it)]
        if not claimed or not defined.strip() or is_task(task, defined, project):
            continue
        trouble = Trouble(Match(run=(f"{runner} {task}",)), must_fail=True)
        count = recorded.count(trouble)
        # The runner may have a command of that name itself, or make tasks by a pattern.
        if count.hits and all(seen.failed for seen in count.uses if seen.session in count.newest or not count.cut):
            other = _task_run_next(runner, count, defined, recorded)
            why = f"No task `{task}` is defined in `{files[0]}`" + " or any file like it" * (len(files) > 1)
            why += f". It has `{other}`, which the agent ran next." if other else "."
            yield Stale(f"{runner} {task}", claimed, trouble, count, other and f"{runner} {other}", why)


def _task_run_next(runner: str, count: Count, defined: str, recorded: Recorded) -> str | None:
    sessions: dict[str, str] = {}
    for seen, _ in count.hits:
        lines = (it.call.line or "" for it in recorded.after(seen, _NEAR) if it.worked)
        tasks = (task for line in lines for by, task in _TASK.findall(line) if by.split()[0] == runner.split()[0])
        if task := next((it for it in tasks if _has_word(defined, it) and names.are_plain([it])), None):
            sessions.setdefault(seen.session, task)
    usual = Counter(sessions.values()).most_common(1)
    return usual[0][0] if usual and usual[0][1] >= max(2, 0.75 * len(sessions)) else None


def _has_word(text: str, word: str) -> bool:
    """As a name that is defined, at the start of a line or as a key, and not as part of another's command."""
    name = re.escape(word)
    return (
        re.search(
            rf"""(?m)["']{name}["']\s*[:=\]]|^(?:[\w.-]+ )*@?{name}(?: [^:\n]*)?[:=](?!\w)|tasks\.{name}\]""", text
        )
        is not None
    )
