from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hillclimb.text.redaction import redact, redact_value

# Put together here, so that no scanner takes this file for a leak.
BODY = "a1B2c3D4" * 5
UUID = "034f7638-a0d4-4d4c-8419-ca9f961e211d"
HASH = "3f786850e387550fdab836ed7e6dc881de23001b"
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
    "-/home/ann/x\n-ann@example.com": "-~/x\n-[redacted-email]",
    f"-ghp_{BODY}": "-[redacted-key]",
    f"ok\x1b[32mghp_{BODY}\x1b[0m": "ok\x1b[32m[redacted-key]\x1b[0m",
    f"\x1b[31mgh\x1b[mp_{BODY}": "\x1b[31m[redacted-key]",
    f"sk-sp-{BODY}.{BODY}. Next": "[redacted-key]. Next",
    f"r8_{BODY}": "[redacted-key]",
    f"https://api.telegram.org/bot123456789:AA{BODY}/getMe": "https://api.telegram.org/[redacted-key]/getMe",
    f"-{PEM}\n-{BODY}\n-{PEM.replace('BEGIN', 'END')}\n ok": "-[redacted-private-key]\n ok",
    f"a.pem:{PEM}\na.pem:{BODY}\nok": "a.pem:[redacted-private-key]\nok",
    f" 9→{PEM}\n10→{BODY}\n11→{BODY}\nok": " 9→[redacted-private-key]\nok",
    f"ok\n{BODY}\n{BODY}\nab==\n{PEM.replace('BEGIN', 'END')}": "ok\n[redacted-private-key]",
    f"https://a.test/hooks/{UUID}?n=1": "https://a.test/hooks/[redacted]?n=1",
    f'api_keys = ["{BODY}", "{BODY}"]': 'api_keys = ["[redacted]", "[redacted]"]',
}
PLACES = [
    *("SECRET_KEY_BASE=§", "DB_PASSWORD_PROD=§", "MAPS_KEY=§", "DB_PW=§", "tokenForCi: §", "API key: §", "İ pwd=§"),
    *("- name: DB_PASSWORD\n  value: §", "<password>§</password>", '<add key="ApiKey" value="§"/>', "ENV API_KEY §"),
    *('const apiKey: string = "§"', "password: `§`", "secret: |\n  §\nn: 1", "${API_KEY:-§}", "Uid=a;Pwd=§;Db=b"),
    *('getenv("API_KEY", "§")', 'api_key = SecretStr("§")', "x --client-secret § -v", "the password is §."),
    *('\x1b[1m"token"\x1b[0m: \x1b[32m"§"\x1b[0m', "mysql -u a -p§ db", "echo § | docker login --password-stdin"),
    *("app:§@tcp(db:3306)/x", "https://a.test/v1/§/send", "https://hooks.slack.com/services/§", "IDENTIFIED BY '§'"),
    *('variable "db_pass" {\n  type = string\n  default = "§"\n}', 'smtp.login("ann", "§")', "@token ||= '§'"),
]
SECRETS |= {place.replace("§", BODY): place.replace("§", "[redacted]") for place in PLACES}
SECRETS |= {
    "DB_PASSWORD=Xk3&a(b;c next": "DB_PASSWORD=[redacted] next",
    "f(password=Winter24!,user=ann)": "f(password=[redacted],user=ann)",
    f"secret='{BODY * 30}' ?token={BODY * 30}&n=1": "secret='[redacted]' ?token=[redacted]&n=1",
    "postgres://bob:ab/cd@db/app": "postgres://bob:[redacted]@db/app",
    f"Authorization: Bearer 12|{BODY}": "Authorization: Bearer [redacted]",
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
    'max_tokens: 4096, "input_tokens": 123456, token_count=1234567 tokenizer: cl100k_base eos_token="</s>"',
    f"key: {UUID} cache_key={HASH} https://a.test/commit/{HASH} https://a.test/runs/{UUID}",
    "PASSWORD_FILE=/run/secrets/db TOKEN_URL=https://a.test/oauth2 SECRET_NAME=prod-db-2 PWD=/srv/app",
    'STORAGE_KEY = "app-settings-v2"; fetch(url, {credentials: "include"})',
    "--- PASS: TestParse2Files (0.01s)",
    "password: The password to log in with.",
    'input("Password: ").strip("x")',
    "private_key: Ed25519PrivateKey = b64decode(raw)",
    '<label for="password">Password</label>',
    "token = self.tokens[0]",
    "mysql -p app && docker run -p 80:80 mongo && mkdir -p a",
    "API_KEY=your-api-key-here",
    "\x1b[32mok\x1b[0m",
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


def test_a_value_is_judged_by_the_name_beside_it():
    value = [{"name": "DB_PASSWORD", "value": "a"}, {"name": "HOST", "value": "a"}, ["--password", "a", "b"]]
    assert redact_value(value) == [value[0] | {"value": "[redacted]"}, value[1], ["--password", "[redacted]", "b"]]
    assert redact_value({"api_keys": [BODY, "none"]}) == {"api_keys": ["[redacted]", "none"]}


# An eval's results are kept under a hash of its redacted environment.
@pytest.mark.parametrize("name", ["SERVICE_TOKEN", "GITHUB_TOKEN_2", "DB_PASSWORD_PROD", "SECRET_KEY_BASE", "DB_PW"])
@pytest.mark.parametrize("value", ["one", "12345", "two words", BODY, UUID, HASH])
def test_a_secret_variable_is_the_same_whatever_its_value(name, value):
    assert redact_value({name: value}) == {name: "[redacted]"}


def test_a_setting_keeps_its_value():
    settings = {
        "MODEL": "claude-3-5-sonnet-20241022",
        "MAX_TOKENS": "4096",
        "MAX_TOKEN": "4096",
        "TOKEN_BUDGET": "100000",
        "TOKENIZER": "Qwen/Qwen2.5-7B",
        "PASS_RATE": "0.9",
        "AUTH_MODE": "oauth2",
        "BASE_URL": f"https://gateway.test/v1/{HASH[:32]}/openai",
        "AUTH_URL": f"https://login.test/{UUID}/v2.0",
    }
    assert redact_value(settings) == settings


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([*SECRETS, *HARMLESS, *" \n\"'=:@/\\", "token"]), max_size=6).map("".join))
def test_twice_is_the_same_as_once(text):
    assert redact(redact(text)) == redact(text)


@pytest.mark.parametrize(
    "piece",
    ["a", "a.", "a@", "token=", 'token="', "://a:", "eyJ", "-eyJ", "sk-", " ", PEM, "/home", r"\na", "key", "\x1b[m"],
)
def test_a_secret_is_found_at_the_end_of_long_repetitive_text(piece):
    """A pattern that rescanned would take minutes over this."""
    assert redact(f"{piece * (100_000 // len(piece))}\n\né ghp_{BODY}").endswith("é [redacted-key]")


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([*SECRETS, *HARMLESS]), max_size=3).map(" ".join), st.sampled_from([str, str.upper]))
def test_the_shortcut_for_ascii_text_skips_no_secret(text, recase):
    assert redact(f"é {recase(text)}") == f"é {redact(recase(text))}"
