"""Turn a spreadsheet's rows into items."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from hillclimb.config import RankerConfig
from hillclimb.errors import InputError
from hillclimb.ranker.importing import numbers
from hillclimb.ranker.importing.labels import Labels, fold, no_mapping
from hillclimb.ranker.importing.numbers import DecimalMark
from hillclimb.ranker.importing.store import ImportedItem
from hillclimb.ranker.items.redaction import safe_id
from hillclimb.text import count
from hillclimb.text.escape import one_line
from hillclimb.traces.dates import DateError, Dates
from hillclimb.traces.sheet import USUAL, Sheet, SheetRow, plain

DateOrder = Literal["dmy", "mdy", "ymd"]
_DAY = re.compile(r"(\d{1,2})[./ -]+(\d{1,2}|[A-Za-z]{3,9})[./ -]+(\d{4}|\d\d)\b")
_SERIAL = re.compile(r"\d{5}(?:[.,]\d+)?")
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?E\+\d+", re.IGNORECASE)
_NOTHING = frozenset({"NULL", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "None", "\\N", "-"})


class Rows:
    def __init__(
        self, path: str, sheet: Sheet, config: RankerConfig, date_order: DateOrder | None, decimal: DecimalMark | None
    ) -> None:
        self._path, self._sheet, self._config = path, sheet, config
        self._date_order, self._decimal = date_order or _order_shown(row["at"] for row in sheet.rows), decimal
        self._labels, self._dates = Labels(config), Dates()
        self._holds_lists = plain(sheet.columns.get("human", "")) in ("labels", "tags")
        self._written = {fold(row["human"]) for row in sheet.rows}
        self.warnings: list[str] = []

    def entries(self) -> list[ImportedItem]:
        """A row that has no id gives an entry whose id is empty."""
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
        further = {field: self._values(field, rows) for field in self._sheet.columns if field not in USUAL}
        entries: dict[str | int, ImportedItem] = {}
        repeats = []
        for place, row in enumerate(rows):
            entry = self._entry(row, {field: values[place] for field, values in further.items()})
            if entries.get(entry.id, entry) != entry:
                repeats.append(row.line)
            entries[entry.id or place] = entry
        if repeats:
            self.warnings.append(
                f"{self._path}:{repeats[0]}: an earlier row has the same id, and the last one counts "
                f"({count(len(repeats), 'such row')})."
            )
        return list(entries.values())

    def _values(self, field: str, rows: Sequence[SheetRow]) -> Sequence[str | float | None]:
        """A further field in each row: numbers if the whole column is plainly that, and otherwise the cells."""
        cells, columns = [", ".join(row.cells[field]) for row in rows], self._sheet.columns
        heading = columns[field]
        is_name = heading in (columns.get("id"), columns.get("title"), columns.get("text"))
        if is_name or "version" in plain(heading).split():  # version 1.10 is not 1.1
            return cells
        try:
            found = numbers.read(filter(_value, cells), self._decimal)
        except numbers.ColumnError as error:
            place = f"{self._path}:{rows[cells.index(error.cell)].line}"
            problem = f"`{one_line(heading)}` is {one_line(error.cell, 60)}, which {error.problem}"
            if isinstance(error, numbers.AmbiguousError):
                fix = "Pass --decimal point or --decimal comma, for the mark that the file puts before a fraction."
                raise InputError(place, problem, fix) from None
            fix = "For numbers, correct the cell and import again."
            self.warnings.append(f"{place}: {problem}, so the column is kept as text. {fix}")
            return cells
        return [found.get(cell) for cell in cells] if found else cells

    def _entry(self, row: SheetRow, fields: dict[str, Any]) -> ImportedItem:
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
            fields=fields,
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
        return safe_id(re.sub(r"^(\d+)\.0$", r"\1", id))  # a table with gaps writes 7 as 7.0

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


def _order_shown(cells: Iterable[str]) -> DateOrder | None:
    """13/04/2026 shows how its column writes 02/04/2026, unless another cell shows the opposite."""
    days = [found.groups() for cell in cells if (found := _DAY.match(cell))]
    if not all(second.isdigit() and len(year) == 4 for _, second, year in days):
        return None
    day_first, month_first = (any(int(day[place]) > 12 for day in days) for place in (0, 1))
    return None if day_first == month_first else "dmy" if day_first else "mdy"


def _year_first(cell: str, order: DateOrder) -> str:
    if not (found := _DAY.match(cell)):
        return cell
    parts = dict(zip(order, found.groups(), strict=True))
    year = parts["y"] if len(parts["y"]) == 4 else ("20" if parts["y"] < "69" else "19") + parts["y"]  # as POSIX has it
    return f"{year}/{parts['m']}/{parts['d']}{cell[found.end() :]}"
