"""Rules of the form "before a commit, a push or a pull request, run these"."""

import re
from collections.abc import Iterator, Sequence

from hillclimb.agent.findings.finding import HarnessLine
from hillclimb.agent.fixes.outline import SPAN, Block
from hillclimb.agent.fixes.rules.checks import checks
from hillclimb.agent.fixes.rules.rule import Rule, Vocabulary
from hillclimb.agent.fixes.rules.statements import (
    NOT,
    Statement,
    code_lines,
    has_own_language,
    introduced,
    is_conditional,
    masked,
    narrows,
    sentences_of,
    sets_scope,
    without_always,
)
from hillclimb.agent.guards.match import Match

# In the order of the work: of several that are named together, the first covers the rest.
_CALLS = {"commit": "git commit", "push": "git push", "pr|pull": "gh pr create"}
_FILLER = r"(?:(?:every|each|any|all|an?|the|you|your|git|new|(?:mak|creat|open|submit|rais|send|runn)\w*) )*"
_EVENT = (
    rf"{_FILLER}(?:(?:commit(?:s|ting)?|push(?:es|ing)?|PRs?|pull requests?)(?![\w-])"
    r"|`(?:git commit|git push|gh pr create)`)(?: (?:any |your |the )?(?:code )?(?:changes?|code|work|anything)\b)?"
)
_EVENTS = rf"{_EVENT}(?:(?:,? or |,? and |, | ?/ ?){_EVENT})*(?: or (?:finish|merg|submitt)ing\b)?"
_TRIGGER = re.compile(
    rf"\b(?:before|prior to) {_EVENTS}|\b{NOT} {_EVENTS} (?:without|until|unless)\b"
    r"|(?P<list>\b(?:pre-?(?:commit|push|PR) (?:check(?:s|list)|steps|requirements|verification|workflow)"
    r"|(?:commit|PR|pull request) checklist)\b)",
    re.I,
)
# Any other word after "before committing" says what is committed, or where to.
_WHOLE = re.compile(
    r"$| ?[^\w `]| (?:and|to (?:ensure|verify|catch|check|avoid|make|keep)|run|always|you|make)\b", re.I
)
_ASIDE = re.compile(r";| ?[\u2013\u2014] ?| -+ |,? (?:which|because|since|so)\b|[:,] (?:it|this|they|CI)\b", re.I)
_ORDER = re.compile(
    r"\b(?:(?:re-?)?run(?:ning)?|execute|must|always|ensure|make sure|verify|required|pass\w*)\b"
    r"|^(?:format|lint|check|test|validate) [\w ]{0,20}(?:with|using) `",
    re.I,
)
# It describes what a tool does, offers a choice, forbids, or is about a part of the work.
_NO_ORDER = re.compile(
    r"\b(?:runs|automatically|hooks?|husky|may|might|can|could|try|either|one of|never|not|no need|avoid|skip"
    r"|cannot|\w+n't|broken|start|launch|instead|rather|once|first time|for|only)\b|` ?(?:,? or\b|/)|\bor (?:\w+ )?`",
    re.I,
)
_LIMIT = re.compile(r"\W*(?:but |and )?(?:or|for|only|skip|alternatively)\b", re.I)
_AUTOMATIC = re.compile(r"\b(?:hooks?|husky|lefthook|automatically|lint-staged)\b", re.I)
# "`make check` - all the linters (run before committing)"
_ENTRY = re.compile(
    r"(?:[\w ]+: )?`([^`]+)`(?=:| [-(\u2013\u2014])(?:[^`]*[-(,;:\u2013\u2014] ?| )"
    r"(?:(?:always|must) )?(?:run|required|pass)(?: this| it)? $",
    re.I,
)


def demands(said: Sequence[Statement], known: Vocabulary) -> list[Rule]:
    lines: dict[str, HarnessLine] = {}
    asked: dict[str, dict[str, str]] = {}
    for statement in said:
        for call, found in _demands(statement, known):
            if found:
                lines.setdefault(call, statement.line)
                asked[call] = (old := asked.get(call, {})) | found | old
    rules = []
    for call, found in asked.items():
        # Beside `lint`, `lint:fix` is the remedy.
        first = tuple(it for it in found if not (it.endswith((":fix", "-fix")) and it[:-4] in found))
        rules.append(Rule(lines[call], Match(run=(call,)), tuple(dict.fromkeys(map(found.__getitem__, first))), first))
    return rules


