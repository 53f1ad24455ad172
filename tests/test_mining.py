"""The keyword miner, on small made-up cases."""

import os
import random
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import pytest

from hillclimb.proof.stats import ALPHA, by_luck
from hillclimb.ranker.mining import tuning
from hillclimb.ranker.mining.cases import Barred, Case, ExploringItems, Mined, Pick, Refusal
from hillclimb.ranker.mining.corpus import Corpus, terms_of
from hillclimb.ranker.mining.drift import is_drifting
from hillclimb.ranker.mining.index import TermIndex
from hillclimb.ranker.mining.mine import mine
from hillclimb.ranker.mining.phrases import clauses_of, vocabulary
from hillclimb.ranker.mining.ridge import ridge_scores
from hillclimb.ranker.reasons import vouched_phrase
from hillclimb.text.words import RULE_WORDS as WORDS
from hillclimb.text.words import SUBSTRINGS, Matching
from hillclimb.types import Keyword

FILLER = [f"{a}{b}{c}" for a in "bdgkmp" for b in "aiou" for c in "xz"]
Group = tuple[int, str, str | None]  # so many cases, a clause that they share, and where they belong


def made_up(*groups: Group, seed: int = 0) -> list[Case]:
    rng = random.Random(seed)
    rows = [(clause, want) for count, clause, want in groups for _ in range(count)]
    rng.shuffle(rows)
    return [
        Case(str(n), "", f"{' '.join(rng.sample(FILLER, 4))}, {clause}", want) for n, (clause, want) in enumerate(rows)
    ]


def mined(
    cases: Sequence[Case],
    matching: Matching = WORDS,
    *,
    small: bool = False,
    room: int = 20,
    barred: Sequence[Keyword] = (),
) -> Mined:
    exploring = ExploringItems(tuple(cases), small, verdicts=tuple(case.want or "" for case in cases))
    return mine(exploring, matching, floor=0.9, max_keywords=room, barred=Barred(tuple(barred)))


def labels(result: Mined) -> list[str]:
    return [f"{pick.keyword.label} -> {pick.keyword.bucket}" for pick in result.picks]


@pytest.mark.parametrize(
    ("because", "text", "matching", "phrase"),
    [
        ("Intentional.", "The gap is INTENTIONAL", WORDS, "intentional"),
        ("it was fixed in the grid", "Fixed in the grid rewrite", WORDS, "fixed in the grid"),
        ("won't fix", "We won’t fix it", WORDS, "won't fix"),
        ("the team agreed that it is fine", "it is fine", WORDS, None),
        ("fixed in", "fixed\nin", WORDS, "fixed"),
        ("correct", "incorrect", WORDS, None),
        ("correct", "incorrect", SUBSTRINGS, "correct"),
        ("by design", "This is By Design", SUBSTRINGS, "By Design"),
        ("这是设计如此", "按钮设计如此。", WORDS, "设计如此"),
        ("...", "...", SUBSTRINGS, None),
        ("`.NET`", "Port it to ASP.NET", WORDS, ".net"),
        ("is C++", "Port it to C++.", WORDS, None),
        ("C++.", "Port it to C++.", WORDS, "c++"),
    ],
)
def test_a_reason_vouches_for_its_longest_run_in_the_item(
    because: str, text: str, matching: Matching, phrase: str | None
) -> None:
    assert vouched_phrase(because, "", text, matching) == phrase


@pytest.mark.parametrize("matching", [WORDS, SUBSTRINGS])
def test_reasons_are_taken_unless_they_close_an_open_item(matching: Matching) -> None:
    cases = [
        Case("a", "", "the gap is intentional", "no-action", "intentional"),
        Case("b", "", "this was fixed in the rewrite", "no-action", "fixed in"),
        Case("c", "", "the design is correct", "no-action", "correct"),
        Case("d", "", "no token has the correct shade", None),
        Case("e", "", "the menu overflows", None),
    ]
    result = mined(cases, matching, small=True)
    assert result.picks == tuple(Pick(Keyword("no-action", (p,)), vouched=True) for p in ("intentional", "fixed in"))
    assert result.refusals[0] == Refusal(Keyword("no-action", ("correct",)), "too-broad", 1, 1, "d")


