"""Takes the phrases that people gave as their reasons."""

from hillclimb.ranker.mining.corpus import Candidate, Corpus
from hillclimb.ranker.mining.selection import Selection
from hillclimb.ranker.reasons import vouched_phrase
from hillclimb.types import Keyword


def reasons_of(corpus: Corpus) -> list[Candidate]:
    """The keywords that people vouched for, those with most right moves first."""
    keywords: dict[tuple[str, str], Keyword] = {}
    for case in corpus.cases:
        phrase = case.because and vouched_phrase(case.because, case.title, case.text, corpus.matching)
        if phrase and case.want is not None:
            keywords.setdefault((case.want, corpus.matching.needle(phrase)), Keyword(case.want, (phrase,)))
    return sorted(corpus.match(list(keywords.values())), key=lambda c: -corpus.score(c, corpus.everything)[0])


def take_vouched(selection: Selection, reasons: list[Candidate], min_precision: float) -> None:
    corpus = selection.corpus
    for candidate in reasons:
        scores = (corpus.score(candidate, among) for among in (corpus.everything, selection.open))
        if selection.admits(candidate) and all(right / moved >= min_precision for right, moved in scores):
            selection.take(candidate, vouched=True)
