"""Which of GitHub's rules would stop a push or a merge. A dry run of `git push` meets none of them."""

import re
from collections.abc import Iterator

from hillclimb.climb.session import Session
from hillclimb.ledger.store import BRANCH as LEDGER
from hillclimb.proposals.proposal import branch_name
from hillclimb.services.forge import BranchRule, Forge, ForgeError, Pattern
from hillclimb.services.git.remote import TRACES
from hillclimb.text.escape import one_line
from hillclimb.types import Check, Health

_PUSH, _MERGE = "push rules", "merge rules"
_EMAIL = "hillclimb@localhost"  # of the commits that git makes
_ANY_ID = "0123456789ab"
_EMAILS = ("commit_author_email_pattern", "committer_email_pattern")
_CHECKS = ("required_status_checks", "workflows", "code_scanning", "required_deployments")
_NO_PUSH = ("creation", "update", "pull_request", "merge_queue", "required_signatures", *_CHECKS)
# Two copies of the ledger are joined by a merge commit, and dropping old runs rewrites their branch.
_RISKS = {LEDGER: ("required_linear_history",), TRACES: ("non_fast_forward",)}
_WORDS = {
    "creation": "restricts creations",
    "update": "restricts updates",
    "deletion": "restricts deletions",
    "non_fast_forward": "blocks force pushes",
    "pull_request": "requires a pull request",
    "merge_queue": "requires a merge queue",
    "required_signatures": "requires signed commits",
    "required_status_checks": "requires status checks",
    "required_deployments": "requires a deployment",
    "required_linear_history": "requires a linear history",
    "workflows": "requires a workflow",
    "code_scanning": "requires code scanning",
    "branch_name_pattern": "restricts branch names",
    "commit_message_pattern": "restricts commit messages",
    "commit_author_email_pattern": "restricts the author's address",
    "committer_email_pattern": "restricts the committer's address",
}


def on_pushes(session: Session, *, shares_runs: bool) -> Iterator[Check]:
    branches = {name: name for name in ([LEDGER, TRACES] if shares_runs else [LEDGER])}
    branches |= {branch_name(loop, _ANY_ID): branch_name(loop, "*") for loop in session.base.config.loops}
    try:
        found = [check for branch, shown in branches.items() for check in _on_push(session, branch, shown)]
    except ForgeError as error:
        found = [Check(_PUSH, "unknown", str(error), f"See that no rule covers {', '.join(branches.values())}.")]
    yield from found or [Check(_PUSH, "ok", f"No rule stops a push to {', '.join(branches.values())}.")]


def _on_push(session: Session, branch: str, shown: str) -> Iterator[Check]:
    assert session.forge
    assert session.remote
    forge, is_proposal = session.forge, branch != shown
    found = forge.branch_rules(branch)
    fix = f"Under Settings > Rules, exclude hillclimb/**/*, {LEDGER} and {TRACES} from it."
    classic_fix = f"Under Settings > Branches, narrow the pattern that covers {shown}."
    if found.has_hidden:
        yield Check(_PUSH, "unknown", f"{shown} has protection that only an administrator can read.", classic_fix)
    risks = _RISKS.get(branch, ("non_fast_forward", "deletion"))  # an outdated proposal is replaced or deleted
    harmless = set()
    if found.has("creation") and not is_proposal and session.remote.branches(branch):
        harmless.add("creation")
    if is_proposal and found.rules and forge.branch_rules(session.branch).has("required_signatures"):
        harmless |= {"required_signatures", *_EMAILS}  # GitHub makes the commit, under the bot's address
    for ruleset in dict.fromkeys(rule.ruleset for rule in found.rules):
        rules = [rule for rule in found.rules if rule.ruleset == ruleset and rule.kind not in harmless]
        stopping = [rule for rule in rules if rule.kind in _NO_PUSH or _refuses(rule, branch)]
        state: Health = "warn"
        if stopping:
            detail = f"{_said(stopping)}, which stops a push to {shown}."
            if ruleset and forge.can_bypass(ruleset):
                detail += " This token can bypass it, but the workflow's own cannot."
            else:
                state = "fail"
        elif risky := [rule for rule in rules if rule.kind in ("commit_message_pattern", *risks)]:
            detail = f"{_said(risky)}, which can stop an update of {shown}."
        else:
            continue
        yield Check(_PUSH, state, detail, fix if ruleset else classic_fix)


def on_merges(forge: Forge, branch: str) -> Iterator[Check]:
    try:
        found = list(_on_merge(forge, branch))
    except ForgeError as error:
        found = [Check(_MERGE, "unknown", str(error), f"Look at the rules on {branch}, under Settings > Rules.")]
    yield from found or [Check(_MERGE, "ok", f"No rule on {branch} stops the merge of an approved proposal.")]


def _on_merge(forge: Forge, branch: str) -> Iterator[Check]:
    found = forge.branch_rules(branch)
    is_signed = found.has("required_signatures")
    if found.has_hidden:
        detail = f"{branch} has protection that only an administrator can read, so proposals are signed in case."
        yield Check(_MERGE, "unknown", detail, "Run `hillclimb doctor` with an administrator's token.")
    if is_signed:
        detail = (
            f"{branch} requires signed commits. GitHub signs a proposal that is made with the workflow's token or an "
            "App's. Do not merge it by rebase, which drops the signature."
        )
        yield Check(_MERGE, "ok", detail)
    for rule in found.rules:
        said = f"{_said([rule])} on {branch}"
        if rule.kind in _CHECKS:
            detail = f"{said}, and the workflow's token does not start CI on a proposal."
            fix = 'Have CI run on `pull_request` for every path, and press "Approve workflows to run" on each proposal.'
            yield Check(_MERGE, "warn", detail, fix)
        elif rule.kind == "update" and not (rule.ruleset and forge.can_bypass(rule.ruleset)):
            yield Check(_MERGE, "warn", f"{said}, so only those it exempts can merge.", "See that a reviewer is one.")
        elif rule.kind == "commit_message_pattern" or (rule.kind in _EMAILS and not is_signed and _refuses(rule, "")):
            detail = f"{said}, which a proposal's commit may not meet."
            yield Check(_MERGE, "warn", detail, f"Merge by squash with a message that fits, and allow {_EMAIL}.")


def _said(rules: list[BranchRule]) -> str:
    source = f"Ruleset {rules[0].ruleset}" if rules[0].ruleset else "Branch protection"
    return one_line(f"{source} {' and '.join(dict.fromkeys(_WORDS.get(it.kind, it.kind) for it in rules))}", 300)


def _refuses(rule: BranchRule, branch: str) -> bool:
    text = _EMAIL if rule.kind in _EMAILS else branch if rule.kind == "branch_name_pattern" else None
    return text is not None and rule.pattern is not None and _fits(rule.pattern, text) is False


def _fits(it: Pattern, text: str) -> bool | None:
    """None for an expression that GitHub reads and Python does not."""
    literal = re.escape(it.pattern)
    forms = {"starts_with": f"^{literal}", "ends_with": f"{literal}$", "contains": literal}
    try:
        return bool(re.search(forms.get(it.operator, it.pattern), text)) != it.negate
    except re.error:
        return None
