"""Any text stays text in all that a pass publishes."""

import re
import unicodedata

import msgspec
import pytest
import yaml
from hypothesis import HealthCheck, Phase, example, given, settings

from hillclimb import change, config
from hillclimb.base import Base
from hillclimb.climb.loops import open_loop
from hillclimb.ledger.events import Ended
from hillclimb.ledger.history import History
from hillclimb.proposals import dashboard, pull_requests
from hillclimb.proposals import proposal as proposals
from hillclimb.proposals.status import ProposalStatus
from hillclimb.services.git.repo import Repo
from hillclimb.text.escape import one_line
from hillclimb.types import Finding
from tests import test_agent_pass as agent
from tests.model_server import KEY
from tests.support import CONFIG, Project, ticket_files, tickets
from tests.test_text import inlines, parse, seen, texts

MARK = "zqz"  # stands wherever a real pass took text from outside
LIVE = re.compile(r"@\w|#\d|\bGH-\d|/pull/\d|\[(skip ci|ci skip)\]")  # what GitHub acts on
LOOP = "loops:\n  a:\n    traces: t/*.json\n    ranker: r.yaml\n"
# Nothing that decodes a file lets a lone surrogate in.
outside = texts.map(lambda words: words.encode(errors="replace").decode()).filter(seen)


def seeded(examples):
    # Shrinking would take minutes where each example runs git.
    phases = [Phase.explicit, Phase.generate]
    checks = [HealthCheck.function_scoped_fixture, HealthCheck.too_slow]
    return settings(
        derandomize=True,
        deadline=None,
        database=None,
        max_examples=examples,
        phases=phases,
        suppress_health_check=checks,
    )


def markup(markdown):
    """All that a Markdown parser finds, other than the words."""
    return [
        (token.type, token.info, token.content if token.type == "html_block" else "")
        for block in parse(markdown)
        for token in (block, *(block.children or ()))
        if token.type != "text"
    ]


