"""From `init` to a working keyword, on made-up classifiers in the shapes that people publish."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import CHECKOUT, CONFIG, Project, tickets

slow = pytest.mark.slow
FIRST_MATCH = "next((name for name, words in {} if any(w in text.lower() for w in words)), None)".format
TABLE = {"food": ["pizza"], "travel": ["taxi"]}
SORT = f"TABLE = {json.dumps(TABLE, indent=4)}\n\ndef classify(text):\n    return {FIRST_MATCH('TABLE.items()')}\n"

# In each, `pizza` leads to food and `taxi` to travel. Beside the files are the settings that `init` should work out.
SHAPES = {
    "a table in another module": (
        {
            "desk/words.py": f"STOP = ['the']\nSHOPS = {TABLE}\n",
            "desk/sort.py": "from words import SHOPS\ndef categorize(text):\n    return "
            + FIRST_MATCH("SHOPS.items()"),
        },
        {"ranker": "desk/sort.py:categorize", "args": ["text"], "keywords": "desk/words.py:SHOPS"},
    ),
    "a class that loads JSON, scores, prints and returns a dict": (
        {
            "rules.json": json.dumps(TABLE, indent=2),
            "model.py": """import json
class Model:
    def __init__(self, path):
        self.table = json.load(open(path))
    def classify(self, subject, body):
        print("sorting", subject)
        scores = {name: sum(w in f"{subject} {body}".lower().split() for w in ws) for name, ws in self.table.items()}
        best = max(scores, key=scores.get)
        return {"subject": subject, "category": best if scores[best] else "misc", "score": scores[best]}
if __name__ == "__main__":
    Model("rules.json").classify(input(), "")
""",
        },
        {"ranker": "model.py:Model('rules.json').classify", "args": ["title", "text"], "returns": "category"}
        | {"keywords": "rules.json", "catch_all": "misc"},
    ),
    "a labeller's file": (
        {
            ".github/labeler.yml": "food:\n- '(pizza|pasta)'\ntravel:\n- /taxi/i\n",
            ".github/workflows/label.yml": "jobs: {a: {steps: [{uses: github/issue-labeler@v3}]}}\n",
        },
        {"ranker": ".github/labeler.yml", "match": "all"},
    ),
    "a labeller's records": (
        {
            "labeler.yml": "comment: Thanks!\nfilters:\n"
            + "".join(
                f"  - label: {b}\n    regexs:\n      - /\\b{w}\\b/i\n    on: [issues]\n" for b, (w,) in TABLE.items()
            )
        },
        {"ranker": "labeler.yml"},
    ),
    "a table inside the function, where case matters": (
        {
            "bank.py": f"""def categorize(description):
    table = {TABLE}
    for name in table:
        for word in table[name]:
            if word in description:
                return name
    return "Others"
"""
        },
        {"args": ["text"], "catch_all": "Others"},
    ),
    "tuples of upper-case keywords as keys": (
        {
            "bank.py": """def classify(memo: str, mapping: dict = None) -> str:
    mapping = mapping or {("PIZZA",): "food", ("TAXI", "CAB"): "travel"}
    return next((name for words, name in mapping.items() if any(w in memo.upper() for w in words)), "none")
"""
        },
        {"args": ["text"], "catch_all": "none"},
    ),
    "named lists, a helper and an enumeration": (
        {
            "logs.py": """from enum import Enum
class Cause(str, Enum):
    FOOD, TRAVEL, UNKNOWN = "food", "travel", "unknown"
_FOOD = [
    "pizza",
]
_TRAVEL = ["taxi"]
def _has(words, text):
    return any(w in text for w in words)
def analyze(log: str) -> tuple:
    if _has(_FOOD, log.lower()):
        cause = Cause.FOOD
    elif _has(_TRAVEL, log.lower()):
        cause = Cause.TRAVEL
    else:
        cause = Cause.UNKNOWN
    return cause, "a hint"
