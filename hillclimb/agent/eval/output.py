"""Read how one run of the eval command ended."""

import msgspec
from msgspec import Struct

from hillclimb.config import Eval
from hillclimb.proof.paired.trials import Score
from hillclimb.services.process import Finished
from hillclimb.text import one_line


class Ran(Struct, frozen=True, omit_defaults=True):
    """A score, or why there is none."""

    score: Score | None = None
    fault: str = ""


class _Line(Struct):
    score: float | None = None
    checks: dict[str, bool] | None = None


def read(finished: Finished, settings: Eval) -> Ran:
    if finished.status is None:
        return Ran(fault=f"it ran past the timeout of {settings.timeout:g} s")
    if settings.result == "exit-status" and finished.status in (0, 1):
        return Ran(Score(1.0 - finished.status))
    if finished.status:
        return Ran(fault=f"it exited with status {finished.status} ({_last_line(finished.stderr) or 'no message'})")
    try:
        line = msgspec.json.decode(finished.stdout.rstrip().rpartition(b"\n")[2], type=_Line)
    except (ValueError, RecursionError):
        line = _Line()
    score = sum(line.checks.values()) / len(line.checks) if line.score is None and line.checks else line.score
    if score is None or not 0 <= score <= 1:
        wanted = '{"score": 0 to 1} or {"checks": {"NAME": true}}'
        return Ran(fault=f"its last line was `{_last_line(finished.stdout)}`, not {wanted}")
    return Ran(Score(score, line.checks or {}))


def _last_line(output: bytes) -> str:
    return one_line(output.rstrip().rpartition(b"\n")[2][:2000].decode(errors="replace"), 160)
