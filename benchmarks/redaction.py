"""Measure redaction beside detect-secrets, on made-up secrets and on harmless text.

    python benchmarks/redaction.py [--tuning] [--show] [SESSIONS ...]

SESSIONS are clones that have the branch origin/entire/checkpoints/v1. The other harmless text is half of Python's
standard library. `--tuning` takes the other half, and the syntaxes and the seed that the patterns were tuned on.
Install detect-secrets to have its column. It is never asked to verify a secret, so nothing uses the network.
"""

import argparse
import base64
import json
import random
import string
import subprocess
import sysconfig
import tempfile
import time
import uuid
import zlib
from collections import Counter
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from hillclimb.agent.eval.tasks import strings
from hillclimb.text.redaction import redact

EACH = 20  # secrets for each syntax
MOST_TEXTS = 10_000  # of each team
BRANCH = "origin/entire/checkpoints/v1"
ALPHANUMERIC = string.ascii_letters + string.digits

# In each pair the first is for tuning, and the second for the report. ¤ stands for a name and § for a secret.
NAMES = (
    "SECRET_KEY_BASE AZURE_OPENAI_KEY DB_PASSWORD_PROD api_key clientSecret GITHUB_TOKEN MAPS_KEY DB_PW authToken",
    "WEBHOOK_SECRET_US sessionSecret ftp_pass botToken NPM_TOKEN_PUBLISH SEARCH_ADMIN_KEY consumerKey REGISTRY_AUTH",
)
SYNTAXES = {
    "a key under a name": (
        [
            *("¤=§", "export ¤='§'", "¤: §", '{"¤": "§"}', r"{\"¤\":\"§\"}", "<¤>§</¤>", "ENV ¤ §", "¤: `§`"),
            *('const ¤: string = "§";', "- name: ¤\n  value: §", 'os.getenv("¤", "§")', "\x1b[31m-¤=§\x1b[0m"),
            *('<add key="¤" value="§"/>', "https://example.com/a?¤=§&b=1", "¤: |\n  §"),
            *('docker run -e "¤=§" app', "$env:¤ = '§'", "    14→¤ = §", "'¤' => '§',", 'var ¤ string = "§"'),
            *("define('¤', '§');", '{"Name": "¤", "Value": "§"}', "| ¤ | § |", "${¤:-§}", 'ENV["¤"] ||= "§"'),
            *('#define ¤ "§"', '\x1b[34;1m"¤"\x1b[0m: \x1b[0;32m"§"\x1b[0m', "heroku config:set ¤=§ -a app"),
            *('variable "¤" {\n  default = "§"\n}', 'let ¤ = String::from("§");', "**¤**: `§`", '(def ¤ "§")'),
        ],
        [
            *("¤ ?= §", "set ¤=§", "-D¤=§", "kubectl create secret generic a --from-literal=¤=§", "[¤: '§']"),
            *('private static final String ¤ = "§";', 'Environment="¤=§"', '{:¤ "§"}', "¤\t§", "¤,§"),
            *("Settings(¤='§', debug=True)", "# ¤ = §  (old)", "process.env.¤ ?? '§'", '¤ <- "§"', "¤ = <<EOF\n§\nEOF"),
            *(
                '<entry key="¤">§</entry>',
                r'"a=1\n¤=§\nb=2"',
                "{&quot;¤&quot;:&quot;§&quot;}",
                ".env:4:¤=§",
                "Use § as ¤",
            ),
        ],
    ),
    "a password": (
        [
            *("DB_PASSWORD=§", "password: §", 'password = "§"', "mysql -u root -p§ app", "x --password '§'"),
            *("postgres://bob:§@db/app", "Uid=a;Pwd=§;", "<password>§</password>", "curl -u 'ann:§' example.com"),
            *("PGPASSWORD='§' psql", "spring.datasource.password=§", "amqps://app:§@mq.example.com:5671/"),
            *("sshpass -p '§' ssh a", "CREATE USER a IDENTIFIED BY '§';", "machine a.test login ann password §"),
            *("Server=a;Password=§;Encrypt=true", 'client.login("ann", "§")', "ldapsearch -x -w '§'", "+  passwd: §"),
        ],
        [
            *("MARIADB_ROOT_PASSWORD: '§'", "redis://:§@cache:6379/0", "jdbc:mysql://db/a?user=b&password=§"),
            *("keytool -list -storepass '§'", "wget --http-password='§' a.test", "host=db password=§ dbname=a"),
            *("htpasswd -b users ann '§'", 'ds.setPassword("§");', "ALTER ROLE a WITH PASSWORD '§';", "Password: §"),
        ],
    ),
    "a token in a URL or a header": (
        [
            *("Authorization: Bearer 12|§", "https://example.com/webhook/§", "https://mainnet.infura.io/v3/§"),
            *("https://example.com/reset/§", "X-Api-Key: §", "https://a.test/b?sig=§"),
            *("PRIVATE-TOKEN: §", "https://discordapp.com/api/webhooks/1234567890/§", "https://hc-ping.com/§"),
            *("https://example.com/invite/§?a=1", "https://api.example.com/v1/§/send", "Set-Cookie: sid=§; Secure"),
            *("https://§@git.example.com/a.git", "wss://example.com/feed?auth=§"),
        ],
        [
            *("x-goog-api-key: §", "Proxy-Authorization: Basic §", "https://hooks.zapier.com/hooks/catch/12/§/"),
            *("https://example.com/auth/verify/§", "https://a.test/cb#access_token=§&b=1", "GET /api/token/§ 200"),
            *("https://oauth2:§@git.example.com/a.git", "https://example.com/calendar/§/basic.ics"),
        ],
    ),
    "a key with a prefix": (
        ["use § now", "-§", "\x1b[32m§\x1b[0m", r"a\n§", "+§", "(§)", r"\u001b[1;31m§", "keys.txt:3:§", "a%3D§", "--§"],
        ["< §", "[§]", r"\033[0;33m§", "«§»", "a,§,b", "backup_§.txt"],
    ),
    "a private key": (  # what begins each line, and which lines are shown
        ["|all", "-|all", "|head", "+|all", "# |all", "-|head", "\x1b[31m-|all", "a.pem:|all", "a.pem:|head", "|tail"],
        ["> |all", "// |head", "\x1b[32m+|head", "    |all", "+|tail", "web_1  | |all", "web_1  | |head"],
    ),
}
PREFIXES = (
    {"ghp_": 36, "sk-ant-api03-": 93, "sk_live_": 24, "AIza": 35, "hf_": 34},
    {"gho_": 36, "sk-proj-": 80, "glpat-": 20, "npm_": 36, "r8_": 37, "ntn_": 46, "sk-or-v1-": 64, "tvly-": 32},
)


