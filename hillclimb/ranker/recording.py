"""The two things that hillclimb writes into the work tree, each at a person's request: verdicts and traces."""

import re
from collections.abc import Sequence

from hillclimb.config import RankerConfig
from hillclimb.errors import InputError
from hillclimb.services.files import WorkTree
from hillclimb.traces import items as trace_items
from hillclimb.traces import verdicts as verdict_files
from hillclimb.traces.places import trace_path
from hillclimb.types import Item, Verdict, digest, now, timestamp


def record_verdict(
    config: RankerConfig, files: WorkTree, item: Item, *, was: str, human: str, because: str | None
) -> str:
    path, data = verdict_files.new_file(config.name, id=item.id, human=human, was=was, because=because, at=now())
    files.create(path, data)
    return path


def record_run(
    config: RankerConfig, files: WorkTree, items: Sequence[Item], verdicts: Sequence[Verdict], run: str | None
) -> str | None:
    """Write a run's trace, and return its path. A run with no items leaves none."""
    if not items:
        return None
    if not config.traces:
        raise InputError(config.place(), "this ranker belongs to no loop", "Load it with `Ranker.for_loop`.")
    moment = now()
    # The hash keeps apart two runs in one second, whether in one clone or in two.
    run = run or f"{moment:%Y%m%dT%H%M%SZ}-{digest(timestamp(moment), [item.id for item in items])[:6]}"
    path = trace_path(config, re.sub(r"[^\w-]+", "-", run).strip("-")[:100] or "run")
    files.create(path, trace_items.dump_run(run, timestamp(moment), items, verdicts))
    return path
