"""Set a repository up: look at what is there, and add only what is missing."""

import os

from msgspec import Struct

from hillclimb import config
from hillclimb.adopt import loops, patterns, workflow
from hillclimb.adopt.draft import Choices, Draft, configuration
from hillclimb.adopt.listing import Listing
from hillclimb.adopt.source import Source
from hillclimb.errors import InputError
from hillclimb.services.files import WorkTree
from hillclimb.services.git import Repo

__all__ = ["Choices", "Report", "adopt"]

_COMMIT = "Commit the new files with your traces, and push them to the default branch."
_SET_SOURCE = (
    f"Under Settings > Secrets and variables > Actions > Variables, set {workflow.VARIABLE} to hillclimb's git URL "
    "and commit, as https://HOST/PATH@COMMIT. This copy was not installed from an address that a runner can reach, "
    "so the workflow fails until then."
)
_ON_GITHUB = (
    'Under Settings > Actions > General, turn on "Allow GitHub Actions to create and approve pull requests".',
    "Under Settings > Rules > Rulesets, require a pull request with one approval on the default branch, "
    "so that only a person can merge.",
    "Run `hillclimb doctor`.",
)


class Report(Struct, frozen=True):
    loops: dict[str, dict[str, str | tuple[str, ...]]]  # the settings that were written
    source: str | None  # that a new workflow is pinned to
    found: list[str]
    written: list[str]
    kept: list[str]
    warnings: list[str]
    next: list[str]


def adopt(repo: Repo, choices: Choices, source: Source | None) -> Report:
    # GitHub runs either spelling, and a second copy would double every run.
    spellings = (config.PATH, workflow.PATH, workflow.PATH.replace(".yml", ".yaml"))
    kept = [path for path in spellings if os.path.lexists(repo.root / path)]
    drafts = [] if config.PATH in kept else loops.drafts(Listing(repo), choices)
    files = _loop_files(drafts)
    if needs_workflow := set(kept) <= {config.PATH}:
        files[workflow.PATH] = workflow.for_source(source)
    kept += [path for path in files if os.path.lexists(repo.root / path)]
    written = [path for path in files if path not in kept]
    for path in written:
        WorkTree(repo.root).create(path, files[path].encode())

    warnings = [warning for draft in drafts for warning in draft.warnings]
    warnings += _ignored(repo, [*written, *(pattern for draft in drafts for pattern in draft.traces)])
    if not drafts and choices != Choices():
        warnings.append(f"{config.PATH} exists, so the options for a loop were not used. Edit that file instead.")
    return Report(
        loops={draft.name: {setting.key: setting.value for setting in draft.settings} for draft in drafts},
        source=str(source) if source and needs_workflow else None,
        found=[line for draft in drafts for line in draft.found],
        written=written,
        kept=kept,
        warnings=warnings,
        next=[
            *(step for draft in drafts for step in draft.before_commit),
            *([_COMMIT] if written else []),
            *(step for draft in drafts for step in draft.after_commit),
            *([_SET_SOURCE] if needs_workflow and not source else []),
            *_ON_GITHUB,
        ],
    )


def _loop_files(drafts: list[Draft]) -> dict[str, str]:
    """The configuration and what it names, checked as a pass would check it before anything is written."""
    if not drafts:
        return {}
    text = configuration(drafts)
    try:
        config.parse(text.encode(errors="replace"))
    except InputError as error:
        raise InputError("init", error.problem, error.fix) from None  # its line is in no file yet
    # The configuration goes last: once it exists, a second try would not add the rest.
    return {path: content for draft in drafts for path, content in draft.files.items()} | {config.PATH: text}


def _ignored(repo: Repo, wanted: list[str]) -> list[str]:
    """A warning for each path or pattern that `git add` would leave out without a word."""
    examples = {os.fsencode(patterns.example(pattern)): pattern for pattern in wanted}
    found = repo.call("check-ignore", "-z", "--stdin", stdin=b"\0".join(examples), env={"GIT_LITERAL_PATHSPECS": "0"})
    return [
        f"git ignores {pattern}, and a pass reads only what is committed. Take it out of .gitignore."
        for path, pattern in examples.items()
        if path in found.stdout.split(b"\0")
    ]
