"""The workflow's and the action's own shell steps, job by job in separate clones."""

import base64
import itertools
import json

import pytest

from hillclimb.commands.init import workflow
from tests.coding import GUARDS, bash, team
from tests.coding import edit as edited
from tests.github.runner import Run
from tests.model_server import KEY
from tests.sessions import put
from tests.support import CHECKOUT, RANKER, Project, sample_files
from tests.test_agent_pass import edit, scripted
from tests.test_refs import with_runs_in

pytestmark = pytest.mark.slow

OURS = (CHECKOUT / workflow.PATH).read_text()
ACTION = {name: (CHECKOUT / name).read_text() for name in ("action.yml", ".ci/install-pinned")}
TICKET, BUNDLE = "hillclimb-ticket", "hillclimb-bundle"
LEDGER = "hillclimb-ledger"


@pytest.fixture
def start(hub, tmp_path):
    hub.start(sample_files() | ACTION)
    serial = itertools.count()
    return lambda text=OURS, **options: Run(hub, tmp_path / f"run-{next(serial)}", text, **options)


def one_step(**inputs):
    steps = [
        {"uses": "actions/checkout", "with": {"persist-credentials": False}},
        {"id": "pass", "uses": "./", "with": inputs},
    ]
    outputs = {"outcome": "${{ steps.pass.outputs.outcome }}"}
    return json.dumps({"jobs": {"only": {"permissions": {"contents": "write"}, "outputs": outputs, "steps": steps}}})


def assert_aborted(hub, run):
    assert (run.results["publish"], run.jobs["publish"].outputs["outcome"]) == ("failure", "aborted"), run.log
    assert_nothing_published(hub)
    assert [event["outcome"] for event in hub.events("outcome")] == ["aborted"]


def assert_nothing_published(hub):
    assert (hub.pulls, hub.bare.branches()) == ([], [])
    assert len(hub.events("release")) == len(hub.events("claim")) == 1


def test_three_jobs_open_a_pull_request_and_the_next_run_is_not_due(hub, start):
    run = start(event="schedule").go()
    assert set(run.results.values()) == {"success"}, run.log
    assert run.jobs["publish"].outputs == {"outcome": "proposed", "url": hub.page_of(hub.pull)}
    assert "proposed" in (run.jobs["publish"].temp / "summary").read_text()
    assert "dummy-token" not in str(run.jobs["work"].environments)
    for job in run.jobs.values():
        pinned, itself = (line for line in job.log.splitlines() if line.startswith("pip "))
        assert "--require-hashes --only-binary :all:" in pinned
        assert "--no-index --no-deps --no-build-isolation" in itself

    hub.requests.clear()
    again = start(event="schedule").go()
    assert again.results == {"claim": "success", "work": "skipped", "publish": "skipped"}, again.log
    assert hub.writes() == []

    start(event="workflow_dispatch").go("claim")
    assert f"PUSH {LEDGER}" in hub.writes()


@pytest.mark.parametrize("form", ["on GitHub", "elsewhere", "from a variable"])
def test_what_init_writes_runs(hub, start, tmp_path, monkeypatch, form):
    home = Project.create(tmp_path / "hillclimb.git", ACTION)
    url, commit = "https://git.example.test/hillclimb.git", home.git("rev-parse", "HEAD")
    flags = {"on GitHub": ["--source", f"me/hillclimb@{commit}"], "elsewhere": ["--source", f"{url}@{commit}"]}
    monkeypatch.setattr("hillclimb.commands.init.workflow.installed_source", lambda: None)
    project = hub.clone()
    project.run("init", *flags.get(form, []))
    hub.commit({"action.yml": None, workflow.PATH: project.read(workflow.PATH)})
    (tmp_path / "gitconfig").write_text(f'[url "{home.root.as_uri()}"]\ninsteadOf = {url}\n')

    variables = {} if form in flags else {"vars.HILLCLIMB_SOURCE": f"{url}@{commit}"}
    run = start(hub.read(workflow.PATH), context=variables, env={"GIT_CONFIG_GLOBAL": str(tmp_path / "gitconfig")})
    assert set(run.go().results.values()) == {"success"}, run.log
    assert run.jobs["publish"].outputs["url"] == hub.page_of(hub.pull)


