"""Differences between the words of two shell commands."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import takewhile

from hillclimb.agent.findings.calls import named_as_look_up
from hillclimb.agent.fixes import names
from hillclimb.agent.fixes.project import Project
from hillclimb.agent.fixes.repairs.repair import Repair
from hillclimb.agent.guards.match import NUMBER, SUBCOMMAND, Match
from hillclimb.text.shell import Command

SPECIAL = "[(?*!"  # to a shell, outside quotes
_NO_WORK = ("cd", "echo", "printf", "true", "sleep", "pwd")
_MOST_COMMANDS = 8  # of one line


def own_work(commands: Sequence[Command]) -> list[Command]:
    """Without the filters that trim another command's output."""
    first = (it for n, it in enumerate(commands) if not (n and commands[n - 1].is_piped) and not it.is_inner)
    return [it for it in first if it.program not in _NO_WORK][:_MOST_COMMANDS]


def of_quoting(old: Command, new: Command) -> Iterator[Repair]:
    for mark in SPECIAL:
        if mark in "".join(old.unquoted) and mark in "".join(new.words) and mark not in "".join(new.unquoted):
            advice = "Put it in quotes."
            for reach, head in enumerate([*heads(old.own), "*"]):
                subject = f"An unquoted `{mark}` in an argument" + (f" of `{head}`" if head != "*" else "")
                bad, good = Match(run=(head,), unquoted=mark), Match(run=(f"{head} *{mark}*",))
                yield Repair(bad, good, subject, advice, reach=reach)


def repairs(old: Command, new: Command, project: Project) -> Iterator[Repair]:
    if inserted := list(_of_inserted(old, new)):
        yield from inserted
        return
    if old.words[: old.starts[-1] + 1] != new.words[: new.starts[-1] + 1]:
        yield from _of_starts(old, new, project)
        return
    yield from of_quoting(old, new)
    yield from _of_options(old.own, new.own)
    yield from _of_operands(old.own, new.own, project)
    yield from _of_subcommands(old.own, new.own)


def _of_inserted(old: Command, new: Command) -> Iterator[Repair]:
    """An option before a subcommand, or one that a wrapper takes."""
    a, b = old.words, new.words
    at = next((n for n, (word, other) in enumerate(zip(a, b, strict=False)) if word != other), 0)
    is_early = 0 < at < old.starts[-1] + len(heads(old.own)[0].split())
    if not is_early or not b[at].startswith("-") or a[at] not in b[at + 1 : at + 3]:
        return
    start, option = max(it for it in old.starts if it < at), b[at : b.index(a[at], at + 1)]
    name = option[0].partition("=")[0]
    for reach, form in enumerate(forms(old.own)):
        words = (*a[: old.starts[-1]], *form.split())
        if len(words) >= at:
            bad, good = " ".join(words[start:]), " ".join((*words[start:at], *option, *words[at:]))
            given, subject = f"{a[start]} {name}", f"`{bad}` without `{name}`"
            match = Match(run=(bad,), unless=(given,))
            yield Repair(
                match, Match(run=(given,)), subject, f"Use `{good}`.", (bad, good), _is_switch(option), reach=reach
            )


def _is_switch(option: Sequence[str]) -> bool:
    """An option with a value says where or what. One without may turn a check off, under any name."""
    return (len(option) == 1 and "=" not in option[0]) or names.overrides_a_check(it for it in option if len(it) > 2)


def _of_starts(old: Command, new: Command, project: Project) -> Iterator[Repair]:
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
    # A variable that names no path is a switch too.
    values = (word.partition("=")[2] for word in other if "=" in word and word not in start and word[0] != "-")
    is_doubtful = names.overrides_a_check(other) or any(
        posixpath.normpath(it or "-") not in {".", *project.paths} for it in values
    )
    if start and other and start[0] != other[0] and len(old.starts) == len(new.starts) == 1:
        # Two programs' options have nothing to do with each other.
        start, other = ([word for word in words if not word.startswith("-")] for words in (start, other))
    ends = heads(rest) if SUBCOMMAND.fullmatch(rest[0]) or not start else []
    for reach, end in enumerate([*ends, *([""] if start else [])]):
        bad, good = " ".join((*start, end)).strip(), " ".join((*other, end)).strip()
        subject, match = f"`{bad}`" if start else f"Plain `{bad}`", Match(run=(bad,), bare=True)
        yield Repair(match, Match(run=(good,)), subject, f"Use `{good}`.", (bad, good), is_doubtful, reach=reach)