def _demands(statement: Statement, known: Vocabulary) -> Iterator[tuple[str, dict[str, str]]]:
    text, start = statement.text, 0
    triggers = list(_TRIGGER.finditer(text))
    if not triggers or sets_scope(text, known) or has_own_language(text):
        return
    for trigger in triggers:
        before, after, start = text[start : trigger.start()], text[trigger.end() :], trigger.end()
        call = next(
            it for word, it in _CALLS.items() if re.search(rf"\b(?:pre)?(?!pre|prior)(?:{word})", trigger[0], re.I)
        )
        is_open = trigger[0].lower().endswith(("without", "until", "unless"))
        if not (is_open or _WHOLE.match(after)) or is_conditional(before) or _is_limited(after):
            return
        if entry := _ENTRY.match(before):
            yield call, checks(entry[1], known)
            continue
        # What is asked for stands in the trigger's own clause.
        before = before[max((it.end() for it in _ASIDE.finditer(masked(before))), default=0) :]
        if statement.block.kind == "code" or _NO_ORDER.search(without_always(_main(f"{before}~{after}")[0])):
            return
        if "`" in before:
            yield call, _in_prose(before, known) if _ORDER.search(masked(text)) else {}
        elif len(triggers) > 1 and trigger is not triggers[-1]:
            continue
        elif "`" in after:
            is_order = is_open or _ORDER.search(masked(text)) or (after.startswith(":") and not trigger["list"])
            yield call, _in_prose(after, known) if is_order else {}
        elif _leads(statement, before + after, is_list=bool(trigger["list"])):
            yield call, _in_blocks(statement.under, known)


def _leads(statement: Statement, rest: str, *, is_list: bool) -> bool:
    """Whether what stands under it is what it asks for."""
    if is_list and "checklist" not in statement.text.lower():  # "Pre-commit checks" may be those of a hook
        return not any(_AUTOMATIC.search(it.text) for it in (statement.block, *statement.under))
    is_lead = statement.block.kind == "heading" or rest.endswith(":") or not rest.strip()
    return is_lead or re.search(r"\b(?:following|these|below)\b", rest) is not None


def _main(text: str) -> tuple[str, list[str]]:
    """A sentence without its remarks, and those."""
    brackets = [it.span() for it in re.finditer(r"\([^()]*\)", masked(text))]
    remarks = [text[start + 1 : end - 1] for start, end in brackets]
    for start, end in reversed(brackets):
        text = text[:start].rstrip() + text[end:]
    if aside := _ASIDE.search(masked(text), text.find("`") + 1):
        return text[: aside.start()], [*remarks, text[aside.end() :]]
    return text, remarks


def _is_limited(text: str) -> bool:
    main, remarks = _main(text)
    return is_conditional(main) or any(is_conditional(it) or _LIMIT.match(without_always(it)) for it in remarks)


def _in_prose(text: str, known: Vocabulary) -> dict[str, str]:
    main, remarks = _main(text)
    if "`" not in main:  # "Run the tests (`make test`)"
        main += "".join(f" {it}" for it in remarks if it.startswith("`"))
    if _is_limited(text) or _NO_ORDER.search(without_always(main)):
        return {}
    found: dict[str, str] = {}
    for span in SPAN.finditer(main):
        before = main[: span.start()]
        if re.search(r"\b(?:no|in|on|from|of|by|to|see|like|fix\b[^`,:]* (?:with|using|via)) $", before, re.I):
            break  # a thing that is spoken of, or a remedy
        found |= checks(span[1], known, is_code=" " in span[1] and before.lower().endswith("run "))
    return found


def _in_blocks(under: Sequence[Block], known: Vocabulary) -> dict[str, str]:
    """From the first list or code. Prose after that is about it, and may offer another way."""
    found: dict[str, str] = {}
    skip_to = 0
    for place, block in enumerate(under):
        if place < skip_to:
            continue
        if block.kind == "code":
            found |= _in_code(block, known)
            continue
        said, inner = [text for text, _ in sentences_of(block)] or [""], introduced(under, place)
        if re.match(r"(?:or|alternatively)\b", said[0], re.I):
            other = {it for span in SPAN.findall(block.text) for it in checks(span, known)}
            return found if other == found.keys() else {}
        is_after_code = found and under[place - 1].kind == "code" and not under[place - 1].depth
        if is_after_code or (not block.depth and (found or _TRIGGER.search(block.text))):
            break
        is_other = has_own_language(said[0]) or _TRIGGER.search(said[0]) or re.search(r"\bbefore\b", said[0], re.I)
        is_limited = is_other or sets_scope(said[0], known) or any(map(_LIMIT.match, said[1:]))
        is_order = block.depth or said[0].startswith("`") or _ORDER.search(masked(said[0]))
        own = _in_prose(said[0], known) if is_order and not is_limited else {}
        found |= own
        is_closed = sets_scope(said[-1], known, is_lead=True) or _NO_ORDER.search(without_always(said[-1]))
        if is_limited or is_closed or "`" in block.text:
            skip_to = place + 1 + len(inner)
    return found


def _in_code(block: Block, known: Vocabulary) -> dict[str, str]:
    found: dict[str, str] = {}
    is_limited = False
    for _, command, comment in code_lines(block):
        if re.match(r"\W*(?:or|alternative\w*|option \w)\b", comment, re.I):
            return {}
        limits = narrows(comment, known) or has_own_language(comment) or bool(re.search(r"\bor\b", comment))
        if not command:  # a comment on its own line speaks of what follows, up to a blank line
            is_limited = limits or (is_limited and bool(comment))
        elif not (limits or is_limited):
            found |= checks(command, known, is_code=bool(block.language))
    return found
