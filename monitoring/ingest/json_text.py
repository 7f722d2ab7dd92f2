"""Cuts JSON and JSON Lines into the text of each record, without holding the whole file."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import msgspec

from monitoring.ingest.records import Invalid, Refused, RowError
from monitoring.ingest.source import check_record_length, lines

Items = tuple[list[int], list[str]]

TOO_DEEP = "The JSON is nested too deeply: a record has at most three levels."
_START = re.compile(r"\s*(\{|\[\s*[\[{\]])")
_ONE_A_LINE = re.compile(r"\s*\{[^\r\n]*(\}[ \t,]*[\r\n]|[\r\n]+\{)")
_UP_TO_LAST_GAP = re.compile(r".*\}(?=\s*,\s*\{)", re.DOTALL)
_GAP = re.compile(r"[\s,]*")
_split = msgspec.json.Decoder(list[msgspec.Raw]).decode
_scan = json.JSONDecoder().raw_decode


def looks_like_json(start: str) -> bool:
    return _START.match(start) is not None


def parse(text: str) -> Any:
    """One record as plain objects. NaN and Infinity pass here, so that the checks can name their field."""
    try:
        return json.loads(text.rstrip(", \t\r\n"))
    except json.JSONDecodeError as error:
        raise Invalid(_fault(error)) from error
    except RecursionError as error:
        raise Invalid(TOO_DEEP) from error
    except ValueError as error:
        raise Invalid("A number has too many digits.") from error


def items(pieces: Iterator[str]) -> Iterator[Items]:
    """Rows and texts. A row is a line of JSON Lines, or else the record's place in the file."""
    first = next(pieces, "")
    if first.lstrip().startswith("["):
        return _sequence(chain([first.lstrip()[1:]], pieces), in_array=True)
    if first.lstrip().startswith("{") and not _ONE_A_LINE.match(first):
        return _sequence(chain([first], pieces), in_array=False)
    return _lines(chain([first], pieces))


def _lines(pieces: Iterator[str]) -> Iterator[Items]:
    row = 1
    for found in lines(pieces):
        rows = [number for number, line in enumerate(found, row) if not line.isspace()]
        yield rows, found if len(rows) == len(found) else [found[number - row] for number in rows]
        row += len(found)


def _sequence(pieces: Iterator[str], in_array: bool) -> Iterator[Items]:
    rest, row = "", 1
    fault = None
    for piece in pieces:
        quick, rest = _cut_at_once(rest + piece)
        slow, rest, fault = _cut_one_by_one(rest)
        texts = quick + slow
        yield list(range(row, row + len(texts))), texts
        row += len(texts)
        # A record that only lacks its end fails at the end of the text, or inside a string.
        if fault and fault.pos < len(fault.doc) - 20 and not fault.msg.startswith("Unterminated"):
            break
        check_record_length(len(rest), row)
    if fault:
        raise Refused("The file is not valid JSON.", [RowError(row, None, _fault(fault))])
    if rest.strip() != ("]" if in_array else ""):
        problem = (
            "Text follows the closing ]." if rest.strip() else "The closing ] is missing: is it cut short?"
        )
        raise Refused("The file is not valid JSON.", [RowError(row, None, problem)])


def _cut_at_once(text: str) -> tuple[list[str], str]:
    """Guesses where the last whole record ends. Text cut anywhere else is no valid array."""
    text = text.lstrip(", \t\r\n")
    if whole := _UP_TO_LAST_GAP.match(text):
        try:
            return [str(raw, "utf-8") for raw in _split(f"[{whole[0]}]")], text[whole.end() :]
        except (msgspec.DecodeError, RecursionError):
            pass
    return [], text


def _cut_one_by_one(text: str) -> tuple[list[str], str, json.JSONDecodeError | None]:
    texts: list[str] = []
    end = 0
    while (start := _GAP.match(text, end).end()) < len(text) and text[start] != "]":  # type: ignore[union-attr]
        try:
            _, end = _scan(text, start)
        except json.JSONDecodeError as fault:
            return texts, text[start:], fault
        except RecursionError as error:
            raise Refused(TOO_DEEP) from error
        except ValueError as error:
            raise Refused("A number has too many digits.") from error
        texts.append(text[start:end])
    return texts, text[start:], None


def _fault(error: json.JSONDecodeError) -> str:
    near = error.doc[max(0, error.pos - 20) : error.pos + 20].strip()
    return f"Not valid JSON: {error.msg.removesuffix(' at').lower()} near {near!r}."
