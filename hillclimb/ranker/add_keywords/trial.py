"""Try mined keywords in a person's own classifier, where one may do more or less than its matches suggest."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from hillclimb.ranker import findings
from hillclimb.ranker.add_keywords.split import SplitItems
from hillclimb.ranker.formats.base import NotUnderstoodError, obstacle_of
from hillclimb.ranker.mining.cases import Barred, Mined, Pick, Refusal
from hillclimb.text.escape import one_line
from hillclimb.types import Keyword

BY_HAND = "Edit it yourself, and test the edit with `git diff | hillclimb try --patch -`."
_ROUNDS = 3


def working(split: SplitItems, mine: Callable[..., Mined], barred: Barred, *, first: bool) -> Mined:
    """Only the picks that work on the exploring side. Where none does, it mines again without them."""
    refusals, unwritten = list[Refusal](), list[Pick]()
    explorable = set(split.explorable)
    for _ in range(_ROUNDS):
        mined = mine(barred=barred)
        if not (tried := split.tried([pick.keyword for pick in mined.picks], first=first)):
            break
        kept = []
        for pick in mined.picks:
            moved = sorted(explorable.intersection(tried[pick.keyword] or ()))
            if not any(split.truth[n] == pick.keyword.bucket for n in moved):
                unwritten.append(pick)
            elif refusal := _takes_too_much(split, pick, moved):
                refusals.append(refusal)
            else:
                kept.append(pick)
        mined = replace(mined, picks=tuple(kept))
        if kept or obstacle_of(split.space.ranker):
            break
        barred = replace(barred, failed=(*barred.failed, *tried))
    return replace(mined, refusals=(*refusals[:3], *mined.refusals), unwritten=tuple(unwritten))


def _takes_too_much(split: SplitItems, pick: Pick, moved: Sequence[int]) -> Refusal | None:
    """Among its bucket's others it is tried before later buckets, whose items the miner was not shown."""
    config, is_excused = split.space.config, split.shortfall and pick.vouched
    wrong = [n for n in moved if split.truth[n] != pick.keyword.bucket and (split.truth[n] or not is_excused)]
    taken = [n for n in wrong if split.buckets[n] != config.catch_all]
    right = sum(split.truth[n] == pick.keyword.bucket for n in moved)
    if not taken or (not split.shortfall and right >= config.min_precision * (right + len(wrong))):
        return None
    return Refusal(pick.keyword, "too-broad", right, len(wrong), split.items[taken[-1]].id)


def to_paste(split: SplitItems, picks: Sequence[Pick]) -> str | None:
    """The reason for a pass that found keywords and cannot add them. None if all the items do not bear any out."""
    space, config = split.space, split.space.config
    keywords = [pick.keyword for pick in picks]
    lines, good = defaultdict[str, list[str]](list), list[Keyword]()
    for keyword, matched in zip(keywords, split.matching(keywords, split.counted), strict=True):
        moved = [n for n in matched if split.buckets[n] == config.catch_all or split.truth[n] != split.buckets[n]]
        right = sum(split.truth[n] == keyword.bucket for n in moved)
        wrong = sum(split.truth[n] not in (None, keyword.bucket) for n in moved)
        if right and right >= config.min_precision * (right + wrong) and len(good) < config.max_keywords:
            good.append(keyword)
            phrases = " + ".join(json.dumps(phrase, ensure_ascii=False) for phrase in keyword.phrases)
            lines[keyword.bucket].append(f"{phrases or keyword.label} ({right:,} right, {wrong:,} wrong)")
    if not good:
        return None
    try:
        space.editor.add(good, "")
        why = "in a trial, the classifier sorts the same with its new keywords as without"
    except NotUnderstoodError as error:
        why = str(error).rstrip(".")
    listed = "; ".join(f"{one_line(bucket)}: {', '.join(found)}" for bucket, found in lines.items())
    return (
        f"{findings.survey(space).findings[0].summary}. hillclimb cannot edit {config.path or 'the classifier'}: "
        f"{why}. These keywords would help. {listed}. {BY_HAND}"
    )
