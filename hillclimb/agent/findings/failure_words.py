"""Whether a person's message states or pastes a failure, and of which check. Whose fault it is, is not asked here."""

import re
from typing import NamedTuple

from hillclimb.agent.findings.toolchain import TESTS

LINTER, BUILD, CI = "the linter", "the build", "CI"

_OPENING, _SENTENCES = 300, 3  # a report comes first
_ENDS = 5000  # characters of a pasted log: a failure is told first or last
_PLAIN = 14  # words: a longer sentence about no check is mostly a reviewer's reasoning
_JOBS = {
    LINTER: r"[\w-]*lint(?:ers?|ing|s)?|vet|ruff|clippy|flake8|rubocop|prettier|(?:go|rust)?fmt|formatt(?:er|ing)",
    TESTS: r"(?:py|vi|unit)?tests?|(?-i:Test[A-Z_]\w+)|test_\w+|specs|e2e|jest|rspec",
    BUILD: r"builds?|compil(?:e|es|ing|er|ation)|tsc|type[ -]?check(?:s|er|ing)?|mypy|pyright",
    CI: r"ci|pipeline|checks|(?:gh|github) actions?",
}
_NAMES = {job: re.compile(rf"(?<![\w/.])(?:{names})\b(?![/-]|\.\w)", re.IGNORECASE) for job, names in _JOBS.items()}
_CHECK = rf"\b(?:{'|'.join(_JOBS.values())})"
_TROUBLE = r"(?:errors?|failures?|exceptions?|crash|[45]\d\d)"
_STATES = re.compile(
    rf"""(?:\b(?:is|are|am|keeps?|started|still|now|seems?(?:\ to\ be)?|looks?)|'s|'re)
        \ (?:(?:still|now|all|also|just|completely|totally)\ )*
        (?:failing|broken|crashing|hanging|erroring|throwing|timing\ out)\b
      | {_CHECK}\S*\ (?:\w+\ ){{0,2}}?(?:fail(?:s|ed|ing|ures?)?|broken?|red)\b(?!\ (?:fast|first))
      | \b(?:fails|failed|crashes|crashed|hangs|broke|has\ broken|stopped\ working|errors\ out)\b
      | \b(?:fail|failing|broken)\ (?:the\ )?{_CHECK}\W*$
      | (?P<negative>n't|\bnot|\bno\ longer|\b(?:does|do|is|wo)nt)
        \ (?:work(?:s|ing)?\b(?!\ (?:for|out|on|with|since|because))|(?:compil(?:e|es|ing)|load(?:s|ing)?)\b
          | (?:pass(?:es|ing)?|build(?:s|ing)?|start(?:s|ing)?)(?=\W*$|\ (?:now|any|on|in|after)))
      | \b(?:get|getting|got|see|seeing|have|shows?|gives?|throws?|reports?|returns?|there(?:'s|\ is|\ are))
        \ (?:(?:an?|this|these|some|the|same|following|new|bunch|of|few|\d+|type|{_CHECK})\ )*{_TROUBLE}\b
        (?![ -](?:handl|messag|case|code|type|log))
      | ^{_CHECK}\ {_TROUBLE}\b""",
    re.IGNORECASE | re.VERBOSE,
)
_LEAD = r"\W*(?:(?:ok(?:ay)?|yes|yeah|no|hm+|so|and|but|now|then|also|first|great|thanks)\b\W*)*"
_ASKS = re.compile(
    _LEAD + r"(?:why|what|how|which|where|(?:is|are|does|do|did|can|could|would|will|should)(?:n't)? "
    r"(?:you|we|i|it|th\w+|any\w*))\b",
    re.IGNORECASE,
)
_ORDERS = re.compile(
    _LEAD + r"(?<![`\"])(?:please|let'?s|(?:can|could) (?:you|we)|don't|do not|make(?! (?:test|lint|build|check)\b)"
    r"|add|write|create|implement|ensure|ignore|skip"
    r"|update|change|remove|keep|handle|show|return|print|log|file|document|explain|use|run|check|verify|tell|fix)\b",
    re.IGNORECASE,
)
_MENDS = re.compile(r"\b(?:fix|look|debug|investigate|solve|resolve)\b", re.IGNORECASE)
_SUPPOSES = re.compile(
    r"\b(?:if|unless|whether|whenever|until|in case|suppose|assum\w+|imagine|would|could|should|might|may|will|must"
    r"|avoid|prevent|sure|used to|not|no|none|nothing|never|without|when(?! I\b| we\b| running))\b|'ll\b|n't\b",
    re.IGNORECASE,
)
_MODAL = re.compile(r"\b(?:would|could|might)\b(?! you| not)", re.IGNORECASE)
_DEPENDS = re.compile(r" (?:\w+ )?(?:if|unless|when(?:ever)?)\b(?! (?:I|we|running)\b)", re.IGNORECASE)
_EXCUSES = re.compile(
    r"\b(?:unrelated|pre-?existing|as expected|on purpose|(?:that|which)(?:'s| is) (?:fine|ok|expected)|my fault"
    r"|I(?:'ve| have)? (?:fixed|broke)|(?:different|separate|new|next|another) (?:question|issue|topic|task|bug))\b",
    re.IGNORECASE,
)
_BREAK = re.compile(r"(?<=[.!?])\s+|\n+")
_CLAUSE = re.compile(r"[,;] | [-\N{EN DASH}\N{EM DASH}] | but |\.{3}")
# What tools print, by the job that prints it.
_PASTED = {
    TESTS: r"--- FAIL: |^[ \t]*FAIL(?:ED)?[ \t]+\S"
    r"|\b[1-9]\d* failed[, ]+(?:\| )?(?:\d+ passed|in \d)|^\W{0,8}AssertionError\b",
    BUILD: r"\berror(?: TS\d+|\[E\d+\]):|^\S+:\d+:\d+: (?:error|undefined|cannot use)\b|^Failed to compile",
    LINTER: r"^[ \t]*\d+:\d+ +error |^\S+\.py:\d+:\d+: [A-Z]+\d{3}"
    r"|^\W{0,8}(?:Error: )?\S+\.go:\d+:\d+: .* \([a-z]\w+\)\s*$",
    None: r"^\W{0,8}(?:Uncaught )?(?:[\w.]*(?:Error|Exception)|error|ERROR|fatal|panic): "
    r"|^Traceback \(most|^npm (?:ERR!|error)",
}
_PASTES = {job: re.compile(pattern, re.MULTILINE) for job, pattern in _PASTED.items()}


