from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hillclimb.text.redaction import redact, redact_value

# Put together here, so that no scanner takes this file for a leak.
BODY = "a1B2c3D4" * 5
PEM = "-----BEGIN RSA " + "PRIVATE KEY-----"
SECRETS = {
    f"use sk-ant-api03-{BODY} now": "use [redacted-key] now",
    f"ghp_{BODY}": "[redacted-key]",
    rf"a\nghp_{BODY}": r"a\n[redacted-key]",
    "AKIA" + "ABCDEFGH12345678": "[redacted-key]",
    f"eyJ{BODY}.{BODY}.{BODY}": "[redacted-key]",
    f"{PEM}\n{BODY}\n{PEM.replace('BEGIN', 'END')}\nok": "[redacted-private-key]\nok",
    f"{PEM}\n{BODY}\nok": "[redacted-private-key]\nok",
    "export DB_PASSWORD=swordfish && run": "export DB_PASSWORD=[redacted] && run",
    "password: hunter2": "password: [redacted]",
    "password = 'two words'": "password = '[redacted]'",
    f"AWS_SECRET_ACCESS_KEY={BODY}/x+y": "AWS_SECRET_ACCESS_KEY=[redacted]",
    '{"apiKey": "abc", "n": 1}': '{"apiKey": "[redacted]", "n": 1}',
    r"{\"client_secret\":\"abc\"}": r"{\"client_secret\":\"[redacted]\"}",
    "login --password hunter2 -v": "login --password [redacted] -v",
    "curl -s -u ann:hunter2 x": "curl -s -u ann:[redacted] x",
    "-H 'Authorization: Basic YWxhZGRpbg=='": "-H 'Authorization: Basic [redacted]'",
    "Cookie: sid=abc; theme=dark\nHost: x": "Cookie: [redacted]\nHost: x",
    "postgres://app:p@ss@db.example.com/x": "postgres://app:[redacted]@db.example.com/x",
    "https://x.test/?access_token=abc123def&page=2": "https://x.test/?access_token=[redacted]&page=2",
    "Write to ann.lee+x@mail.example.org.": "Write to [redacted-email].",
    "/Users/ann/src/a.py and file:///home/bo/x": "~/src/a.py and file://~/x",
    r"C:\Users\Ann Lee\src": r"~\src",
}
HARMLESS = [
    "token = get_token(request)",
    "def login(password: str, token: Optional[str] = None):",
    "connect(password=password, api_key=settings.api_key)",
    'api_key = os.environ["API_KEY"]',
    "GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}",
    "API_KEY=$API_KEY max_tokens=1024",
    "if password == other:",
    "SyntaxError: Unexpected token: punctuation",
    "commit 3f786850e387550fdab836ed7e6dc881de23001b",
    "git@github.com:owner/repo.git react@18.2.0 logo@2x.png @pytest.fixture",
    "src/home/index.ts https://example.com/home/about http://localhost:8000/a@b",
    "task-runner-configuration-2024-defaults",
]


@pytest.mark.parametrize("text", SECRETS)
def test_secrets_are_removed(text):
    assert redact(text) == SECRETS[text]


@pytest.mark.parametrize("text", [*HARMLESS, *SECRETS.values()])
def test_ordinary_text_stays(text):
    assert redact(text) == text


def test_fields_are_judged_by_name_and_counted():
    removed = Counter()
    value = {"password": "a b", "max_tokens": 5, "to": ["ann@example.com"], "/home/ann/x": None}
    assert redact_value(value, removed) == {
        "password": "[redacted]",
        "max_tokens": 5,
        "to": ["[redacted-email]"],
        "~/x": None,
    }
    assert removed == {"password or token": 1, "e-mail address": 1, "home path": 1}


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([*SECRETS, *HARMLESS, *" \n\"'=:@/\\", "token"]), max_size=6).map("".join))
def test_twice_is_the_same_as_once(text):
    assert redact(redact(text)) == redact(text)


@pytest.mark.parametrize(
    "piece", ["a", "a.", "a@", "token=", 'token="', "://a:", "eyJ", "sk-", " ", PEM, "/home", r"\na"]
)
def test_a_secret_is_found_at_the_end_of_long_repetitive_text(piece):
    """A pattern that rescanned would take hours over this."""
    assert redact(f"{piece * (200_000 // len(piece))}\n\né ghp_{BODY}").endswith("é [redacted-key]")


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([*SECRETS, *HARMLESS]), max_size=3).map(" ".join), st.sampled_from([str, str.upper]))
def test_the_shortcut_for_ascii_text_skips_no_secret(text, recase):
    assert redact(f"é {recase(text)}") == f"é {redact(recase(text))}"
