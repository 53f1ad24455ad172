"""What a row's cells say of a run: its outcome and score, the reason, and who judged."""

import math
import re
import unicodedata
from typing import NamedTuple

from hillclimb.agent.runs.feedback import PERSON
from hillclimb.agent.runs.outcomes.table import Reading, Row, Table
from hillclimb.agent.runs.run import Outcome
from hillclimb.agent.runs.shared.values import outcome_of_reward
from hillclimb.text.escape import one_line
from hillclimb.text.redaction import redact
from hillclimb.traces.fields import FieldError
from hillclimb.traces.sheet import plain

UNNAMED_JUDGE = "import"

_PASSES = re.compile("pass(?:ed|es|ing)?|success(?:ful)?|succeeded|ok|correct|(?:re)?solved|good|accepted|[✓✔✅👍]")
_FAILS = re.compile("fail(?:ed|s|ing|ure)?|unsuccessful|incorrect|wrong|un(?:re)?solved|bad|rejected|[✗✘❌👎]")
_YES, _NO = re.compile(r"true|yes|y|t|1(?:[.,]0+)?"), re.compile(r"false|no|n|f|0(?:[.,]0+)?")
_NOTHING = frozenset({"", "null", "none", "na", "n/a", "#n/a", "nan", "\\n", "-"})
_UNJUDGED = _NOTHING | {"skip", "skipped", "pending"}
_ASKS_IF_FAILED = re.compile(r"(?:is |has )?(?:fail(?:ed|ure)?|error|incorrect|wrong)|(?:exit|return) ?(?:code|status)")
_NUMBER = re.compile(r"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?) ?(%?)", re.IGNORECASE)
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_PEOPLE = (PERSON, "human", "manual")
_LONGEST = 4000


class Said(NamedTuple):
    outcome: Outcome | None
    score: float | None
    reason: str | None
    judge: str
    is_partial: bool = False  # it fails only because nothing says what score is enough


def said(row: Row, table: Table, how: Reading) -> Said:
    heading, word = table.columns.get("outcome", ""), _word(row.cell("outcome"))
    score = _score(row.cell("score"), table.columns.get("score", ""), how)
    outcome = None
    # Under --pass-at, 1 is a score like any other, unless the scores have a column of their own.
    is_yes_or_no = how.pass_at is None and (_YES.fullmatch(word) or _NO.fullmatch(word))
    if _NUMBER.fullmatch(word) and not (is_yes_or_no or "score" in table.columns or _is_inverted(heading)):
        score = _score(word, heading, how)
    elif word not in _UNJUDGED:
        outcome = _outcome(word, row.cell("outcome"), heading, has_score=score is not None)
    is_partial = outcome is None and score is not None and how.pass_at is None and 0 < score < 1
    if outcome is None and score is not None:
        outcome = _by_score(score, how.pass_at)
    why = _COLOUR.sub("", row.cell("because")).replace("\0", "")
    reason = None if _word(why) in _NOTHING else redact(why)[:_LONGEST]
    return Said(outcome, score, reason, _judge(how.judged_by or row.cell("judged_by")), is_partial)


def _word(cell: str) -> str:
    bare = _COLOUR.sub("", unicodedata.normalize("NFKC", cell)).replace("\N{VARIATION SELECTOR-16}", "")
    return " ".join(bare.casefold().split()).rstrip(".!")


def _is_inverted(heading: str) -> bool:
    return _ASKS_IF_FAILED.fullmatch(plain(heading)) is not None


def _outcome(word: str, cell: str, heading: str, *, has_score: bool) -> Outcome:
    problem = f"`{one_line(heading, 40)}` is {one_line(cell, 60)}"
    if has_score and plain(heading) == "status" and not word.startswith(("pass", "fail")):
        fix = "Let the score decide with --column outcome=, or write pass or fail."
        raise FieldError(f"{problem}, which may say only whether the run finished", fix)
    if _PASSES.fullmatch(word):
        return "pass"
    if _FAILS.fullmatch(word) or (word.startswith("not ") and _PASSES.fullmatch(word[4:])):
        return "fail"
    if _YES.fullmatch(word) or _NO.fullmatch(word):
        return "pass" if bool(_YES.fullmatch(word)) != _is_inverted(heading) else "fail"
    fix = "Write pass or fail, leave it empty, or name another column with --column outcome=NAME."
    raise FieldError(f"{problem}, which is neither a pass nor a fail", fix)


def _score(cell: str, heading: str, how: Reading) -> float | None:
    if (word := _word(cell)) in _UNJUDGED:
        return None
    if word in ("true", "false"):
        return float(word == "true")
    problem = f"`{one_line(heading, 40)}` is {one_line(cell, 60)}"
    if not (found := _NUMBER.fullmatch(word)) or not math.isfinite(number := float(found[1].replace(",", "."))):
        fix = "Write a number, or if the column holds outcomes, name it with --column outcome=NAME."
        raise FieldError(f"{problem}, which is not a score", fix)
    if how.pass_at is not None and how.pass_at > 1:
        if _MAYBE_THOUSANDS.fullmatch(word):
            raise FieldError(f"{problem}, which is ambiguous", "Write it with a decimal point, or with no mark.")
        return number  # --pass-at 80 goes with 85%
    return number / 100 if found[2] else number


def _by_score(score: float, pass_at: float | None) -> Outcome | None:
    if pass_at is not None:
        return "pass" if score >= pass_at else "fail"
    if not 0 <= score <= 1:
        raise FieldError(f"the score {score:g} is not from 0 to 1", "Give the lowest score that passes with --pass-at.")
    return outcome_of_reward(score)


def _judge(name: str) -> str:
    if _word(name) in _NOTHING:
        return UNNAMED_JUDGE
    return PERSON if _word(name) in _PEOPLE else _word(one_line(redact(name), 80))