class Failure(NamedTuple):
    job: str | None  # None if it is no check that fails


def failure_in(message: str) -> Failure | None:
    opening = message[:_OPENING].replace("\u2019", "'")
    if _EXCUSES.search(opening):
        return None
    sentences = _BREAK.split(opening.strip())[:_SENTENCES]
    ends = f"{message[:_ENDS]}\n{message[_ENDS:][-_ENDS:]}"
    pasted = next((Failure(job) for job, pattern in _PASTES.items() if pattern.search(ends)), None)
    for sentence in sentences:
        # "Lint fails, can you look?" states one thing and asks another.
        for clause in _CLAUSE.split(sentence):
            if _ASKS.match(clause) or _SUPPOSES.match(clause.lstrip()):
                break
            if stated := _stated(clause):
                return pasted if pasted and pasted.job and stated.job in (None, CI) else stated
    is_request = _ORDERS.match(sentences[0]) and not _MENDS.search(sentences[0])
    return None if is_request else pasted


def _stated(clause: str) -> Failure | None:
    if not (found := _STATES.search(clause)) or clause.rstrip().endswith("?") or _ORDERS.match(clause):
        return None
    # In "doesn't work" the negation is the failure. Anywhere else, it denies one.
    said = clause[: found.start() if found["negative"] else found.end()]
    if _SUPPOSES.search(said) or _DEPENDS.match(clause, found.end()):
        return None
    job = next((job for job, names in _NAMES.items() if names.search(clause)), None)
    is_plain = len(clause[: found.end()].split()) <= _PLAIN and not _MODAL.search(clause)
    return Failure(job) if job or is_plain else None
