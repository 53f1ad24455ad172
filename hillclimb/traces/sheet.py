"""Find the table in a spreadsheet's export, and the column that holds each field."""

import csv
import io
import re
import shlex
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice

from msgspec import Struct

from hillclimb.errors import InputError
from hillclimb.text.decoding import decode
from hillclimb.text.escape import one_line
from hillclimb.traces import fields

# For each field of an item, the columns that usually hold it, best first.
USUAL = {
    "id": ("id", "issue key", "key", "number", "issue number", "issue id", "ticket id", "ticket number", "#"),
    "title": ("title", "summary", "subject", "headline"),
    "text": ("text", "body", "description", "message", "content", "details", "comment"),
    "human": ("human", "verdict", "label", "category", "labels", "tags", "issue type", "type", "class", "intent"),
    "bucket": ("bucket", "predicted", "prediction"),
    "because": ("because", "reason"),
    "at": ("at", "created at", "created", "created on", "created date", "date created", "opened", "date", "timestamp"),
}
_DELIMITERS = ",;\t|"
_DECLARED = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)  # Excel's own hint
_HEADER_WITHIN = 30
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Layout(Struct, frozen=True):
    """What a kind of sheet holds."""

    usual: Mapping[str, Sequence[str]]  # each field's headings, best first
    needs: Sequence[tuple[str, ...]]  # a column for one field of each group; an error suggests the last
    answers: Sequence[str] = ()  # never guessed to be a column that is named for a further field


ITEMS = Layout(USUAL, needs=[("title", "text")], answers=("human", "bucket", "because"))


class SheetRow(Struct, frozen=True):
    line: int
    cells: dict[str, list[str]]  # by field; Jira repeats a column for each label

    def __getitem__(self, field: str) -> str:
        return next(iter(self.cells.get(field, ())), "")


class Sheet(Struct, frozen=True):
    columns: dict[str, str]  # the heading that each field is read from
    rows: list[SheetRow]


def read(
    path: str, data: bytes, named: Mapping[str, str], encoding: str | None = None, layout: Layout = ITEMS
) -> Sheet:
    """`named` gives a field's column in place of the usual ones, or "" for none. It may name further fields."""
    if data.startswith(_WORKBOOKS):
        raise InputError(path, "this is a workbook, not text", "Export it as CSV UTF-8.")
    fix = "Name the file's encoding, as in --encoding cp1252 for Excel on a Western Windows, or export it as CSV UTF-8."
    text = decode(path, data, encoding, fix=fix)
    text = re.sub(r"\r+\n|\r", "\n", text).replace("\0", "")  # fixed-width exports pad with NUL
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    delimiter, header_line, header = _header(path, text, named, layout)
    columns, rows, short = _columns(header, named, layout), [], []
    for line, cells in _lines(path, text, delimiter):
        if line <= header_line or cells == header:  # joined exports repeat it
            continue
        if any(cells[len(header) :]):
            problem = f"the row has {len(cells)} cells, and the header {len(header)}"
            raise InputError(f"{path}:{line}", problem, f"Put quotes around a cell that holds {delimiter!r}.")
        if len(cells) < len(header):  # some programs leave out a row's last empty cells
            short.append(line)
            cells += [""] * (len(header) - len(cells))
        rows.append(
            SheetRow(line, {field: [cells[n] for n in places if cells[n]] for field, places in columns.items()})
        )
    if rows and short == [rows[-1].line] and not text.endswith("\n") and any(rows[-1][it] for it in layout.needs[0]):
        fix = "Export the file again or, if the row is whole, end it with a line break."
        raise InputError(f"{path}:{short[0]}", "the last row looks half-written: it has too few cells", fix)
    return Sheet({field: header[places[0]] for field, places in columns.items()}, rows)


def _header(path: str, text: str, named: Mapping[str, str], layout: Layout) -> tuple[str, int, list[str]]:
    """The early line that names the most fields, under whichever delimiter makes it do so."""
    candidates: list[tuple[str, int, list[str]]] = []
    for delimiter in declared[1] if (declared := _DECLARED.match(text)) else _DELIMITERS:
        with suppress(InputError):  # under the wrong delimiter, quotes make no sense
            for line, cells in islice(_lines(path, text, delimiter), _HEADER_WITHIN):
                candidates.append((delimiter, line, cells))
    if not candidates:
        next(_lines(path, text, ","), None)
        raise InputError(path, "the file is empty", "Export it again.")
    best = max(candidates, key=lambda it: (len(_columns(it[2], named, layout)), -it[1], len(it[2])))
    fullest = max(candidates, key=lambda it: (sum(map(bool, it[2])), -it[1]))
    find_columns(path, best[2] if _columns(best[2], named, layout) else fullest[2], named, layout)
    return best


def column_option(option: str, example: str) -> tuple[str, str]:
    """The field and the heading that one --column gives."""
    field, equals, name = option.partition("=")
    if not equals:
        fix = f"Write FIELD=NAME, as in --column {example}."
        raise InputError("--column", f"`{one_line(option, 60)}` has no `=`", fix)
    return field, name


def find_columns(path: str, headings: Sequence[str], named: Mapping[str, str], layout: Layout) -> dict[str, list[int]]:
    """The places of each field's columns. It is an error if one that is named or needed is missing."""
    columns = _columns(headings, named, layout)
    found = f"the columns are {fields.listed(filter(None, headings))}"
    if missing := next((field for field, name in named.items() if name and field not in columns), None):
        if named[missing] != missing or missing in layout.usual:
            raise InputError(path, f"there is no column `{named[missing]}`; {found}", "Correct --column.")
        option = f"--column {shlex.quote(missing)}="
        fix = f"Name its column with {option}NAME, or leave it out with {option} and no name."
        raise InputError(path, f"the loop uses the field `{missing}`, and no column has that name; {found}", fix)
    for group in layout.needs:
        if columns.keys().isdisjoint(group):
            fix = f"Name it, as in --column {group[-1]}=NAME. The file needs a header row."
            raise InputError(path, f"no column is plainly the {' or the '.join(group)}; {found}", fix)
    return columns


def _columns(header: Sequence[str], named: Mapping[str, str], layout: Layout) -> dict[str, list[int]]:
    headings, columns, usual = [plain(cell) for cell in header], {}, layout.usual
    for field in dict.fromkeys([*usual, *named]):
        # A further field may be the text too, but what rules test is not guessed to be the answer, such as a `type`.
        taken = {plain(name) for other, name in named.items() if other in usual or field in layout.answers}
        names = [plain(named[field])] if field in named else [name for name in usual[field] if name not in taken]
        if name := next((name for name in names if name and name in headings), None):
            columns[field] = [place for place, heading in enumerate(headings) if heading == name]
    return columns


def plain(heading: str) -> str:
    """`createdAt`, `Created_At` and `Created at (UTC)` are one name."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]|ID)", " ", heading)
    words = unicodedata.normalize("NFKC", spaced).casefold().strip().removesuffix("(utc)")
    return " ".join(re.sub(r"[_.:*\ufeff-]", " ", words).split())


def _lines(path: str, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with the line on which it starts."""
    reader, line = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True), 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        fix = 'If the file was cut short, export it again. A quote inside a quoted cell is written "".'
        raise InputError(f"{path}:{line}", f"the quotes in this row do not pair up ({error})", fix) from None
