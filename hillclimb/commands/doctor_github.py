"""The checks of `doctor` that ask GitHub."""

from collections.abc import Iterator

from hillclimb.agent.runs import sharing
from hillclimb.agent.runs.branch import REF
from hillclimb.climb.session import Session
from hillclimb.commands import doctor_rules
from hillclimb.config import AgentConfig
from hillclimb.errors import AbortError, InputError
from hillclimb.proposals.pull_requests import SETTING
from hillclimb.services.forge import Forge, ForgeError
from hillclimb.services.git.remote import TRACES
from hillclimb.services.git.repo import Repo
from hillclimb.types import Check, Health

_WHO_MERGES = "only-a-person-merges"
_RULE = (
    "Under Settings > Rules > Rulesets, require a pull request with at least 1 approval for {}, with no bypass for "
    'the bot. If you work alone, put "Repository admin" on the bypass list: nobody else can approve your own changes, '
    "and you can approve the bot's."
)
_NO_RULES = (
    "Change the plan or make the repository public, and then require 1 approval. Until then, add no steps of your "
    "own to the workflow's jobs that can write."
)


def examine(repo: Repo) -> Iterator[Check]:
    try:
        session = Session(repo, pr=True, dry_run=True)
    except InputError as error:
        yield Check("token", "warn", f"{error.place}: {error.problem}, so GitHub was not checked.", error.fix)
        yield _unknown_who_merges("GitHub was not asked")
        return
    assert session.forge
    assert session.remote
    try:
        session.forge.check_access()
        yield Check("token", "ok", f"The token can read {session.forge.name}.")
        branch, commit = session.branch, session.base.commit
    except (AbortError, InputError) as error:
        yield Check("token", "fail", str(error), "Check GITHUB_TOKEN, GITHUB_API_URL and the remote.")
        yield _unknown_who_merges("GitHub could not be asked")
        return
    try:
        session.remote.push("hillclimb/doctor", commit, expected=None, dry_run=True)
        yield Check("push", "ok", "The token is allowed to push.")
    except AbortError as error:
        yield Check("push", "fail", str(error))
    yield from doctor_rules.on_pushes(session, shares_runs=_shares_runs(session))
    yield from _who_reads_runs(session)
    yield _may_open_pulls(session.forge)
    states: dict[str, Health] = {"clear": "ok", "unknown": "unknown"}
    yield from (Check(f"{r.sensor} sensor", states.get(r.state, "warn"), r.detail) for r in session.sensors)
    yield from doctor_rules.on_merges(session.forge, branch)
    yield _only_a_person_merges(session.forge, branch)


def _may_open_pulls(forge: Forge) -> Check:
    name = "pull requests"
    try:
        if forge.workflows_may_open_requests():
            return Check(name, "ok", "Actions may open pull requests.")
    except ForgeError:
        detail = "Only an administrator's token can read whether Actions may open pull requests."
        return Check(name, "unknown", detail, f"See that {SETTING} is on.")
    return Check(name, "fail", "Actions may not open pull requests.", f"Turn on {SETTING}.")


def _shares_runs(session: Session) -> bool:
    loops = session.base.config.loops.values()
    return bool(session.repo.resolve(REF)) or any(isinstance(loop, AgentConfig) and loop.refs for loop in loops)


def _who_reads_runs(session: Session) -> Iterator[Check]:
    assert session.forge
    if _shares_runs(session):
        if session.forge.is_public():
            detail = f"{session.forge.name} is public, so anyone can read the sessions that are pushed to it."
            fix = f"If they are private, stop with `git config {sharing.SWITCH} false`, and delete {TRACES}."
            yield Check("shared runs", "warn", detail, fix)
        else:
            yield Check("shared runs", "ok", f"{session.forge.name} is not public.")


def _only_a_person_merges(forge: Forge, branch: str) -> Check:
    """hillclimb never merges, but a token that can push could. Only a required approval prevents that."""
    name, fix = _WHO_MERGES, _RULE.format(branch)
    try:
        rule = forge.approval_rule(branch)
    except ForgeError as error:
        if "upgrade to" in error.reason.lower():
            return Check(name, "unknown", "Unknown: this plan has no rules for a private repository.", _NO_RULES)
        return _unknown_who_merges(f"the rules on {branch} cannot be read. {error.reason}", branch)
    if rule is None:
        return Check(name, "warn", f"Not enforced: nothing on {branch} requires an approval.", fix)
    if rule.exempts == "this token":
        return Check(name, "warn", f"Not enforced: this token can bypass {rule.name} that requires an approval.", fix)
    if rule.exempts == "an app":
        detail = f"Unknown: an App can bypass {rule.name} that requires an approval on {branch}."
        return Check(name, "unknown", detail, "See that hillclimb is not given that App's token.")
    detail = f"Enforced: {rule.name} on {branch} requires an approval."
    if rule.exempts == "administrators":
        detail += " Administrators can bypass it, so this holds for the workflow's token and not for yours."
    return Check(name, "ok", detail)


def _unknown_who_merges(why: str, branch: str = "the base branch") -> Check:
    return Check(_WHO_MERGES, "unknown", f"Unknown: {why}.", _RULE.format(branch))
