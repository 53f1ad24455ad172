"""Run git in a repository, and ask it about commits and refs.

GitPython runs the commands, but its refs, commits and remotes are not used. It reads the first two itself, which fails
with SHA-256, and with reftable finds no branch at all. Its remotes raise after a fetch that writes no FETCH_HEAD, and
their `url` ignores `insteadOf`. What does work everywhere, such as `is_ancestor`, only wraps the same command.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from subprocess import PIPE, Popen
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

from hillclimb.errors import AbortError, InputError

_SETTINGS = (
    # The user's hooks and index extensions must not run on, or leak out of, our private indexes.
    *(f"core.hooksPath={os.devnull}", "core.fsmonitor=false", "core.splitIndex=false", "gc.auto=0"),
    "log.showSignature=false",  # it adds lines to what `git log` prints, whatever the format
    "diff.suppressBlankEmpty=false",  # even `diff-tree` obeys it, and no option turns it off
)
_GIT = ("git", *(part for setting in _SETTINGS for part in ("-c", setting)))
_ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1"}
_UNWRITABLE = re.compile(
    "insufficient permission|Permission denied|Read-only file system|No space left on device|Disk quota exceeded"
    "|Operation not permitted|unable to create directory"
)
_WRITERS = ("write-tree", "commit-tree", "update-ref", "branch")
_CLASH = re.compile(r"'refs/heads/(\S+)' exists; cannot create 'refs/heads/(\S+)'")


def unwritable(place: str, why: str) -> InputError:
    fix = "hillclimb keeps its state there. Make it a folder that you can write to, or run in another clone."
    return InputError(place, f"cannot be written ({why})", fix)


def in_the_way(branch: str, wanted: str, *, on_origin: bool = False) -> InputError:
    problem = (
        f"git cannot make the branch {wanted} while {'origin has ' * on_origin}this one{' exists' * (not on_origin)}"
    )
    fix = "Rename or delete it there." if on_origin else f"Rename it, with `git branch -m {branch} NEW-NAME`."
    return InputError(f"branch {branch}", problem, fix)


class GitError(AbortError):
    def __init__(self, command: str, stderr: bytes) -> None:
        self.detail = " ".join(stderr.decode(errors="replace").split())
        super().__init__(f"git {command} failed: {self.detail}")


class GitResult(NamedTuple):
    status: int
    stdout: bytes
    stderr: bytes


class Repo:
    def __init__(self, root: Path, git_dir: Path) -> None:
        self.root = root
        self.git_dir = git_dir  # shared by linked worktrees
        self.is_read_only = False  # not even a cache may be written

    @classmethod
    def discover(cls, folder: Path) -> "Repo":
        found = cls(folder, folder).call("rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir")
        if b"dubious ownership" in found.stderr:
            fix = "Run as its owner, or add it to git's safe.directory."
            raise InputError(str(folder), "git does not trust this repository, which belongs to another user", fix)
        if b"not a git repository" in found.stderr or b"work tree" in found.stderr:
            fix = "Run hillclimb inside a checkout, or make one with `git init`."
            raise InputError(str(folder), "not a git repository with a work tree", fix)
        if found.status:
            raise GitError("rev-parse", found.stderr)
        root, git_dir = os.fsdecode(found.stdout).splitlines()
        return cls(Path(root), Path(git_dir))

    def call(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> GitResult:
        """Run a command whose failure is an answer."""
        child = _runner(self.root).execute(
            [*_GIT, *args], istream=PIPE, as_process=True, env={**_ENVIRONMENT, **(env or {})}
        )
        stdout, stderr = child.proc.communicate(stdin)
        return GitResult(child.proc.returncode, stdout, stderr)

    def run(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        result = self.call(*args, stdin=stdin, env=env)
        if result.status:
            raise self._failure(args, result.stderr)
        return result.stdout

    def _failure(self, args: Sequence[str], stderr: bytes) -> Exception:
        error = GitError(args[0], stderr)
        if clash := _CLASH.search(error.detail):
            return in_the_way(clash[1], clash[2])
        is_write = args[0] in _WRITERS or (args[0] == "hash-object" and "-w" in args)
        why = _UNWRITABLE.search(error.detail) if is_write else None
        return unwritable(str(self.git_dir), why[0]) if why else error

    def ask(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return os.fsdecode(self.run(*args, stdin=stdin, env=env)).strip()

    @contextmanager
    def stream(self, *args: str, stdin: bytes) -> Iterator[IO[bytes]]:
        """Output to read piece by piece. A reader that finds it cut short raises EOFError, and gets git's reason."""
        # Files, because git would block on a full pipe that nobody serves.
        with TemporaryFile() as given, TemporaryFile() as errors:
            given.write(stdin)
            given.seek(0)
            command, env = [*_GIT, *args], os.environ | _ENVIRONMENT
            try:
                with Popen(command, stdin=given, stdout=PIPE, stderr=errors, cwd=self.root, env=env) as child:
                    assert child.stdout
                    yield child.stdout
            except EOFError:
                errors.seek(0)
                raise GitError(args[0], errors.read()) from None

    def resolve(self, revision: str) -> str | None:
        """The commit that a name stands for, if this clone has it."""
        found = self.call("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        # A failure must not pass for absence. git gives 1 for an unknown name, but dies on an unknown `@{upstream}`.
        if found.status not in (0, 1) and "@{" not in revision:
            raise GitError("rev-parse", found.stderr)
        return None if found.status else found.stdout.decode().strip()

    def lacking(self, commits: Iterable[str]) -> list[str]:
        """Those of these commit ids that this clone does not have."""
        ids = list(dict.fromkeys(commits))
        kinds = self.ask("cat-file", "--batch-check=%(objecttype)", stdin="".join(f"{it}\n" for it in ids).encode())
        return [it for it, kind in zip(ids, kinds.splitlines(), strict=True) if kind not in ("commit", "tag")]

    def setting(self, key: str) -> bool | None:
        """A value in git's configuration, or None if it is not set. One that git cannot read is false."""
        found = self.call("config", "--type=bool", "--get", key)
        return None if found.status == 1 else found.stdout.strip() == b"true"

    def work_trees(self) -> dict[Path, str]:
        """Every checkout of this repository, with the full name of its branch, if it is on one."""
        blocks = self.ask("worktree", "list", "--porcelain").split("\n\n")
        fields = [dict(line.partition(" ")[::2] for line in block.splitlines()) for block in blocks]
        return {Path(it["worktree"]): it.get("branch", "") for it in fields if "worktree" in it}

    def head(self) -> str:
        if commit := self.resolve("HEAD"):
            return commit
        fix = "Commit the configuration, the harness and the traces: hillclimb reads only what is committed."
        raise InputError(str(self.root), "the repository has no commit yet", fix)

    def refs(self, *patterns: str) -> dict[str, str]:
        """Commits by full ref name."""
        lines = self.ask("for-each-ref", "--format=%(refname) %(objectname)", *patterns).splitlines()
        return dict(line.split(" ") for line in lines)

    def move_ref(self, ref: str, commit: str, *, expected: str | None) -> bool:
        """Move a ref only if it is still where we saw it. False if someone else got there first."""
        moved = self.call("update-ref", ref, commit, expected or "")
        if moved.status and self.resolve(ref) == expected:
            raise self._failure(["update-ref"], moved.stderr)
        return not moved.status

    def is_ancestor(self, commit: str, of: str) -> bool | None:
        """None when this clone lacks the history to tell."""
        status = self.call("merge-base", "--is-ancestor", "--end-of-options", commit, of).status
        return True if status == 0 else False if status == 1 and not self.is_shallow() else None

    def are_ancestors(self, commits: Iterable[str], of: str) -> dict[str, bool | None]:
        """`is_ancestor` for many commit ids, with one walk for all those that are."""
        answers: dict[str, bool | None] = dict.fromkeys(commits)
        ids = {it for it in answers if re.fullmatch("[0-9a-f]{40,64}", it)}
        if ids and (ids := ids - set(self.lacking(ids))):
            outside = set(self.ask("rev-list", "--stdin", stdin="\n".join([*ids, f"^{of}", ""]).encode()).split())
            # Wrong dates can end that walk early, so its noes are asked again.
            answers |= {it: it not in outside or self.is_ancestor(it, of) for it in ids}
        return answers

    def is_shallow(self) -> bool:
        return self.ask("rev-parse", "--is-shallow-repository") == "true"

    def count_versions(self, commit: str, path: str) -> int:
        return int(self.ask("rev-list", "--count", commit, "--", path))

    def uncommitted(self, folders: Iterable[str]) -> list[str]:
        """The files below these paths that are new, changed or ignored."""
        paths = [folder or "." for folder in folders]
        status = self.run("status", "--porcelain", "-z", "--no-renames", "-uall", "--ignored", "--", *paths)
        return [os.fsdecode(entry[3:]) for entry in status.split(b"\0") if entry]

    def untracked_folders(self) -> list[str]:
        """The outermost folders on disk that hold files and none that git tracks, ignored or not."""
        listed = os.fsdecode(self.run("ls-files", "-z", "--others", "--directory", "--no-empty-directory"))
        return [path.removesuffix("/") for path in listed.split("\0") if path.endswith("/")]


def _runner(folder: Path) -> Any:
    try:
        from git.cmd import Git  # slow to import, and `--help` does not need it
    except ImportError:
        raise InputError("git", "the program is not on PATH", "Install git 2.31 or later.") from None
    return Git(folder)