"""
        },
        {"ranker": "logs.py:analyze", "catch_all": "unknown"},
    ),
    "named patterns in a method, with imported buckets": (
        {
            "ci/names.py": 'FOOD, TRAVEL = "food", "travel"\n',
            "ci/classifier.py": r"""import re
from .names import FOOD, TRAVEL
class Classifier:
    def __init__(self):
        self.rules = [
            (FOOD, re.compile(r"\bhot\s+(dog|pot)\b", re.I), "hot"),
            (FOOD, re.compile(r"\b(pizza|pasta)\b", re.I), "italian"),
            (TRAVEL, re.compile(r"\btaxi\b", re.I), "road"),
        ]
    def classify(self, entry, context=None):
        return next(({"category": b, "by": by} for b, p, by in self.rules if p.search(entry["text"])), None)
""",
        },
        {"ranker": "ci/classifier.py:Classifier.classify", "returns": "category"},
    ),
    "how a message starts": (
        {
            "commits.py": """def categorize_commit(message):
    start = message.lower().strip()
    if start.startswith("pizza"):
        return "food"
    elif start.startswith(("taxi", "cab")):
        return "travel"
    else:
        return "other"
"""
        },
        {"catch_all": "other"},
    ),
    "a subclass for each bucket, and several labels": (
        {
            "commits.py": """class Words:
    def __init__(self, name, words):
        self.name, self.words = name, words
class Food(Words):
    def __init__(self):
        super().__init__("food", ("pizza",))
class Travel(Words):
    def __init__(self):
        super().__init__("travel", ("taxi", "cab"))
class Commits:
    def classify(self, message):
        return [it.name for it in (Food(), Travel()) if any(f" {w}" in f" {message.lower()}" for w in it.words)]
"""
        },
        {"ranker": "commits.py:Commits.classify"},
    ),
    "a name that says nothing, and records of patterns in a package": (
        {
            "known/all.py": f"ALL = {[{'name': name, 'regex': words} for name, words in TABLE.items()]}\n",
            "main.py": """import re
from known import all
def why(output):
    for it in all.ALL:
        if any(re.search(pattern, output) for pattern in it["regex"]):
            return it["name"]
""",
        },
        {"ranker": "main.py:why", "keywords": "known/all.py:ALL"},
    ),
    "lists with a priority each": (
        {
            "desk.py": """TABLE = {"food": (["pizza"], 2), "travel": (["taxi", "cab"], 1)}
def categorize(text):
    found = [(priority, name) for name, (words, priority) in TABLE.items() if any(w in text for w in words)]
    return max(found)[1] if found else "other"
"""
        },
        {"catch_all": "other"},
    ),
    "a table that is passed in": (
        {"news.py": f"TOPICS = {TABLE}\ndef categorize(text, table):\n    return {FIRST_MATCH('table.items()')}\n"},
        {"args": ["text", "=TOPICS"]},
    ),
    "a file that the caller loads and passes in": (
        {
            "topics.yaml": "food: [pizza]\ntravel: [taxi]\n",
            "news.py": f"F = 'topics.yaml'\ndef categorize(table, text): return {FIRST_MATCH('table.items()')}\n",
        },
        {"args": ["=topics.yaml", "text"], "keywords": "topics.yaml"},
    ),
    "a nested record with names of its own": (
        {
            "graph.py": f"""TABLE = {TABLE}
def classify(state):
    ticket = state["ticket"]
    text = ticket.subject + " " + ticket["description"]
    return {FIRST_MATCH("TABLE.items()")}
"""
        },
        {"args": ["ticket.subject=title; ticket.description=text"]},
    ),
    "a constructor that sets an attribute": (
        {
            "bank.py": f"""TABLE = {TABLE}
class Payment:
    def __init__(self, day, name, amount):
        text = self.name = name
        self.category = {FIRST_MATCH("TABLE.items()")} or "misc"
