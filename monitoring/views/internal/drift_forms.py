from typing import Any

from django import forms

from monitoring.drift.settings import DEFAULTS, THRESHOLDS
from monitoring.models.drift import MAX_SIGNAL, Baseline, ChangeKind, ValueType
from monitoring.models.pipelines import MAX_NAME


def date_field(label: str) -> forms.DateField:
    return forms.DateField(label=label, required=False, widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"))


class Lines(forms.CharField):
    widget = forms.Textarea({"rows": 3})

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(map(str, value)) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        lines = list(dict.fromkeys(filter(None, map(str.strip, super().clean(value).splitlines()))))
        if any(len(line) > MAX_SIGNAL for line in lines):
            raise forms.ValidationError(f"A line can have {MAX_SIGNAL} characters at most.")
        return lines


class BaselineForm(forms.Form):
    baseline = forms.ChoiceField(
        label="Compare the last 7 days with", choices=Baseline, widget=forms.RadioSelect
    )
    pinned_from = date_field("Pinned from")
    pinned_to = date_field("Pinned to")


class TrainingForm(forms.Form):
    file = forms.FileField(
        label="Training data",
        help_text="A table with a column for each feature: CSV, Excel or Parquet, up to 50 MB.",
    )
    decimal = forms.ChoiceField(
        label="Decimal mark",
        required=False,
        choices=[("", "Tell from the file"), ("point", "Point"), ("comma", "Comma")],
    )


class ThresholdForm(forms.Form):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, (label, least, greatest) in THRESHOLDS.items():
            self.fields[name] = forms.FloatField(
                label=label, min_value=least, max_value=greatest, help_text=f"Default {DEFAULTS[name]:g}"
            )


class IgnoredForm(forms.Form):
    ignored = Lines(
        label="Signals not to watch",
        required=False,
        max_length=100_000,
        help_text="One a line, such as features.batch_number.",
    )


class RuleForm(forms.Form):
    feature = forms.CharField(max_length=MAX_NAME, widget=forms.TextInput({"list": "features"}))
    type = forms.ChoiceField(required=False, choices=[("", "Any"), *ValueType.choices])
    minimum = forms.FloatField(required=False)
    maximum = forms.FloatField(required=False)
    max_missing = forms.FloatField(label="Largest missing share", required=False, help_text="0.05 for 5%.")
    allowed_values = Lines(required=False, max_length=100_000, help_text="One a line.")


class ChangeForm(forms.Form):
    kind = forms.ChoiceField(label="What changed", choices=ChangeKind, initial=ChangeKind.PROMPT)
    description = forms.CharField(max_length=MAX_NAME, help_text="A few words; they label the charts.")
    day = date_field("Date")


class PeriodForm(forms.Form):
    first = date_field("From")
    last = date_field("To")