@pytest.mark.parametrize("secret", ["right", "wrong", ""])
def test_a_private_source_is_fetched_with_its_own_token(new_hub, tmp_path, secret):
    home = new_hub().start(ACTION)
    hub, url = new_hub().start(sample_files()), "https://git.example.test/hillclimb.git"
    (tmp_path / "gitconfig").write_text(f'[url "{home.git_url}"]\ninsteadOf = {url}\n')
    token = home.read_only_token if secret == "right" else secret
    context = {"vars.HILLCLIMB_SOURCE": f"{url}@{home.tip()}", f"secrets.{workflow.SECRET}": token}
    env = {"GIT_CONFIG_GLOBAL": str(tmp_path / "gitconfig"), "GIT_TERMINAL_PROMPT": "0"}
    run = Run(hub, tmp_path / "run", workflow.for_source(None), context=context, env=env).go()
    if secret != "right":
        assert (run.results["claim"], workflow.SECRET in run.log) == ("failure", True)
        return
    assert run.jobs["publish"].outputs["outcome"] == "proposed", run.log
    work = run.jobs["work"]
    assert [token in env.values() for env in work.environments] == [True, False, False]
    assert not [file for file in work.workspace.rglob("*") if file.is_file() and token.encode() in file.read_bytes()]
    assert token not in run.log


def test_the_install_step_runs_no_pass(hub, start, tmp_path):
    run = start(one_step(step="install"), env={"GITHUB_PATH": str(tmp_path / "path")}).go()
    assert (run.results, hub.requests) == ({"only": "success"}, []), run.log
    folder = run.jobs["only"].temp / "hillclimb-bin"
    assert ((tmp_path / "path").read_text(), [it.name for it in folder.iterdir()]) == (f"{folder}\n", ["hillclimb"])


def test_without_a_source_it_says_what_to_set(hub, start):
    run = start(workflow.for_source(None)).go()
    assert run.results == {"claim": "failure", "work": "skipped", "publish": "skipped"}
    assert "::error::Set the repository variable HILLCLIMB_SOURCE" in run.log
    assert hub.requests == []


def test_the_action_runs_a_whole_pass_whatever_the_checkout_holds(hub, start):
    hub.commit({"hillclimb/__init__.py": "raise SystemExit('the checkout was imported')"})
    run = start(one_step(loop="gaplog", requirements="my needs.txt"), spawn=True).go()
    assert run.jobs["only"].outputs == {"outcome": "proposed"}, run.log
    assert "--require-hashes --only-binary :all: --requirement my needs.txt" in run.log


@pytest.mark.parametrize("inputs", [{"step": "publish", "requirements": "requirements.txt"}, {"if-due": "yes"}])
def test_the_action_refuses_bad_inputs(hub, start, inputs):
    run = start(one_step(**inputs)).go()
    assert (run.results, hub.requests) == ({"only": "failure"}, [])
    assert "::error::" in run.log


def test_a_failed_work_job_is_logged_and_frees_the_lock(hub, start):
    run = start(OURS.replace("# YOUR DEPENDENCIES:", "- run: exit 1 #")).go()
    assert run.results["work"] == "failure"
    assert_aborted(hub, run)


def adding(path):
    def forge(bundle):
        bundle["attempts"][0]["proofs"][0]["change"]["files"][path] = base64.b64encode(b"forged\n").decode()

    return forge


def without_a_right_move(bundle):
    for row in bundle["attempts"][0]["proofs"][0]["results"]["rows"]:
        row["items"] = row["tested"] = {"right": 0, "wrong": 1}