"""
        },
        {"ranker": "bank.py:Payment", "args": ["day", "text", "amount"], "returns": "category"},
    ),
    "a function that writes its answer into the row": (
        {
            "bank.py": f"""TABLE = {TABLE}
def categorize(row):
    text = row["Payment Description"]
    row["Category"] = {FIRST_MATCH("TABLE.items()")}
"""
        },
        {"args": ["Payment Description=text"], "returns": "Category"},
    ),
    "a function that is given a file's path": (
        {
            "categories.json": TABLE,
            "jobs.py": f"""import json
def get_category(text, path):
    return {FIRST_MATCH("json.load(open(path)).items()")}
""",
        },
        {"args": ["text", "='categories.json'"], "keywords": "categories.json"},
    ),
    "the keyword first, and the bucket second": (
        {
            "bank.py": f"""def categorize(text):
    for name, words in {TABLE}.items():
        for word in words:
            if word in text:
                return word.title(), name
    return "Other", "Other"
"""
        },
        {"returns": "1", "catch_all": "Other"},
    ),
    "branches that assign": (
        {
            "bot.py": """def route(prompt):
    lower = prompt.lower()
    if "pizza" in lower or "pasta" in lower:
        model = "food"
    elif "taxi" in lower:
        model = "travel"
    else:
        model = "main"
    return model
"""
        },
        {"ranker": "bot.py:route", "catch_all": "main"},
    ),
}
QUICK = ("a table in another module", "a labeller's file")
TEXTS = ["pizza night", "taxi home", "noodles to go", "noodles for two", "bread", "some stamps"]


def record(project, texts=TEXTS):
    for run in range(3):
        lines = (json.dumps({"id": text, "title": "Hello", "text": text}) for text in texts[run::3])
        project.run("rank", "-", "--record", "--run", run, stdin="\n".join(lines))


def bucket_of(project, text):
    return project.lines("rank", "-", stdin=json.dumps({"title": "Hello", "text": text}))[0]["bucket"]


def settings_of(report):
    (settings,) = report["loops"].values()
    return settings


@pytest.mark.parametrize("name", [pytest.param(name, marks=() if name in QUICK else slow) for name in SHAPES])
def test_init_two_corrections_and_a_pass_give_a_working_keyword(make, name):
    files, expected = SHAPES[name]
    project = make(files)
    assert settings_of(project.json("init")).items() >= expected.items()
    assert project.git("status", "--short", "--untracked-files=no") == ""
    record(project)
    for text in TEXTS[2:4]:
        project.run("override", text, "food", "--because", "noodles")
    project.commit()
    proposal = project.propose()
    assert project.json("verify", "--rerun")["ok"]
    project.merge(proposal)
    assert [bucket_of(project, text) for text in ("noodles again", "taxi again")] == ["food", "travel"]
    assert [it["proposal"] for it in project.one("status")["standings"] if it["proposal"]] == [proposal["id"]]


@pytest.mark.slow
def test_the_walk_through_in_the_manual_works(tmp_path):
    page = (CHECKOUT / "docs/classifiers.md").read_text()
    source, script, diff = (re.search(rf"```{kind}\n(.*?)```", page, re.DOTALL)[1] for kind in ("python", "sh", "diff"))
    texts = ["I want a refund", "You charged twice", "Nice shop"]
    inbox = {f"inbox/{n}.jsonl": {"id": f"T-{n}", "title": "Hi", "text": text} for n, text in enumerate(texts, 1)}
    project = Project.create(tmp_path / "desk", {"desk/sort.py": source, **inbox})
    project.git("config", "user.name", "Test")
    project.git("config", "user.email", "test@example.com")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-ec", script], cwd=project.root, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    changed = project.git("diff", "-U0", "HEAD", *project.branches(), "--", "desk").splitlines()[5:]
    assert [line for line in changed if "# hillclimb" not in line] == diff.splitlines()


def loop(items, files, settings="ranker: sort.py:classify\n    args: [text]"):
    config = f"loops:\n  desk:\n    traces: traces/*.json\n    {settings}\n"
    return {CONFIG: config, **files, **{f"traces/run-{n}.json": items[n::3] for n in range(3)}}


def said(text, bucket="open", human=None, **more):
    return {"id": text, "text": text, "bucket": bucket, **({"human": human} if human else {}), **more}


CORRECTED = [
    *(said(text, human="food", because="noodles") for text in TEXTS[2:4]),
    *(said("pizza night", "food"), said("taxi home", "travel"), said("bread"), said("some stamps")),
]


def test_init_checks_its_guesses_against_the_recorded_buckets(make):
    items = [{"id": it["id"], "memo": it["text"], "text": "card payment", "bucket": it["bucket"]} for it in CORRECTED]
    source = SORT.replace("text", "memo")
    report = make(
        {"sort.py": source, "log/a.json": [it | {"bucket": it["bucket"].replace("open", "todo")} for it in items]}
    ).json("init")
    assert settings_of(report).items() >= {"args": ["memo"], "catch_all": "todo"}.items()
    assert "it gives the recorded bucket for 6 of the newest 6" in report["found"]
    assert report["warnings"] == []


def test_init_runs_the_classifier_in_a_copy_and_with_no_trial_not_at_all(make, tmp_path):
    source = f"open('wrote-this', 'w'), open({str(tmp_path / 'ran')!r}, 'w')\n{SORT}"
    project = make({"sort.py": source, "log/a.json": CORRECTED})
    assert settings_of(project.json("init", "--no-trial"))["ranker"] == "sort.py:classify"
    assert not (tmp_path / "ran").exists()
    project.git("clean", "-fdq")
    project.run("init")
    assert (tmp_path / "ran").exists()
    assert not (project.root / "wrote-this").exists()


def test_init_runs_no_function_of_another_name_that_could_do_harm(make, tmp_path):
    source = f"""import os
