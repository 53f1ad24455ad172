"""`import FILE.csv`."""

import pytest

from hillclimb.config import RankerConfig
from hillclimb.errors import InputError
from hillclimb.ranker.importing.rows import Rows
from hillclimb.traces import sheet
from tests.support import CONFIG

LOOP = "loops:\n  triage:\n    traces: traces/*.json\n    ranker: rules.yaml\n"
CLEAN = """\
id,title,text,label,created
1,Refund,"Déjà paid, twice
and ""again"" today",billing,2026-02-13
2,Crash,It stops,bug,2026-02-14
3,Hello,A question,,2026-02-15
"""
SEMICOLONS = CLEAN.replace(",", ";").replace("paid;", "paid,")


def entries(content, *, named=None, order=None, labels=None):
    config = RankerConfig(traces=("traces",), ranker="rules.yaml", labels=labels or {})
    data = content.encode() if isinstance(content, str) else content
    return Rows("in.csv", sheet.read("in.csv", data, named or {}), config, order, None).entries()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        SEMICOLONS.replace(";", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("It stops", "It stops\0"),
        CLEAN.rstrip("\n"),
        f"sep=;\n{SEMICOLONS}",
        f"Tickets, by title\n;;;;\n{SEMICOLONS}\n;;;;\n",
        CLEAN.replace("id,title,text,label,created", "Issue key, Summary ,Description,Issue Type,createdAt"),
        CLEAN.replace("\n2,", "\nid,title,text,label,created\n2.0,").replace(",,", ",NULL,"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(content):
    assert entries(content) == entries(CLEAN)
    assert entries(content)[0].text == 'Déjà paid, twice\nand "again" today'


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (CLEAN.replace("2026-02-14", "01/02/2026"), "in.csv:4: `created` is 01/02/2026, which is ambig.*--date-order"),
        (CLEAN.replace("It stops", "It stops, dead"), "in.csv:4: the row has 6 cells"),
        (CLEAN[:50], "in.csv:2: the quotes"),
        (CLEAN.partition("stion")[0], "in.csv:5: the last row looks half-written"),
        (CLEAN.replace("\n2,", "\n1.2E+15,"), "lost digits"),
        ("Betreff,Team\nHallo,a\n", "`Betreff`, `Team`.*--column text=NAME"),
        ('text,labels\nHello,"bug, ui"\n', r"bug \(1\), ui \(1\)"),
        (CLEAN.replace("2026-02-14", "46066"), "Format the column as dates"),
        (b"PK\x03\x04", "workbook"),
        ("\n", "empty"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused_with_the_fix(content, said):
    with pytest.raises(InputError, match=said):
        entries(content)


@pytest.mark.parametrize(
    ("cell", "order", "at"),
    [
        ("01/02/2026", "dmy", "2026-02-01"),
        ("1/2/26", "mdy", "2026-01-02"),
        ("17/Jun/26 9:05 PM", "dmy", "2026-06-17T21:05"),
    ],
)
def test_the_order_of_a_date_can_be_given(cell, order, at):
    assert entries(f"text,date\nHello,{cell}\n", order=order)[0].at.startswith(at)


def test_a_column_shows_the_order_of_its_dates_unless_it_has_both():
    sheet = "text,date\nA,02/04/2026\nB,{}\n"
    assert entries(sheet.format("13/04/2026"))[0].at.startswith("2026-04-02")
    assert entries(sheet.format("2/13/2026 9:00"))[0].at.startswith("2026-02-04")
    with pytest.raises(InputError, match="--date-order"):
        entries(sheet.format("13/04/2026\nC,04/13/2026"))


def test_rows_may_leave_out_their_last_empty_cells():
    assert [entry.human for entry in entries("text,label\nA,bug\nB\nC")] == ["bug", None, None]


def test_a_stray_full_stop_makes_no_new_bucket():
    assert [entry.human for entry in entries("text,label\nA,bug\nB,bug.\nC,misc.\n")] == ["bug", "bug", "misc."]


def test_of_several_labels_the_first_configured_wins():
    content = 'Betreff,Labels,Labels\nA,ui,Crash\nB,"ui, stale",\nC,stale,\n'
    found = entries(content, named={"title": "betreff"}, labels={"bug": ("crash",), "design": ("ui",)})
    assert [entry.human for entry in found] == ["bug", "design", None]


def test_it_reaches_ready_and_is_safe_to_repeat(make):
    project = make({CONFIG: LOOP, "rules.yaml": "rules: []\n", "in.csv": CLEAN})
    assert "A pass names the few" in project.run("import", "in.csv").stderr
    project.commit()
    assert project.one("ready")["ready"]
    assert project.json("import", "in.csv")["files"] == []
    project.write({"in.csv": CLEAN.replace("bug,2026-02-14", "billing,2026-01-01")})
    assert project.json("import", "in.csv")["changed"] == 1
    assert [item["human"] for item in project.lines("bucket", "--json")] == ["billing", "billing", None]


def test_without_dates_it_says_what_to_set(make):
    project = make({CONFIG: LOOP, "rules.yaml": "rules: []\n"})
    done = project.run("import", "-", "--column", "human=Team", stdin="Message,Team\nWrite to a@example.com,sales\n")
    assert "set `ready: {runs: 1}`" in done.stderr
    project.commit({CONFIG: LOOP + "    ready: {runs: 1}\n"})
    assert project.one("ready")["ready"]
    assert project.lines("bucket", "--json")[0]["text"] == "Write to [redacted-email]"
    assert "--since is for importing issues" in project.run("import", "in.csv", "--since", "2026", status=2).stderr


def test_ids_that_two_files_share_are_named_and_a_bucket_is_counted_under_one_spelling(make):
    sheets = {"a.csv": "id,text,label\n1,One,bug\n2,Two,bug\n", "b.csv": "id,text,label\n2,Three,Bug\n"}
    done = make({CONFIG: LOOP, "rules.yaml": "rules: []\n"} | sheets).run("import", *sheets)
    assert "b.csv: an earlier file has the id 2 too" in done.stderr
    assert "verdicts: bug (2)\n" in done.stdout


def test_items_in_json_are_sent_the_right_way(make):
    project = make({CONFIG: LOOP, "rules.yaml": "rules: []\n", "items.jsonl": {"text": "Hello"}})
    assert "hillclimb rank FILE --record" in project.run("import", "items.jsonl", status=2).stderr


def test_a_code_page_reads_with_the_option_that_the_error_names(make):
    sheets = {"excel.csv": SEMICOLONS.encode("cp1252"), "marked.csv": f"sep=;\n{SEMICOLONS}".encode("utf-8-sig")}
    project = make({CONFIG: LOOP, "rules.yaml": "rules: []\n"} | sheets)
    said = project.run("import", "excel.csv", status=2).stderr
    assert "excel.csv:2: not valid UTF-8. Name the file's encoding, as in --encoding cp1252" in said
    assert "not valid ascii" in project.run("import", "excel.csv", "--encoding", "ascii", status=2).stderr
    for name in "klingon", "hex", "":
        assert "there is no encoding" in project.run("import", "excel.csv", "--encoding", name, status=2).stderr
    project.run("import", "excel.csv", "--encoding", "cp1252")
    assert project.lines("bucket", "--json")[0]["text"].startswith("Déjà paid")
    assert project.json("import", "marked.csv", "--encoding", "utf-8")["unchanged"] == 3
