"""The options of an upload, declared once for the API, the command and the page."""

from typing import Any

import webencodings
from django import forms

from monitoring.ingest.cells import YES_NO
from monitoring.ingest.columns import MAX_COLUMNS
from monitoring.ingest.options import SOURCES
from monitoring.ingest.vendors import FORMATS


class Flag(forms.Field):
    """Unlike a checkbox, refuses a word that it does not know: `dry_run=ture` must not store."""

    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, **options)

    def to_python(self, value: Any) -> bool:
        if str(value).lower() not in YES_NO and value is not None:
            raise forms.ValidationError("Use true or false.")
        return YES_NO.get(str(value).lower(), False)


class JsonOption(forms.JSONField):
    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, **options)

    def to_python(self, value: Any) -> Any:
        try:
            return super().to_python(value)
        except (RecursionError, ValueError) as error:
            raise forms.ValidationError(self.error_messages["invalid"]) from error


def _choice(label: str, help_text: str, unset: str, choices: dict[str, str]) -> forms.ChoiceField:
    listed = ", ".join(choices)
    return forms.ChoiceField(
        label=label,
        help_text=help_text,
        choices={"": unset} | choices,
        required=False,
        error_messages={"invalid_choice": f"Use one of {listed}."},
    )


def _text(label: str, help_text: str, max_length: int = 200) -> forms.CharField:
    return forms.CharField(label=label, help_text=help_text, required=False, max_length=max_length)


def check_mapping(mapping: Any) -> None:
    texts = [*mapping, *mapping.values()] if isinstance(mapping, dict) else [None]
    if len(texts) > 2 * MAX_COLUMNS or not all(
        isinstance(text, str) and len(text) <= 300 and "".join(text.split()).isprintable() for text in texts
    ):
        raise forms.ValidationError('A mapping is a JSON object of short texts, like {"Invoice no": "id"}.')


class OptionsForm(forms.Form):
    format = _choice("Format", "The service or tool that wrote the file.", "A table or JSON records", FORMATS)
    mapping = JsonOption(
        validators=[check_mapping],
        help_text='What the columns hold, like {"Invoice no": "id"}. It is saved for the next upload.',
    )
    blank = _choice(
        "Blank labels",
        "What a blank label cell means.",
        "Ask me",
        {"skip": "Not audited", "absent": "The document has no such value"},
    )
    date_order = _choice(
        "Date order",
        "For dates like 03/04/2026.",
        "Tell from the file",
        {"dmy": "Day first", "mdy": "Month first"},
    )
    decimal = _choice(
        "Decimal mark",
        "For numbers like 1,234.",
        "Tell from the file",
        {"point": "Point: 1,234.5", "comma": "Comma: 1.234,5"},
    )
    encoding = _text("Encoding", "For text that is not UTF-8 and has no byte-order mark, like windows-1252.")
    sheet = _text("Sheet", "The sheet to read, where several hold a table.")
    positive_class = _text(
        "Positive class", "The class that a probability column is of, unless it is 1 or true."
    )
    source = _choice(
        "Source", "For corrections that name no source.", "As in the file", {name: name for name in SOURCES}
    )
    id = _text("Id", "A reply's document id, or the key of a Label Studio task's data that holds it.")
    timestamp = _text("Time", "When a reply's document was processed, like 2026-11-30T09:15:00Z.")
    on_error = _choice(
        "Bad rows",
        "Whether a bad row stops the upload.",
        "Store nothing",
        {"skip": "Skip them and store the rest"},
    )
    replace = Flag(label="Replace", help_text="Replace stored predictions that have other content.")
    reason = _text("Reason", "Why audited predictions are replaced. It goes into the change log.", 2000)
    dry_run = Flag(help_text="Check and count, but store nothing.")

    def clean_encoding(self) -> str:
        name = self.cleaned_data["encoding"]
        found = webencodings.lookup(name) or webencodings.lookup(name.replace("-", "").replace("_", ""))
        if name and not found:
            raise forms.ValidationError("Use the name of an encoding, like utf-8, windows-1252 or utf-16le.")
        return found.name if name else ""


def _check_rows(rows: Any) -> None:
    if not isinstance(rows, list) or set(map(type, rows)) != {int}:
        raise forms.ValidationError("Give a JSON array of whole numbers.")


class PartForm(OptionsForm):
    """Adds what makes several requests one upload."""

    import_key = _text(
        "Import", "Any key. Parts that share it form one upload, unfinished until its last.", 64
    )
    part = forms.IntegerField(
        required=False, min_value=1, max_value=10**9, help_text="This part's number, from 1."
    )
    last_part = Flag(help_text="This part finishes the import.")
    rows = JsonOption(
        validators=[_check_rows], help_text="The row number to report for each line of this part."
    )

    def clean(self) -> None:
        if self.cleaned_data.get("import_key") and not self.cleaned_data.get("part"):
            self.add_error("part", "Give each part of an import its number, from 1.")
