"""Say what a checkout has that the folder of an eval's runs lacks, for when the runs fail."""

import os

from hillclimb.agent.eval.judge import Judge
from hillclimb.services.git.files import read_blobs
from hillclimb.text import globs, name_some
from hillclimb.text.escape import one_line

# Tools make these again by themselves, or no run reads them.
_CACHES = ("**/__pycache__", "**/.*_cache", "**/.hypothesis", ".idea", ".vscode")
_PACKAGES = ("venv", "node_modules")


def missing_from_runs(judge: Judge) -> str:
    """One sentence, with the cure for each thing that it names. Empty if nothing is missing."""
    found = [] if judge.is_builtin else [*filter(None, (_submodules(judge), _large_files(judge), _untracked(judge)))]
    return f"A run's folder may lack what the eval needs: {'; '.join(found)}." if found else ""


def _submodules(judge: Judge) -> str:
    absent = [one_line(it.path) for it in judge.base.tree.submodules(judge.omitted) if not it.tree]
    cure = "run `git submodule update --init --recursive`"
    return f"{name_some(absent)} empty, as this clone lacks the submodule's commit ({cure})" if absent else ""


def _large_files(judge: Judge) -> str:
    tree = judge.base.tree
    attributes = list(tree.blobs(["**/.gitattributes"]).values())
    if not any(b"filter=lfs" in text for text in read_blobs(tree.repo, attributes)):
        return ""
    if os.environ.get("GIT_LFS_SKIP_SMUDGE", "").lower() in ("1", "true", "yes", "on"):
        return "files in Git LFS are only pointers (unset GIT_LFS_SKIP_SMUDGE)"
    filters = tree.repo.call("config", "--get", "filter.lfs.smudge").stdout
    return "" if filters and b"--skip" not in filters else "files in Git LFS are only pointers (run `git lfs install`)"


def _untracked(judge: Judge) -> str:
    given = (*_CACHES, *map(globs.literal, judge.settings.untracked))
    lacking = [
        path
        for path in judge.base.repo.untracked_folders()
        if not globs.matches(path, given) and not any(globs.overlap(globs.literal(path), it) for it in judge.omitted)
    ]
    # The likeliest first: what the command names, then installed packages, then the nearest to the top.
    run = judge.settings.run or ""
    lacking.sort(key=lambda path: (f"{path}/" not in run, not path.endswith(_PACKAGES), path.count("/"), path))
    cure = "list what it needs under `untracked`"
    return f"{name_some([*map(one_line, lacking)])} in your checkout but not committed ({cure})" if lacking else ""