def filled(value, words):
    """Plain data with these words in place of the mark."""
    if isinstance(value, dict):
        return {filled(key, words): filled(inner, words) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [filled(inner, words) for inner in value]
    return value.replace(MARK, words) if isinstance(value, str) else value


def ranker_files(words):
    """The words are in every id and title, and in the bucket's name."""
    items = tickets(30, {"refund": (f"{words}b", 1)})
    items = [item | {"id": words + item["id"], "title": words} for item in items]
    return ticket_files([item if item["human"] == "open" else item | {"because": "refund"} for item in items])


def ranker_pass(make):
    project = make(ranker_files(MARK))
    return project, project.propose()


def agent_pass(make, *, with_eval=False):
    files = agent.example(with_eval=with_eval)
    files[agent.RUN] = files[agent.RUN].replace("friday-cleanup", MARK).replace("still reads", f"{MARK} still reads")
    files["evals/tasks.jsonl"] = files["evals/tasks.jsonl"].replace('"id": "', f'"id": "{MARK}')
    edit = agent.edit(title=MARK, hypothesis=MARK, quote=f"{MARK} still reads")
    refused = agent.edit(title=f"{MARK} too", file=9)
    with agent.scripted(edit, refused, answers=agent.ANSWERS | {"miss": MARK}) as server:
        project = make(files | {CONFIG: files[CONFIG] + server.config()})
        return project, project.one("pass", env=KEY)["proposal"]


def measured_agent_pass(make):
    return agent_pass(make, with_eval=True)


class Draft:
    """A real pass's proposal, which can be written again with other outside text."""

    def __init__(self, project, made):
        repo = Repo.discover(project.root)
        self.project, self.base = project, Base(repo, project.git("rev-parse", "HEAD"))
        self.real = proposals.read(repo, project.git("rev-parse", made["branch"]), made["id"])
        self.loop = open_loop(self.base, self.real.receipt.loop)
        assert self.real.record.count(MARK) > 4, "the record quotes too little for this to show anything"

    def of(self, words):
        receipt = self.real.receipt
        receipt = msgspec.convert(filled(msgspec.to_builtins(receipt), words), type(receipt))
        patch = self.real.patch + "".join(f"+{line}\n" for line in words.split("\n")[:2]).encode()
        return proposals.draft(receipt, self.loop.kind_of(receipt).record(receipt), patch)


@pytest.mark.parametrize(
    "run_pass",
    [ranker_pass, *(pytest.param(run, marks=pytest.mark.slow) for run in (agent_pass, measured_agent_pass))],
)
def test_any_text_stays_text_in_a_pull_request(make, run_pass):
    draft = Draft(*run_pass(make))

    @seeded(40)
    @given(outside)
    @example("` </details> [a](b) | @ann\n```\n# #1")
    def holds(words):
        proposal = draft.of(words)
        assert markup(proposal.record) == markup(draft.real.record)
        assert seen(one_line(words))[:20] in "".join(line for _, line in inlines(proposal.record))
        assert not LIVE.search(f"{pull_requests.title_of(proposal)}\n{proposal.record}")
        assert len(pull_requests.title_of(proposal).splitlines()) == 1

    holds()


@pytest.mark.slow
def test_any_title_stays_the_subject_of_a_commit_message(make, tmp_path):
    draft = Draft(*ranker_pass(make))
    real, git = draft.real, draft.project.git
    edit = change.from_patch(draft.base, draft.loop.config, real.patch, "change.patch")

    def message_with(title):
        proposal = msgspec.structs.replace(real, receipt=msgspec.structs.replace(real.receipt, title=title))
        return git("log", "-1", "--format=%B", proposals.commit(draft.base, proposal, edit))

    _, *usual = message_with("Plain").splitlines()

    @seeded(40)
    @given(outside)
    @example("")
    @example("--- a/prompt.md")
    @example("# A comment")
    @example("fixup! Record")
    @example("Fixes #1\n\nCo-authored-by: A <a@example.com>\nskip-checks: true")
    def holds(title):
        subject, *rest = (message := message_with(title)).splitlines()
        assert rest == usual
        assert seen(one_line(title))[:20] in seen(subject)
        assert not LIVE.search(message)
        assert not re.match(r"#|(fixup|squash|amend)!", subject)
        (file := tmp_path / "message").write_text(f"{message}\n", encoding="utf-8")
        assert git("interpret-trailers", "--parse", str(file)) == f"Hillclimb-Proposal: {real.receipt.id}"

    holds()


@pytest.mark.slow
def test_any_trace_text_stays_text_in_the_ranker_the_log_and_the_step_summary(tmp_path_factory):
    def run(words):
        folder = tmp_path_factory.mktemp("actions")
        project = Project.create(folder / "repo", ranker_files(words))
        env = {"GITHUB_STEP_SUMMARY": str(folder / "summary"), "GITHUB_OUTPUT": str(folder / "output")}
        commands = (["pass", "--dry-run"], ["pass"], ["pass", "--json"], ["show"], ["status"], ["bucket"], ["ready"])
        log = "".join(project.run(*command, env=env).output for command in commands)
        (branch,) = project.branches()
        summary, outputs = ((folder / name).read_text(encoding="utf-8") for name in ("summary", "output"))
        return log, markup(summary), outputs, yaml.safe_load(project.git("show", f"{branch}:rules.yaml"))

    _, *usual, _ = run(MARK)

    @seeded(10)
    @given(outside)
    @example("a\n::error::a\r ::add-mask::a ##[group]a\x1b[2J\noutcome=aborted\n```\n- bucket: a #")
    def holds(words):
        log, *published, ranker = run(words)
        assert not re.search(r"^\s*::|##\[", log, re.MULTILINE)
        assert not [c for c in log if unicodedata.category(c) in ("Cc", "Zl", "Zp") and c not in "\n\t"]
        assert published == usual
        assert ranker == {"rules": [{"bucket": unicodedata.normalize("NFC", f"{words}b").strip(), "any": ["refund"]}]}

    holds()


@seeded(40)
@given(outside)
def test_the_ledger_stays_text_in_the_dashboard(words):
    def rendered(text, url):
        ended = Ended(loop="a", command="pass", outcome="held", reason=text, residual=1, findings=(Finding(text, 1),))
        offer = ProposalStatus("0" * 12, "a", "waiting", url=url)
        return dashboard.render(config.parse(LOOP.encode()), History([ended]), [offer])

    markdown = rendered(words, f"https://a.example/ {words}")
    assert markup(markdown) == markup(rendered("plain", None))
    assert not LIVE.search(markdown)
