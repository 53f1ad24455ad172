"""How a call that worked differs from one that had just failed. Each difference is a guess at the cause."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from typing import Any, NamedTuple

from hillclimb.agent import tools
from hillclimb.agent.findings.calls import named_as_look_up
from hillclimb.agent.fixes import names
from hillclimb.agent.fixes.project import Project
from hillclimb.agent.fixes.recorded import Seen
from hillclimb.agent.guards.match import (
    ANY,
    LIST,
    NONE,
    NUMBER,
    OBJECT,
    SUBCOMMAND,
    TEXT,
    Match,
    kind_of_value,
    paths_in,
    written_value,
)
from hillclimb.text.shell import Command

_KINDS = {OBJECT: "an object", LIST: "a list", TEXT: "text"}
_SPECIAL = "[(?*!"  # to a shell, outside quotes
_NO_WORK = ("cd", "echo", "printf", "true", "sleep", "pwd")
_MOST_COMMANDS = 8  # of one line


class Repair(NamedTuple):
    bad: Match
    good: Match
    subject: str  # Markdown for what fails
    advice: str  # and a sentence that says what works
    swap: tuple[str, str] | None = None  # words to replace in an instruction, and with what
    new: tuple[str, ...] = ()  # what the working call has that the other lacks
    problem: str = "fails here"
    reach: int = 0  # how far it goes beyond the calls at hand. Of two that explain the same failures, the lower wins


def repairs(failed: Seen, worked: Seen, project: Project, calls: Sequence[Seen]) -> Iterator[Repair]:
    """`calls` are those of their run."""
    found = [*_of_paths(failed, worked, project, calls)]
    if failed.call.line and worked.call.line:
        found += _of_lines(failed.call.commands, worked.call.commands, project)
    elif failed.call.line is None and worked.call.line is None:
        found += _of_arguments(failed, worked)
    return (it for it in found if it.bad != it.good and _is_plain(it, project))


def _is_plain(repair: Repair, project: Project) -> bool:
    spans = [span.split() for span in re.findall(r"`([^`]*)`", f"{repair.subject} {repair.advice}")]
    exempt = {*_SPECIAL, "&&", *(word for span in spans for word in span if word in project.paths)}
    written = " ".join((*repair.bad.run, *repair.good.run, *repair.bad.unless, *repair.bad.path, *repair.new))
    return not re.search(r"[`'\"\\\n]", written) and all(
        names.are_plain(w for w in s if w not in exempt) for s in spans
    )


def _of_paths(failed: Seen, worked: Seen, project: Project, calls: Sequence[Seen]) -> Iterator[Repair]:
    def named(seen: Seen) -> list[str]:
        files = [path for it in seen.call.commands[:_MOST_COMMANDS] for path in paths_in(it)[1:]] or seen.call.files
        return [path for file in files if re.search(r"[./]", file) and (path := project.relative(file, calls))]

    missing = [path for path in named(failed) if "*" not in path and not project.ending_with(path)]
    for bad, good in ((bad, good) for bad in missing for good in named(worked) if good in project.paths):
        (folder, name), (other_folder, other) = posixpath.split(bad), posixpath.split(good)
        if name == other or (folder == other_folder and SequenceMatcher(None, name, other).ratio() >= 0.8):
            pairs = [(bad, good)]
            if name == other and folder and other_folder and not project.ending_with(folder):
                pairs.append((folder, other_folder))
            for reach, (old, new) in enumerate(pairs):
                match, advice = Match(path=(old,)), f"Use `{new}`."
                yield Repair(match, Match(path=(new,)), f"`{old}`", advice, (old, new), (), "does not exist", reach)


def _of_lines(failed: Sequence[Command], worked: Sequence[Command], project: Project) -> Iterator[Repair]:
    before, after = _own_work(failed), _own_work(worked)
    for old in before:
        if same := next((new for new in after if new.words == old.words), None):
            yield from _of_same_words(old, same, failed, worked, project)
        else:
            yield from (repair for new in after for repair in _of_commands(old, new, project))


def _own_work(commands: Sequence[Command]) -> list[Command]:
    """Without the filters that trim another command's output."""
    first = (it for n, it in enumerate(commands) if not (n and commands[n - 1].is_piped) and not it.is_inner)
    return [it for it in first if it.program not in _NO_WORK][:_MOST_COMMANDS]


def _of_same_words(
    old: Command, new: Command, failed: Sequence[Command], worked: Sequence[Command], project: Project
) -> Iterator[Repair]:
    yield from _of_quoting(old, new)
    if (place := worked.index(new)) == 0 or (setup := worked[place - 1]).then != "&&":
        return
    if any(it.words == setup.words for it in failed):
        return
    written = pattern = " ".join(setup.words)
    if setup.program == "cd":
        parts = setup.own[-1].rstrip("/").split("/")
        ends = ("/".join(parts[start:]) for start in range(len(parts)))
        if (folder := next((it for it in ends if it in project.paths), None)) is None:
            return
        written, pattern = f"cd {folder}", f"cd *{folder}*"
    for reach, head in enumerate(_heads(old.words)):
        bad, both = Match(run=(head,), unless=(pattern,)), f"{written} && {head}"
        yield Repair(
            bad, Match(run=(pattern,)), f"`{head}` alone", f"Use `{both}`.", (head, both), setup.words, reach=reach
        )


