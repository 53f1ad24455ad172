"""Secrets that have no name, and are known by their place in a URL, a header or a command."""

import re

from hillclimb.text.redaction.shapes import Spans
from hillclimb.text.redaction.values import is_id, is_random, is_stand_in

_USER = re.compile(
    r"""://(?: [^\s/:@"']*+: (?: ([^\s/"']+) | (?!(?:\d+|port)[/?\#,]|[$<{%:])([^\s@"']{1,128}+) )
             | ([\w-]{20,}+) )(?=@)""",
    re.VERBOSE,
)
_GO_DSN = re.compile(r"""(?<![\w.-])[\w.-]++:([^\s"']{1,128}?)@tcp\(""")
_URL = re.compile(r"https?://([^\s/\"'<>\\]*+)(/[^\s\"'<>\\?#)`]*+)")
_SEGMENT = re.compile(r"[\w=~-]++(?:\.[\w=~-]{6,}+)*+", re.ASCII)
_CHAT_HOOK = re.compile(r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{20,})")
_SECRET_HOST = re.compile(r"hook|hc-ping|infura|alchemy|quiknode|nosnch|cronitor")
_SECRET_STEP = re.compile(
    r"(?:\w*[_-])?(?:(?:\w*web)?hooks?|tokens?|(?:api)?keys?|secrets?|reset|password|invit\w+|verify|confirm"
    r"|activate|magic|link|login|auth|unsubscribe|ping|heartbeat|private)"
)
_PAGE_STEP = re.compile(r"d|e|drive|folders?|files?|channel|playlist|ipfs|artifacts?|assets?|static|images?|address|tx")
_HEADER = re.compile(
    r"""authorization \\?["']?\]?\ ?[:=,]\ {0,3}\\?["']?
        (?:(?:basic|bearer|token|digest|api-?key|key|bot|ssws|splunk|oauth|negotiate)\ |(?=[\w+/-]{0,40}\d))
        (?![\w.]{1,40}\()([\w.~+/=|:-]{6,})
    | bearer\ (?=[\w.~+/-]{0,40}\d) ([\w.~+/=|:-]{6,})
    | cookie:\ (?=[\w.-]{1,80}=) ([^\r\n"'\\]+)""",
    re.VERBOSE,
)
_SAME_COMMAND = r"(?:[^\n|;&]|(?<=\\)\n){0,200}?"
_COMMAND = re.compile(
    rf"""(?: \bcurl\b(?:[^\n]|(?<=\\)\n){{0,200}}?\ (?:-[a-zA-Z]{{0,4}}u\ ?|--(?:proxy-)?user[ =])["']?[\w.@-]{{0,80}}:
      | \b(?:mysql|mariadb)[\w-]{{0,10}}\b{_SAME_COMMAND}\ -p
      | \bsshpass\ -p\ ?
      | \b(?:(?:docker|podman|az|oc|cf|registry)\ login|mongo(?:sh|dump|restore)?(?=\ ))
        {_SAME_COMMAND}\ -p\ (?![\d:]+\s)
      | \bredis-cli\b{_SAME_COMMAND}\ -a\ | \bsqlcmd\b{_SAME_COMMAND}\ -P\ ?
      | -pass(?:in|out|word)?\ pass: | \bldap[a-z]{{3,8}}\b{_SAME_COMMAND}\ -w\ ?
      | (?:\.login|Auth|Credentials?|\bauth\ ?=\ ?)\(["'][^"'\n]{{1,80}}["'],\ ?(?=["'])
      | (?i:\bidentified\ (?:with\ \w{{1,40}}\ )?by\ | \b(?:with|encrypted|login)\ password\ )(?=')
    ) (?: "([^"\n]{{1,128}})" | '([^'\n]{{1,128}})' | ([^\s"'`\\]++) )
    | \becho\ (?:-n\ )?["']?([^\s"']{{1,128}})["']?\ \|\ {_SAME_COMMAND}(?:--password-stdin|--with-token|sudo\ -S)""",
    re.VERBOSE,
)
_COMMAND_CUES = (
    *("curl ", "mysql", "mariadb", "sshpass", " login ", "mongo", "redis-cli", "sqlcmd", " pass:", "identified "),
    *(" password '", "-password-stdin", "--with-token", "sudo -s", "ldap", ".login(", "auth(", "auth=(", "auth = ("),
    *("credential(", "credentials("),
)


def in_addresses(text: str, lower: str) -> Spans:
    if "@" in text:
        yield from _captured(_USER, text)


def in_paths(text: str, lower: str) -> Spans:
    """A hash or a UUID in a path is an id, unless the host or an earlier step says otherwise."""
    if "://" not in text:
        return
    for url in _URL.finditer(text):
        if hook := _CHAT_HOOK.search(text, *url.span()):
            yield hook.span(1)
            continue
        is_hook, previous = bool(_SECRET_HOST.search(url[1])), ""
        for step in _SEGMENT.finditer(text, *url.span(2)):
            value = step[0]
            if is_random(value) and (is_hook or _SECRET_STEP.fullmatch(previous) or _is_token(value, previous)):
                yield step.span()
            previous = value[:40].lower()
            is_hook = is_hook or previous.endswith(("webhook", "webhooks"))


def in_headers(text: str, lower: str) -> Spans:
    if "authorization" in lower or "bearer " in lower or "cookie: " in lower:
        yield from _captured(_HEADER, lower)


def in_commands(text: str, lower: str) -> Spans:
    if any(map(lower.__contains__, _COMMAND_CUES)):
        yield from _captured(_COMMAND, text)


def in_data_sources(text: str, lower: str) -> Spans:
    if "@tcp(" in text:
        yield from _captured(_GO_DSN, text)


def _is_token(value: str, previous: str) -> bool:
    has_both_cases = value not in (value.lower(), value.upper())
    return len(value) >= 24 and has_both_cases and not is_id(value) and not _PAGE_STEP.fullmatch(previous)


def _captured(pattern: re.Pattern[str], text: str) -> Spans:
    for found in pattern.finditer(text):
        group = found.lastindex or 0
        if not is_stand_in(found[group]) and not re.fullmatch(r"\$[a-z_]+", found[group]):
            yield found.span(group)
