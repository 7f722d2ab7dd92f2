"""Times as people and programs write them."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, time, timedelta

from dateutil import parser

from monitoring.ingest.options import Options
from monitoring.ingest.records import Invalid, Refused, RowError, shown

EARLIEST = datetime(1990, 1, 1, tzinfo=UTC)
_NUMBER = re.compile(r"\d+(\.\d*)?(e\+?\d+)?", re.IGNORECASE)
_YEAR_LAST = re.compile(r"(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)[,T ]*(.*)")
_YEAR_FIRST = re.compile(r"(\d{4})([./-])(\d\d?)\2(\d\d?)(?!\d)[,T ]*(.*)")
# dateutil reads "GMT+2" the POSIX way, as two hours behind.
_BEFORE_OFFSET = re.compile(r"(GMT|UTC) ?(?=[+-]\d)")
_SEARCHED_DATES = (datetime(2000, 1, 1), datetime(2004, 3, 2))  # noqa: DTZ001

Column = Callable[[], Iterable[tuple[int, object]]]


class Clock:
    """Reads one column of times. `column` gives all its rows, should day and month need telling apart."""

    def __init__(self, name: str, options: Options, column: Column = tuple) -> None:
        self.name = name
        self.zone = options.zone
        self.order = options.date_order
        self.column = column

    def read(self, value: object) -> datetime:
        try:
            moment = self._parse(value)
            return moment if moment.tzinfo else moment.replace(tzinfo=self.zone).astimezone(UTC)
        except (ValueError, OverflowError, OSError) as error:
            order = {"dmy": " with the day first", "mdy": " with the month first"}.get(self.order, "")
            message = f"{shown(value)} is not a date or time{order}. Write it like 2026-11-30T09:15:00Z."
            raise Invalid(message, self.name) from error

    def _parse(self, value: object) -> datetime:
        if isinstance(value, datetime):
            return value
        if isinstance(value, date):
            return datetime.combine(value, time())
        if not isinstance(value, str | int | float) or len(text := str(value).strip()) > 80:
            raise ValueError
        if _NUMBER.fullmatch(text):
            return self._from_number(float(text))
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            text = _BEFORE_OFFSET.sub("", text)
        if match := _YEAR_FIRST.fullmatch(text):
            return self._at(date(int(match[1]), int(match[3]), int(match[4])), match[5])
        if match := _YEAR_LAST.fullmatch(text):
            day, month, year = int(match[1]), int(match[3]), int(match[4])
            if day != month:
                self.order = self.order or self._find_order(text)
            if self.order == "mdy":
                day, month = month, day
            return self._at(date(year + 2000 if year < 100 else year, month, day), match[5])
        # dateutil fills in what a text lacks, so a whole date is one that two defaults agree on.
        one, other = (parser.parse(text, default=day, tzinfos=self._offset) for day in _SEARCHED_DATES)
        if one != other or not re.search("[a-z]{3}", text, re.IGNORECASE):
            raise ValueError
        return one

    def _at(self, day: date, clock: str) -> datetime:
        try:
            return datetime.combine(day, time.fromisoformat(clock or "00:00"))
        except ValueError:
            moment = parser.parse(f"{day} {clock}", tzinfos=self._offset)
        if moment.date() != day:
            raise ValueError
        return moment

    def _offset(self, name: str | None, offset: int | None) -> int | None:
        if name and offset is None:
            raise Invalid(f"The zone {name} has several meanings. Write an offset, like -05:00.", self.name)
        if offset and abs(offset) >= 86_400:
            raise ValueError
        return offset

    def _from_number(self, number: float) -> datetime:
        if 19_000_000 < number < 30_000_000:
            return datetime.fromisoformat(f"{number:.0f}")
        for per_second in (1, 1e3, 1e6, 1e9):
            if 1e8 <= number / per_second < 1e10:
                return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=number / per_second)
        if 20_000 < number < 80_000:
            message = f"{number:g} looks like a spreadsheet's day number. Format the column as dates."
            raise Invalid(message, self.name)
        raise ValueError

    def _find_order(self, text: str) -> str:
        seen: dict[str, tuple[int | None, str]] = {}
        first_row = None
        for row, cell in [(None, text)] if self.column is tuple else self.column():
            if isinstance(cell, str) and (match := _YEAR_LAST.fullmatch(cell.strip())):
                first_row = first_row or (row if match[0] == text else None)
                if int(match[1]) > 12 >= int(match[3]):
                    seen.setdefault("dmy", (row, f"{shown(cell)} has the day first."))
                elif int(match[3]) > 12 >= int(match[1]):
                    seen.setdefault("mdy", (row, f"{shown(cell)} has the month first."))
        if len(seen) == 1:
            return next(iter(seen))
        if seen:
            errors = [RowError(row, self.name, message) for row, message in seen.values()]
            raise Refused(f"The dates in {self.name} mix day-first and month-first. Use one order.", errors)
        raise Refused(
            f"The dates in {self.name} could be day-first or month-first. Give date_order=dmy or date_order=mdy.",
            [RowError(first_row, self.name, f"{shown(text)} can be read either way.")],
        )