def _of_quoting(old: Command, new: Command) -> Iterator[Repair]:
    for mark in _SPECIAL:
        if mark in "".join(old.unquoted) and mark in "".join(new.words) and mark not in "".join(new.unquoted):
            advice = "Put it in quotes."
            for reach, head in enumerate([*_heads(old.own), "*"]):
                subject = f"An unquoted `{mark}` in an argument" + (f" of `{head}`" if head != "*" else "")
                bad, good = Match(run=(head,), unquoted=mark), Match(run=(f"{head} *{mark}*",))
                yield Repair(bad, good, subject, advice, reach=reach)


def _of_commands(old: Command, new: Command, project: Project) -> Iterator[Repair]:
    if old.words[: old.starts[-1] + 1] != new.words[: new.starts[-1] + 1]:
        yield from _of_starts(old, new)
        return
    yield from _of_quoting(old, new)
    yield from _of_options(old.own, new.own)
    yield from _of_operands(old.own, new.own, project)
    yield from _of_subcommands(old.own, new.own)


def _of_starts(old: Command, new: Command) -> Iterator[Repair]:
    """The same work, started by another program or wrapper. It begins at the first word that the two share."""
    a, b = ([_numbered(word) for word in it.words] for it in (old, new))
    near = [range(it.starts[-1], min(it.starts[-1] + 3, len(it.words))) for it in (old, new)]
    shared = min(((i, j) for i in near[0] for j in near[1] if _is_same(a[i], b[j])), key=sum, default=None)
    if shared is None or (named_as_look_up(new.program) and not named_as_look_up(old.program)):
        return
    start, other, rest = a[: shared[0]], b[: shared[1]], a[shared[0] :]
    if start and not other:
        yield Repair(Match(run=(start[0],)), Match(run=(rest[0],), bare=True), f"`{start[0]}`", "Leave it out.")
        return
    heads = _heads(rest) if SUBCOMMAND.fullmatch(rest[0]) or not start else []
    for reach, head in enumerate([*heads, *([""] if start else [])]):
        bad, good = " ".join((*start, head)).strip(), " ".join((*other, head)).strip()
        subject, match = f"`{bad}`" if start else f"Plain `{bad}`", Match(run=(bad,), bare=True)
        yield Repair(match, Match(run=(good,)), subject, f"Use `{good}`.", (bad, good), tuple(other), reach=reach)


def _of_subcommands(old: Sequence[str], new: Sequence[str]) -> Iterator[Repair]:
    """Another subcommand on the same thing, such as the same pull request or the same text."""
    head, good = _heads(old)[0], _heads(new)[0]
    things = [
        {part for word in words[len(it.split()) :] for part in re.split("[/=]", word)}
        for words, it in ((old, head), (new, good))
    ]
    is_same_thing = any(part[:1] not in "-." for part in things[0] & things[1])
    if head != good and " " in good and is_same_thing and not named_as_look_up(good):
        for reach, bad in enumerate([head, *(f"{head} {option}" for option in _options(old))]):
            new_words = (*good.split(), *(it for it in _options(new) if it.startswith("--") and it not in old))
            yield Repair(
                Match(run=(bad,)), Match(run=(good,)), f"`{bad}`", f"Use `{good}`.", new=new_words, reach=reach
            )


def _is_same(word: str, other: str) -> bool:
    return word.removeprefix("./") == other.removeprefix("./")


def _numbered(word: str) -> str:
    return re.sub(r"(?<![\w.=-])\d+(?![\w.-])", NUMBER, word)


def _of_options(old: Sequence[str], new: Sequence[str]) -> Iterator[Repair]:
    if (head := _heads(old)[0]) != _heads(new)[0]:
        return
    gone, added = ([it for it in _options(a) if it not in _options(b)] for a, b in ((old, new), (new, old)))
    for option in gone:
        bad = f"{head} {option}"
        if len(added) == len(gone) == 1:
            good, swap = f"{head} {added[0]}", (option, added[0])
            yield Repair(Match(run=(bad,)), Match(run=(good,)), f"`{bad}`", f"Use `{good}`.", swap, tuple(added))
        elif not added:
            good_match = Match(run=(head,), unless=(bad,))
            yield Repair(Match(run=(bad,)), good_match, f"`{bad}`", f"Leave out `{option}`.", (f" {option}", ""))
    if len(added) == 1 and not gone:
        at = next(n for n, word in enumerate(new) if word.partition("=")[0] == added[0])
        has_value = "=" not in new[at] and at + 1 < len(new) and new[at + 1] not in old and new[at + 1][:1] != "-"
        written, good = " ".join((head, *new[at : at + 1 + has_value])), f"{head} {added[0]}"
        bad_match, subject = Match(run=(head,), unless=(good,)), f"`{head}` without `{added[0]}`"
        yield Repair(bad_match, Match(run=(good,)), subject, f"Use `{written}`.", (head, written), tuple(added))