def test_a_rare_reason_comes_before_mined_keywords() -> None:
    cases = [*made_up((60, "refund", "billing"), (200, "", None)), Case("x", "", "a chargeback", "fraud", "chargeback")]
    assert labels(mined(cases)) == ["chargeback -> fraud", "refund -> billing"]


def test_on_small_data_a_keyword_must_beat_chance() -> None:
    result = mined(made_up((10, "refund", "billing"), (2, "invoice", "billing"), (28, "", None)), small=True)
    assert labels(result) == ["refund -> billing"]
    assert result.tried > 1
    assert by_luck(10, 10, 12, 40) * result.tried <= ALPHA
    assert Refusal(Keyword("billing", ("invoice",)), "could-be-chance", 2, 0) in result.refusals


def test_on_small_data_one_wrong_move_refuses_a_keyword() -> None:
    cases = [*made_up((14, "refund", "billing"), (25, "", None)), Case("odd", "", "refund", None)]
    result = mined(cases, small=True)
    assert result.picks == ()
    assert result.refusals[0] == Refusal(Keyword("billing", ("refund",)), "too-broad", 14, 1, "odd")


@pytest.mark.parametrize(("size", "small"), [(40, True), (200, False), (600, False)])
@pytest.mark.parametrize("share", [0.5, 0.8, 0.95])
@pytest.mark.slow
def test_random_labels_yield_next_to_nothing(size: int, small: bool, share: float) -> None:
    groups: list[Group] = [(round(size * share), "", "common"), (round(size * (1 - share)), "", None)]
    found = sum(len(mined(made_up(*groups, seed=seed), small=small).picks) for seed in range(20))
    assert found <= (1 if small else 20 * tuning.MAX_FLUKES)  # a list still has its test to pass


def test_a_stem_covers_a_words_forms() -> None:
    cases = made_up((30, "declined", "cards"), (30, "declining", "cards"), (200, "", None))
    assert labels(mined(cases)) == ["declin* -> cards"]
    assert sorted(labels(mined(cases, SUBSTRINGS))) == ["declined -> cards", "declining -> cards"]


def test_a_conjunction_costs_two_phrases() -> None:
    cases = made_up((80, "transfer, pending", "delay"), (80, "transfer", None), (80, "pending", None), (200, "", None))
    assert [sorted(pick.keyword.phrases) for pick in mined(cases, room=2).picks] == [["pending", "transfer"]]
    assert mined(cases, room=1).picks == ()
    assert mined(cases, SUBSTRINGS).picks == ()


def test_a_word_that_is_only_precise_in_titles_is_kept_to_them() -> None:
    cases = [
        Case(case.id, "Crash" if case.want else "", case.text, case.want)
        for case in made_up((60, "", "bug"), (60, "crash", None), (100, "", None))
    ]
    assert labels(mined(cases)) == ["crash (in title) -> bug"]


def test_substrings_are_counted_inside_words() -> None:
    cases = made_up((60, "correct", "fine"), (60, "incorrect", None), (100, "", None))
    assert labels(mined(cases)) == ["correct -> fine"]
    assert mined(cases, SUBSTRINGS).picks == ()


def test_a_script_without_spaces_is_written_back_without_them() -> None:
    cases = made_up(
        (30, "我要退款", "billing"), (30, "请退款吧", "billing"), (60, "我要退出", None), (60, "请付款吧", None)
    )
    assert labels(mined(cases)) == ["退款 -> billing"]


def test_a_declined_keyword_does_not_return_in_other_words() -> None:
    cases = made_up((60, "refund, money back", "billing"), (40, "password", "login"), (200, "", None))
    assert labels(mined(cases, barred=[Keyword("billing", ("refund",))])) == ["password -> login"]


def test_a_keyword_that_has_begun_to_fail_is_left() -> None:
    older = made_up((100, "beta", "preview"), (200, "password", "login"), (100, "", None))
    newer = made_up((6, "beta", "preview"), (6, "beta", None), (100, "password", "login"), (88, "", None), seed=1)
    assert labels(mined([*older, *newer])) == ["password -> login"]


def test_large_data_is_searched_in_a_sample_and_counted_in_full() -> None:
    result = mined(
        made_up((600, "refund", "billing"), (600, "card", "billing"), (400, "card", None), (20_000, "", None))
    )
    assert labels(result) == ["refund -> billing"]
    assert [(refusal.keyword.label, refusal.right, refusal.wrong) for refusal in result.refusals] == [
        ("card", 600, 400)
    ]


