"""Import a spreadsheet's export: find its table, and turn the rows into items."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from typing import Literal

from msgspec import Struct

from hillclimb.config import RankerConfig
from hillclimb.errors import InputError
from hillclimb.ranker.importing.labels import Labels, fold, no_mapping
from hillclimb.ranker.importing.store import ImportedItem
from hillclimb.text import count
from hillclimb.text.decoding import decode
from hillclimb.text.escape import one_line
from hillclimb.text.redaction import redact
from hillclimb.traces import fields
from hillclimb.traces.dates import DateError, Dates
from hillclimb.types import digest

# For each field, the columns that usually hold it, best first.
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

DateOrder = Literal["dmy", "mdy", "ymd"]
_DAY = re.compile(r"(\d{1,2})[./ -]+(\d{1,2}|[A-Za-z]{3,9})[./ -]+(\d{4}|\d\d)\b")
_SERIAL = re.compile(r"\d{5}(?:[.,]\d+)?")
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?E\+\d+", re.IGNORECASE)
_NOTHING = frozenset({"NULL", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "None", "\\N", "-"})


class SheetRow(Struct, frozen=True):
    line: int
    cells: dict[str, list[str]]  # by field; Jira repeats a column for each label

    def __getitem__(self, field: str) -> str:
        return next(iter(self.cells.get(field, ())), "")


class Sheet(Struct, frozen=True):
    columns: dict[str, str]  # the heading that each field is read from
    rows: list[SheetRow]


def read(path: str, data: bytes, named: Mapping[str, str]) -> Sheet:
    """`named` gives a field's column in place of the usual ones, or "" for none."""
    if data.startswith(_WORKBOOKS):
        raise InputError(path, "this is a workbook, not text", "Export it as CSV UTF-8.")
    text = re.sub(r"\r+\n|\r", "\n", decode(path, data)).replace("\0", "")  # fixed-width exports pad with NUL
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    delimiter, header_line, header = _header(path, text, named)
    columns, rows, short = _columns(header, named), [], []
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
    if rows and short == [rows[-1].line] and not text.endswith("\n") and (rows[-1]["title"] or rows[-1]["text"]):
        fix = "Export the file again or, if the row is whole, end it with a line break."
        raise InputError(f"{path}:{short[0]}", "the last row looks half-written: it has too few cells", fix)
    return Sheet({field: header[places[0]] for field, places in columns.items()}, rows)


def _header(path: str, text: str, named: Mapping[str, str]) -> tuple[str, int, list[str]]:
    """The early line that names the most fields, under whichever delimiter makes it do so."""
    candidates: list[tuple[str, int, list[str]]] = []
    for delimiter in declared[1] if (declared := _DECLARED.match(text)) else _DELIMITERS:
        with suppress(InputError):  # under the wrong delimiter, quotes make no sense
            for line, cells in islice(_lines(path, text, delimiter), _HEADER_WITHIN):
                candidates.append((delimiter, line, cells))
    if not candidates:
        next(_lines(path, text, ","), None)
        raise InputError(path, "the file is empty", "Export it again.")
    best = max(candidates, key=lambda it: (len(_columns(it[2], named)), -it[1], len(it[2])))
    columns = _columns(best[2], named)
    headings = best[2] if columns else max(candidates, key=lambda it: (sum(map(bool, it[2])), -it[1]))[2]
    found = f"the columns are {fields.listed(filter(None, headings))}"
    if missing := [name for field, name in named.items() if name and field not in columns]:
        raise InputError(path, f"there is no column `{missing[0]}`; {found}", "Correct --column.")
    if not columns.keys() & {"title", "text"}:
        fix = "Name it, as in --column text=NAME. The file needs a header row."
        raise InputError(path, f"no column is plainly the title or the text; {found}", fix)
    return best


def _columns(header: Sequence[str], named: Mapping[str, str]) -> dict[str, list[int]]:
    headings, taken = [plain(cell) for cell in header], {plain(name) for name in named.values()}
    columns = {}
    for field, usual in USUAL.items():
        names = [plain(named[field])] if field in named else [name for name in usual if name not in taken]
        if name := next((name for name in names if name and name in headings), None):
            columns[field] = [place for place, heading in enumerate(headings) if heading == name]
    return columns


def plain(heading: str) -> str:
    """`createdAt`, `Created_At` and `Created at (UTC)` are one name."""
    words = fold(re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]|ID)", " ", heading)).removesuffix("(utc)")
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


