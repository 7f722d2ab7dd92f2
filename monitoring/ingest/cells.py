"""What a table's cell means as text, as a number or as yes and no."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from monitoring.ingest.records import Invalid, Refused, shown

# A JSON null, which says "no such value" where a blank cell says nothing.
ABSENT: Any = type("Absent", (), {"__repr__": lambda _: "null"})()

SPREADSHEET_ERRORS = frozenset(
    ["#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#CALC!"]
)
BOOLEANS = {"true": True, "false": False}
YES_NO = BOOLEANS | {"yes": True, "no": False, "y": True, "n": False, "t": True, "f": False}
YES_NO |= {"1": True, "0": False, "1.0": True, "0.0": False}
ROUNDED_ID = re.compile(r"\d[.,]\d+E\+\d\d")
# Spreadsheets keep 15 digits.
_LARGEST_EXACT = 1e15

_SIGNED = re.compile(r"\((?P<bracketed>[\d.,' ]+)\)|(?P<trailing>[\d.,' ]+)-")
_SPELLINGS = {
    mark: re.compile(
        rf"[+-]?(\d+|[1-9]\d{{0,2}}([{group}' ])\d{{3}}(\2\d{{3}})*|(?=[{mark}]\d))([{mark}]\d*)?(e[+-]?\d+)?",
        re.IGNORECASE | re.ASCII,
    )
    for mark, group in ((".", ","), (",", "."))
}
_TYPOGRAPHY = str.maketrans("−–’", "--'")


def is_blank(cell: object) -> bool:
    return cell is None or cell is ABSENT or cell == ""


def as_value(cell: Any) -> Any:
    """A field's value: text as typed, and a spreadsheet's number still a number."""
    if is_blank(cell):
        return None
    if isinstance(cell, str):
        if cell in SPREADSHEET_ERRORS:
            raise Invalid(f"The cell holds the spreadsheet error {cell}. Mend its formula.")
        return cell
    if isinstance(cell, float):
        return _finite(cell, cell)
    if isinstance(cell, datetime):
        return cell.date().isoformat() if cell.time() == time() else cell.isoformat()
    return str(cell) if isinstance(cell, date | time | timedelta) else cell


def as_text(cell: Any) -> str:
    value = as_value(cell)
    if isinstance(value, list | dict):
        raise Invalid(f"Expected text, not {shown(value)}.")
    return "" if value is None else value if isinstance(value, str) else shown(value)


def as_id(cell: Any) -> str:
    rounded = ROUNDED_ID.fullmatch(cell) if isinstance(cell, str) else None
    if rounded or (isinstance(cell, float) and abs(cell) >= _LARGEST_EXACT):
        raise Invalid(f"A spreadsheet has rounded the id to {shown(cell)}. Format the column as text.")
    if isinstance(cell, date):
        raise Invalid(f"A spreadsheet has turned the id into the date {cell}. Format the column as text.")
    if is_blank(cell):
        raise Invalid("The id is blank.")
    return as_text(cell)


def as_flag(cell: Any) -> bool:
    flag = False if is_blank(cell) else YES_NO.get(str(cell).lower())
    if flag is None:
        raise Invalid(f"{shown(cell)} is neither true nor false.")
    return flag


def _finite(number: float, cell: object) -> float:
    if not math.isfinite(number):
        raise Invalid(f"{shown(cell)} is not a finite number.")
    return number


def _readings(cell: str) -> dict[str, Decimal]:
    """The number that a text is with a decimal point, and with a decimal comma, where it is one."""
    if len(cell) > 40:
        return {}
    text = unicodedata.normalize("NFKC", cell).translate(_TYPOGRAPHY)
    shift = -2 if text.endswith("%") else 0
    text = text.removesuffix("%").rstrip()
    if negative := _SIGNED.fullmatch(text):
        text = "-" + (negative["bracketed"] or negative["trailing"])
    try:
        return {
            mark: Decimal(re.sub(rf"[^\deE+\-{mark}]", "", text).replace(",", ".")).scaleb(shift)
            for mark, spelling in _SPELLINGS.items()
            if spelling.fullmatch(text)
        }
    except ArithmeticError:
        return {".": Decimal("Infinity")}


class Numbers:
    """Reads one column of numbers. `others` gives the file's numbers, should `1,234` need deciding."""

    def __init__(self, name: str, mark: str, usual_mark: str, others: Callable[[], Iterable[object]]) -> None:
        self.name = name
        self.mark = mark
        self.usual_mark = usual_mark
        self.others = others
        self.searched = bool(mark)

    def number(self, cell: Any) -> float | None:
        value = self.feature(cell)
        if value is not None and type(value) not in (int, float):
            raise Invalid(f"{shown(cell)} is not a number.")
        return value

    def feature(self, cell: Any) -> Any:
        """A number or a boolean where the cell spells one, and otherwise its text."""
        if not isinstance(cell, str) or not cell:
            return as_value(cell)
        readings = _readings(cell)
        if not readings:
            if cell.lower().lstrip("+-") in ("inf", "infinity"):
                _finite(math.inf, cell)
            return BOOLEANS.get(cell.lower(), cell)
        if len(set(readings.values())) > 1:
            number = readings[self._decide(cell)]
        elif "." not in readings and cell.count(".") > 1 and "," not in cell and self.file_mark() != ",":
            return cell  # An address or a version, like 10.100.200.
        else:
            number = next(iter(readings.values()))
        value = _finite(float(number), cell)
        return int(number) if number.as_tuple().exponent == 0 and abs(number) < 2**63 else value

    def file_mark(self) -> str:
        if not self.searched:
            self.searched = True
            spelled = (cell for cell in self.others() if isinstance(cell, str) and cell.count(".") < 2)
            telling = (found for cell in spelled if len(found := _readings(cell)) == 1)
            self.mark = next(iter(next(telling, [""])))
        return self.mark

    def _decide(self, cell: str) -> str:
        if mark := self.file_mark() or (self.usual_mark if self.usual_mark in cell else ""):
            return mark
        raise Refused(
            f"In {self.name}, {shown(cell)} could have a decimal mark or a thousands separator. "
            "Give decimal=point or decimal=comma."
        )
