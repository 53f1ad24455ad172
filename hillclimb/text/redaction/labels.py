"""Values that follow a name which suggests a secret, in the syntaxes of code, settings and command lines."""

import re
from string import ascii_letters, digits

from hillclimb.text.redaction.names import CUE, LONGEST, Hint, hint_of, is_secret
from hillclimb.text.redaction.shapes import Spans
from hillclimb.text.redaction.values import ENOUGH, is_choppy, is_random

_NAME_CHARACTERS = ascii_letters + digits + "_.-"
_NAME_END = re.compile(rf"(?:{CUE})[a-z0-9_.-]{{0,{LONGEST}}}+")
_SPACED = re.compile(r"(?:api|access|secret|private|license|encryption) $")
_COMMAND = re.compile(r"(?:\b(?:ENV|ARG|[sS]et[eE]nv|setx)|\bset -[a-zA-Z]+) +$")

_QUOTE = r"""(?:\\{0,7}+["'`])"""
_SPACE = r"[ \t]{0,40}+"
_BREAK = r"(?:\s|\\[nrt]|(?<=\n)[+-]|(?<=\\n)[+-]|(?<=\s)\d{1,6}[\t→]){0,80}+"
_LINK = re.compile(
    rf"""(?P<pair> {_QUOTE}?(?:,|:?\ ?\{{|:(?=\n))?{_BREAK}(?:(?:type|description)\b[^\n]{{0,80}}+{_BREAK}){{0,2}}
          {_QUOTE}?(?i:(?:parameter)?value|default|content){_QUOTE}?{_SPACE}[:=]{_SPACE}
        | </(?:key|name)>{_BREAK}<(?:string|value)> | {_QUOTE}?\ (?:--body|--value|-b)[ =] )
    | (?P<tag> (?:{_QUOTE}|(?:\ [\w:]{{1,40}}="[^"]{{0,80}}"){{0,4}})>{_BREAK}(?:<!\[CDATA\[)?
        (?=[^<]{{1,{ENOUGH}}}+</|[^\s<>]{{{ENOUGH}}}) )
    | {_QUOTE}?\]?\*{{0,2}} (?:
        (?P<below> :{_SPACE}(?:[|>][+-]?)?(?=\r?\n|\\n){_BREAK}(?:-\ )?(?![\w.-]{{1,80}}+(?::|\ ?=[^=\s]|\ =)) )
      | (?P<sign> (?:\??:\ ?(?:&'static\ )?[\w.&\[\]<>?]{{2,40}}(?:\ \|\ \w{{1,20}})?(?=\ =)|\ string|\[\d{{0,4}}\])?
          {_SPACE}(?:=>|(?:[:?]|\|\||\?\?)?=(?!=)|:-(?=\S{{1,{ENOUGH}}}\}})|:(?!:)(?:\*\*(?=\ ))?|<-(?=\ )){_SPACE} )
      | (?P<argument> (?:,|\(|\)?\ (?:\|\||\?\?|or|[=!]==?)){_SPACE}(?={_QUOTE}) )
      | (?P<space> \ (?:is:?|to|\|)\ | [ \t]{{1,40}}+ ) )""",
    re.VERBOSE,
)
_VALUE = re.compile(
    rf"""(?: (?P<wrapper>(?:new\ )?(?:\[\])?[\w.:]{{1,40}}\(|\[{_BREAK}|\({_BREAK})?(?:[bBrRuUfL@$]|)
        (?: (?:\"\"\"|''')\s?(?P<triple>[^"']*+) | "(?P<double>(?:[^"\\\n]|\\.)*+)"? | '(?P<single>[^'\n]*+)'?
          | `(?P<back>[^`\n]*+)`? | \\{{1,7}}"(?P<escaped>[^"\\\n]*+)\\* )
      | (?P<bare>(?:[^\s"'`\\<&\]]++|<(?!/|br)|&(?!&\s)|\](?!\]>))++) )""",
    re.VERBOSE,
)
_NEXT_IN_LIST = re.compile(rf""""?,{_BREAK}(?={_QUOTE})""")
_NEXT_IN_QUERY = re.compile(r"[&#]")
_NEXT_PAIR = re.compile(r"(?:[,;&]|&amp;)[A-Za-z_][\w-]{0,40}[=:]|;[A-Z][a-z]+$")
_PATH = r"[&*$@!:]{0,2}[A-Za-z_]\w*+(?:(?:[?!]?\.|::|->)[A-Za-z_]\w*+)*+"
_EXPRESSION = re.compile(rf"({_PATH})(?:[!?]?|(?P<call>!?[(\[{{<].*))")
_TYPE = re.compile(
    r"(?i:str|string|bytes|int|number|bool|boolean|any|nil|undefined|await|new|required|read|write|optional|yes|no"
    r"|self|this|return|lambda|function|func|async|not|inherit|unknown|text|\d{1,3}|\W+"
    r"|(?:(?:ed|x|curve)(?:25519|448)|sha\d{1,3}|argon2|pbkdf2|base64|oauth2?|u?int\d\d)[a-z]*|(?:\[\]|[(\[{]+)[a-z_.]+\W*|!\w+)"
)
_PROSE = re.compile(r"(?:[A-Za-z]{1,4}|[A-Z][a-z]+|[a-z]+(?:ed|ing|id|ot)),? [A-Za-z(`'\"]")


