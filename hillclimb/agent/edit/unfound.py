"""The paths and tasks that a change names, and that neither the tree nor the runs have."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from hillclimb.agent.edit.revision import Revision, Sentence
from hillclimb.agent.fixes import references
from hillclimb.agent.fixes.trouble import Trouble
from hillclimb.agent.guards.match import Match
from hillclimb.text import globs

_WORD = re.compile(r"[^\s`\"'(),;|=]+\(?")
_PLACEHOLDER = re.compile(
    r"[*?<>{}$\[\]\u2026]|\.\.|(?:^|/)(?:path/to|[A-Z]+/)|YYYY|NNN|XXX|\bNAME\b|\b(?:foo|bar|my|your|some)(?![a-z])"
)
_ELSEWHERE = re.compile(r"[~/@]|\w+:|[\w.-]+\.(?:com|org|net|io|dev|in)/|(?:origin|upstream|refs)/")
_USUAL_ENDINGS = (".md", ".sh", ".py", ".js", ".ts", ".go", ".rs", ".json", ".toml", ".yml", ".yaml", ".txt", ".cfg")
_PRODUCT = re.compile(r"[A-Z][a-z]+\.js|(?:node|next|vue)\.js")
_CLAUSE = re.compile(
    r"[;:()\u2013\u2014] ?| - |, (?!or\b|nor\b|_)|\b(?:but|then|so|because|without|until|before|after|and (?=[a-z]))"
)
_MAKES = (
    r"(?:(?:creat|generat|writ|sav|renam|produc|stor|mov|plac)(?:e|es|ed|ing)|written|add(?:s|ing)?|append|put|record"
    r"|log|note|track|keep|maintain|start|outputs?|copy|delete|remove)"
)
# A name with these words before it in its clause, or those after it, is not said to be there.
_BEFORE = re.compile(
    r"\b(?:no|not|never|nor|\w+n't|avoid|stop|instead of|rather than|formerly|was|old|if|unless|any|e\.g|example|new"
    r"|such as|like|named?|called|branch\w*|prefix\w*|creat\w+|generates?|mkdir|touch|tee|cp|mv)\b|>|-o\b"
    rf"|\b{_MAKES}\b(?:.* (?:to|in|into|as|at|under))?(?: (?:an?|the|file|folder|directory|_,?|and|or))* (?:\./)?$",
    re.I,
)
_AFTER = re.compile(
    r"\b(?:exists?|existent|no longer|missing|absent|gone|removed|deleted|renamed|moved|deprecated|stale|wrong|optional"
    r"|generated|created|written|ignored|untracked|(?:is|are)(?: not|n't) (?:there|here|in|an?|the|present|real|commit)"
    r"\w*|creat\w+ (?:it|one)|branch\w*|if (?:it|one|there|present|available|any|you have|needed))\b",
    re.I,
)
_OWN_TASKS_ONLY = ("npm run", "mise run", "make", "just")  # the others run programs too
_MORE_TASKS = re.compile(r"^(?:-?include|import|mod) |^\S*[%$]\S*:(?!=)|task_config", re.M)
_ENOUGH = 3  # files that runs opened


class Unfound(NamedTuple):
    name: str
    why: str
    is_sure: bool  # that it is a path or a task, is said to be there, and is not


def unfound(revision: Revision) -> list[Unfound]:
    """A name that a reworded sentence already had is not the change's doing."""
    had = {name for it in revision.removed for name in _names(it)}
    found: dict[str, Unfound] = {}
    for sentence in revision.fresh:
        for it in (*_paths(sentence, revision), *_tasks(sentence, revision)):
            if it.name not in had:
                is_sure = it.is_sure and _is_claimed(it.name, sentence)
                # One sentence may say to create what the next one uses.
                found[it.name] = it._replace(is_sure=is_sure and found.get(it.name, it).is_sure)
    return list(found.values())


def paths_of(sentence: Sentence) -> list[str]:
    """Those that could be in the tree as they are written: no pattern, address or call."""
    parts = (word.rstrip(".:!?") for word in _WORD.findall(sentence.text.replace("](", " ").replace(" [", " ")))
    plain = (it for it in parts if not (_PLACEHOLDER.search(it) or _ELSEWHERE.match(it) or it.endswith("(")))
    return [name for word in plain for name in references.paths_named(word)[:1]]


def is_undefined(command: str, revision: Revision) -> bool:
    """Whether it runs a task that the tree's task files do not have."""
    project = revision.project
    return any(
        (defined := references.task_files(runner, project)[1]).strip()
        and not references.is_task(task, defined, project)
        for runner, task in references.tasks_named(command)
    )


