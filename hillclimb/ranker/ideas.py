"""Turn keywords, the miner's or a person's, into a change; and find the people's reasons that back one."""

import re
from collections.abc import Sequence

from hillclimb.harness.change import NO_ID, Change, stamp
from hillclimb.harness.phrases import WORDS
from hillclimb.harness.ranker_file import NotUnderstoodError
from hillclimb.ranker.cases import Pick
from hillclimb.ranker.reasons import vouched_phrase
from hillclimb.ranker.replay import matches, searched
from hillclimb.ranker.results import Idea
from hillclimb.ranker.workspace import Workspace
from hillclimb.services.files import Tree
from hillclimb.types import Keyword

_COMMENT = re.compile(r"(^|\s)#.*")


def to_change(space: Workspace, tree: Tree, idea: Idea) -> Change:
    keywords = [pick.keyword for pick in idea.picks]
    if idea.narrows:
        present = [placed.keyword for placed in space.ranker.keywords()]
        if idea.narrows not in present:
            raise NotUnderstoodError(f"it no longer has the keyword `{idea.narrows.label}`")
        return Change({space.config.path: space.ranker.narrow(present.index(idea.narrows), keywords[0].phrases[0])})
    reason = "learned from people's verdicts" if idea.mined else "a person's idea, replayed on their verdicts"

    def written_as(proposal: str) -> Change:
        return Change({space.config.path: space.ranker.add(keywords, stamp(proposal, reason), first=idea.first)})

    # The id leaves out the comment that names it, so a draft has the same one.
    draft = written_as(NO_ID)
    proposal, source = draft.id(space.config.name, tree), draft.files[space.config.path] or b""
    placeholder, comment = (stamp(name, reason).encode() for name in (NO_ID, proposal))
    if placeholder not in source:  # UTF-16, or JSON with no comment
        return written_as(proposal)
    return Change({space.config.path: source.replace(placeholder, comment)})


def from_keywords(space: Workspace, keywords: Sequence[Keyword], *, first: bool) -> Idea:
    """A person's keyword is vouched for when it is in both the reason and the text of an item judged its way."""
    items = [item for item in space.traces.items if item.because]
    texts = searched(space.ranker, items)

    def is_vouched(keyword: Keyword) -> bool:
        return any(
            item.human == keyword.bucket
            and matches(Keyword(keyword.bucket, keyword.phrases), "", item.because or "", space.ranker.matching)
            and matches(keyword, title, text, space.ranker.matching)
            for item, (title, text) in zip(items, texts, strict=True)
        )

    return Idea(tuple(Pick(keyword, is_vouched(keyword)) for keyword in keywords), tried=len(keywords), first=first)


def vouching_holds(space: Workspace, idea: Idea) -> bool:
    """Whether each keyword that is said to be a person's reason is one."""
    claimed = [pick.keyword for pick in idea.picks if pick.vouched]
    return not claimed or all(pick.vouched for pick in from_keywords(space, claimed, first=False).picks)


def from_patch(space: Workspace, tree: Tree, change: Change) -> Idea:
    """A patch is opaque, except for the people's reasons that it spells out."""
    added = WORDS.haystack("\n".join(_COMMENT.sub("", line[1:]) for _, line in change.edits(tree) if line[0] == "+"))
    items = [item for item in space.traces.items if item.because]
    keywords: dict[Keyword, None] = {}
    for item, (title, text) in zip(items, searched(space.ranker, items), strict=True):
        phrase = vouched_phrase(item.because or "", title, text, space.ranker.matching)
        if phrase and item.human and WORDS.needle(phrase) in added:
            keywords[Keyword(item.human, (phrase,))] = None
    return Idea(tuple(Pick(keyword, vouched=True) for keyword in keywords), is_patch=True)