def tidy(text):
    os.mkdir({str(tmp_path / "ran")!r})
    return {FIRST_MATCH(f"{TABLE}.items()")}
"""
    assert settings_of(make({"main.py": source}).json("init"))["ranker"] == "rankers/triage.yaml"
    assert not (tmp_path / "ran").exists()


def test_an_argument_that_names_nothing_is_an_error(make):
    source = SORT.replace("(text)", "(text, table)")
    project = make(loop(CORRECTED, {"sort.py": source}, "ranker: sort.py:classify\n    args: [text, =TABEL]"))
    assert "`=TABEL` in `args` names nothing here" in project.run("pass", status=2).stderr


@slow
def test_a_last_keyword_stays_where_an_empty_list_would_match_everything(make):
    source = "import re\nFOOD = ['pizza']\ndef classify(text):\n    return re.search('|'.join(FOOD), text) and 'food'\n"
    items = [it | {"bucket": "food" if "pizza" in it["text"] else "open"} for it in tickets(120, {"pizza": ("x", 0)})]
    assert "sends more items to food" in make(loop(items, {"sort.py": source})).one("audit")["reason"]


@pytest.mark.slow
def test_doctor_warns_when_the_ranker_contradicts_the_traces(make):
    project = make(loop(CORRECTED, {"sort.py": SORT}, "ranker: sort.py:classify\n    args: [title]"))
    assert "contradicts the traces on 2 of the newest 2" in " ".join(project.run("doctor").stdout.split())
    project.commit({CONFIG: project.read(CONFIG).replace("title", "text")})
    assert "contradicts" not in project.run("doctor").stdout


PROGRAM = f"""import json, sys
table = json.load(open("words.json"))
for line in sys.stdin:
    text = json.loads(line)["text"]
    print({FIRST_MATCH("table.items()")} or "")
