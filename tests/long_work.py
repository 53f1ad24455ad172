"""Work that takes many made-up minutes, and a model's edits to prove with it."""

import json

from hillclimb import deadline
from tests.evals import agent_files
from tests.support import CONFIG
from tests.test_agent_pass import RUN, edit, example, scripted

# Each run notes the version that it saw too, so that a line which comes twice is a trial that was run twice.
NAMING = 'echo "$(field id) $HILLCLIMB_TRIAL $(cksum < prompt.md)" >> "$TALLY.versions"'


class Clock:
    """A pass's time goes by only as `ticks()` grows, by `minutes` each, and as it sleeps."""

    def __init__(self, monkeypatch, ticks=lambda: 0, minutes=0):
        self.ticks, self.minutes, self.sleeps, self._start = ticks, minutes, [], 0
        monkeypatch.setattr(deadline.Deadline, "elapsed", property(lambda _: self.seconds - self._start))
        monkeypatch.setattr(deadline, "sleep", lambda seconds, _: self.sleeps.append(seconds))

    @property
    def seconds(self):
        return 60 * self.minutes * self.ticks() + sum(self.sleeps)

    def restart(self, *, used=0):
        self._start = self.seconds - used


def writer(*lines):
    return scripted(*(edit(line) for line in lines or ("- Be nice to people.", "- Do check before deleting.")))


def writer_files(server, tasks=40, *, before="", **options):
    files = agent_files(tasks, before=f"{NAMING}\n{before}", **options)
    return files | {CONFIG: files[CONFIG] + server.config(), RUN: json.loads(example()[RUN])}


def versions(tmp_path):
    return (tmp_path / "tally.versions").read_text().splitlines()
