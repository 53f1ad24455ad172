"""Take a model's draft for a rule, if the harness bears it out and the guards file could hold it."""

import json
import re

from hillclimb.agent.findings.finding import HarnessLine
from hillclimb.agent.fixes.outline import plain
from hillclimb.agent.fixes.rules.checks import checks
from hillclimb.agent.fixes.rules.rule import Rule, Vocabulary
from hillclimb.agent.fixes.trouble import Draft
from hillclimb.agent.guards import file
from hillclimb.errors import InputError

_PATTERN = re.compile(r"[\w./*][\w ./:*=@+-]{0,59}")  # a short name, and no prose
_MOST_PATTERNS, _MOST_WORDS, _SHORTEST_QUOTE = 6, 6, 12


def rule_of(draft: Draft, text: str, known: Vocabulary) -> Rule | None:
    """`text` is its file's. What the agent is told comes from that alone."""
    quote, lines = plain(draft.quote).strip(), text.split("\n")
    number = next((n for n, line in enumerate(lines) if quote in plain(line)), None)
    patterns = (*draft.run, *draft.tool, *draft.path)
    is_plain = all(_PATTERN.fullmatch(it) and len(it.split()) <= _MOST_WORDS for it in patterns)
    if number is None or len(quote) < _SHORTEST_QUOTE or not is_plain or len(patterns) > 3 * _MOST_PATTERNS:
        return None
    first = [checks(command, known, is_code=True) if command in text else {} for command in draft.first]
    if not all(first) or (first and not draft.run):
        return None
    keys = {"run": draft.run, "tool": draft.tool, "path": draft.path}
    entry = {key: value for key, value in keys.items() if value} | {"say": "-"}
    try:
        (guard,) = file.read("draft", json.dumps({"guards": [entry]}).encode())
    except InputError:
        return None
    demanded = {pattern: written for it in first for pattern, written in it.items()}
    line = HarnessLine(draft.file, number + 1, lines[number].strip())
    return Rule(line, guard.match, tuple(demanded.values()), tuple(demanded), "" if first else quote.rstrip("."))
