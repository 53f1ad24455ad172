"""`bucket` and `override`: list a ranker loop's items, have a model suggest buckets, and record a person's verdict."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, NamedTuple

from hillclimb import config
from hillclimb.base import Base, read_config
from hillclimb.errors import InputError, suggest
from hillclimb.ranker.items.traces import canonical
from hillclimb.ranker.items.verdicts import record_verdict
from hillclimb.ranker.reasons import vouched_phrase
from hillclimb.ranker.workspace import RankerWorkspace
from hillclimb.services.git.files import WorkTree
from hillclimb.services.git.repo import Repo
from hillclimb.text.words import RULE_WORDS, WORDS
from hillclimb.types import Item, Spend, Verdict

if TYPE_CHECKING:
    from hillclimb.ranker.suggest import Asked


class Override(NamedTuple):
    id: str
    human: str
    was: str
    because: str | None
    path: str


def in_bucket(space: RankerWorkspace, name: str | None, *, recorded: bool) -> tuple[str, Iterator[dict[str, Any]]]:
    """The bucket as the loop spells it, by default the catch-all, and each item in it."""
    items, catch_all = space.traces.items, space.config.catch_all
    verdicts = [Verdict(item.bucket or catch_all) for item in items] if recorded else space.verdicts
    known = space.buckets | {verdict.bucket for verdict in verdicts}
    if (wanted := canonical(name or catch_all, known)) not in known:
        raise InputError(wanted, "there is no such bucket", suggest(wanted, known))
    return wanted, (
        {
            **item.fields,
            "id": item.id,
            "title": item.title,
            "text": item.text,
            "bucket": wanted,
            "rule": verdict.rule,
            "recorded": item.bucket,
            "human": item.human,
            "because": item.because,
        }
        for item, verdict in zip(items, verdicts, strict=True)
        if verdict.bucket == wanted
    )


def ask_model(repo: Repo, space: RankerWorkspace, most: int) -> "tuple[int, Asked, Spend]":
    """How many unjudged items it was asked about, what it suggested, and what that cost."""
    # Listing a bucket needs none of these.
    from hillclimb.climb.session import Session, spending
    from hillclimb.ranker.suggest import Suggester
    from hillclimb.services.model.client import Model

    settings = read_config(space.files)
    if (model := settings.model) is None:
        raise InputError(config.PATH, "--ask needs a model", "Add a `model:` section, with a `name` or a `command`.")
    suggester, session = Suggester(space), Session(repo)
    session.base = Base(repo, repo.head(), settings)  # the caps, too, are those on disk
    items = suggester.open_items()[:most]
    wanted = Spend(model_calls=model.max_calls, tokens=model.max_tokens) if items else Spend()
    with spending(session, space.config.name, wanted) as budget:
        asked = suggester.ask(Model(model, repo, budget), items)
    return len(items), asked, budget.spent


def override(
    space: RankerWorkspace, files: WorkTree, item_id: str, bucket: str, because: str | None
) -> tuple[Override, list[str]]:
    """The verdict as it was written, and what its author should know."""
    from hillclimb.ranker.items.redaction import safe_id  # its patterns are slow to compile

    items = {item.id: item for item in space.traces.items}
    if (item := items.get(item_id.strip()) or items.get(safe_id(item_id.strip()))) is None:
        raise InputError(item_id, f"no trace in {', '.join(space.config.traces)} has this id", suggest(item_id, items))
    if not (human := canonical(bucket, space.buckets)):
        raise InputError("BUCKET", "the name is empty", suggest("", space.buckets))
    was = space.ranker.sort([item])[0].bucket
    path = record_verdict(space.config, files, item, was=was, human=human, because=because)
    notes = _on_reason(item, because) if because else []
    if human not in space.buckets:
        near = get_close_matches(human, space.buckets, n=1, cutoff=0.8)
        others = f"The others are: {', '.join(sorted(space.buckets)[:20])}."
        hint = f"If you meant {near[0]}, delete {path} and run this again." if near else others
        notes.insert(0, f"{human} is a new bucket. {hint}")
    return Override(item.id, human, was, because, path), notes


def _on_reason(item: Item, because: str) -> list[str]:
    if vouched_phrase(because, item.title, item.text, RULE_WORDS):
        return []
    shared = set(WORDS.haystack(because).split()) & set(WORDS.haystack(f"{item.title} {item.text}").split())
    example = f", such as --because {max(sorted(shared), key=len)}" if shared else ""
    return [f"The reason is kept, but only words quoted from the item can become a keyword{example}."]
