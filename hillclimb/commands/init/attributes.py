"""Mark a proposal's evidence as generated, so that GitHub folds it away and shows the change."""

import os

from hillclimb.errors import InputError
from hillclimb.proof import receipt as receipts
from hillclimb.proposals.proposal import FILES
from hillclimb.services.git.files import WorkTree
from hillclimb.services.git.repo import Repo

PATH = ".gitattributes"
_ATTRIBUTE = "linguist-generated"
_COMMENT = "# hillclimb's evidence, which GitHub folds away in a pull request"


def mark(repo: Repo) -> bool:
    """Add the lines that are missing, and say whether there were any. What is there keeps its bytes and its say."""
    lines = [f"/{receipts.path('*', name)} {_ATTRIBUTE}" for name in _undecided(repo)]
    if not lines:
        return False
    file, fix = repo.root / PATH, f"To fold receipts away in pull requests, add `{lines[0]}` to a plain {PATH}."
    if file.is_symlink():
        raise InputError(PATH, "a link, which git does not follow, so it was left alone", fix)
    old = WorkTree(repo.root).read(PATH) or b""
    if b"\0" in old:
        raise InputError(PATH, "not in UTF-8, so it was left alone", fix)
    end = b"\r\n" if b"\r\n" in old else b"\n"
    gap = b"" if not old else end if old.endswith(b"\n") else end * 2
    try:
        with file.open("ab") as output:
            output.write(gap + b"".join(line.encode() + end for line in (_COMMENT, *lines)))
    except OSError as error:
        raise InputError(PATH, f"cannot be written ({error.strerror})", fix) from None
    return True


def _undecided(repo: Repo) -> list[str]:
    paths = [receipts.path("0123456789ab", name) for name in FILES]
    # GitHub does not see the user's global attributes.
    found = repo.run("-c", f"core.attributesFile={os.devnull}", "check-attr", "-z", _ATTRIBUTE, "--", *paths)
    return [name for name, value in zip(FILES, found.split(b"\0")[2::3], strict=True) if value == b"unspecified"]
