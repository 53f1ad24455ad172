"""The folders in which an eval's command runs: one for each job, put back as it was between runs."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import NamedTuple, Self

from hillclimb.agent.eval.judge import Judge
from hillclimb.agent.eval.reuse import ReusedFolder
from hillclimb.agent.eval.snapshot import FileSnapshot
from hillclimb.agent.eval.untracked import Untracked
from hillclimb.change import Change
from hillclimb.errors import AbortError
from hillclimb.services import process
from hillclimb.services.git.checkout import File, open_checkout
from hillclimb.services.scratch import scratch_folder


class _Folder(NamedTuple):
    files: ReusedFolder
    judge: FileSnapshot
    linked: list[str]  # the judge's files that are reached through a link, whose changes show under another name


class Folders:
    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._versions: dict[str, dict[str, File | None]] = {}
        self._idle: SimpleQueue[_Folder] = SimpleQueue()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._checkout = stack.enter_context(open_checkout(self._judge.base.tree, self._judge.omitted))
            self._untracked = Untracked(self._judge, self._checkout.paths)
            self._home = stack.enter_context(scratch_folder())
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def prepare(self, version: str, change: Change) -> None:
        if version not in self._versions:
            self._versions[version] = self._checkout.converted(change.files)

    @contextmanager
    def lend(self, version: str, when: str) -> Iterator[Path]:
        """A clean folder with that version in it. Afterwards, raises AbortError if the judge's files in it changed."""
        try:
            folder = self._take()
            laid = {**self._untracked.pointing_to(folder.files.path), **self._versions[version]}
            folder.files.lay_over(laid)
        except OSError as error:
            raise AbortError(
                f"A folder for the eval cannot be made ({error}). Free some space, or set TMPDIR to another disk."
            ) from None
        yield folder.files.path
        folder.judge.check(folder.files.path, when, {*folder.files.changed_files(), *folder.linked} - laid.keys())
        self._idle.put(folder)

    def environment(self, folder: Path) -> dict[str, str]:
        return self._untracked.environment(process.clean_environment(self._judge.settings.env), folder)

    def _take(self) -> _Folder:
        try:
            folder = self._idle.get_nowait()
        except Empty:
            return self._build()
        try:
            folder.files.restore()
        except OSError:
            folder.files.discard()
            return self._build()
        return folder

    def _build(self) -> _Folder:
        files = ReusedFolder(self._home, self._fill)
        judge = FileSnapshot(files.path, self._judge.protected)
        return _Folder(files, judge, [path for path in judge.paths if not files.holds_file(path)])

    def _fill(self, folder: Path, only: Collection[str] | None) -> None:
        self._checkout.write(folder, only)
        self._untracked.copy(folder, self._untracked.paths if only is None else only)
