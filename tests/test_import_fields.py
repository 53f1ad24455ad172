"""A sheet's further columns, which the loop names in `fields`. The rows are made up."""

import pytest

from tests.support import CONFIG

LOOP = "loops:\n  bank:\n    traces: traces/*.json\n    ranker: rules.yaml\n"


@pytest.fixture
def loop(make):
    return lambda fields: make({CONFIG: f"{LOOP}    fields: [{fields}]\n", "rules.yaml": "rules: []\n"})


def column(cells):
    return "text\tamount\tlabel\n" + "".join(f"Row\t{cell}\tfood\n" for cell in cells)


def test_a_named_column_is_kept_under_that_name_and_redacted(loop):
    project = loop("exit_code, description, who, url, title")
    sheet = (
        "ID,Description,Exit Code,Absender,URL,Secret,Label\n1,404,137,ann@example.com,/a,no,infra\n2,500,N/A,,/b,no,\n"
    )
    dry = project.json("import", "-", "--column", "who=absender", "--dry-run", stdin=sheet)
    assert dry["removed"] == {"e-mail address": 1}
    assert dry["items"] == [
        {"id": "1", "text": "404", "bucket": "open", "human": "infra"}
        | {"exit_code": 137, "description": "404", "who": "[redacted-email]", "url": "/a"},
        {"id": "2", "text": "500", "bucket": "open", "exit_code": None, "description": "500", "who": "", "url": "/b"},
    ]
    project.run("import", "-", "--column", "who=absender", stdin=sheet)
    assert [it["exit_code"] for it in project.lines("bucket", "--json")] == [137, None]
    assert project.json("import", "-", "--column", "who=", stdin=sheet)["unchanged"] == 2


def test_a_field_is_not_guessed_to_be_the_verdict(loop):
    project = loop("type")
    done = project.run("import", "-", stdin="Description,Type\nSHOP,debit\n")
    assert "no column holds a verdict" in done.stderr
    assert [(it["type"], it["human"]) for it in project.lines("bucket", "--json")] == [("debit", None)]


@pytest.mark.parametrize(
    ("fields", "options", "said"),
    [
        ("amount", [], "`Description`, `Betrag`, `Run`. Name its column with --column amount=NAME"),
        ("amount", ["--column", "amount=Sum"], "there is no column `Sum`"),
        ("", ["--column", "amount=Betrag"], "list it in the loop's `fields`"),
        ("run", [], "hillclimb.yml:5: `import` writes a field `run` of its own"),
    ],
)
def test_a_field_that_cannot_be_kept_is_refused_with_the_fix(loop, fields, options, said):
    project = loop(fields)
    assert said in project.run("import", "-", *options, stdin="Description,Betrag,Run\nSHOP,1,2\n", status=2).stderr
    assert project.git("status", "--short") == ""


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.56", "1,234", "-7", ".5", "", "-"], [1234.56, 1234, -7, 0.5, None, None]),
        (["1.234,56", "1.234", "-12,50", "12,50-"], [1234.56, 1234, -12.5, -12.5]),
        (["$12.00", "(12.00)", "-$3", "$ (1,000.00)", "$ -", "+4"], [12, -12, -3, -1000, 0, 4]),
        (["1\N{NO-BREAK SPACE}234,5 €", "\N{MINUS SIGN}2 €"], [1234.5, -2]),
        (["CHF 1'234.50", "12,34,567.00"], [1234.5, 1234567]),
        (["0.125", "1.234"], [0.125, 1.234]),
        (["-1.250E+01", "1e-05", "\N{FULLWIDTH DIGIT SEVEN}"], [-12.5, 0.00001, 7]),
        (["00123", "456"], None),
        (["4000123412341234", "1"], None),
        (["+4915112345678"], None),
        (["192.168.100.200"], None),
        (["INV 1001", "INV 1002"], None),
        (["01.04.2026", "2026-04-01"], None),
        (["red", "NA", "7", "blue"], None),
    ],
)
def test_a_column_is_numbers_only_if_all_of_it_is(loop, cells, values):
    project = loop("amount")
    assert "warning" not in project.run("import", "-", stdin=column(cells)).stderr
    assert [it["amount"] for it in project.lines("bucket", "--json")] == (values or cells)


@pytest.mark.parametrize("odd", ["pending", "12,50", "€3.00", "3.00 CR", "1,23.00", "05.00", "1.2E+15"])
def test_one_odd_cell_keeps_a_column_as_text_and_is_named(loop, odd):
    project = loop("amount")
    assert f":3: `amount` is {odd}, which" in project.run("import", "-", stdin=column(["$1.50", odd])).stderr
    assert [it["amount"] for it in project.lines("bucket", "--json")] == ["$1.50", odd]


def test_a_version_is_text(loop):
    done = loop("app_version").json("import", "-", "--dry-run", stdin="text,App Version\nA,1.10\nB,1.9\n")
    assert [it["app_version"] for it in done["items"]] == ["1.10", "1.9"]


def test_an_ambiguous_column_needs_its_decimal_mark(loop):
    project, sheet = loop("amount"), column(["12", "1.234"])
    said = project.run("import", "-", stdin=sheet, status=2).stderr
    assert ":3: `amount` is 1.234, which is ambiguous: it can be 1.234 or 1234. Pass --decimal" in said
    for mark, value in ("point", 1.234), ("comma", 1234):
        assert project.json("import", "-", "--decimal", mark, "--dry-run", stdin=sheet)["items"][1]["amount"] == value