def values(text: str, lower: str) -> Spans:
    at = 0
    while cue := _NAME_END.search(lower, at):
        start, at = _name_start(text, lower, cue.start()), cue.end()
        name = text[start:at]
        if not (hint := hint_of(name)) or not (link := _LINK.match(text, at)):
            continue
        before = text[max(0, start - 12) : start]
        hint, position = _linked(name, hint, link, before), link.end()
        while found := _VALUE.match(text, position, position + ENOUGH):
            if not _holds_secret(name, hint, link, found, before):
                break
            found, span = _read_to_end(found, name, link, before)
            yield span
            at = span[1]
            is_list = position > link.end() or (found["wrapper"] or "").startswith("[")
            if not is_list or not (comma := _NEXT_IN_LIST.match(text, found.end())):
                break
            position = comma.end()


def _name_start(text: str, lower: str, cue: int) -> int:
    first = max(0, cue - LONGEST)
    start = first + len(lower[first:cue].rstrip(_NAME_CHARACTERS))
    if start < cue and text[start - 1 : start + 1] in (r"\n", r"\t"):
        return start + 1
    spaced = _SPACED.search(lower, max(0, start - 11), start) if lower.startswith("key", start) else None
    return spaced.start() if spaced else start


def _linked(name: str, hint: Hint, link: re.Match[str], before: str) -> Hint:
    """A name says less about what merely follows it than about what is assigned to it."""
    if name.lower().lstrip("-") == "pass" and link[0].startswith(":") and (name.isupper() or before.endswith("- ")):
        return Hint.NONE  # a test's result
    if link.lastgroup == "tag" and link[0].startswith(("'", '"', "\\")):  # only an attribute's value, as in a form
        return min(hint, Hint.MIXED)
    if link.lastgroup in ("pair", "tag", "sign") or name.startswith("--") or _COMMAND.search(before):
        return hint
    if link.lastgroup == "argument" and link[0].startswith(("'", '"')) and hint < Hint.ALL:
        return min(hint, Hint.RANDOM)  # could be two names in a list
    if hint == Hint.ALL or (link.lastgroup == "argument" and hint == Hint.MIXED):
        return Hint.MIXED
    return (
        hint if link.lastgroup == "below" else min(hint, Hint.RANDOM if hint == Hint.MIXED else Hint.RANDOM_BUT_NO_ID)
    )


def _holds_secret(name: str, hint: Hint, link: re.Match[str], found: re.Match[str], before: str) -> bool:
    start, end = _span(found, name, link, before)
    value, after = found.string[start:end], found.string[start : end + 3]
    if found["bare"] is None:
        if found["wrapper"]:  # `SecretStr("...")` holds the value, but `getenv("...")` only a name
            hint = min(hint, Hint.MIXED if found["wrapper"].startswith("[") else Hint.RANDOM)
        # Where the name ends a string, as in a prompt, the quotes are around code.
        is_code = re.match(r"[\s,;)\]}+.]", value) and (" " in value or value.endswith(("(", "[", ",", "+")))
        is_open = found.end() == end < found.endpos and not is_random(value)
        return not is_code and not is_open and is_secret(name, hint, value)
    is_fingerprint = name == "key" and re.fullmatch("[0-9A-F]+", value)  # as gpg prints one
    if link.lastgroup == "space" and (value.startswith("-") or is_fingerprint or _PROSE.match(after)):
        return False
    if link.lastgroup != "tag" and _is_code(name, link[0], value, after):
        return False
    return is_secret(name, hint, value)


def _read_to_end(
    found: re.Match[str], name: str, link: re.Match[str], before: str
) -> tuple[re.Match[str], tuple[int, int]]:
    """In growing steps, since what lies beyond the value will be read again."""
    while (span := _span(found, name, link, before))[1] > found.endpos - 64 and found.endpos < len(found.string):
        if not (longer := _VALUE.match(found.string, found.pos, 2 * found.endpos - found.pos)):
            break
        found = longer
    return found, span


def _span(found: re.Match[str], name: str, link: re.Match[str], before: str) -> tuple[int, int]:
    """A password can hold any sign, so a value without quotes ends early only where the syntax around it says so."""
    start, end = found.span(found.lastgroup or 0)
    if found["bare"] is None or link.lastgroup == "tag":
        return start, end
    value = found["bare"]
    if before.endswith(("?", "&", "&amp;")):
        value = _NEXT_IN_QUERY.split(value, maxsplit=1)[0]
    elif not name.isupper() or before.endswith((";", ",", "(", "{")):
        value = _NEXT_PAIR.split(value, maxsplit=1)[0]
    closers = "".join(closer for opener, closer in ("()", "[]", "{}", "<>") if opener not in value)
    return start, start + len(value.rstrip(",;.:" + closers))


def _is_code(name: str, sign: str, value: str, after: str) -> bool:
    """Whether a value without quotes is a type, a variable, a call or the start of a sentence."""
    if (
        _TYPE.fullmatch(value)
        or value.startswith("[redacted")
        or (sign.rstrip() == ":" != sign and _PROSE.match(after))
    ):
        return True
    if not (found := _EXPRESSION.fullmatch(value)) or is_random(found[1]):
        return False
    if found["call"]:
        return (
            len(value) < 10
            or not is_choppy(value)
            or bool(re.fullmatch(r"[a-z_.]{3,}[(\[][^A-Z]*", value) and " " in sign)
        )
    if any(map(str.isdigit, value)):
        return "." in value and not is_choppy(value) and not value.rstrip("!?")[-1].isdigit()
    if not value.isidentifier():
        return not (name.isupper() and sign == "=" and "." not in value)
    return " =" in sign or (not name.isupper() and hint_of(value) != Hint.NONE)