"""


@pytest.mark.slow
def test_a_program_gets_keywords_in_the_file_that_it_reads(make):
    project = make({"sort.txt": PROGRAM, "words.json": TABLE, "log/a.json": CORRECTED})
    assert settings_of(project.json("init", "--run", f"'{sys.executable}' sort.txt"))["keywords"] == "words.json"
    project.commit({CONFIG: project.read(CONFIG) + "    ready: {runs: 1}\n"})
    project.merge(project.propose())
    assert json.loads(project.read("words.json")) == {"food": ["pizza", "noodles"], "travel": ["taxi"]}


@pytest.mark.slow
def test_where_it_cannot_edit_it_lists_its_keywords_and_proves_the_pasted_ones(make):
    reader = "TABLE = {row.split()[0]: row.split()[1:] for row in open('words.txt')}\n"
    files = {"sort.py": reader + SORT.partition("\n\n")[2], "words.txt": "food pizza\ntravel taxi\n"}
    project = make(loop(CORRECTED, files, "ranker: sort.py:classify\n    args: [text]\n    keywords: words.txt"))
    result = project.one("pass")
    assert result["outcome"] == "nothing-found"
    assert "cannot edit words.txt" in result["reason"]
    assert 'food: "noodles" (2 right, 0 wrong)' in result["reason"]
    assert "cannot edit" in project.one("consolidate")["reason"]
    patch = project.patch({"words.txt": "food pizza noodles\ntravel taxi\n"})
    assert project.propose("try", "--patch", patch, "--propose")["files"] == ["words.txt"]
    assert project.json("verify", "--rerun")["ok"]


@pytest.mark.slow
def test_a_patch_may_change_the_function_and_its_table_together(make):
    files = {"sort.py": "from words import TABLE\n" + SORT.partition("\n\n")[2], "words.py": f"TABLE = {TABLE}\n"}
    project = make(loop(CORRECTED, files, "ranker: sort.py:classify\n    args: [text]\n    keywords: words.py:TABLE"))
    changed = {name: text.replace("TABLE", "MORE") for name, text in files.items()}
    changed["words.py"] = changed["words.py"].replace("'pizza'", "'pizza', 'noodles'") + "TABLE = MORE\n"
    assert project.propose("try", "--patch", project.patch(changed))["files"] == ["sort.py", "words.py"]


@pytest.mark.slow
def test_a_keyword_that_would_take_a_later_buckets_items_stays_out_of_a_dict(make):
    items = [
        *CORRECTED,
        said("taxi with noodles", "travel", "travel"),
        said("wontons", human="food", because="wontons"),
    ]
    project = make(loop(items, {"sort.py": SORT}))
    project.merge(project.propose())
    assert [bucket_of(project, it) for it in ("wontons", "noodles", "taxi with noodles")] == ["food", "open", "travel"]


@slow
def test_a_list_of_rows_gets_a_last_one_for_such_a_keyword(make):
    source = SORT.replace("TABLE.items()", "TABLE").replace(json.dumps(TABLE, indent=4), str(list(TABLE.items())))
    project = make(loop([*CORRECTED, said("taxi with noodles", "travel", "travel")], {"sort.py": source}))
    project.merge(project.propose())
    assert [bucket_of(project, it) for it in ("noodles", "taxi with noodles")] == ["food", "travel"]


@slow
@pytest.mark.parametrize("name", ["a table in another module", "a labeller's file", "branches that assign"])
def test_a_bad_keyword_is_retired_and_checking_that_runs_no_code(make, name, monkeypatch):
    items = [it | {"bucket": "food" if "pizza" in it["text"] else "open"} for it in tickets(120, {"pizza": ("x", 0)})]
    project = make(SHAPES[name][0] | {f"traces/run-{n}.json": items[n::3] for n in range(3)})
    project.run("init", "--ranker", SHAPES[name][1]["ranker"])
    project.commit()
    proposal = project.propose("audit")
    assert proposal["kind"] == "retire-keyword"
    with monkeypatch.context() as patched:  # as in the job that holds the token
        patched.setattr("hillclimb.ranker.formats.python.call", lambda *_: pytest.fail("it ran the classifier"))
        assert project.json("verify")["ok"]
    project.merge(proposal)
    assert [bucket_of(project, it) == bucket for it, bucket in (("pizza", "food"), ("taxi", "travel"))] == [False, True]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("food: ['(pizza']\n", r"labels.yml:1: `\(pizza` is not a regular expression"),
        (
            "travel: [taxi]\nfood: ['(a|aa)+$']\n",
            r"labels.yml:2: the pattern .* ran for more than 0.05 s on item `slow`",
        ),
    ],
)
def test_a_broken_or_slow_pattern_is_named(make, monkeypatch, table, words):
    monkeypatch.setattr("hillclimb.ranker.formats.tables.patterns.SECONDS", 0.05)
    project = make(loop(CORRECTED, {"labels.yml": table}, "ranker: labels.yml"))
    failed = project.run("rank", "-", stdin=json.dumps({"id": "slow", "text": "a" * 60 + "!"}), status=2)
    assert re.search(words, " ".join(failed.stderr.split()))


@pytest.mark.parametrize(("match", "buckets"), [("any", ["bug", "bug"]), ("all", ["open", "bug"])])
def test_a_label_needs_any_or_all_of_its_patterns_and_several_labels_are_named(make, match, buckets):
    files = {"labels.toml": "bug = ['crash', '/LOGIN/i']\nauth = ['login']\n"}
    project = make(loop(CORRECTED, files, f"ranker: labels.toml\n    match: {match}"))
    result = project.run("rank", "-", stdin='{"text": "crash"}\n{"title": "crash", "text": "on login"}')
    assert [json.loads(line)["bucket"] for line in result.stdout.splitlines()] == buckets
    assert "several labels to 1 of 2 items, such as bug, auth" in result.stderr


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("ranker: sort.py:classify\n    run: ./sort", "both `ranker` and `run`"),
        ("run: sort 'x", "Close its quotes"),
        ("run: ./sort\n    args: [text]", "only a Python function takes `args`"),
        ("ranker: rules.yaml\n    keywords: words.json", "`keywords` is for a function or a program"),
        ("ranker: sort.py:classify\n    args: [text, human]", "would show the ranker a person's verdict"),
        ("ranker: sort.py:classify\n    keywords: traces/words.json", "hillclimb.yml:5: .* overlaps traces/"),
        ("ranker: sort.py:classify\n    keywords: words.json", "hillclimb.yml:5: .*words.json is missing"),
    ],
)
def test_settings_that_cannot_work_are_refused(make, settings, words):
    assert re.search(words, make(loop(CORRECTED, {"sort.py": SORT}, settings)).run("pass", status=2).stderr)


@pytest.mark.parametrize(("args", "empty"), [("[title]", "title"), ("[titel+text]", "titel"), ("[title+text]", None)])
def test_an_argument_that_no_item_has_is_named(make, args, empty):
    project = make(loop(CORRECTED, {"sort.py": SORT}, f"ranker: sort.py:classify\n    args: {args}"))
    said = " ".join(project.run("doctor").output.split())
    assert re.findall(r"called with `(\w+)`, which is empty in every item", said) == [empty] * bool(empty)


@pytest.mark.slow
def test_a_short_keyword_that_matches_inside_words_is_flagged(make):
    items = tickets(90, {"hack": ("income", 1), "crunchbase": ("software", 1)})
    project = make(loop(items, {"sort.py": SORT}, "ranker: sort.py:classify\n    args: [text]"))
    assert 'inside longer words, which is a risk with "hack".' in project.file_of(project.propose(), "record.md")


@pytest.mark.parametrize("test", ["not os.path.exists(DB)", "not os.path.exists(DB) or not os.path.exists('sort.py')"])
def test_looking_for_keywords_does_not_run_code_that_waits_for_a_missing_file(make, tmp_path, test):
    (database := tmp_path / "books.db").write_text("years of work")
    source = f"import os\nDB = {str(database)!r}\nif {test}:\n    open(DB, 'w')\n{SORT}"
    make(loop(CORRECTED, {"sort.py": source}, "ranker: sort.py:classify\n    args: [text]")).propose()
    assert database.read_text() == "years of work"


@pytest.mark.slow
def test_titles_that_recur_are_not_taken_for_the_lines_of_a_form(make):
    titles = {"food": "noodles to go, extra hot", "travel": "ferry to the isle, return", "open": "stamps for a letter"}
    items = tickets(150, {})
    for item, (bucket, title) in zip(items, [*titles.items()] * 50, strict=True):
        item |= {"title": title, "human": bucket}
    project = make(loop(items, {"sort.py": SORT}, "ranker: sort.py:classify\n    args: [title+text]"))
    project.merge(project.propose())
    assert [bucket_of(project, title) for title in titles.values()] == list(titles)


BY_AMOUNT = f"""from words import TABLE
def categorize(text, amount):
    if amount > 0:
        return "income"
    text = text.lower()
    return {FIRST_MATCH("TABLE.items()")} or "misc"
