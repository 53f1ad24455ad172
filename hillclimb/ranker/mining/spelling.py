"""Spell a keyword so that a reviewer sees what it really matches."""

import re

from msgspec.structs import replace

from hillclimb.ranker.mining.corpus import Candidate, Corpus, text_of
from hillclimb.ranker.mining.phrases import LINK
from hillclimb.types import TEXTS

_CASES_READ = 30
_ADDRESS = re.compile(r"(?<![\w.+-])(?:[\w.+-]+@[\w-]+(?:\.[\w-]+)+|(?:[\w-]+\.)+[a-z]{2,}/[!-~]+)", re.IGNORECASE)
_LINK_STARTS = {"http": "http://", "https": "https://", "http*": "http*", "www": "www."}


def as_offered(corpus: Corpus, candidate: Candidate) -> Candidate | None:
    """None if a phrase is mostly found inside links or addresses, where it is not the word that it seems to be.

    The start of a link, and the ending of a domain or a file, are offered as such: `http://`, `.com`, `.py`.
    """
    field = candidate.keyword.field
    if not candidate.keyword.phrases or field not in (None, *TEXTS):  # a field may well be an address or a path
        return candidate
    texts = [text_of(corpus.cases[n], field) for n in corpus.numbers_in(candidate.hits)[-_CASES_READ:]]
    phrases = [_spelled(corpus, phrase, texts) for phrase in candidate.keyword.phrases]
    if None in phrases:
        return None
    return Candidate(replace(candidate.keyword, phrases=tuple(filter(None, phrases))), candidate.hits)


def _spelled(corpus: Corpus, phrase: str, texts: list[str]) -> str | None:
    if phrase in _LINK_STARTS:
        return phrase if corpus.is_literal else _LINK_STARTS[phrase]
    if len(word := phrase.rstrip("*")) <= 4 and word.isalpha():
        ending = re.compile(rf"\w\.{word}\b", re.IGNORECASE)
        if 2 * sum(bool(ending.search(text)) for text in texts) > len(texts):
            return f".{word}" if word == phrase else None
    matching = corpus.matching.only_for([phrase])
    linked = (text for text in texts if "/" in text or "@" in text or "www." in text)
    hidden = sum(
        matching.needle(phrase) not in matching.haystack(_ADDRESS.sub("\n", LINK.sub("\n", text))) for text in linked
    )
    return None if 2 * hidden > len(texts) else phrase