def draw(rng: random.Random, alphabet: str, length: int) -> str:
    return "".join(rng.choices(alphabet, k=length))


def make_up(rng: random.Random, kind: str, syntax: str, part: int) -> tuple[str, str]:
    """A text, and the secret in it."""
    if kind == "a private key":
        margin, shown = syntax.rsplit("|", 1)
        body = [base64.b64encode(rng.randbytes(48)).decode() for _ in range(6)]
        label = rng.choice(["RSA ", "EC ", "OPENSSH ", ""]) + "PRIVATE KEY-----"
        lines = ["-----BEGIN " + label] * (shown != "tail") + body + ["-----END " + label] * (shown != "head")
        return "".join(f"{margin}{line}\n" for line in lines), "".join(body)
    if kind == "a key with a prefix":
        prefix, length = rng.choice(sorted(PREFIXES[part].items()))
        secret = draw(rng, ALPHANUMERIC, length)
        return syntax.replace("§", prefix + secret), secret
    if kind == "a password":
        word = rng.choice(["Winter", "tiger", "Marigold", "copper"]) + draw(rng, string.digits, 4)
        secret = rng.choice([word, word + "!", draw(rng, ALPHANUMERIC + "!#$%&*()+-^_", rng.randint(12, 20))])
    else:
        encoded = base64.b64encode if kind == "a key under a name" else base64.urlsafe_b64encode
        forms = [rng.randbytes(16).hex(), draw(rng, ALPHANUMERIC, 32), encoded(rng.randbytes(30)).decode()]
        secret = rng.choice([*forms, str(uuid.UUID(bytes=rng.randbytes(16)))])
    return syntax.replace("¤", rng.choice(NAMES[part].split())).replace("§", secret), secret


