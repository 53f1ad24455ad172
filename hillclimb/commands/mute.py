"""`findings --mute` and `--unmute`, and the screen that their numbers refer to."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from hillclimb.errors import InputError
from hillclimb.services.cache import Cache
from hillclimb.services.git.files import WorkTree
from hillclimb.text import count
from hillclimb.text.escape import one_line

if TYPE_CHECKING:
    from hillclimb.agent.workspace import AgentWorkspace

Screen = list[tuple[str, str]]  # each numbered finding's key and summary

_DAY = 24 * 60 * 60


def remember(files: WorkTree, screens: Mapping[str, Screen]) -> None:
    """Keep what was just shown of each loop, since new runs and mutes change what a number would mean."""
    with suppress(OSError):  # a key works without it
        (last := _last_shown(files)).clear()
        for loop, screen in screens.items():
            last.put(loop, screen)


def mute(space: AgentWorkspace, files: WorkTree, wanted: str, because: str, *, is_muted: bool) -> dict[str, Any]:
    from hillclimb.agent.findings import mutes  # a ranker's findings need no detector

    loop, flag = space.config.name, "--mute" if is_muted else "--unmute"
    place, screen = f"{flag} {one_line(wanted, 40)}", _last_shown(files).entries.get(loop, [])
    key = _numbered(wanted, screen, loop, place) if wanted.isdecimal() else wanted
    listing = "`hillclimb findings --all` shows each finding's key, and which are muted."
    summary = dict(screen).get(key)
    if not is_muted and key not in mutes.muted(files, loop):
        raise InputError(place, f"no such finding of the loop {loop} is muted", listing)
    if is_muted and summary is None:
        summary = next((it.summary for it in space.find(space.runs) if it.key == key), None)
        if summary is None:
            raise InputError(place, f"the loop {loop} has no such finding", listing)
    path = mutes.record(files, loop, key, is_muted=is_muted, because=because, summary=summary or "")
    reason = mutes.muted(files, loop).get(key)
    return {"loop": loop, "key": key, "summary": summary, "muted": reason, "path": path}


def _numbered(number: str, screen: Sequence[tuple[str, str]], loop: str, place: str) -> str:
    if keys := [key for n, (key, _) in enumerate(screen, 1) if str(n) == number]:
        return keys[0]
    problem = f"the last list showed {count(len(screen), 'finding')} of the loop {loop}"
    if not screen:
        problem = f"no list of the findings of the loop {loop} was just shown"
    raise InputError(place, problem, "Run `hillclimb findings`, with --all for muted ones, and give a number from it.")


def _last_shown(files: WorkTree) -> Cache[Screen]:
    return Cache(files.repo, "shown-findings", str(files.root), Screen, seconds=_DAY)
