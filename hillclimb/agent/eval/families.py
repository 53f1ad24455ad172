"""Tasks that pass or fail together are one case: those of one `family`, and those with nearly the same words."""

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
    words = [WORDS.haystack(" ".join(strings(content))).split() for content in contents]
    groups = _near_duplicates([each if len(each) >= _FEWEST_WORDS else [] for each in words])
    # A short task is like its exact copies only, and one with no phrase is known by its id.
    return [
        digest(content) if len(each) < _FEWEST_WORDS and any(" " in text for text in strings(content)) else group
        for content, each, group in zip(contents, words, groups, strict=True)
    ]


def _near_duplicates(worded: list[list[str]]) -> list[int]:
    if sum(map(bool, worded)) < 2:
        return list(range(len(worded)))
    from hillclimb.proof import duplicates  # NumPy is slow to import

    # Instructions that every task repeats would make short tasks look alike.
    shared = set.intersection(*(set(words) for words in worded if words))
    own = ([word for word in words if word not in shared and word.isalpha()] for words in worded)
    return duplicates.group(
        " ".join(rest if len(rest) >= _FEWEST_WORDS else words) for rest, words in zip(own, worded, strict=True)
    )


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