def drifts(cases: Sequence[Case]) -> bool:
    return is_drifting(index_of(cases), [case.want or "" for case in cases])


def test_drift_is_a_change_in_the_mix_of_buckets_or_of_words() -> None:
    assert not drifts(made_up((300, "", "spam")))
    assert not drifts(made_up((300, "", "spam"), (300, "", None)))
    assert drifts([*made_up((200, "", "spam"), (100, "", None)), *made_up((100, "", "spam"), (200, "", None))])
    assert drifts([case for topic in ("rain", "snow") for case in made_up((150, topic, "spam"), (150, topic, None))])


@pytest.mark.parametrize(("swing", "expected"), [(4, False), (6, True)])
def test_a_slight_unevenness_among_many_buckets_is_no_drift(swing: int, expected: bool) -> None:
    """A swing of 4 is over three deviations out, and yet under half as much again as chance gives."""
    sizes = [(f"b{n}", 14 + swing * (-1) ** (period + n)) for period in range(6) for n in range(76)]
    index = index_of(made_up((300, "", "spam")))
    assert is_drifting(index, [bucket for bucket, size in sizes for _ in range(size)]) == expected


def test_under_drift_a_newcomers_name_is_no_keyword() -> None:
    older = made_up((100, "crash", "bug"), (200, "", None))
    newer = made_up((200, "crash", "bug"), (120, "acme", "feature"), (280, "", None), seed=1)
    assert labels(mined([*older, *newer])) == ["crash -> bug"]


@pytest.mark.parametrize("small", [True, False])
@pytest.mark.parametrize(
    ("wanted", "other", "expected"),
    [
        ("\n### Browser version", "\n### Summary", []),
        ("\n- [x] I signed the agreement", "", []),
        ("\nType: Defect", "\nType: Idea\nNo defect here", ["type: defect -> bug"]),
        ("\nType: <b>Defect</b>", "\nType: <b>Idea</b>\nNo defect here", ["type: <b>defect</b> -> bug"]),
    ],
)
def test_a_forms_answer_is_a_keyword_and_its_heading_is_not(
    wanted: str, other: str, expected: list[str], small: bool
) -> None:
    assert labels(mined(made_up((100, wanted, "bug"), (200, other, None)), small=small)) == expected


def test_a_form_is_known_in_each_of_its_rare_wordings() -> None:
    wordings = [(3, f"\n- [x] The proposed patch meets rule {n} of the guide for contributors", "x") for n in range(9)]
    assert labels(mined(made_up(*wordings, (100, "", None)))) == []


def test_a_heading_that_names_the_bucket_shows_which_form_was_chosen() -> None:
    cases = made_up((100, "\n### Describe the outage", "outage"), (200, "\n### Describe the idea", None))
    assert labels(mined(cases)) == ["outage -> outage"]


def test_a_phrase_does_not_end_in_a_stray_word_for_the_sake_of_one_case() -> None:
    cases = made_up((80, "refund to", "billing"), (1, "refund", None), (200, "to", None), (60, "to", "billing"))
    assert labels(mined(cases)) == ["refund -> billing"]


def test_the_last_bucket_is_learned_when_no_case_belongs_in_the_catch_all() -> None:
    cases = made_up((120, "password", "login"), (90, "refund", "billing"))
    assert labels(mined(cases)) == ["password -> login", "refund -> billing"]


def test_a_word_is_no_keyword_just_because_others_took_its_wrong_cases() -> None:
    billing = [(40, f"{word}, for", "billing") for word in ("refund", "invoice", "charged")]
    cases = made_up((80, "password, for", "login"), (120, "password", "login"), *billing, (12, "", None))
    assert sorted(labels(mined(cases))) == sorted(
        ["password -> login", "refund -> billing", "invoice -> billing", "charged -> billing"]
    )


def test_words_that_only_come_together_are_one_keyword() -> None:
    cases = made_up((60, "please refund me", "billing"), (200, "me", None))
    assert labels(mined(cases)) == ["please refund -> billing"]
    assert labels(mined(made_up((60, "invoice, is wrong", "billing"), (200, "", None)))) == ["invoice -> billing"]


def index_of(cases: Sequence[Case]) -> TermIndex:
    corpus = Corpus(cases, WORDS)
    return TermIndex(corpus, terms_of(corpus, vocabulary(cases, min_uses=3, literal=False), min_cases=3))


