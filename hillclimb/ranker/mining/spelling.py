"""Spells a keyword as its items do, where that changes nothing about what it matches."""

import re

from msgspec.structs import replace

from hillclimb.ranker.mining.corpus import Candidate, Corpus

_MAX_SUFFIX = 4
_CASES_READ = 50


def respelled(corpus: Corpus, candidate: Candidate) -> Candidate:
    """`com` and `py` puzzle a reviewer, where `.com` and `.py` do not."""
    if corpus.is_literal:
        return candidate
    texts: list[str] = []
    hits = candidate.hits
    while hits and len(texts) < _CASES_READ:
        case = corpus.cases[newest := hits.bit_length() - 1]
        texts.append(f"{case.title}\n{case.text}")
        hits ^= 1 << newest

    def is_suffix(phrase: str) -> bool:
        if len(phrase) > _MAX_SUFFIX or not phrase.isalpha():
            return False
        return 2 * sum(bool(re.search(rf"\w\.{phrase}\b", text, re.IGNORECASE)) for text in texts) > len(texts)

    phrases = tuple(f".{phrase}" if is_suffix(phrase) else phrase for phrase in candidate.keyword.phrases)
    return Candidate(replace(candidate.keyword, phrases=phrases), candidate.hits)
