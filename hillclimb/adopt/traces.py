"""Find a ranker loop's traces, and try each guess with the reader that a pass uses."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from hillclimb.adopt import shape
from hillclimb.adopt.listing import Listing
from hillclimb.adopt.patterns import by_folder, named_like, sample
from hillclimb.errors import InputError
from hillclimb.services.files import is_data
from hillclimb.traces import documents, items
from hillclimb.traces.shapes import is_recorded

_SAMPLE = 40  # files of one folder


class Traces(Struct, frozen=True):
    patterns: tuple[str, ...]
    select: str | None = None
    files: int = 0
    buckets: dict[str, int] = {}  # how many items each holds
    verdicts: int = 0
    problem: str | None = None  # why the reader refuses them

    @property
    def items(self) -> int:
        return sum(self.buckets.values())


def find(listing: Listing, select: str | None) -> list[Traces]:
    """Every likely set of traces, the one with most to learn from first."""
    groups = by_folder(filter(is_data, listing.ending_in(".json", ".jsonl", ".ndjson")))
    found = (_in_folder(listing, folder, suffix, paths, select) for (folder, suffix), paths in groups.items())
    return sorted(filter(None, found), key=lambda traces: (-traces.verdicts, -traces.items))


def read(listing: Listing, patterns: Sequence[str], select: str | None) -> Traces:
    """What the patterns hold, through `select` or else through the one that their shape suggests."""
    paths = list(filter(is_data, listing.files.glob(patterns)))
    if select is None:
        guessed = shape.guess([value for path in _sample(paths) for value in _own_values(listing, path)])
        select = guessed.select if guessed else None
    try:
        files = listing.files.read_all(paths)
        found = items.read(files, select=(select, "the configuration") if select else None, verdicts=(), buckets=())
    except InputError as error:
        return Traces(tuple(patterns), select, len(paths), problem=str(error))
    buckets = Counter(item.bucket or item.human or "" for item in found.items)
    verdicts = sum(item.human is not None for item in found.items)
    return Traces(tuple(patterns), select, len(paths), dict(buckets.most_common()), verdicts)


def _in_folder(listing: Listing, folder: str, suffix: str, paths: Sequence[str], select: str | None) -> Traces | None:
    fitting = [path for path in _sample(paths) if shape.guess([document.value for document in _parse(listing, path)])]
    if not fitting:
        return None
    # A pattern for the whole root would sooner or later catch a tool's settings.
    if folder:
        whole = read(listing, [f"{folder}/*{suffix}"], select)
        # Narrow the pattern only to avoid JSON of another kind, never to hide a broken trace.
        if not whole.problem or not any(_parse(listing, path) for path in _sample(paths) if path not in fitting):
            return whole
    return read(listing, named_like(folder, fitting), select)


def _sample(paths: Sequence[str]) -> Sequence[str]:
    return sample(paths, _SAMPLE)


def _own_values(listing: Listing, path: str) -> list[object]:
    """Traces that hillclimb recorded skip `select`, so they say nothing about it."""
    return [document.value for document in _parse(listing, path) if not is_recorded(document)]


def _parse(listing: Listing, path: str) -> list[documents.Document]:
    try:
        return documents.parse(path, listing.peek(path))
    except InputError:
        return []
