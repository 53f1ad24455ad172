"""Check a set-up, and say what to change. Changes nothing, here or on GitHub."""

from collections.abc import Iterator
from urllib.parse import quote

from msgspec import Struct

from hillclimb import config
from hillclimb.agent.eval.wording import runs_and_cost
from hillclimb.agent.loop import AgentLoop
from hillclimb.base import Base
from hillclimb.climb.gates.safety import WORKFLOW
from hillclimb.climb.session import Session, open_loops, spending
from hillclimb.errors import AbortError, InputError
from hillclimb.ledger.store import Ledger
from hillclimb.loop import Loop
from hillclimb.proposals.pulls import SETTING
from hillclimb.services.git.repo import Repo
from hillclimb.services.github import GitHub, GitHubError
from hillclimb.text import count
from hillclimb.types import Check, Health

_SOURCE = "HILLCLIMB_SOURCE"
_RULE = (
    "Under Settings > Rules > Rulesets, require a pull request with at least 1 approval for {}, "
    "with no bypass for the bot."
)


class _Parameters(Struct):
    required_approving_review_count: int = 0


class _Rule(Struct):
    type: str
    ruleset_id: int | None = None
    parameters: _Parameters | None = None


class _Switch(Struct):
    enabled: bool = False


class _Reply(Struct):
    """The few fields that doctor reads, from several routes."""

    protected: bool = False
    enforce_admins: _Switch | None = None
    current_user_can_bypass: str = "never"
    can_approve_pull_request_reviews: bool = False
    required_pull_request_reviews: _Parameters | None = None


def examine(repo: Repo, loop_name: str | None) -> Iterator[Check]:
    base = Base(repo, repo.head())
    yield Check("configuration", "ok", f"{config.PATH} has {count(len(base.config.loops), 'loop')}.")
    for loop in open_loops(base, loop_name):
        yield from _loop(loop)
    yield _workflow(base)
    try:
        session = Session(repo, pr=True, dry_run=True)
    except InputError as error:
        yield Check("token", "warn", f"{error.place}: {error.problem}, so GitHub was not checked.", error.fix)
        yield _unknown_who_merges("GitHub was not asked")
        return
    yield from _github(session)


def examine_judge(session: Session, loop_name: str | None) -> Iterator[Check]:
    """The controls, which run the eval."""
    loop = AgentLoop(session.base, session.base.config.agent_loop(loop_name))
    with spending(session, loop.config.name, loop.max_proof_spend) as budget:
        if budget.dry_run and loop.config.eval:
            most = runs_and_cost(budget.allowed.eval_runs, loop.config.eval.cost_per_run)
            yield Check("judge", "unknown", f"Dry run: the controls would take at most {most}.")
            return
        yield from loop.check_judge(session.ledger.history, budget)


def _loop(loop: Loop) -> Iterator[Check]:
    name = f"traces of {loop.config.name}"
    try:
        readiness, survey = loop.readiness(Ledger(loop.base.repo).history), loop.survey()
    except InputError as error:
        yield Check(name, "fail", f"{error.place}: {error.problem}.", error.fix)
        return
    if readiness.ready:
        yield Check(name, "ok", f"Ready, with {count(survey.residual, 'known miss', 'known misses')} to learn from.")
    else:
        yield Check(name, "warn", "Not ready.", readiness.missing)
    yield from (Check(name, "warn", warning) for warning in loop.warnings())


def _workflow(base: Base) -> Check:
    for path in (WORKFLOW, WORKFLOW.replace(".yml", ".yaml")):  # GitHub runs either
        if (text := base.tree.read(path)) is not None:
            is_unpinned = f"vars.{_SOURCE}".encode() in text
            reminder = f" It runs only if the repository variable {_SOURCE} is set." if is_unpinned else ""
            return Check("workflow", "ok", f"{path} is committed.{reminder}")
    return Check("workflow", "warn", f"{WORKFLOW} is not committed.", "Write it with `hillclimb init`, and commit it.")


def _github(session: Session) -> Iterator[Check]:
    assert session.hub
    assert session.remote
    try:
        session.hub.get("", _Reply)
        yield Check("token", "ok", f"It can read {session.hub.slug}.")
        branch, commit = session.branch, session.base.commit
    except (AbortError, InputError) as error:
        yield Check("token", "fail", str(error), "Check GITHUB_TOKEN, GITHUB_API_URL and the remote.")
        yield _unknown_who_merges("GitHub could not be asked")
        return
    try:
        session.remote.push("hillclimb/doctor", commit, expected=None, dry_run=True)
        yield Check("push", "ok", "git is allowed to push.")
    except AbortError as error:
        yield Check("push", "fail", str(error))
    yield _may_open_pulls(session.hub)
    states: dict[str, Health] = {"clear": "ok", "unknown": "unknown"}
    yield from (Check(f"{r.sensor} sensor", states.get(r.state, "warn"), r.detail) for r in session.sensors)
    yield _only_a_person_merges(session.hub, branch)


def _may_open_pulls(hub: GitHub) -> Check:
    name = "pull requests"
    try:
        if hub.get("actions/permissions/workflow", _Reply).can_approve_pull_request_reviews:
            return Check(name, "ok", "Actions may open pull requests.")
    except GitHubError:
        detail = "Only an administrator's token can read whether Actions may open pull requests."
        return Check(name, "unknown", detail, f"See that {SETTING} is on.")
    return Check(name, "fail", "Actions may not open pull requests.", f"Turn on {SETTING}.")


def _only_a_person_merges(hub: GitHub, branch: str) -> Check:
    """hillclimb never merges, but a token that can push could. Only a required approval prevents that."""
    name, fix, path = "only-a-person-merges", _RULE.format(branch), quote(branch, safe="")
    try:
        rules = [
            rule
            for rule in hub.each(f"rules/branches/{path}", _Rule)
            if rule.type == "pull_request" and rule.parameters and rule.parameters.required_approving_review_count
        ]
        bypass = [hub.get(f"rulesets/{r.ruleset_id}", _Reply).current_user_can_bypass for r in rules if r.ruleset_id]
        if rules and (not bypass or "never" in bypass):
            return Check(name, "ok", f"Enforced: a ruleset on {branch} requires an approval.")
        if not rules and hub.get(f"branches/{path}", _Reply).protected and (classic := _classic(hub, path)):
            if classic.enforce_admins and classic.enforce_admins.enabled:
                return Check(name, "ok", f"Enforced: branch protection on {branch} requires an approval.")
            detail = f"Unknown: {branch} requires an approval, but not of an administrator, and this token is one."
            return Check(name, "unknown", detail, 'Turn on "Do not allow bypassing the above settings".')
    except GitHubError as error:
        return _unknown_who_merges(f"the rules on {branch} cannot be read ({error.message})", branch)
    why = "this token can bypass the ruleset" if rules else f"nothing on {branch} requires an approval"
    return Check(name, "warn", f"Not enforced: {why}.", fix)


def _unknown_who_merges(why: str, branch: str = "the base branch") -> Check:
    return Check("only-a-person-merges", "unknown", f"Unknown: {why}.", _RULE.format(branch))


def _classic(hub: GitHub, path: str) -> _Reply | None:
    """Classic branch protection, if it requires an approval."""
    try:
        protection = hub.get(f"branches/{path}/protection", _Reply)
    except GitHubError as error:
        if error.status == 404 and "not protected" in error.message.lower():  # it is protected by a ruleset alone
            return None
        raise
    reviews = protection.required_pull_request_reviews
    return protection if reviews and reviews.required_approving_review_count else None
