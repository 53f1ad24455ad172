"""Read a run's result from what the eval command printed."""

import os

import msgspec
from msgspec import Struct

from hillclimb.agent.results import TrialResult
from hillclimb.config import Eval
from hillclimb.proof.paired.scores import Score
from hillclimb.services.model.credit import NoCreditError, refusal_in
from hillclimb.services.process import Finished
from hillclimb.text.escape import one_line
from hillclimb.text.redaction import redact

_SHORTEST_SECRET = 8
_LAST_WORDS = 2000  # bytes


class _Line(Struct):
    score: float | None = None
    checks: dict[str, bool] | None = None
    tokens: object = None
    cost: object = None


def read_result(finished: Finished, settings: Eval) -> TrialResult:
    if finished.status is None:
        return TrialResult(fault=f"it ran past the timeout of {settings.timeout:g} s")
    if settings.result == "exit-status" and finished.status in (0, 1):
        return _scored(Score(1.0 - finished.status), finished, settings)
    if finished.status:
        said = _quoted(finished.stderr, settings) or "no message"
        return TrialResult(fault=f"it exited with status {finished.status} ({said})")
    try:
        line = msgspec.json.decode(_last_line(finished.stdout), type=_Line)
    except (ValueError, RecursionError):
        line = _Line()
    score = sum(line.checks.values()) / len(line.checks) if line.score is None and line.checks else line.score
    if score is None or not 0 <= score <= 1:
        wanted = '{"score": 0 to 1} or {"checks": {"NAME": true}}'
        said = _quoted(finished.stdout, settings)
        return TrialResult(
            fault=f"its last line was `{said}`, not {wanted}" if said else f"it printed nothing, not {wanted}"
        )
    return _scored(Score(score, line.checks or {}, _amount(line.tokens), _amount(line.cost)), finished, settings)


def check_credit(finished: Finished, settings: Eval) -> None:
    """For a broken run. If its agent had no credit, the eval is not at fault, and every other run would break too."""
    for output in (finished.stderr, finished.stdout):
        if refusal := refusal_in(output[-_LAST_WORDS:].decode(errors="replace")):
            raise NoCreditError(_quoted(refusal.encode(), settings))


def _scored(score: Score, finished: Finished, settings: Eval) -> TrialResult:
    return TrialResult(score, stderr="" if score.score == 1 else _quoted(finished.stderr, settings))


def _amount(value: object) -> float | None:
    """An eval may print these fields in a shape of its own, which breaks no run."""
    return value if isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < 1e15 else None


def _last_line(output: bytes) -> bytes:
    return output.rstrip().rpartition(b"\n")[2]


def _quoted(output: bytes, settings: Eval) -> str:
    """The last line, fit for the ledger and the pull request. The eval was given keys, and may print one."""
    line = _last_line(output)[:10_000].decode(errors="replace")
    for name in settings.env:
        if len(value := os.environ.get(name, "")) >= _SHORTEST_SECRET:
            line = line.replace(value, f"${name}")
    return one_line(redact(line), 160)
