"""The layout in which the Entire CLI stores sessions: a whole transcript again at every commit, beside its metadata."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct

from hillclimb.services.git.pins import PinnedFile

_TRANSCRIPT = re.compile(r"full\.jsonl(\.\d+)?")
_SUBAGENT = re.compile(r"agent-[^/]*\.jsonl")
_METADATA = "metadata.json"


class About(Struct, frozen=True):
    session_id: str = ""
    created_at: str | None = None


class Copy(NamedTuple):
    """A transcript, in one file or in several that follow each other."""

    parts: Sequence[PinnedFile]
    about: About = About()

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)


def is_transcript(file: PinnedFile) -> bool:
    return bool(_TRANSCRIPT.fullmatch(posixpath.basename(file.path)))


def is_part(file: PinnedFile) -> bool:
    """Whether a ref that has this file is in this layout."""
    return is_transcript(file) or bool(re.fullmatch(rf"(\w\w/\w{{8,}}/)?\d+/{_METADATA}", file.path))


def sessions(
    files: Sequence[PinnedFile], read: Callable[[Sequence[PinnedFile]], Iterator[bytes]]
) -> dict[str, list[Copy]]:
    """The copies of each session, the longest first. One of which only the metadata is stored has none."""
    parts = defaultdict(list)
    for file in filter(is_transcript, files):
        parts[_folder(file)].append(file)
    described = [file for file in files if posixpath.basename(file.path) == _METADATA]
    about = dict(zip(map(_folder, described), map(_about, read(described)), strict=True))
    found: dict[str, list[Copy]] = {it.session_id: [] for it in about.values() if it.session_id}
    for folder, group in parts.items():
        copy = Copy(sorted(group, key=lambda file: (len(file.path), file.path)), about.get(folder, About()))
        found.setdefault(copy.about.session_id or group[0].name, []).append(copy)
    for file in files:
        if _SUBAGENT.fullmatch(name := posixpath.basename(file.path)):
            found.setdefault(name, []).append(Copy([file]))
    return {session: sorted(copies, key=lambda copy: -copy.size) for session, copies in found.items()}


def _folder(file: PinnedFile) -> tuple[str, str]:
    return file.ref, posixpath.dirname(file.path)


def _about(data: bytes) -> About:
    try:
        return msgspec.json.decode(data, type=About)
    except (ValueError, RecursionError):  # the transcript can be read without it
        return About()