"""
BOOKS = {"books.py": BY_AMOUNT, "words.py": f"TABLE = {TABLE}\n"}
PAYMENTS = [said("salary", "income", "income", amount=900), *(it | {"amount": -5} for it in CORRECTED)]


@pytest.mark.slow
def test_keywords_are_found_though_an_amount_decides_the_first_imported_item(make):
    items = [it | {"bucket": "misc"} for it in PAYMENTS]
    settings = "ranker: books.py:categorize\n    args: [text, amount]\n    keywords: words.py\n    catch_all: misc"
    project = make(loop(items, BOOKS, settings))
    project.merge(project.propose())
    assert "'food': ['pizza', 'noodles']" in project.read("words.py")


@pytest.mark.slow
def test_init_finds_the_catch_all_though_an_amount_decides_the_first_item(make):
    items = [it | {"bucket": it["bucket"].replace("open", "misc")} for it in PAYMENTS]
    settings = settings_of(make({**BOOKS, "log/a.json": items}).json("init"))
    assert settings.items() >= {"catch_all": "misc", "keywords": "words.py:TABLE"}.items()


@pytest.mark.parametrize(
    ("parameters", "test", "args"),
    [
        ("text, amount", "amount > 0", ["text", "amount"]),
        pytest.param("total, text", "float(total) < 0", ["total", "text"], marks=slow),
        pytest.param("text, cents: int, card", "card.strip() or not cents + 1", ["text", "cents", "card"], marks=slow),
        pytest.param("row", "(text := row['text']) and 0 < row['total']", ["total=total"], marks=slow),
    ],
)
@pytest.mark.slow
def test_init_with_no_traces_makes_up_a_number_where_one_is_wanted(make, parameters, test, args):
    source = BY_AMOUNT.replace("text, amount", parameters).replace("amount > 0", test)
    report = make(BOOKS | {"books.py": source}).json("init")
    settings = settings_of(report)
    assert (settings.get("args"), settings["keywords"], settings["catch_all"]) == (args, "words.py:TABLE", "misc")


def test_a_keyword_for_a_broken_classifier_gets_the_classifiers_own_error(make):
    project = make(loop(CORRECTED, {"sort.py": ""}))
    error = project.run("try", "--bucket", "food", "--keyword", "noodles", status=2).stderr
    assert "there is no function `classify`" in error


def test_init_says_that_it_could_not_look_for_the_keywords_of_a_classifier_that_fails(make):
    project = make(BOOKS | {"books.py": f"import not_installed\n{BY_AMOUNT}"})
    assert "name that in `keywords`" in project.json("init", "--ranker", "books.py:categorize")["warnings"][-1]