def test_the_second_opinion_on_a_case_does_not_know_its_verdict() -> None:
    cases = [*made_up((40, "refund", "billing"), (60, "", None)), Case("odd", "", "refund", None)]
    index = index_of(cases)
    chances = ridge_scores(index)
    assert chances[-1, index.buckets.index("billing")] > 0.9


def test_a_domains_ending_is_spelled_with_its_dot() -> None:
    cases = made_up(*((20, f"see {name}.info", "spam") for name in FILLER[:5]), (200, "see", None))
    assert labels(mined(cases)) == [".info -> spam"]


@pytest.mark.parametrize(
    ("texts", "word", "halves"),
    [
        (
            ["共有ライブラリです", "この共有ライブラリは", "ライブラリの説明"],
            "共有ライブラリ",
            ["有ライブラリ", "ライブ"],
        ),
        (["请修改密码吧", "我的密码错了"], "密码", ["密", "码"]),
        (["ลืมรหัส", "ขอรหัสใหม่"], "รหัส", ["ัส", "หัส"]),
        (["ไม่คืนเงิน", "ขอใหม่", "คืนเงินค่าส่ง", "ค่าเสื้อ"], "คืนเงิน", ["ม่", "ไม่", "งิน", "าส่ง", "คืนเ"]),
    ],
)
def test_half_a_word_is_no_phrase_in_a_script_without_spaces(texts, word, halves) -> None:
    phrases = vocabulary([Case(str(n), "", text, "x") for n, text in enumerate(texts * 3)], min_uses=3, literal=False)
    assert word in phrases
    assert not set(halves) & set(phrases)


@pytest.mark.parametrize("small", [True, False])
@pytest.mark.parametrize("cases", [[], [Case("a", "", "", "bug")], [Case("a", "", "text", None)]])
def test_next_to_no_cases_yield_nothing(cases: list[Case], small: bool) -> None:
    assert mined(cases, small=small) == Mined((), (), tried=1)


def test_phrases_come_from_prose_only() -> None:
    text = "<!-- fill\nthis in -->It won't load | see https://a.example/path on 2026-01-02 in ABC-12 too"
    clauses = clauses_of(Case("a", "Top-up fails", text, None))
    assert clauses == ["Top-up fails", "It won't load", "see", "https", "on", "in", "too"]


def test_phrases_stay_within_a_clause() -> None:
    cases = [Case(str(n), "", "It broke. Again", None) for n in range(2)]
    assert vocabulary(cases, min_uses=2, literal=False) == ["again", "broke", "it", "it broke"]


def test_the_result_does_not_depend_on_the_hash_seed() -> None:
    program = (
        "from test_mining import made_up, mined\n"
        "cases = made_up((40, 'aaaa, bbbb', 'x'), (40, 'cccc, dddd', 'y'), (40, 'cccc', None), (40, 'dddd', None))\n"
        "print(mined(cases), mined(cases[:50], small=True))"
    )
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", program], cwd=Path(__file__).parent, env={**os.environ, "PYTHONHASHSEED": seed}
        )
        for seed in "12"
    }
    assert len(outputs) == 1


@pytest.mark.parametrize("small", [True, False])
@pytest.mark.parametrize("address", ["https://example.org/invoice/7", "invoice@example.org", "example.org/invoice"])
def test_a_word_that_is_only_in_links_or_addresses_is_not_offered(address: str, small: bool) -> None:
    others = address.replace("invoice", "other")
    cases = made_up((3, "invoice", "billing"), (60, address, "billing"), (200, others, None))
    assert labels(mined(cases, small=small)) == []


def test_languages_with_signs_are_mined_apart() -> None:
    cases = made_up((40, "C++", "cpp"), (40, "C#", "dotnet"), (100, "c", None))
    assert sorted(labels(mined(cases))) == ["c# -> dotnet", "c++ -> cpp"]


def test_a_narrower_keyword_may_follow_one_that_failed() -> None:
    cases = made_up((40, "person ann", "salary"), (20, "person bob", "salary"), (200, "ann bob", None))
    barred = Barred(failed=(Keyword("salary", ("person",)),))
    result = mine(ExploringItems(tuple(cases), False), WORDS, floor=0.9, max_keywords=20, barred=barred)
    assert sorted(labels(result)) == ["person ann -> salary", "person bob -> salary"]
