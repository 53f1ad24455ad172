"""Read a spreadsheet's column as numbers, where all its cells together leave one way to do so."""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

DecimalMark = Literal["point", "comma"]

# Not any three capitals, since INV 1001 is no amount.
_CODES = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|SGD|HKD"
_CURRENCY = re.compile(rf"[A-Z]{{0,2}}\$|[¢-¥₠-₿]|(?<![A-Za-z])(?:{_CODES}|kr\.?|zł|Kč)(?![A-Za-z])")
_SIGNED = re.compile(r"(?P<before>[-+(]?) ?(?P<digits>[0-9.,][0-9.,' ]*?) ?(?P<after>[-)]?)")
_SIGNS = {"": 1, "+": 1, "-": -1, "()": -1}
_ALIKE = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}", "--'")
_ALIKE |= {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}  # full-width digits and signs
_SCIENTIFIC = re.compile(r"-?[0-9](?:[.,][0-9]+)?[eE](?:-[0-9]{1,2}|\+0?[0-9])")
# India groups all but the last three digits in twos.
_WHOLE = r"[0-9]*|[1-9][0-9]{{0,2}}(?:[{0}' ][0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}(?!,)"
_FORMS: dict[DecimalMark, re.Pattern[str]] = {
    "point": re.compile(rf"({_WHOLE.format(',')})(?:\.([0-9]+))?"),
    "comma": re.compile(rf"(?!.*,.*,)({_WHOLE.format('.')})(?:,([0-9]+))?"),
}
# Leading zeros, more digits than a float holds, a telephone number or an IP address.
_IDENTIFIER = re.compile(r"0[0-9][0-9., ]*|[0-9]{16,}|\+[0-9 ]{9,}|[0-9]+(?:\.[0-9]+){3}")
_NEARLY = re.compile(r"[-+]?[0-9][0-9.,' ]*(?:%|CR|DR| [A-Z]{3}|[eE]\+[0-9]+)")  # 1.2E+15 has lost digits
_LONGEST = 50


class ColumnError(Exception):
    """The column is mostly numbers, and this cell keeps it from being read. `problem` follows the word "which"."""

    def __init__(self, cell: str, problem: str) -> None:
        super().__init__(cell, problem)
        self.cell, self.problem = cell, problem


class AmbiguousError(ColumnError):
    """The column reads under either decimal mark, with different values."""


class _Amount(NamedTuple):
    currency: str
    values: dict[DecimalMark, float]  # under each mark that it can be read with


def read(cells: Iterable[str], decimal: DecimalMark | None) -> dict[str, float]:
    """Each cell's number, or nothing for a column of text. `decimal` settles only what the cells leave open."""
    filled = list(cells)
    amounts = {cell: _amount(cell) for cell in dict.fromkeys(filled)}
    numeric = sum(bool(amounts[cell].values or _NEARLY.fullmatch(cell)) for cell in filled)
    if not filled or numeric * 2 < len(filled):
        return {}
    if code := next(filter(_IDENTIFIER.fullmatch, amounts), None):
        if any("." in cell or "," in cell for cell in amounts if not _IDENTIFIER.fullmatch(cell)):
            raise ColumnError(code, "looks like a code among amounts")
        return {}
    marks, currency = set(_FORMS), ""
    for cell, amount in amounts.items():
        currency = currency or amount.currency
        marks &= amount.values.keys()
        if not amount.values:
            raise ColumnError(cell, "is not a plain number")
        if not marks:
            raise ColumnError(cell, "has another decimal mark than the rows above")
        if amount.currency not in ("", currency):
            raise ColumnError(cell, "is in another currency than the rows above")
    if len(marks) > 1 and not decimal:
        for cell, (_, values) in amounts.items():
            if values["point"] != values["comma"]:
                raise AmbiguousError(cell, f"is ambiguous: it can be {min(values.values())} or {max(values.values())}")
    mark = decimal if decimal and decimal in marks else marks.pop()
    return {cell: amount.values[mark] for cell, amount in amounts.items()}


def _amount(cell: str) -> _Amount:
    if len(cell) > _LONGEST:
        return _Amount("", {})
    currency = found[0] if (found := _CURRENCY.search(cell)) else ""
    bare = " ".join(cell.replace(currency, "", 1).translate(_ALIKE).split())
    if currency and bare == "-":  # zero, in Excel's accounting format
        bare = "0"
    if _SCIENTIFIC.fullmatch(bare):
        return _Amount(currency, dict.fromkeys(_FORMS, float(bare.replace(",", "."))))
    signed = _SIGNED.fullmatch(bare)
    if not signed or not (sign := _SIGNS.get(signed["before"] + signed["after"])):
        return _Amount(currency, {})
    values: dict[DecimalMark, float] = {}
    for mark, form in _FORMS.items():
        if parts := form.fullmatch(signed["digits"]):
            whole = re.sub(r"\D", "", parts[1])
            values[mark] = sign * (float(f"{whole}.{parts[2]}") if parts[2] else int(whole))
    return _Amount(currency, values)