def _names(sentence: Sentence) -> list[str]:
    return [*paths_of(sentence), *map(" ".join, references.tasks_named("\n".join(sentence.code)))]


def _paths(sentence: Sentence, revision: Revision) -> Iterator[Unfound]:
    project = revision.project
    if sentence.block.kind == "code" and not sentence.is_shell:
        return
    for name in paths_of(sentence):
        is_suffix = name[0] in "._-" and any(path.endswith(name) for path in project.files)
        if is_suffix or project.ending_with(name) or name in revision.new:
            continue
        is_code = any(name in code for code in sentence.code)
        is_folder = re.search(rf"{re.escape(name)}/(?!\w)", sentence.text) is not None
        is_path = _is_path(name, revision, is_code=is_code, is_folder=is_folder)
        if not (is_path or (is_code and ("/" in name or name.startswith(".")))):
            continue
        if any(map(project.may_exist_untracked, references.readings(name, sentence.block))):
            continue
        worked, failed = _tried(Match(path=(globs.literal(name),)), revision)
        if worked > failed and not project.was_committed(name):
            continue
        # The instructions may speak of a file that the project makes as it runs.
        is_known = not failed and any(name in it.text for it in revision.kept)
        is_drawing = sentence.is_shell and not revision.commands(sentence)  # of a layout, which may be anywhere
        is_sure = (is_path or failed > 0) and worked <= failed and not (is_known or is_drawing)
        is_sure = is_sure and _works_here(revision)
        yield Unfound(name, "the tree does not have it" + ", and runs failed to find it" * bool(failed), is_sure)


def _is_path(name: str, revision: Revision, *, is_code: bool, is_folder: bool) -> bool:
    """Unlike `and/or`, `os.path` or `owner/repo`."""
    project, ending = revision.project, posixpath.splitext(name)[1]
    if ending in _USUAL_ENDINGS or (
        len(ending) > 2 and "/" in name and any(it.endswith(ending) for it in project.files)
    ):
        return not _PRODUCT.fullmatch(name)
    is_in_folder = "/" in name and bool(project.ending_with(name.split("/")[0]))
    return is_folder or (is_in_folder and (is_code or name.count("/") > 1))


def _tasks(sentence: Sentence, revision: Revision) -> Iterator[Unfound]:
    for runner, task in references.tasks_named("\n".join(sentence.code)):
        files, defined = references.task_files(runner, revision.project)
        if references.is_task(task, defined, revision.project) or (" " not in runner and runner not in _OWN_TASKS_ONLY):
            continue
        if not _tried(Match(run=(f"{runner} {task}",)), revision)[0]:
            is_whole = (not files or defined.strip()) and not _MORE_TASKS.search(defined)
            is_sure = bool(is_whole) and runner in _OWN_TASKS_ONLY and _works_here(revision)
            yield Unfound(f"{runner} {task}", "the tree defines no such task, and no run shows it working", is_sure)


def _tried(match: Match, revision: Revision) -> tuple[int, int]:
    """How many calls worked, and how many failed."""
    count = revision.recorded.count(Trouble(match, must_fail=True))
    return len(count.uses) - len(count.hits), len(count.hits)


def _works_here(revision: Revision) -> bool:
    """The tree says nothing of the files of an agent that works somewhere else."""
    names = {posixpath.basename(file) for it in revision.recorded.all if it.worked for file in it.call.files}
    return len(names) < _ENOUGH or any(map(revision.project.ending_with, names))


def _is_claimed(name: str, sentence: Sentence) -> bool:
    before, _, after = sentence.text.partition(name)
    # Other names are no words of the sentence.
    before = re.sub(r"`[^`]*`", "_", before) if not sentence.is_shell else before
    after = re.sub(r"`[^`]*`", "_", after.partition("`")[2] if "`" in before else after)
    is_example = re.search(r"(?i)\b(?:e\.g\.|examples?|instance)[,:]? `?$", before) or "xample" in sentence.lead
    return not (is_example or _BEFORE.search(_CLAUSE.split(before.replace("`", ""))[-1]) or _is_denied(after))


def _is_denied(after: str) -> bool:
    """Up to the next name, which the words beyond it are about. Names in one list share their words."""
    own = re.split(r"_|\b(?:when|before|after)\b", re.sub(r"^(?:,? ?(?:or|and|nor)? _)+", "", after))[0]
    return _AFTER.search(own) is not None