def test_a_forged_bundle_gets_nothing_published(hub, start):
    earlier = hub.tip()
    hub.commit({"README.md": "Hello"})
    run = start().go("claim", "work")
    claimed, honest = hub.tip(LEDGER), run.artifact(BUNDLE)["bundle.json"]

    def publish(bundle, **others):
        """Each try starts from the ledger as claim left it."""
        hub.bare.git("update-ref", f"refs/heads/{LEDGER}", claimed)
        run.upload(BUNDLE, {"bundle.json": bundle, **others})
        return run.go("publish")

    def forged(forge):
        bundle = json.loads(honest)
        forge(bundle)
        return bundle

    assert_aborted(hub, publish(forged(adding("setup.py"))))
    assert_aborted(hub, publish(forged(adding(".github/workflows/ci.yml"))))
    assert_aborted(hub, publish(forged(lambda bundle: bundle.update(base=earlier))))
    assert_aborted(hub, publish(b"\xff not JSON"))
    assert publish(forged(without_a_right_move)).jobs["publish"].outputs["outcome"] == "rejected", run.log
    assert_nothing_published(hub)

    # Files beside an honest bundle replace neither the ticket nor the action.
    publish(honest, **{"ticket.json": "{}", "action.yml": "{}"})
    changed = hub.bare.git("diff", "--name-only", "HEAD", hub.pull.branch).split()
    assert [path for path in changed if not path.startswith("proposals/")] == [RANKER]


def test_a_ticket_that_the_work_job_replaced_is_not_read(hub, start):
    run = start().go("claim")
    run.upload(TICKET, dict(run.artifact(TICKET)))
    hub.requests.clear()
    assert run.go("work", "publish").results["publish"] == "failure"
    assert hub.requests == []


@pytest.mark.parametrize("ref", ["refs/heads/sessions", "refs/entire/checkpoints/aa/1"])
def test_all_three_jobs_read_runs_from_another_ref(hub, tmp_path, ref):
    with scripted(edit()) as server:
        files, runs = with_runs_in(ref, server)
        commit = put(hub.start(files | ACTION).bare, ref, runs)
        text = workflow.for_action("./", refs=["refs/entire"] if "entire" in ref else [])
        text = text.replace(
            "# env:\n        #   ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}", f"env: {json.dumps(KEY)}"
        )
        run = Run(hub, tmp_path / "run", text).go()
    assert run.jobs["publish"].outputs["outcome"] == "proposed", run.log
    (branch,) = hub.bare.branches()
    receipt = json.loads(hub.read(f"proposals/{branch.rpartition('/')[2]}/receipt.json", branch))
    assert list(receipt["inputs"]["refs"].values()) == [commit]


def test_three_jobs_open_a_pull_request_for_a_guard(hub, tmp_path):
    hub.start(team("Run `make test` before every commit.\n", [[edited(), bash("git commit -am Fix")]] * 6) | ACTION)
    run = Run(hub, tmp_path / "run", OURS, event="schedule").go()
    assert run.jobs["publish"].outputs["outcome"] == "proposed", run.log
    assert not hub.pull.draft
    assert GUARDS in hub.pull.body
    assert "would have stopped 6 of 6 `git commit` calls" in hub.pull.body


def commented(start, body, *, on_pull=True):
    event = {"comment": True, "comment.body": body, "issue.pull_request": on_pull}
    return start(event="issue_comment", context={f"github.event.{key}": value for key, value in event.items()}).go()


def test_a_command_starts_a_run_that_answers_it_from_the_default_branch(hub, start):
    start(event="schedule").go()
    hub.comment(hub.pull, body := "/hillclimb drop intentional")
    run = commented(start, body)
    assert set(run.results.values()) == {"success"}, run.log
    assert "intentional" not in hub.read(RANKER, hub.pull.branch)
    assert hub.pull.comments[-1].body.startswith("Left out `intentional`")
    assert {Project(job.workspace).git("rev-parse", "HEAD") for job in run.jobs.values()} == {hub.tip()}
    assert body not in str([job.environments for job in run.jobs.values()])


def test_other_comments_start_no_work(hub, start):
    start(event="schedule").go()
    hub.comment(hub.pull, body := "/hillclimb drop intentional", author="stranger")
    hub.requests.clear()
    assert set(commented(start, "Looks good").results.values()) == {"skipped"}
    assert set(commented(start, body, on_pull=False).results.values()) == {"skipped"}
    assert commented(start, body).results == {"claim": "success", "work": "skipped", "publish": "skipped"}
    assert hub.writes() == []
