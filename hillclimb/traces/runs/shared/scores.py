"""Pass or fail, from the scores that a trace records."""

import re
from collections.abc import Mapping
from typing import Any

from hillclimb.traces.runs.run import Outcome

_VERDICT = re.compile(
    r"(answer.|task.|is.|user.)?(correct(ness)?|accuracy|pass(ed)?|success|resolved|reward|score|feedback)", re.I
)
_FULL_REWARD = 1 - 1e-6


def judges_the_work(name: Any) -> bool:
    """Whether a score of this name is a verdict. A high `hallucination` or `toxicity` is no pass."""
    return isinstance(name, str) and _VERDICT.fullmatch(name) is not None


def lowest_verdict(scores: Mapping[str, Any]) -> float | None:
    """Of the scores that judge the work."""
    verdicts = (score for name, score in scores.items() if judges_the_work(name))
    return min((float(score) for score in verdicts if isinstance(score, int | float)), default=None)


def outcome_of_score(score: float | None) -> Outcome | None:
    """On a scale that the trace does not state, only 0 and 1 decide."""
    return "pass" if score == 1 else "fail" if score == 0 else None


def outcome_of_reward(reward: float | None) -> Outcome | None:
    """Anything short of the full reward fails."""
    return None if reward is None else "pass" if reward >= _FULL_REWARD else "fail"