def _of_operands(old: Sequence[str], new: Sequence[str], project: Project) -> Iterator[Repair]:
    """One word for another: a subcommand, a task, a branch, an option's value or the path of an API."""
    old, new = ([*map(_numbered, words)] for words in (old, new))
    at = next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), 0)
    if not at or named_as_look_up(posixpath.basename(old[0])) or "-" in (old[at][:1], new[at][:1]):
        return
    head = _heads(old[:at])[0]
    is_value, is_next = old[at - 1].startswith("-"), len(head.split()) == at
    if is_value and "," in old[at]:  # one of a list of fields
        for field in set(old[at].split(",")) - set(new[at].split(",")):
            start = f"{head} {old[at - 1]}"
            bad_match = Match(run=(f"{start} *{field}*",))
            yield Repair(bad_match, Match(run=(start,)), f"`{start}` with `{field}`", f"Leave out `{field}`.")
        return
    is_alike = SequenceMatcher(None, old[at], new[at]).ratio() >= 0.6
    if new[at] in project.paths or old[at] in project.paths or not (is_alike or old[at + 1 :] == new[at + 1 :]):
        return
    between = [old[at - 1]] if is_value else [] if is_next else ["*"]
    bad, good = (" ".join((head, *between, words[at])) for words in (old, new))
    yield Repair(Match(run=(bad,)), Match(run=(good,)), f"`{bad}`", f"Use `{good}`.", (old[at], new[at]), (new[at],))


def _heads(words: Sequence[str]) -> list[str]:
    """The program with its subcommands, and then with fewer and fewer of them."""
    depth = 1 if named_as_look_up(posixpath.basename(words[0])) else 3
    head = [words[0], *takewhile(SUBCOMMAND.fullmatch, words[1:depth])]
    return [" ".join(head[:length]) for length in range(len(head), 0, -1)]


def _options(words: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(word.partition("=")[0] for word in words[1:] if re.match(r"--?[A-Za-z]", word)))


def _of_arguments(failed: Seen, worked: Seen) -> Iterator[Repair]:
    tool, other = failed.call.tool, worked.call.tool
    old, new = (it.call.given if isinstance(it.call.given, dict) else {} for it in (failed, worked))
    if tool != other:
        is_alike = (old and old == new) or len({*tools.words(tool)} & {*tools.words(other)}) > 1
        if is_alike and named_as_look_up(tool) == named_as_look_up(other):
            yield Repair(
                Match(tool=(tool,)), Match(tool=(other,)), f"The tool `{tool}`", f"Use `{other}`.", (tool, other)
            )
        return
    for name, value in old.items():
        if value is not None and name not in tools.PATH_KEYS and new.get(name) != value:
            for repair in _of_argument(tool, name, value, new.get(name)):
                yield repair
                yield from _narrowed(repair, {key: it for key, it in old.items() if key != name})
    for name in new.keys() - old.keys():
        if isinstance(new[name], bool) or old == {key: it for key, it in new.items() if key != name}:
            bad, good = Match(tool=(tool,), arguments=((name, NONE),)), Match(tool=(tool,), arguments=((name, ANY),))
            yield Repair(bad, good, f"`{tool}` without `{name}`", f"Give `{name}`.", new=(name,))


def _of_argument(tool: str, name: str, old: Any, new: Any) -> Iterator[Repair]:
    def having(value: str) -> Match:
        return Match(tool=(tool,), arguments=((name, value),))

    if new is None:
        yield Repair(having(ANY), having(NONE), f"`{tool}` with `{name}`", f"Leave out `{name}`.")
    elif (kind := kind_of_value(old)) != (other := kind_of_value(new)) and kind in _KINDS and other in _KINDS:
        yield Repair(having(kind), having(other), f"`{tool}` with {_KINDS[kind]} as `{name}`", f"Give {_KINDS[other]}.")
    elif _is_short(old):
        bad, subject = having(written_value(old)), f"`{tool}` with `{name}: {written_value(old)}`"
        if old == "*" or "," in str(old):  # it stands for several, so no one value takes its place
            yield Repair(bad, having(ANY), subject, f"Make one call for each `{name}`, by name.")
        elif _is_short(new):
            good = written_value(new)
            yield Repair(bad, having(good), subject, f"Use `{name}: {good}`.", (written_value(old), good), (good,))


def _narrowed(repair: Repair, others: dict[str, Any]) -> Iterator[Repair]:
    """A value may fail only together with another argument."""
    for name, value in others.items():
        if (kind := kind_of_value(value)) in _KINDS:
            bad = Match(tool=repair.bad.tool, arguments=(*repair.bad.arguments, (name, kind)))
            yield repair._replace(bad=bad, subject=f"{repair.subject} and {_KINDS[kind]} as `{name}`", reach=1)


def _is_short(value: Any) -> bool:
    return isinstance(value, str | int | float) and len(written_value(value).split()) == 1