def is_gone(secret: str, text: str) -> bool:
    return not any(secret[at : at + 8] in text for at in range(len(secret) - 7))


def library(part: int) -> list[str]:
    root = Path(sysconfig.get_path("stdlib"))
    paths = (path.relative_to(root) for path in sorted(root.rglob("*.py")))
    own = (path for path in paths if not {"site-packages", "dist-packages", "test"} & set(path.parts))
    return [(root / path).read_text(errors="replace") for path in own if zlib.crc32(bytes(path)) % 2 == part]


def sessions(clone: Path) -> list[str]:
    """A sample of the distinct texts in a team's transcripts."""
    git, texts = ["git", "-C", str(clone)], set()
    for path in subprocess.check_output([*git, "ls-tree", "-r", "--name-only", BRANCH], text=True).splitlines():
        if path.endswith("full.jsonl"):
            for line in subprocess.check_output([*git, "show", f"{BRANCH}:{path}"]).splitlines():
                try:
                    texts.update(text for text in strings(json.loads(line)) if " " in text)
                except ValueError:
                    continue
    return random.Random(0).sample(sorted(texts), min(MOST_TEXTS, len(texts)))


def by_hillclimb(texts: list[str]) -> list[tuple[str, int]]:
    """What is left of each text, and how many secrets were reported in it."""
    results = []
    for text in texts:
        removed: Counter[str] = Counter()
        results.append((redact(text, removed), removed.total() - removed["e-mail address"] - removed["home path"]))
    return results


def by_detect_secrets(texts: list[str]) -> list[tuple[str, int]]:
    """It reports a line and not a span, so any report counts as removing the whole text."""
    from detect_secrets.core.scan import scan_file
    from detect_secrets.settings import default_settings

    results = []
    with default_settings() as settings, tempfile.TemporaryDirectory() as folder:
        settings.disable_filters("detect_secrets.filters.common.is_ignored_due_to_verification_policies")
        path = Path(folder) / "text.txt"
        for text in texts:
            path.write_text(text, errors="replace")
            lines = {secret.line_number for secret in scan_file(str(path))}
            results.append(("" if lines else text, len(lines)))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sessions", type=Path, nargs="*")
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--show", action="store_true", help="print what hillclimb misses")
    options = parser.parse_args()
    part = 0 if options.tuning else 1
    rng = random.Random(2 * part)
    tools: dict[str, Callable[[list[str]], list[tuple[str, int]]]] = {"hillclimb": by_hillclimb}
    if find_spec("detect_secrets"):
        tools["detect-secrets"] = by_detect_secrets

    for kind, syntaxes in SYNTAXES.items():
        cases = [make_up(rng, kind, syntax, part) for syntax in syntaxes[part] for _ in range(EACH)]
        for name, tool in tools.items():
            results = zip(cases, tool([text for text, _ in cases]), strict=True)
            missed = [left for (_, secret), (left, _) in results if not is_gone(secret, left)]
            print(f"{kind}: {name} removes {len(cases) - len(missed)} of {len(cases)}", flush=True)
            if options.show and name == "hillclimb":
                print(*(f"    {left[:100]!r}\n" for left in missed), sep="", end="")

    harmless = {"standard library": library(part)} | {clone.name: sessions(clone) for clone in options.sessions}
    for source, texts in harmless.items():
        megabytes = sum(map(len, texts)) / 1e6
        for name, tool in tools.items():
            started = time.process_time()
            alarms = sum(count for _, count in tool(texts))
            speed = megabytes / (time.process_time() - started)
            print(f"{source}, {megabytes:.1f} MB: {name} reports {alarms} at {speed:.2f} MB/s", flush=True)


if __name__ == "__main__":
    main()
