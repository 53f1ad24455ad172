"""Tasks that pass or fail together are one case: those of one `family`, and those with nearly the same words."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from hillclimb.agent.eval.tasks import Tasks, strings
from hillclimb.ledger.events import Explored
from hillclimb.proof import split
from hillclimb.proof.paired.scores import SMALL_SUITE
from hillclimb.text.words import WORDS
from hillclimb.types import digest

Families = Mapping[str, str]  # for each task that is like another, the id that stands for them all
_FEWEST_WORDS = 4  # fewer, as in `job 17`, may only point to the content
_POINTER = re.compile(r"(?<!\S)(?=\S*[A-Za-z])(?=\S*[./]\S*/|\S*/\S*[.\d])\S+")  # a path or an address, but not and/or
_LABELS = ("id", "run", "family")


def find(tasks: Tasks) -> dict[str, str]:
    """A task that names its family is grouped by that alone, which is also how to keep like tasks apart."""
    named = {name: digest(str(task["family"])) for name, task in tasks.items() if task.get("family") not in (None, "")}
    others = sorted(tasks.keys() - named.keys())
    labels: dict[str, Hashable] = {**named, **dict(zip(others, _alike([tasks[it] for it in others]), strict=True))}
    groups = defaultdict(list)
    for name, label in labels.items():
        groups[label].append(name)
    return {name: min(group) for group in groups.values() if len(group) > 1 for name in group}


def _alike(tasks: list[dict[str, Any]]) -> list[Hashable]:
    contents = [{key: value for key, value in task.items() if key not in _LABELS} for task in tasks]
    # A name with no space in it is no phrase, unless its script has none.
    prose = [" ".join(text for text in strings(it) if " " in text or not text.isascii()) for it in contents]
    words = [WORDS.haystack(_POINTER.sub(" ", text)).split() for text in prose]
    groups = _near_duplicates([each if len(each) >= _FEWEST_WORDS else [] for each in words])
    # Tasks that point to different files differ. A short one is like its exact copies only.
    return [
        digest(content)
        if 0 < len(each) < _FEWEST_WORDS
        else (group, *sorted(_POINTER.findall(" ".join(strings(content)))))
        for content, each, group in zip(contents, words, groups, strict=True)
    ]


def _near_duplicates(worded: list[list[str]]) -> list[Hashable]:
    if sum(map(bool, worded)) < 2:
        return list(range(len(worded)))
    from hillclimb.proof import duplicates  # NumPy is slow to import

    groups = defaultdict(list)
    for n, group in enumerate(duplicates.group(map(" ".join, worded))):
        groups[group].append(n)
    labels: list[Hashable] = list(range(len(worded)))
    for group, members in groups.items():
        # Long instructions that they all repeat would make different questions look alike.
        shared = set.intersection(*(set(worded[n]) for n in members))
        own = [[word for word in worded[n] if word not in shared and word.isalpha()] for n in members]
        rests = (" ".join(rest) if len(rest) >= _FEWEST_WORDS else "alike" for rest in own)
        for n, inner in zip(members, duplicates.group(rests) if len(members) > 1 else [0], strict=True):
            labels[n] = group, inner
    return labels


def count_cases(tasks: Iterable[str], families: Families) -> int:
    return len({families.get(task, task) for task in tasks})


def not_from_runs(tasks: Tasks, families: Families) -> set[str]:
    """A task made from a run was picked for how that run went, and so were those like it."""
    picked = {families.get(name, name) for name, task in tasks.items() if "run" in task}
    return {name for name in tasks if families.get(name, name) not in picked}


def held_out(tasks: Tasks, families: Families, before: Explored) -> set[str]:
    """A third of the cases by hash, less those that a proposer may have seen. None of a small suite."""
    if count_cases(tasks, families) < SMALL_SUITE:
        return set()
    hashes = set(before.hashes)
    seen = {families.get(name, name) for name in tasks if split.stable_hash(name) in hashes}
    unpicked = not_from_runs(tasks, families)
    cases = sorted({families.get(name, name) for name in unpicked} - seen)
    (sides,) = split.splits(cases, [None] * len(cases), before)
    kept = {cases[n] for n in sides.held_out}
    return {name for name in unpicked if families.get(name, name) in kept}
