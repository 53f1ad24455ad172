"""Find the rule that requires an approval on a branch: a ruleset, or classic branch protection."""

from __future__ import annotations

from typing import TYPE_CHECKING
from urllib.parse import quote

from hillclimb.services.forge import ApprovalRule
from hillclimb.services.github.client import as_sent, each, message_of

if TYPE_CHECKING:
    from github.Repository import Repository


def from_rulesets(repo: Repository, branch: str) -> ApprovalRule | None:
    from github.PaginatedList import PaginatedList
    from github.Rule import Rule

    # `Branch.get_rules` asks for a path that begins with "TBD" (PyGithub 2.11).
    active = each(PaginatedList(Rule, repo.requester, f"{repo.url}/rules/branches/{quote(branch, safe='')}"))
    rules = [
        rule
        for rule in active
        if rule.type == "pull_request" and (rule.parameters or {}).get("required_approving_review_count")
    ]
    if not rules:
        return None
    bypass = [repo.get_ruleset(rule.ruleset_id).current_user_can_bypass or "never" for rule in rules if rule.ruleset_id]
    return ApprovalRule("a ruleset", "this token" if bypass and "never" not in bypass else None)


def from_protection(repo: Repository, branch: str) -> ApprovalRule | None:
    from github import GithubException

    if not (found := repo.get_branch(branch)).protected:
        return None
    try:
        protection = found.get_protection()
    except GithubException as error:
        if error.status == 404 and "not protected" in message_of(error).lower():  # it is protected by a ruleset alone
            return None
        raise
    reviews = protection.required_pull_request_reviews
    if not (reviews and as_sent(reviews).required_approving_review_count):
        return None
    return ApprovalRule("branch protection", None if protection.enforce_admins else "administrators")
