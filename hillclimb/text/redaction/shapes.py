"""What can be told by its own shape: private keys, keys with a known prefix, e-mail addresses and home paths."""

import re
from collections.abc import Iterator

from hillclimb.text.redaction.values import is_random

Spans = Iterator[tuple[int, int]]

# Between two lines of a key there can be a diff's marker, a file's name, a line number or the end of a string.
_GAP = r"(?:\\+[rn]|(?<=\n)[\w/-]{0,80}+\.[\w.]{1,20}+[:-]|[^\w]|\d{1,6}+(?![A-Za-z+/=]))"
_PRIVATE_KEY = re.compile(
    rf"""-----BEGIN[A-Z0-9 ]{{1,30}}PRIVATE\ KEY(?:\ BLOCK)?-----
    (?: (?:[^-]++|-(?!----(?:BEGIN|END)))*+ -----END[A-Z0-9 ]{{1,40}}-----
      | (?:{_GAP}{{1,40}}+ (?:(?:Proc-Type|DEK-Info|Version):\ [\w ,.-]++|[A-Za-z0-9+/=]{{16,}}+))++ )  # with no end
    | -----END[A-Z0-9 ]{{1,30}}PRIVATE\ KEY(?:\ BLOCK)?-----(?P<end>)""",
    re.VERBOSE,
)
_LINES_BACKWARDS = re.compile(
    r"(?:(?:[rn]\\|\W){1,40}+[A-Za-z0-9+/=]{1,39}+(?![A-Za-z0-9+/=]))?"
    r"(?:(?:[rn]\\|\W|\d{1,6}+(?=\s)){1,40}+[A-Za-z0-9+/=]{40,}+\\?)++"
)
_KEY = re.compile(
    r"""(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[23][0-9A-D])|(?<=\[[0-9]m)|(?<=[\[;][0-9]{2}m)) (?=[\w.:~-]{15}) (?:
      (?: [sp]k-(?=[\w-]{0,80}[0-9A-Z])(?=[\w-]{0,80}[^\W_]{10})[\w-]{20,} | [sr]k_(?:live|test)_\w{10,}
        | (?:gh[pousr]|github_pat|whsec|lsv2)_\w{20,} | glpat-[\w-]{16,} | pypi-Ag[\w-]{30,}
        | (?:npm_|hf_|gsk_|xai-)[A-Za-z0-9]{30,} | dckr_pat_[\w-]{20,} | (?:xox[a-z]|xapp)-[\w-]{10,}
        | AIza[\w-]{30,} | ya29\.[\w.-]{20,} | SG\.[\w-]{16,}+\.[\w-]{16,} | eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*
        | AGE-SECRET-KEY-1\w{50,} | (?:bot)?[0-9]{8,10}:AA[\w-]{30,} | SK[0-9a-f]{32}\b | dapi[0-9a-f]{32}
        | [MNO][\w-]{23,27}\.[\w-]{6}\.(?=[a-zA-Z_-]{0,30}[0-9])[\w-]{27,} | [\w~.-]{3}[78]Q~[\w~.-]{31,}
      ) (?:\.[\w-]{8,}+)*+
    | (?:AKIA|ASIA)[A-Z0-9]{16}\b
    # These also begin ordinary names, so what follows must look random.
    | (?: (?:gl(?:dt|rt|ptt|cbt|oas|soat)|pplx|tvly|nvapi|csk|fc|GOCSPX|x(?:key|smtp)sib|sq0(?:atp|csp)|pul
            |pat-(?:na|eu)1)-
        | (?:sk|r8|re|fw|ntn|secret|sbp|sb_secret|shp(?:at|ca|pa|ss)|do[opr]_v1|lin_api|gl(?:sa|c)|sntry[su]|pcsk|figd
            |nfp|rubygems|pscale_(?:tkn|pw)|phx|jina|napi|rnd|bkua)_
        | (?:hv[sb]|dp\.(?:pt|st|sa))\. | (?:PMAK|NRAK|tskey)- | ATATT3 )
      (?P<body>[\w-]{24,}+(?:\.[\w-]{8,}+)*+=*)
    | (?P<other>eyJ[\w-]++) )  # no token, and not to be read again from its middle""",
    re.VERBOSE | re.ASCII,
)
_LONG_WORD = re.compile(r"[\w.:~=-]{15,}", re.ASCII)
_EMAIL = re.compile(
    r"(?:(?<=\\[nt])|(?<![\w.%+-])(?!(?<=\\)[nt])[+-]?)"
    r"(?!git@)(\w[\w.%+-]*+@(?!\dx\.)(?:[\w-]{1,63}+\.){1,8}[A-Za-z]{2,24}\b)"
)
_HOME = re.compile(
    r"""(?:(?<![\w~.\]-])|(?<=\\[nt])|(?<=^-)|(?<=\s-)) (?: /(?:Users|home)/\w[\w.-]*+ | /root(?=/)
      | (?:[A-Za-z]:|/mnt/[a-z]|/[a-z])[\\/]{1,4}Users[\\/]{1,4}\w[\w.-]*+(?:\ \w++(?=\\))? )
    | (?<=/)-(?:Users|home)-\w++(?=-)  # as Claude Code names a project's folder""",
    re.VERBOSE,
)


def private_keys(text: str, lower: str) -> Spans:
    if "private key" not in lower:
        return
    done = 0
    for found in _PRIVATE_KEY.finditer(text):
        if found["end"] is None:
            yield found.span()
        elif lines := _LINES_BACKWARDS.match(text[done : found.start()][::-1]):  # a key with no beginning
            yield found.start() - lines.end(), found.end()
        done = found.end()


def keys(text: str, lower: str) -> Spans:
    for word in _LONG_WORD.finditer(text):
        for found in _KEY.finditer(text, *word.span()):
            if not found["other"] and (not found["body"] or is_random(found["body"])):
                yield found.span()


def emails(text: str, lower: str) -> Spans:
    if "@" in text:
        yield from (found.span(1) for found in _EMAIL.finditer(text))


def homes(text: str, lower: str) -> Spans:
    if "Users" in text or "home" in text or "/root" in text:
        yield from (found.span() for found in _HOME.finditer(text))
