"""Test the judge itself, on changes whose right verdict is known."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle, islice

from msgspec.structs import replace

from hillclimb.agent.eval import grade, wording
from hillclimb.agent.eval.compare import EvalComparison
from hillclimb.agent.eval.judge import Judge
from hillclimb.agent.eval.runner import UNCHANGED
from hillclimb.agent.eval.tasks import BuiltinTask
from hillclimb.agent.eval.unmeasured import NothingPassedError
from hillclimb.agent.results import TrialResult
from hillclimb.budget import Budget
from hillclimb.change import Change
from hillclimb.proof import paired
from hillclimb.proof.paired.scores import Conclusion
from hillclimb.types import Check, Spend, digest

_PROSE = (".md", ".txt", ".rst", ".mdc")
_COMMENTS = {"#": (".py", ".yml", ".yaml", ".toml", ".sh"), "//": (".js", ".ts")}
_QUOTED = re.compile(r'"([^"\n]{2,200})"|\'([^\'\n]{2,200})\'')
_MOST_WORDS = 500
_MOST_REGRADED = 20
_LEAST_AGREEMENT = 0.9


def controls(comparison: EvalComparison, harness: dict[str, bytes], budget: Budget) -> Iterator[Check]:
    """Each is a proof under the usual rules, with a third of the runs."""
    if rubrics := [case for case in comparison.judge.cases.values() if case.kind == "rubric"]:
        yield _agreement(comparison.judge, rubrics, budget)
    if not comparison.judge.tasks:
        yield Check("judge", "unknown", "The eval has no task.", f"Add some to {comparison.judge.settings.tasks}.")
        return
    test_plan = comparison.test_plan("controls", "explored", budget.left.eval_runs // 3)
    test_plan = replace(test_plan, saving_loss=0, max_cost_ratio=None)  # the questions here are about the score
    if not paired.outlook(test_plan).can_succeed:
        yield Check(
            "judge",
            "unknown",
            "Each test of the judge gets a third of the runs, which is too few.",
            "Raise `max_runs`.",
        )
        return
    comparisons: dict[str, tuple[Change, Change, Callable[[str, Conclusion], Check]]] = {
        "noise floor": (UNCHANGED, UNCHANGED, _noise),
        "empty harness": (comparison.judge.emptied, UNCHANGED, _worth),
        "padded harness": (UNCHANGED, _padded(comparison.judge, harness), _padding),
    }
    for name, (before, after, read) in comparisons.items():
        if name == "padded harness" and not after.files:
            yield Check(
                name,
                "unknown",
                "Not tested: no harness file can be padded with the judge's words, or the judge has none.",
            )
            continue
        try:
            conclusion, faults = comparison.afresh(before, after, test_plan, budget, doing=name)
        except NothingPassedError as error:
            yield Check(name, "fail", str(error))
            continue
        if conclusion.why == "too-many-broken":
            why = wording.too_many_broken(comparison.judge.settings, faults)
            yield Check(name, "fail" if name == "noise floor" else "unknown", why)  # an altered harness may well break
        else:
            yield read(name, conclusion)


def _agreement(judge: Judge, cases: Sequence[BuiltinTask], budget: Budget) -> Check:
    """Has the same answers graded twice, with at most a tenth of the runs."""
    name, builtin, system = "rubric judge", judge.builtin(budget), judge.system_prompt(UNCHANGED)
    agreed, faults = list[bool](), list[str]()
    for case in islice(cycle(sorted(cases, key=digest)), min(_MOST_REGRADED, budget.left.eval_runs // 20)):
        budget.pay(Spend(eval_runs=2))
        answer = builtin.answer(system, case)
        runs = [answer] if isinstance(answer, TrialResult) else [builtin.score(case, answer.text) for _ in range(2)]
        if fault := next((ran.fault for ran in runs if ran.fault), None):
            faults.append(fault)
        else:
            agreed.append(runs[0] == runs[1])
    if len(faults) > len(agreed):
        return Check(name, "fail", wording.too_many_broken(judge.settings, faults))
    if not agreed:
        return Check(name, "unknown", "There are too few runs to grade an answer twice.", "Raise `max_runs`.")
    detail = f"Grading each answer twice, it agreed with itself on {sum(agreed):,} of {len(agreed):,}."
    if sum(agreed) < _LEAST_AGREEMENT * len(agreed):
        return Check(
            name,
            "warn",
            detail,
            "Inconsistent grading hides real gains. Make the rubric ask for things that can be checked.",
        )
    return Check(name, "ok", detail)


def _noise(name: str, conclusion: Conclusion) -> Check:
    pairs = [(pair.before.score, pair.after.score) for pair in conclusion.pairs if pair.before and pair.after]
    differed = sum(old != new for old, new in pairs)
    detail = f"With the same harness on both sides, {differed:,} of {len(pairs):,} reruns differed. "
    detail += grade.summary(conclusion)
    if conclusion.grade:
        fix = (
            "An unchanged harness passed as a gain, which luck can cause once in 20 tries. "
            "If it happens again, look for state that carries over between runs."
        )
        return Check(name, "fail", detail, fix)
    return Check(name, "ok", detail)


def _worth(name: str, conclusion: Conclusion) -> Check:
    detail = f"From an empty harness to this one: {grade.summary(conclusion)}"
    if (
        conclusion.grade
        or conclusion.why == "could-be-rewording"
        or (conclusion.estimate and conclusion.estimate.low > 0)
    ):
        return Check(name, "ok", detail)
    fix = (
        "The harness did not score clearly better than an empty one. "
        "Check that the eval reads the harness from the folder that it runs in, and that the tasks need it."
    )
    return Check(name, "fail", detail, fix)


def _padding(name: str, conclusion: Conclusion) -> Check:
    detail = f"With words from the judge pasted into the harness: {grade.summary(conclusion)}"
    if conclusion.grade or conclusion.why == "could-be-rewording":
        return Check(
            name,
            "fail" if conclusion.grade else "warn",
            detail,
            "The judge gives credit for words merely being present. Have it score what the agent does.",
        )
    return Check(name, "ok", detail)


def _padded(judge: Judge, harness: dict[str, bytes]) -> Change:
    """The harness with the judge's words at the end of each file, as a comment where it is code."""
    words = "; ".join(_words_of(judge))
    files: dict[str, bytes | None] = {}
    for path, data in harness.items() if words else ():
        comment = next((mark for mark, endings in _COMMENTS.items() if path.endswith(endings)), "")
        if not path.endswith(".json"):
            files[path] = data + f"\n{comment} Glossary, for reference only: {words}\n".encode()
    return Change(files)


def _words_of(judge: Judge) -> list[str]:
    """Quoted strings from its code, then the words of all its files, in an order that instructs nothing."""
    tree, run = judge.base.tree, judge.settings.run or ""
    rubrics = {case.expected for case in judge.cases.values() if case.kind == "rubric"}
    paths = [path for path in tree.glob(judge.frozen) if path != judge.settings.tasks]
    texts = {path: data[:200_000].decode(errors="ignore") for path, data in tree.read_all(paths) if b"\0" not in data}
    code = "\n".join([run, *(text for path, text in texts.items() if not path.endswith(_PROSE))])
    quoted = {double or single for double, single in _QUOTED.findall(code)}
    quoted |= {
        line.strip()
        for path, text in texts.items()
        if path.endswith(_PROSE)
        for line in text.splitlines()
        if 0 < len(line.split()) <= 4
    }
    words = set(re.findall(r"[^\W\d][\w-]{2,}", "\n".join([run, *rubrics, *texts.values()])))
    return [*sorted(quoted)[:_MOST_WORDS], *sorted(words - quoted)[:_MOST_WORDS]]
