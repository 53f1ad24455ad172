"""Read the rules on a branch, which are in rulesets and in classic branch protection."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import msgspec

from hillclimb.services.forge import ApprovalRule, BranchRule, BranchRules, Pattern
from hillclimb.services.github.client import each, message_of

if TYPE_CHECKING:
    from github.Repository import Repository
    from github.Rule import Rule

_ADMIN_ROLE = 5  # the id of "Repository admin" in a bypass list


def of_branch(repo: Repository, branch: str) -> BranchRules:
    from github import GithubException

    try:
        rules = [_record(rule) for rule in _active(repo, branch)]
    except GithubException as error:
        # A server without rulesets, or a plan without them.
        if error.status != 404 and not (error.status == 403 and "upgrade" in message_of(error).lower()):
            raise
        rules = []
    try:
        rules += map(BranchRule, _classic_kinds(_protection(repo, branch)))
    except GithubException as error:
        if error.status not in (403, 404):
            raise
        return BranchRules(tuple(rules), has_hidden=True)
    return BranchRules(tuple(rules), has_hidden=False)


def approval(repo: Repository, branch: str) -> ApprovalRule | None:
    found = [
        _in_ruleset(repo, rule.ruleset_id)
        for rule in _active(repo, branch)
        if rule.type == "pull_request" and (rule.parameters or {}).get("required_approving_review_count")
    ]
    if found:  # each applies, so the strictest decides
        return min(found, key=lambda rule: (None, "administrators", "an app", "this token").index(rule.exempts))
    protection = _protection(repo, branch)
    reviews = protection.get("required_pull_request_reviews") or {}
    if not reviews.get("required_approving_review_count"):
        return None
    if (reviews.get("bypass_pull_request_allowances") or {}).get("apps"):
        return ApprovalRule("branch protection", "an app")
    return ApprovalRule("branch protection", None if _is_on(protection, "enforce_admins") else "administrators")


def _in_ruleset(repo: Repository, number: int | None) -> ApprovalRule:
    ruleset = repo.get_ruleset(number).raw_data if number else {}
    actors = ruleset.get("bypass_actors") or []  # shown only to those who may edit the ruleset
    if (ruleset.get("current_user_can_bypass") or "never") != "never":
        return ApprovalRule("a ruleset", "administrators" if actors and all(map(_is_admin, actors)) else "this token")
    return ApprovalRule("a ruleset", "an app" if any(it["actor_type"] == "Integration" for it in actors) else None)


def _is_admin(actor: dict[str, Any]) -> bool:
    kind = actor["actor_type"]
    return bool(kind == "OrganizationAdmin" or (kind, actor.get("actor_id")) == ("RepositoryRole", _ADMIN_ROLE))


def _active(repo: Repository, branch: str) -> list[Rule]:
    from github.PaginatedList import PaginatedList
    from github.Rule import Rule

    # `Branch.get_rules` asks for a path that begins with "TBD" (PyGithub 2.11).
    return list(each(PaginatedList(Rule, repo.requester, f"{repo.url}/rules/branches/{quote(branch, safe='')}")))


def _record(rule: Rule) -> BranchRule:
    kind = msgspec.convert(rule.type, str)
    pattern = msgspec.convert(rule.parameters, Pattern) if kind.endswith("_pattern") and rule.parameters else None
    return BranchRule(kind, rule.ruleset_id, pattern)


def _protection(repo: Repository, branch: str) -> dict[str, Any]:
    """Empty if there is none. Where there is, only an administrator gets an answer."""
    from github import GithubException

    try:
        found = repo.get_branch(branch)
        summary = found.raw_data.get("protection") or {}
    except GithubException as error:
        if error.status == 404:  # not pushed yet
            return {}
        raise
    if not found.protected or summary.get("enabled") is False:  # a ruleset alone also makes it `protected`
        return {}
    try:
        return found.get_protection().raw_data
    except GithubException as error:
        if error.status == 404 and "not protected" in message_of(error).lower():
            return {}
        raise


def _classic_kinds(protection: dict[str, Any]) -> list[str]:
    checks = protection.get("required_status_checks") or {}
    kinds = {
        "pull_request": "required_pull_request_reviews" in protection,
        "required_status_checks": checks.get("contexts") or checks.get("checks"),
        "required_signatures": _is_on(protection, "required_signatures"),
        "required_linear_history": _is_on(protection, "required_linear_history"),
        "update": _is_on(protection, "lock_branch") or "restrictions" in protection,
    }
    return [kind for kind, is_on in kinds.items() if is_on]


def _is_on(protection: dict[str, Any], setting: str) -> bool:
    return (protection.get(setting) or {}).get("enabled") is True