class Rows:
    def __init__(self, path: str, sheet: Sheet, config: RankerConfig, date_order: DateOrder | None) -> None:
        self._path, self._sheet, self._config, self._date_order = path, sheet, config, date_order
        self._labels, self._dates = Labels(config), Dates()
        self._holds_lists = plain(sheet.columns.get("human", "")) in ("labels", "tags")
        self._written = {fold(row["human"]) for row in sheet.rows}
        self.warnings: list[str] = []

    def entries(self) -> list[ImportedItem]:
        rows = [row for row in self._sheet.rows if row["title"] or row["text"]]
        if blank := [row.line for row in self._sheet.rows if not (row["title"] or row["text"])]:
            self.warnings.append(f"{self._path}:{blank[0]}: left out {count(len(blank), 'row')} with no title or text.")
        if not self._sheet.rows:
            self.warnings.append(f"{self._path}: there is a header, and no row under it.")
        if "human" not in self._sheet.columns:
            self.warnings.append(f"{self._path}: no column holds a verdict. Name one with --column human=NAME.")
        if not self._config.labels and any(len(self._names(row)) > 1 for row in rows):
            seen = Counter(name for row in rows for name in self._names(row))
            raise no_mapping(self._config, f"in {self._path}, where a row has several,", seen)
        entries: dict[str, ImportedItem] = {}
        repeats = []
        for row in rows:
            entry = self._entry(row)
            if entries.get(entry.id, entry) != entry:
                repeats.append(row.line)
            entries[entry.id] = entry
        if repeats:
            what = "id" if "id" in self._sheet.columns else "text"
            self.warnings.append(
                f"{self._path}:{repeats[0]}: an earlier row has the same {what}, and the last one counts "
                f"({count(len(repeats), 'such row')})."
            )
        return list(entries.values())

    def _entry(self, row: SheetRow) -> ImportedItem:
        names, bucket = self._names(row), _value(row["bucket"])
        human = self._labels.bucket(names) if self._config.labels else next(iter(names), None)
        return ImportedItem(
            id=self._id(row),
            title=row["title"],
            text=row["text"],
            bucket=bucket and (self._labels.bucket([bucket]) or bucket),
            human=human,
            because=_value(row["because"]) if human else None,
            at=self._date(row),
            labels=names if self._config.labels else (),
        )

    def _names(self, row: SheetRow) -> tuple[str, ...]:
        names: list[str] = []
        for cell in row.cells.get("human", ()):
            is_list = (self._holds_lists or self._config.labels) and cell not in self._labels
            names += (part.strip(" []\"'") for part in re.split(r"[,;|\n]", cell)) if is_list else [cell]
        return tuple(sorted({self._without_stop(name) for name in names if name in self._labels or _value(name)}))

    def _without_stop(self, name: str) -> str:
        """`bug.` is a slip for `bug` where that is a label too, but `misc.` may be a name of its own."""
        bare = name.removesuffix(".")
        return bare if name not in self._labels and (bare in self._labels or fold(bare) in self._written) else name

    def _id(self, row: SheetRow) -> str:
        id = row["id"]
        if _ROUNDED.fullmatch(id):
            fix = "Format the column as text, and export it again."
            raise InputError(f"{self._path}:{row.line}", f"the id {id} has lost digits", fix)
        if not id:
            return digest(row["title"].split(), row["text"].split())[:16]
        # Redacted ids would all be alike. A table with gaps writes 7 as 7.0.
        return digest(id)[:16] if redact(id) != id else re.sub(r"^(\d+)\.0$", r"\1", id)

    def _date(self, row: SheetRow) -> str | None:
        if not (cell := _value(row["at"])):
            return None
        try:
            return self._dates[_year_first(cell, self._date_order) if self._date_order else cell]
        except DateError as error:
            fix = "Write it as 2026-06-17, or leave dates out with --column at=."
            if _SERIAL.fullmatch(cell):
                fix = "It looks like a spreadsheet's day count. Format the column as dates, and export it again."
            elif _DAY.match(cell):
                fix = "Pass --date-order with dmy (day first), mdy (month first) or ymd, as the file has it."
            problem = f"`{one_line(self._sheet.columns['at'])}` is {one_line(cell, 60)}, which is {error}"
            raise InputError(f"{self._path}:{row.line}", problem, fix) from None


def _value(cell: str) -> str | None:
    """Databases and data frames each have their own word for an empty cell."""
    return cell if cell and cell not in _NOTHING else None


def _year_first(cell: str, order: DateOrder) -> str:
    if not (found := _DAY.match(cell)):
        return cell
    parts = dict(zip(order, found.groups(), strict=True))
    year = parts["y"] if len(parts["y"]) == 4 else ("20" if parts["y"] < "69" else "19") + parts["y"]  # as POSIX has it
    return f"{year}/{parts['m']}/{parts['d']}{cell[found.end() :]}"
