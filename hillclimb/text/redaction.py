"""Take secrets and personal details out of text that is about to be stored, quoted or sent to a model.

Every pattern starts at a literal or at the edge of a word, and never rescans, so the time is linear.
"""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

_MARK = "[redacted]"
_MOST_ROUNDS = 5

_PRIVATE_KEY = re.compile(
    r"""-----BEGIN[A-Z0-9 ]{1,30}PRIVATE\ KEY(?:\ BLOCK)?-----
    (?: (?:[^-]|-(?!----))*+ -----END[A-Z0-9 ]{1,40}-----
      | (?:(?:\s|\\[rn])++ [A-Za-z0-9+/=]{16,}+)++ )  # one that was cut off""",
    re.VERBOSE,
)
_KEY = re.compile(
    r"""(?:(?<![\w-])|(?<=\\[nt])) (?:
      [sp]k-(?=[\w-]{0,80}[0-9A-Z])[\w-]{20,} | [sr]k_(?:live|test)_\w{10,} | whsec_\w{20,}
    | gh[pousr]_\w{20,} | github_pat_\w{20,} | glpat-[\w-]{16,} | npm_[A-Za-z0-9]{30,} | pypi-Ag[\w-]{30,}
    | hf_[A-Za-z0-9]{30,} | gsk_[A-Za-z0-9]{30,} | xai-[A-Za-z0-9]{30,} | lsv2_\w{20,} | dckr_pat_[\w-]{20,}
    | (?:xox[a-z]|xapp)-[\w-]{10,} | (?:AKIA|ASIA)[A-Z0-9]{16}\b | AIza[\w-]{30,} | ya29\.[\w.-]{20,}
    | SG\.[\w-]{16,}+\.[\w-]{16,} | eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*
    | hooks\.slack\.com/services/[\w/]{20,} | discord\.com/api/webhooks/[\w/-]{20,} )""",
    re.VERBOSE | re.ASCII,
)
_URL_PASSWORD = re.compile(r"""(://[^\s/:@"']*+:)(?![$<{\[])[^\s/"']+(?=@)|(://)[\w-]{20,}+(?=@)""")
_HEADER = re.compile(
    r"""( authorization \\?["']?\ ?[:=]\ {0,3}\\?["']? (?:(?:basic|bearer|token|digest|apikey)\ |(?=[\w+/-]{0,40}\d))
        | \bbearer\ (?=[\w.~+/-]{0,40}\d) ) [\w.~+/=-]{6,}
      | ( \bcookie:\ (?=[\w.-]{1,80}=) ) [^\r\n"'\\]+
      | ( \bcurl\ [^\n]{0,200}?(?:-u|--user)\ ["']?[\w.@-]{1,80}: ) (?![$<{\[])[^\s"']+""",
    re.VERBOSE | re.IGNORECASE,
)
_SECRET_WORDS = (
    r"pass(?:word|wd|phrase)|[_-]p(?:ass|wd)|secret|token|credentials?"
    r"|(?:api|access|secret|private|account|signing|encryption|license|master)[_-]?key"
)
_SECRET_WORD = re.compile(_SECRET_WORDS, re.IGNORECASE)
_SECRET_FIELD = re.compile(rf"(?:{_SECRET_WORDS}|authorization|cookie)$", re.IGNORECASE)
_ASSIGNMENT = re.compile(
    rf"""(?: (?P<name>{_SECRET_WORDS}) (?P<sign>\\?["']?\]?[ \t]{{0,20}}(?:=>|:=|:\ str\ =|=(?!=)|:(?!:))[ \t]{{0,20}})
           | --(?:password|token|secret|api-key)\ (?!-) )
    (?: "(?P<double>(?:[^"\\\n]|\\.)*+)" | '(?P<single>[^'\n]*+)' | \\"(?P<escaped>[^"\\\n]*+)\\"
      | (?P<bare>[^\s"'`,;&\\(){{}}\[\]<>]++)(?P<call>[(\[{{])? )""",
    re.VERBOSE | re.IGNORECASE,
)
_STAND_IN = re.compile(r"\[redacted.*|\$[A-Z_]+|\$[{(].*|[<{].*[>}]|%\w+%?|[*.x]*", re.DOTALL)
_CODE = re.compile(
    r"(?i:str|string|bytes|int|number|bool|boolean|any|none|null|nil|undefined|true|false|await|new|required"
    r"|read|write|optional)|[A-Za-z_]\w*+(?:\??\.[A-Za-z_]\w*+)++!?|\$[A-Za-z_]*|[^\w]+"
)
_EMAIL = re.compile(
    r"(?:(?<=\\[nt])|(?<![\w.%+-])(?!(?<=\\)[nt]))(?!git@)\w[\w.%+-]*+@(?!\dx\.)(?:[\w-]{1,63}+\.){1,8}[A-Za-z]{2,24}\b"
)
_HOME = re.compile(
    r"""(?:(?<![\w~.\]-])|(?<=\\[nt])) (?: /(?:Users|home)/\w[\w.-]*+ | /root(?=/)
      | (?:[A-Za-z]:|/mnt/[a-z]|/[a-z])[\\/]{1,4}Users[\\/]{1,4}\w[\w.-]*+(?:\ \w++(?=\\))? )
    | (?<=/)-(?:Users|home)-\w++(?=-)  # as Claude Code names a project's folder""",
    re.VERBOSE,
)


