"""What a name says about its value. The less it says, the more the value itself must look like a secret."""

import re
from enum import IntEnum
from functools import lru_cache

from hillclimb.text.redaction.values import ENOUGH, is_id, is_mixed, is_random, is_reference, is_stand_in

CUE = r"pass|pw|secret|token|key|cred|auth|cookie|salt|pepper|sig|session|jwt|bearer|psk|_pat"
LONGEST = 80


class Hint(IntEnum):
    """Which values are secrets under a name."""

    NONE = 0
    RANDOM_BUT_NO_ID = 1
    RANDOM = 2
    MIXED = 3
    ALL = 4


_CUE = re.compile(CUE, re.IGNORECASE)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_KEY_KINDS = "api|access|secret|private|account|signing|encryption|license|master|auth|subscription"
# Each is tried on a name's words, joined by spaces. The first that is found decides.
_HINTS = tuple(
    (re.compile(rf"(?:{words})\b"), hint)
    for words, hint in (
        (rf"pass ?(?:word|wd|phrase|code)|secret(?! ?key)|(?:{_KEY_KINDS}) ?key|requirepass|masterauth", Hint.ALL),
        (r"\b(?:max|min|num|eos|bos|pad|unk|sep|cls|mask|stop|page|next|per|first|last) tokens?", Hint.NONE),
        (r"\b(?:public|pub|cache|idempotency|partition|sort|foreign|object|row|dedupe?|host|s) key", Hint.NONE),
        (
            r"token|credentials?|(?<=. )(?:pass|pwd?)|\b(?:db|ssh|smtp|admin|user|root|store|key)(?:pass|pwd?)|\bpwd",
            Hint.ALL,
        ),
        (r"\b(?:pass|pw|creds?|psk)|passwords|secrets", Hint.MIXED),
        (r"(?<=. )(?:key|pat)|\bappkey|\bapi ?keys", Hint.RANDOM),
        (
            r"\b(?:keys?|tokens|auth|authorization|cookie|salt|pepper|sig|jwt|bearer|sessionid)|amz signature",
            Hint.RANDOM_BUT_NO_ID,
        ),
    )
)
_WHICH_ONE = frozenset(
    """prod production dev development staging stage test qa local live sandbox old new current previous primary
    secondary backup admin root ro rw value base b v raw plain plaintext str string confirm confirmation""".split()  # noqa: SIM905
)
_ABOUT_IT = frozenset(
    """file filename path dir folder url uri endpoint host name names id ids arn ref type kind count length len size
    limit budget usage ttl timeout expiry expires expiration at env var field header prefix suffix pattern regex re
    format policy label placeholder hint prompt error message model method mode algorithm alg provider version
    fingerprint sha commit stdin user username email rate""".split()  # noqa: SIM905
)


def hint_of(name: str) -> Hint:
    return _hint_of(name[-LONGEST:]) if _CUE.search(name[-LONGEST:]) else Hint.NONE


@lru_cache(maxsize=4096)
def _hint_of(name: str) -> Hint:
    words = " ".join(_WORD.findall(name)).lower()
    for pattern, hint in _HINTS:
        if found := list(pattern.finditer(words)):
            word, after = found[-1][0], set(words[found[-1].end() :].split()) - _WHICH_ONE
            if after & _ABOUT_IT:
                return Hint.NONE
            if after:  # as in `token_for_ci`, but also `tokenStream`
                is_plain = "pass" in word or "secret" in word or name.isupper()
                return min(
                    hint, Hint.MIXED if is_plain else Hint.RANDOM if hint > Hint.MIXED else Hint.RANDOM_BUT_NO_ID
                )
            if word in ("token", "credential", "credentials") and not name.isupper():
                return Hint.MIXED  # also a parser's word, a unit of text and an option of `fetch`
            return Hint.MIXED if word == "key" and hint == Hint.RANDOM and name.isupper() else hint
    return Hint.NONE


def is_secret(name: str, hint: Hint, value: str) -> bool:
    value = value[:ENOUGH]
    if hint == Hint.NONE or is_stand_in(value):
        return False
    if hint == Hint.ALL:
        if name.lower().endswith("pwd") and is_reference(value):  # the working directory
            return False
        is_sentence = value.count(" ") > 1 and value[0].isupper()
        is_variable = re.fullmatch("[A-Z]+(?:_[A-Z]+)+", value) or ("_" in value and value in name.lower())
        return not ((is_sentence or is_variable) and _CUE.search(value))
    if is_reference(value):
        return False
    if hint == Hint.MIXED:
        return is_mixed(value) or (name.lower().endswith("token") and len(value) >= 16 and _is_one_word(value))
    return is_random(value) and (hint == Hint.RANDOM or not is_id(value))


def is_secret_field(name: str, value: str) -> bool:
    if name.lower().endswith(("authorization", "cookie")):
        return not is_stand_in(value)
    if name.startswith("--") and value.startswith("-"):
        return False
    return is_secret(name, hint_of(name), value)


def _is_one_word(value: str) -> bool:
    return value.isalnum() and len(_WORD.findall(value)) < 2
