"""How much a value looks like a secret, whatever it is called."""

import re

ENOUGH = 256  # characters to judge a value by

_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_ENCODED = re.compile(r"[\w+/=.~|:%-]{16,}", re.ASCII)
_STIRRED = re.compile(r"(?<![^\W_])(?=[^\W_]{16})[0-9]*+(?:[A-Za-z]++[0-9]++){3}")
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_IS_UUID = re.compile(_UUID, re.IGNORECASE)
_ID = re.compile(rf"(?i:.*{_UUID}.*)|(?:.*[\W_])?(?:[0-9a-f]{{40}}|[0-9a-f]{{64}})|[a-z]+_01[^\W_]+")
_REFERENCE = re.compile(
    r"""\w+://.* | (?:~|\.\.?)/.* | (?:/[a-z.][\w.-]*)+/? | [A-Z]:\\.* | [\w/.-]+\.[a-z]{1,4}(?::\d+)*:?
    | sha\d+[:-].* | arn:.*""",
    re.VERBOSE,
)
_SLUG = re.compile(r"(?:(?:[A-Za-z][a-z]*+|[A-Z]++)?+[0-9]*+[a-z]?+[-_.:/=@]++)++(?:[A-Za-z]*+[0-9]*+[a-z]?)")
_STAND_IN = re.compile(
    r"""\[redacted.* | \$[A-Z_][A-Z_0-9]* | \$\d | \$\{.* | \$\((?:[\w./-]+(?:[ )].*)?|<.*) | \$env:.* | \{\{.* | <%.*
    | <[\w /|.:'-]*>? | \{[\w.\[\]()'"!:]*\}\.* | \#\{.*\} | %\w+%? | (?:%(?:\(\w+\))?s\W?)+ | [*.x•…]* | \W{1,3}
    | [\w-]{0,20}(?:\.\.\.|…|\*\*\*+)
    | (?i:true|false|none|null|\[?redacted\]?|(?:[a-z]+[_-]){0,2}your[_ -][a-z_ -]+)""",
    re.VERBOSE | re.DOTALL,
)


def is_stand_in(value: str) -> bool:
    """Whether it only says where a secret goes, as a variable or a template does."""
    return bool(_STAND_IN.fullmatch(value[:ENOUGH]))


def is_reference(value: str) -> bool:
    """Whether it says where something is: a path, an address or a checksum."""
    return bool(_REFERENCE.fullmatch(value[:ENOUGH]))


def is_id(value: str) -> bool:
    """Whether it could be a git hash, a UUID or the id of a message."""
    return bool(_ID.fullmatch(value[:ENOUGH]))


def is_choppy(value: str) -> bool:
    """Whether it changes between capitals, small letters and digits more often than words do."""
    pieces = _PIECE.findall(value[:80])
    return sum(map(len, pieces)) < 2.8 * len(pieces)


def is_random(value: str) -> bool:
    """Whether a machine could have drawn it."""
    value = value[:ENOUGH]
    if not _ENCODED.fullmatch(value):
        return False
    if value.rstrip("=").count("=") > 1:  # more than padding, so a list of settings
        return False
    if _STIRRED.search(value) or _IS_UUID.fullmatch(value):
        return True
    if len(value) >= 24 and value.isalnum() and len(re.findall("(?i)[aeiouy]", value)) < len(value) / 4:
        return not value.isdigit()  # words have more vowels
    return is_choppy(value) and sum(map(str.isalnum, value)) > 0.83 * len(value) and not _SLUG.fullmatch(value)


def is_mixed(value: str) -> bool:
    """Whether it could be a password, and is no word, number or name made of words."""
    value = value[:ENOUGH]
    if is_random(value):
        return True
    if len(value) < 7 or re.search(r"\s", value) or _SLUG.fullmatch(value):
        return False
    return bool(re.search("[A-Za-z]", value) and re.search(r"[0-9]|[!@#%^&].", value))
