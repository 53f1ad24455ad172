"""Turn what a model said about runs into findings, which rank beside the free ones."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from hillclimb.agent.findings.finding import Occurrence, RawFinding, grouped, key_of
from hillclimb.agent.reader.readings import Cause, Cost, Question, Readings, Whose, observation_id
from hillclimb.agent.runs.run import Run
from hillclimb.text.escape import one_line

_SEVERITY: dict[Cost, float] = {"high": 1.5, "medium": 1.1, "low": 0.4}
_OFTEN = 3  # runs
_ADVICE: dict[Whose, str] = {
    "agent": "",
    "instructions": "The model puts it down to the instructions.",
    "tool": "The model puts it down to a tool or the environment, and not to the agent.",
    "person": "The model puts it down to the person, and not to the agent.",
}


def observed(readings: Readings, runs: Sequence[Run], explained: Sequence[RawFinding]) -> Iterator[RawFinding]:
    """A step that an `explained` finding cites is left to that one, which a replay can prove."""
    cited = {seen.place for raw in explained if not raw.minor for seen in raw.occurrences}
    every = (
        (observation_id(run.id, it), run, it)
        for run in runs
        for it in readings.observations(run)
        if (run.id, it.step) not in cited
    )
    by_cause = grouped((readings.causes.get(key) or Cause(key, it.what), (run, it)) for key, run, it in every)
    for cause, members in by_cause.items():
        whose = Counter(it.whose for _, it in members).most_common(1)[0][0]
        members.sort(key=lambda pair: -_SEVERITY[pair[1].cost])
        is_slight = members[0][1].cost == "low" or whose == "tool"
        yield RawFinding(
            kind="read",
            about=(cause.id,),
            what=cause.what,
            quote=None,
            severity=sum(_SEVERITY[it.cost] for _, it in members) / len(members),
            occurrences=[Occurrence(run, it.step, it.quote) for run, it in members],
            advice=_ADVICE[whose],
            minor=whose == "person" or (is_slight and len({run.id for run, _ in members}) < _OFTEN),
            model_labelled=True,
            whose=whose,
        )


def answered(
    readings: Readings, runs: Sequence[Run], checks: Mapping[str, str], goals: Mapping[str, str]
) -> Iterator[RawFinding]:
    """`goals` has each as it may be quoted."""
    questions = [(name, f"the check `{name}` failed", Question("check", text)) for name, text in checks.items()]
    for goal, shown in goals.items():
        what = f'the agent fell short of the goal "{one_line(shown, 120).rstrip(".")}"'
        questions.append((goal, what, Question("goal", goal)))
    for name, what, question in questions:
        answers = ((run, readings.answer(run, question)) for run in runs)
        yield RawFinding(
            kind=question.kind,
            about=(name,),
            what=what,
            quote=None,
            severity=1.2 if question.kind == "check" else 1.6,
            occurrences=[Occurrence(run, it.step, it.quote) for run, it in answers if it and not it.passed],
            model_labelled=True,
        )


def keyed_questions(checks: Mapping[str, str], goals: Sequence[str]) -> dict[str, Question]:
    """By the key of their findings."""
    by_check = {key_of("check", (name,)): Question("check", text) for name, text in checks.items()}
    return by_check | {key_of("goal", (goal,)): Question("goal", goal) for goal in goals}
