"""Importing a sheet that has no id column, again and again. The bank's rows are made up."""

import pytest

from tests.support import CONFIG

LOOP = "loops:\n  bank:\n    traces: traces/*.json\n    ranker: rules.yaml\n"
HEADER = "date,description,amount,category\n"
APRIL = f"""{HEADER}2026-04-01,MEGASTORE,-10.00,books
2026-04-09,MEGASTORE,-900.00,computers
2026-04-09,MEGASTORE,-12.50,books
2026-04-10,Paid to ann@example.com,-5.00,
"""
# What commit 8da257e wrote for APRIL, and for a verdict on it. Never regenerate these.
EARLIER = {
    "traces/import-0001-73d8789c.json": '{"hillclimb":1,"items":[\n'
    '{"id":"342cd708ad1c6025","text":"MEGASTORE","bucket":"open","human":"books",'
    '"at":"2026-04-09T00:00:00.000000Z","run":"2026-04-09"},\n'
    '{"id":"c4daa044c01597ed","text":"Paid to [redacted-email]","bucket":"open",'
    '"at":"2026-04-10T00:00:00.000000Z","run":"2026-04-10"}\n]}\n',
    ".hillclimb/bank/verdicts/20261230T050616Z-0b4ae529332b.json": {
        "v": 1,
        "id": "c4daa044c01597ed",
        "human": "gifts",
        "was": "open",
        "because": None,
        "at": "2026-12-30T05:06:16.937549Z",
    },
}


@pytest.fixture
def bank(make):
    return make({CONFIG: LOOP, "rules.yaml": "rules: []\n"})


def bring(project, content, *options):
    done = project.json("import", "-", *options, stdin=content)
    return done["new"], done["changed"]


def items(project, *keys):
    return {it["id"]: tuple(it.get(key) for key in keys) for it in project.lines("bucket", "--json")}


def test_a_sheet_imported_again_with_other_columns_names_the_trace_to_delete(bank):
    bring(bank, APRIL)
    (first,) = bank.root.glob("traces/*")
    next_month = bank.run("import", "-", "--dry-run", stdin=APRIL.replace("-04-", "-05-"))
    assert "twice" not in next_month.output + bank.run("import", "-", stdin=APRIL).output
    again = bank.run("import", "-", "--column", "title=description", "--column", "text=", stdin=APRIL)
    assert f"delete traces/{first.name}" in " ".join(again.output.split())


def test_like_rows_are_items_of_their_own_and_an_overlap_adds_no_copy(bank):
    coffee = "2026-04-09,CAFE,-3.00,food\n"
    assert bring(bank, APRIL + coffee * 2) == (6, 0)
    later = f"{HEADER}2026-04-20,MEGASTORE,-10.00,books\n{coffee * 3}" + "".join(APRIL.splitlines(True)[:1:-1])
    assert bring(bank, later) == (2, 0)
    assert bring(bank, later) == bring(bank, APRIL) == (0, 0)
    assert len(items(bank)) == 8


def test_a_row_keeps_its_id_when_order_balance_and_verdicts_change(bank):
    bank.write({CONFIG: LOOP + "    fields: [balance, amount]\n"})
    header = "date,description,amount,balance,category\n"
    bring(bank, f"{header}2026-04-09,SHOP,-10,90,books\n2026-04-09,SHOP,-20,70,\n2026-04-09,SHOP,-30,40,toys\n")
    before = items(bank, "amount")
    later = f"{header}2026-04-09,SHOP,-30,70,\n2026-04-09,SHOP,-20,50,books\n2026-04-09,SHOP,-10,40,toys\n"
    assert "another `balance`" in bank.run("import", "-", stdin=later).stderr
    assert items(bank, "amount") == before
    assert list(items(bank, "amount", "human").values()) == [(-10, "toys"), (-20, "books"), (-30, "toys")]


def test_a_changed_verdict_stays_off_a_like_row_that_has_none(bank):
    bring(bank, f"{HEADER}2026-04-09,SHOP,1,books\n")
    assert bring(bank, f"{HEADER}2026-04-09,SHOP,2,\n2026-04-09,SHOP,1,toys\n") == (1, 1)
    assert list(items(bank, "human").values()) == [("toys",), (None,)]


def test_overlapping_files_in_one_command_keep_every_verdict(bank):
    bank.write({"a.csv": APRIL, "b.csv": APRIL.replace("computers", "")})
    assert "warning" not in bank.run("import", "a.csv", "b.csv").stderr
    assert list(items(bank, "human").values()) == [("books",), ("computers",), ("books",), (None,)]
    assert bank.json("import", "a.csv", "b.csv")["files"] == []


def test_two_clones_give_a_row_the_same_id(bank, tmp_path):
    other = bank.clone(tmp_path / "other")
    bring(bank, APRIL)
    bring(other, APRIL.replace("2026-04-01", "2026-05-01"))
    assert list(items(bank))[1:] == list(items(other))[1:]
    assert len(items(bank) | items(other)) == 5


def test_times_tell_rows_apart_but_lost_seconds_do_not(bank):
    assert bring(bank, "date,text\n2026-04-09 09:00:15,Disk full\n") == (1, 0)
    assert bring(bank, "date,text\n2026-04-09 15:00:20,Disk full\n") == (1, 0)
    assert bring(bank, "date,text\n2026-04-09 09:00,Disk full\n2026-04-09 15:00,Disk full\n") == (0, 0)


def test_an_accent_is_the_same_in_either_unicode_form(bank):
    assert bring(bank, "text\nCafe\N{COMBINING ACUTE ACCENT}\n") == (1, 0)
    assert bring(bank, "text\nCaf\N{LATIN SMALL LETTER E WITH ACUTE}\n") == (0, 1)


def test_dates_can_be_added_or_left_out_later(bank):
    assert bring(bank, APRIL, "--column", "at=") == (4, 0)
    assert bring(bank, APRIL) == (0, 4)
    assert bring(bank, APRIL, "--column", "at=") == (0, 0)


def test_what_an_earlier_release_imported_keeps_its_ids_and_verdicts(bank):
    bank.write(EARLIER)
    assert bring(bank, APRIL) == (2, 0)
    bank.write({CONFIG: LOOP + "    fields: [amount]\n"})
    assert bring(bank, APRIL) == (0, 4)
    found = items(bank, "amount", "human")
    assert (found["342cd708ad1c6025"], found["c4daa044c01597ed"]) == ((-12.5, "books"), (-5, "gifts"))
    assert sorted(found.values()) == [(-900, "computers"), (-12.5, "books"), (-10, "books"), (-5, "gifts")]


def test_an_undated_sheet_is_another_run_only_if_it_has_new_rows(bank):
    bring(bank, "text,label\nA,bug\nB,\n")
    assert "The traces hold 1 run," in bank.run("import", "-", stdin="text,label\nA,bug\nB,docs\n").stderr
    bank.commit()
    assert bank.one("findings")["runs"] == 1
    assert "The traces hold 2 runs," in bank.run("import", "-", stdin="text,label\nB,docs\nC,docs\n").stderr
    bank.commit()
    assert bank.one("findings")["runs"] == 2