def redact(text: str, removed: Counter[str] | None = None) -> str:
    """The text without keys, passwords, e-mail addresses and home paths. `removed` counts them by kind."""
    removed = Counter() if removed is None else removed
    for _ in range(_MOST_ROUNDS):  # a removal can uncover the edge of another secret
        before, folded = text, text.lower() if text.isascii() else None  # other scripts have more cases than two
        for kind, pattern, replacement in _RULES:
            cues = _CUES.get(pattern)
            if folded is None or cues is None or any(map(folded.__contains__, cues)):
                text = _substitute(text, kind, pattern, replacement, removed)
        if text == before:
            break
    return text


def redact_value(value: Any, removed: Counter[str] | None = None) -> Any:
    """The same for every string in a JSON value, and for the whole of a field that is named as a secret."""
    removed = Counter() if removed is None else removed
    if isinstance(value, str):
        return redact(value, removed)
    if isinstance(value, list | tuple):
        return [redact_value(member, removed) for member in value]
    if isinstance(value, dict):
        return {redact_value(key, removed): _field(str(key), member, removed) for key, member in value.items()}
    return value


def _field(name: str, value: Any, removed: Counter[str]) -> Any:
    if type(value) in (str, int) and (word := _SECRET_FIELD.search(name)) and _is_secret(word[0], str(value)):
        removed["password or token"] += 1
        return _MARK
    return redact_value(value, removed)


def _substitute(
    text: str, kind: str, pattern: re.Pattern[str], replacement: Callable[[re.Match[str]], str], removed: Counter[str]
) -> str:
    def counted(found: re.Match[str]) -> str:
        if (new := replacement(found)) != found[0]:
            removed[kind] += 1
        return new

    return pattern.sub(counted, text)


def _after_label(found: re.Match[str]) -> str:
    return next(filter(None, found.groups())) + _MARK


def _assignment(found: re.Match[str]) -> str:
    group = next(name for name in ("double", "single", "escaped", "bare") if found[name] is not None)
    name, value = found["name"] or "token", found[group]
    if group == "bare" and (found["call"] or _is_code(name, found["sign"] or "", value)):
        return found[0]
    if not _is_secret(name, value):
        return found[0]
    return found.string[found.start() : found.start(group)] + _MARK + found.string[found.end(group) : found.end()]


def _is_secret(name: str, value: str) -> bool:
    if _STAND_IN.fullmatch(value):
        return False
    if name in ("token", "Token"):  # also a parser's word, and a unit of text
        return len(value) >= 16 or (len(value) >= 6 and not value.isalpha() and not value.isdigit())
    return True


def _is_code(name: str, sign: str, value: str) -> bool:
    """Whether a value without quotes is a type, an attribute or a variable."""
    if any(map(str.isdigit, value)):
        return False
    is_variable = value.isidentifier() and (" =" in sign or (not name.isupper() and _SECRET_WORD.search(value)))
    return bool(is_variable or _CODE.fullmatch(value))


_RULES: tuple[tuple[str, re.Pattern[str], Callable[[re.Match[str]], str]], ...] = (
    ("private key", _PRIVATE_KEY, lambda _: "[redacted-private-key]"),
    ("key", _KEY, lambda _: "[redacted-key]"),
    ("password or token", _URL_PASSWORD, _after_label),
    ("password or token", _HEADER, _after_label),
    ("password or token", _ASSIGNMENT, _assignment),
    ("e-mail address", _EMAIL, lambda _: "[redacted-email]"),
    ("home path", _HOME, lambda _: "~"),
)
# A text that has none of a pattern's cues cannot match it, and looking for them is far quicker.
_CUES = {
    _PRIVATE_KEY: ("-----begin",),
    _URL_PASSWORD: ("://",),
    _HEADER: ("authorization", "bearer ", "cookie: ", "curl "),
    _ASSIGNMENT: ("pass", "pwd", "secret", "token", "credential", "key"),
    _EMAIL: ("@",),
    _HOME: ("users", "home", "/root"),
}
