"""The frozen values that pass between layers."""

import hashlib
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

Outcome = Literal["proposed", "not-ready", "held", "nothing-found", "rejected", "inconclusive", "aborted"]
Claim = Literal["gain", "no-loss", "saving", "harm", "fix"]
Grade = Literal["unproven", "replayed", "proven"]
Health = Literal["ok", "warn", "fail", "unknown"]
Amount = Annotated[int, Meta(ge=0)]
Number = Annotated[str, Meta(pattern=r"^[+-]?[0-9]*\.?[0-9]+\Z")]  # as text, so that no digit is lost
Proposer = Literal["any", "audit", "ablate", "consolidate", "answer"]
GRADES: tuple[Grade, ...] = ("unproven", "replayed", "proven")
TEXTS = ("title", "text")  # what a rule may search, whatever `fields` names
BOOKKEEPING = ("id", "at", "run", "bucket", "human", "because", "rule")  # an item's fields that are not its content


class Item(Struct, frozen=True, gc=False):
    """One thing that a ranker sorts, as last seen in the traces."""

    id: str
    title: str
    text: str
    fields: dict[str, Any]  # everything the trace holds for it, after `select`
    path: str = ""  # the trace it was last seen in
    bucket: str | None = None  # where the loop put it at the time
    human: str | None = None  # where a person put it
    because: str | None = None
    overridden: bool = False  # the person's bucket differed from the loop's when they chose it
    at: str | None = None  # when it first appeared, as `timestamp` writes it


class Verdict(Struct, frozen=True, gc=False):
    """A ranker's answer for one item. `rule` says what decided it, and is None for the catch-all."""

    bucket: str
    rule: str | None = None


class Condition(Struct, frozen=True, omit_defaults=True):
    """One entry of a rule's `where`: the field has one of the values, or else a number from `min` to `max`."""

    field: str
    values: tuple[str, ...] = ()  # as they are written; "" is for a field that is empty or missing
    min: Number | None = None
    max: Number | None = None

    @property
    def label(self) -> str:
        if self.values:
            return f"{self.field} is {' or '.join(' '.join(value.split()) or 'empty' for value in self.values)}"
        if self.min and self.max:
            return f"{self.field} is {self.min} to {self.max}"
        return f"{self.field} is at least {self.min}" if self.min else f"{self.field} is at most {self.max}"


class Keyword(Struct, frozen=True, omit_defaults=True):
    """One way for a rule to match: an item has all of these phrases, and meets all of these conditions."""

    bucket: str
    phrases: tuple[str, ...]
    field: str | None = None  # where the phrases are searched for; by default in the title and the text
    where: tuple[Condition, ...] = ()

    @property
    def label(self) -> str:
        phrases = " + ".join(self.phrases) + (f" (in {self.field})" if self.field else "")
        return " + ".join([*([phrases] if self.phrases else []), *(condition.label for condition in self.where)])

    @property
    def size(self) -> int:
        """What it counts for against `max_keywords`: one for each phrase, value and range."""
        return len(self.phrases) + sum(len(condition.values) or 1 for condition in self.where)

    @property
    def is_fitted(self) -> bool:
        """Whether it has a range, or a condition beside something else. A search has many more of those to try."""
        return bool(self.where) and (self.size > 1 or not self.where[0].values)

    @property
    def fields(self) -> tuple[str, ...]:
        """Those that it tests, apart from searching the title and the text."""
        searched = [] if self.field is None or self.field in TEXTS else [self.field]
        return tuple(dict.fromkeys([*searched, *(condition.field for condition in self.where)]))


class Kept(Struct, frozen=True):
    """Something that was paid for and is still needed. A later one with the same `what` and `key` replaces it."""

    what: str
    key: str
    value: Any


class Finding(Struct, frozen=True):
    """One weakness of a harness, in a sentence, with the cases that show it."""

    summary: str
    count: int
    cases: tuple[str, ...] = ()


class Question(Struct, frozen=True):
    """An item whose verdict a pass needs."""

    id: str
    text: str  # its start, or the part around the keyword
    keyword: Keyword | None = None  # the one that its verdict would help to settle
    is_sample: bool = False  # drawn at random from that keyword's matches

    @property
    def why(self) -> str:
        if self.keyword is None:
            return "Drawn at random, to test the change." if self.is_sample else "Asked to find new keywords."
        purpose = "Drawn at random, to test" if self.is_sample else "Asked to settle"
        return f"{purpose} `{self.keyword.label}` for {self.keyword.bucket}."


class Worth(Struct, frozen=True):
    """How much higher the score is with something than without it, with a 90% interval."""

    mean: float
    low: float
    high: float


class Standing(Struct, frozen=True, kw_only=True):
    """How one keyword, lesson or section has held up, and where it came from."""

    subject: str
    place: str
    state: Literal["probation", "confirmed", "refuted", "dormant"]
    detail: str
    proposal: str | None = None  # None for what a person wrote
    claim: Claim | None = None
    grade: Grade | None = None
    worth: Worth | None = None
    review: tuple[str, ...] = ()  # a random sample of its items that nobody has judged


class ChangeFingerprint(Struct, frozen=True, omit_defaults=True):
    """What a change is about, to know it again when it comes back in other words or another order."""

    keywords: tuple[Keyword, ...] = ()
    retired: tuple[Keyword, ...] = ()  # taken out or narrowed, so that the miner does not bring them back
    words: tuple[str, ...] = ()  # for an edit that is not a list of keywords
    lines: tuple[str, ...] = ()  # the start of that edit, to show to a later proposer

    def resembles(self, other: "ChangeFingerprint") -> bool:
        """Whether this change has all the other's keywords, or mostly its words."""
        if self.keywords:
            return bool(other.keywords) and set(other.keywords) <= set(self.keywords)
        return len(set(self.words) & set(other.words)) > 0.8 * len(set(self.words))


class Check(Struct, frozen=True):
    """One line of `doctor`."""

    name: str
    state: Health
    detail: str
    fix: str | None = None


class SensorReading(Struct, frozen=True):
    """What a safety sensor says. `wait` is a hold that will lift by itself."""

    sensor: str
    state: Literal["clear", "hold", "wait", "unknown"]
    detail: str


class Spend(Struct, frozen=True):
    eval_runs: Amount = 0
    model_calls: Amount = 0
    tokens: Amount = 0

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(self.eval_runs + other.eval_runs, self.model_calls + other.model_calls, self.tokens + other.tokens)


def digest(*values: object) -> str:
    """A stable SHA-256 of any values that JSON can hold."""
    return hashlib.sha256(msgspec.json.encode(values, order="deterministic")).hexdigest()


def timestamp(moment: datetime) -> str:
    """UTC in a fixed width, so that timestamps sort as text."""
    return moment.astimezone(UTC).isoformat(timespec="microseconds").removesuffix("+00:00") + "Z"


def now() -> datetime:
    return datetime.now(UTC)
