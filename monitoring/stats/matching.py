"""Whether a predicted value is the true one."""

import re
import unicodedata
from datetime import date
from decimal import Decimal
from difflib import SequenceMatcher
from enum import StrEnum
from typing import Annotated, Literal

import msgspec
from dateutil import parser as dates

Value = str | int | float | bool | None
Mark = Literal[".", ","]


class Result(StrEnum):
    CORRECT = "correct"
    WRONG = "wrong"
    MISSED = "missed"
    INVENTED = "invented"
    ABSENT = "absent"


def is_absent(value: Value) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def fold(value: Value) -> str:
    return " ".join(unicodedata.normalize("NFKC", _spelled(value)).casefold().split())


def _spelled(value: Value) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _is_number(value: Value) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


_PLAIN_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?", re.ASCII)


def plain_number(value: Value) -> Decimal | None:
    text = fold(value)
    return Decimal(text) if _PLAIN_NUMBER.fullmatch(text) else None


def parse_number(value: Value, mark: Mark = ".") -> Decimal | None:
    """A number as people write it. The decimal mark decides only what could be read both ways."""
    if _is_number(value):
        return plain_number(value)
    text = fold(value).replace("−", "-").replace("’", "'")
    if negative := re.fullmatch(r"\((.+)\)|(.+)-", text):
        text = f"-{negative[1] or negative[2]}"
    for point in (mark, "," if mark == "." else "."):
        group = f"[ '{',' if point == '.' else '.'}]"
        # Groups of two are the Indian way: 1,23,456.
        whole = rf"\d*|[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}}"
        if found := re.fullmatch(rf"([+-]?) ?({whole})(?:[{point}](\d*))?(e[+-]?\d+)?", text, re.ASCII):
            sign, digits, fraction, exponent = found.groups("")
            return plain_number(f"{sign}{re.sub(group, '', digits)}.{fraction}{exponent}")
    return None


class Rule(msgspec.Struct, tag_field="match", forbid_unknown_fields=True, frozen=True):
    def judge(self, predicted: Value, true: Value) -> Result:
        if is_absent(true):
            return Result.ABSENT if is_absent(predicted) else Result.INVENTED
        if is_absent(predicted):
            return Result.MISSED
        return Result.CORRECT if self.same(predicted, true) else Result.WRONG

    def same(self, a: Value, b: Value) -> bool:
        if _is_number(a) or _is_number(b):
            return plain_number(a) == plain_number(b)
        return a == b or fold(a) == fold(b)

    def number(self, value: Value) -> Decimal | None:
        """The value as a number, for metrics that measure the size of errors."""
        return plain_number(value)


class Text(Rule, tag="text", frozen=True):
    pass


class Exact(Rule, tag="exact", frozen=True):
    def same(self, a: Value, b: Value) -> bool:
        return super().same(a, b) if _is_number(a) or _is_number(b) else _spelled(a) == _spelled(b)


class Number(Rule, tag="number", frozen=True):
    tolerance: Annotated[float, msgspec.Meta(ge=0, le=1e15)] = 0
    decimal_mark: Mark = "."

    def number(self, value: Value) -> Decimal | None:
        return parse_number(value, self.decimal_mark)

    def same(self, a: Value, b: Value) -> bool:
        x, y = self.number(a), self.number(b)
        if x is None or y is None:
            return super().same(a, b)
        if x == y:
            return True
        # No tolerance excuses a lost sign or a shifted decimal point.
        if x * y < 0 or x.normalize().as_tuple().digits == y.normalize().as_tuple().digits:
            return False
        return abs(x - y) <= Decimal(str(self.tolerance))


_CURRENCY = re.compile(r"[a-z]{0,2}[$€£¥₹₩₺₽฿₫₪]|(?<![a-z])(?:[a-z]{3}|rm|rs|kr|fr|zł|kč)(?![a-z])\.?")
_CODES = {
    "$": "usd cad aud nzd sgd hkd mxn", "us$": "usd", "€": "eur", "£": "gbp", "¥": "jpy cny", "₹": "inr",
    "₩": "krw", "rm": "myr", "rs": "inr pkr lkr", "kr": "sek nok dkk isk", "fr": "chf", "zł": "pln", "kč": "czk",
}  # fmt: skip


class Money(Number, tag="money", frozen=True):
    """An amount. A currency may be left out, but two that differ are never the same money."""

    def number(self, value: Value) -> Decimal | None:
        return super().number(_CURRENCY.sub("", fold(value), count=1) if isinstance(value, str) else value)

    def same(self, a: Value, b: Value) -> bool:
        x, y = _currencies(a), _currencies(b)
        return bool(not x or not y or x & y) and super().same(a, b)


def _currencies(value: Value) -> set[str]:
    sign = found[0].rstrip(".") if (found := _CURRENCY.search(fold(value))) else ""
    return set(_CODES.get(sign, sign).split())


class Date(Rule, tag="date", frozen=True):
    order: Literal["dmy", "mdy"]

    def same(self, a: Value, b: Value) -> bool:
        x, y = self._date(a), self._date(b)
        return x == y if x and y else super().same(a, b)

    def _date(self, value: Value) -> date | None:
        text = fold(value)
        year_first = re.match(r"\d{4}\D|(19|20)\d\d[01]\d[0-3]\d$", text) is not None
        day_first = self.order == "dmy" and not year_first
        try:
            # Two defaults that agree on nothing show whether the text gave the whole date.
            first, second = (
                dates.parse(
                    text, dayfirst=day_first, yearfirst=year_first, ignoretz=True, default=default
                ).date()
                for default in _DEFAULTS
            )
        except (ValueError, ArithmeticError):
            return None
        numeric = re.match(r"(\d{1,2})\D(\d{1,2})\D\d", text)
        # The parser swaps day and month where the agreed order gives no date; that is a different value.
        if numeric and int(numeric[1 if day_first else 2]) != first.day:
            return None
        return first if first == second else None


_DEFAULTS = (dates.isoparse("2000-01-01"), dates.isoparse("2004-03-02"))
_NUMBERS = re.compile(r"[-−(]?\d+(?:[.,]\d+)*-?")


class Fuzzy(Rule, tag="fuzzy", frozen=True):
    """Nearly the same words, with exactly the same numbers."""

    threshold: Annotated[float, msgspec.Meta(ge=0.5, le=1)] = 0.9

    def same(self, a: Value, b: Value) -> bool:
        if super().same(a, b):
            return True
        x, y = fold(a), fold(b)
        if _NUMBERS.findall(x) != _NUMBERS.findall(y) or plain_number(a) != plain_number(b):
            return False
        return SequenceMatcher(None, x, y, autojunk=False).ratio() >= self.threshold


AnyRule = Text | Exact | Number | Money | Date | Fuzzy
DEFAULT_RULE = Text()
_FORMAT_RULES = (Text(), Number(), Money(), Date("dmy"), Date("mdy"))


def parse_rule(spec: object) -> Rule:
    """Raises `msgspec.ValidationError` naming what is wrong."""
    return msgspec.convert(spec, AnyRule, strict=False)


def accepted_by(predicted: Value, true: Value) -> str:
    """The name of a rule under which two values differ only in format, if there is one."""
    if plain_number(predicted) is not None and plain_number(true) is not None:
        return "number" if Number().same(predicted, true) else ""  # Parsing these as dates is slow.
    return next((str(rule.__struct_config__.tag) for rule in _FORMAT_RULES if rule.same(predicted, true)), "")