def _of_subcommands(old: Sequence[str], new: Sequence[str]) -> Iterator[Repair]:
    """Another subcommand on the same thing, such as the same pull request or the same text."""
    head, good = heads(old)[0], heads(new)[0]
    things = [
        {part for word in words[len(it.split()) :] for part in re.split("[/=]", word)}
        for words, it in ((old, head), (new, good))
    ]
    is_same_thing = any(part[:1] not in "-." for part in things[0] & things[1])
    if head != good and " " in good and is_same_thing and not named_as_look_up(good):
        for reach, bad in enumerate([head, *(f"{head} {option}" for option in options(old))]):
            added = (it for it in options(new) if it.startswith("--") and it not in old)
            is_doubtful = names.overrides_a_check([*good.split(), *added])
            yield Repair(
                Match(run=(bad,)),
                Match(run=(good,)),
                f"`{bad}`",
                f"Use `{good}`.",
                is_doubtful=is_doubtful,
                reach=reach,
            )


def _is_same(word: str, other: str) -> bool:
    return word.removeprefix("./") == other.removeprefix("./")


def _numbered(word: str) -> str:
    return re.sub(r"(?<![\w.=-])\d+(?![\w.-])", NUMBER, word)


def _of_options(old: Sequence[str], new: Sequence[str]) -> Iterator[Repair]:
    if (head := heads(old)[0]) != heads(new)[0]:
        return
    gone, added = ([it for it in options(a) if it not in options(b)] for a, b in ((old, new), (new, old)))
    for option in gone:
        bad = f"{head} {option}"
        if len(added) == len(gone) == 1:
            good, swap = f"{head} {added[0]}", (option, added[0])
            yield Repair(
                Match(run=(bad,)),
                Match(run=(good,)),
                f"`{bad}`",
                f"Use `{good}`.",
                swap,
                names.overrides_a_check(added),
            )
        elif not added:
            good_match = Match(run=(head,), unless=(bad,))
            yield Repair(Match(run=(bad,)), good_match, f"`{bad}`", f"Leave out `{option}`.", (f" {option}", ""))
    if len(added) == 1 and not gone:
        at = next(n for n, word in enumerate(new) if word.partition("=")[0] == added[0])
        has_value = "=" not in new[at] and at + 1 < len(new) and new[at + 1] not in old and new[at + 1][:1] != "-"
        given = new[at : at + 1 + has_value]
        for reach, form in enumerate(it for it in forms(old) if it.startswith(head)):
            written, good = " ".join((head, *given, *form.split()[len(head.split()) :])), f"{head} {added[0]}"
            match, subject = Match(run=(form,), unless=(good,)), f"`{form}` without `{added[0]}`"
            yield Repair(
                match, Match(run=(good,)), subject, f"Use `{written}`.", (form, written), _is_switch(given), reach=reach
            )


def _of_operands(old: Sequence[str], new: Sequence[str], project: Project) -> Iterator[Repair]:
    """One word for another: a subcommand, a task, a branch, an option's value or the path of an API."""
    old, new = ([*map(_numbered, words)] for words in (old, new))
    at = next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), 0)
    if not at or named_as_look_up(posixpath.basename(old[0])) or "-" in (old[at][:1], new[at][:1]):
        return
    head = heads(old[:at])[0]
    is_value, is_next = old[at - 1].startswith("-"), len(head.split()) == at
    if is_value and "," in old[at]:  # one of a list of fields
        for field in set(old[at].split(",")) - set(new[at].split(",")):
            start = f"{head} {old[at - 1]}"
            bad_match = Match(run=(f"{start} *{field}*",))
            yield Repair(bad_match, Match(run=(start,)), f"`{start}` with `{field}`", f"Leave out `{field}`.")
        return
    is_alike = SequenceMatcher(None, old[at], new[at]).ratio() >= 0.6
    is_other_file = old[at] in project.paths or (posixpath.normpath(new[at]) in project.paths and old[at] != ".")
    if is_other_file or not (is_alike or old[at + 1 :] == new[at + 1 :]):
        return
    between = [old[at - 1]] if is_value else [] if is_next else ["*"]
    bad, good = (" ".join((head, *between, words[at])) for words in (old, new))
    yield Repair(
        Match(run=(bad,)),
        Match(run=(good,)),
        f"`{bad}`",
        f"Use `{good}`.",
        (old[at], new[at]),
        names.overrides_a_check([new[at]]),
    )


def heads(words: Sequence[str]) -> list[str]:
    """The program with its subcommands, and then with fewer and fewer of them."""
    depth = 1 if named_as_look_up(posixpath.basename(words[0])) else 3
    head = [words[0], *takewhile(SUBCOMMAND.fullmatch, words[1:depth])]
    return [" ".join(head[:length]) for length in range(len(head), 0, -1)]


def forms(words: Sequence[str]) -> list[str]:
    """The command with what it works on, since it may fail only on that, and then its heads."""
    found = heads(words)
    operand = next((word for word in words[len(found[0].split()) :][:1] if not word.startswith("-")), None)
    return [*([f"{found[0]} {_numbered(operand)}"] if operand else []), *found]


def options(words: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(word.partition("=")[0] for word in words[1:] if re.match(r"--?[A-Za-z]", word)))
