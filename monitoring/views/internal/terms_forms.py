"""Forms for contract terms. People type shares as percentages; the terms hold fractions."""

from decimal import Decimal, InvalidOperation
from typing import Any

from django import forms

from monitoring.models.pipelines import MAX_NAME
from monitoring.models.slas import Exclusion, Sla, Terms
from monitoring.stats.metrics import METRICS


def date_field(label: str, help_text: str = "", required: bool = False) -> forms.DateField:
    widget = forms.DateInput({"type": "date"}, "%Y-%m-%d")
    return forms.DateField(label=label, help_text=help_text, required=required, widget=widget)


def level_field(label: str, help_text: str, required: bool = False) -> forms.DecimalField:
    return forms.DecimalField(label=label, help_text=help_text, required=required, min_value=0, max_digits=13)


class PipelineForm(forms.Form):
    name = forms.CharField(
        max_length=200, help_text="As the customer knows it, such as “Invoice extraction”."
    )
    slug = forms.SlugField(label="Slug", max_length=50, help_text="Used in addresses; it can't be changed.")


class RenameForm(forms.Form):
    name = forms.CharField(max_length=200)


class SlaForm(forms.ModelForm):
    ends_on = date_field("Last day in force", "Leave empty while it runs. Its history stays.")

    class Meta:
        model = Sla
        fields = ("name", "internal", "ends_on")


class TermsForm(forms.Form):
    metric = forms.ChoiceField(choices=[(key, metric.name) for key, metric in METRICS.items()])
    target = level_field(
        "Target", "A share in percent, such as 95. Otherwise in the metric's own unit.", True
    )
    window = forms.ChoiceField(choices=Terms._meta.get_field("window").choices or ())
    window_days = forms.IntegerField(label="Days in a rolling window", initial=30)
    min_documents = forms.IntegerField(label="Fewest documents for a verdict", initial=100)
    effective_from = date_field("In force from", "Leave empty for all history.")
    basis = forms.ChoiceField(label="What is scored", choices=Terms._meta.get_field("basis").choices or ())
    scope = forms.MultipleChoiceField(
        label="Fields",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Tick none for all of them.",
    )
    document_class = forms.CharField(
        max_length=MAX_NAME, required=False, help_text="Leave empty for every class."
    )
    score_absent = forms.BooleanField(label="Count rightly absent fields as correct", required=False)
    positive_class = forms.CharField(
        max_length=MAX_NAME, required=False, help_text="For precision, recall and F1."
    )
    overrun_limit = forms.DecimalField(
        required=False, help_text="How far the truth may exceed the prediction."
    )
    warning_margin = level_field("Warning zone", "Distance from the target. Default: 2 points, or 10% of it.")
    credit_tiers = forms.CharField(
        label="Service credits",
        required=False,
        widget=forms.Textarea({"rows": 3, "placeholder": "95: 10\n90: 25"}),
        help_text="One tier a line. “95: 10” credits 10% when the figure is worse than 95.",
    )

    MAIN = (
        "name",
        "slug",
        "metric",
        "target",
        "window",
        "window_days",
        "min_documents",
        "effective_from",
        "internal",
    )

    def __init__(self, data: Any, field_names: list[str], terms: Terms | None = None) -> None:
        super().__init__(data, initial=_initial(terms) if terms else None)
        names = sorted({*field_names, *(terms.fields if terms else ())})
        self.fields["scope"].choices = [(name, name) for name in names]  # type: ignore[attr-defined]
        if not names:
            del self.fields["scope"]
        if terms:
            self.fields["effective_from"].help_text = "Readings from this date on use the new terms."
            self.fields["effective_from"].required = True

    @property
    def main_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.MAIN if name in self.fields]

    @property
    def more_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in self.MAIN]

    def clean_credit_tiers(self) -> list[tuple[Decimal, Decimal]]:
        lines = [line.replace("%", "").split(":") for line in self.cleaned_data["credit_tiers"].split("\n")]
        try:
            return [
                (Decimal(level), Decimal(percent))
                for level, percent in filter(lambda line: line[0].strip(), lines)
            ]
        except (InvalidOperation, ValueError):
            raise forms.ValidationError("Write each tier as two numbers with a colon between.") from None

    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        if self.errors:
            return values
        metric, target = METRICS[values["metric"]], values["target"]
        if metric.share and (target > 100 or (metric.higher_is_better and target <= 1)):
            raise forms.ValidationError({"target": "Give a percentage above 1 and up to 100, such as 95."})
        scale = 100 if metric.share else 1
        for name in ("target", "warning_margin"):
            if values[name] is not None:
                values[name] = Decimal(f"{(values[name] / scale).normalize():f}")
        values["credit_tiers"] = [
            {"threshold": level / scale, "percent": percent} for level, percent in values["credit_tiers"]
        ]
        values["fields"] = values.pop("scope", [])
        if values["effective_from"] is None:
            del values["effective_from"]
        return values


def _initial(terms: Terms) -> dict[str, Any]:
    def typed(level: Decimal | str) -> str:
        return f"{(Decimal(level) * (100 if terms.measure.share else 1)).normalize():f}"

    return {name: getattr(terms, name, None) for name in TermsForm.base_fields} | {
        "target": typed(terms.target),
        "warning_margin": None if terms.warning_margin is None else typed(terms.warning_margin),
        "overrun_limit": None if terms.overrun_limit is None else f"{terms.overrun_limit.normalize():f}",
        "scope": terms.fields,
        "credit_tiers": "\n".join(
            f"{typed(tier['threshold'])}: {tier['percent']}" for tier in terms.credit_tiers
        ),
        "effective_from": terms.next_start(terms.sla.pipeline.customer.today()),
    }


class NewSlaForm(TermsForm):
    name = forms.CharField(max_length=200, required=False, help_text="Default: the metric's name.")
    slug = forms.SlugField(label="Slug", max_length=50, initial="accuracy", help_text="Used in addresses.")
    internal = forms.BooleanField(label="Internal: the customer never sees it", required=False)


class MatchRuleForm(forms.Form):
    RULES = {
        "text": "Text: ignore letter case and spacing",
        "exact": "Exact: every character",
        "number": "Number: 1,000.0 equals 1000",
        "money": "Money: also ignore a missing currency",
        "date": "Date: any spelling of the same day",
        "fuzzy": "Fuzzy: nearly the same words, the same numbers",
    }
    OPTIONS = {
        "number": ("tolerance", "decimal_mark"),
        "money": ("tolerance", "decimal_mark"),
        "date": ("order",),
        "fuzzy": ("threshold",),
    }

    field = forms.CharField(max_length=MAX_NAME)
    match = forms.ChoiceField(label="Rule", choices=RULES.items())
    effective_from = date_field("For predictions from", "Leave empty for all history.")
    tolerance = forms.FloatField(
        required=False, min_value=0, help_text="Number and money: the largest difference."
    )
    decimal_mark = forms.ChoiceField(
        choices=[(".", "Point: 1,000 is a thousand"), (",", "Comma: 1.000 is a thousand")],
        help_text="Number and money.",
    )
    order = forms.ChoiceField(
        label="Date order",
        choices=[("dmy", "Day first: 01/02 is 1 February"), ("mdy", "Month first: 01/02 is 2 January")],
    )
    threshold = forms.FloatField(required=False, min_value=0.5, max_value=1, help_text="Fuzzy. Default: 0.9.")

    @property
    def rule(self) -> dict[str, Any]:
        values = self.cleaned_data
        names = ("match", *self.OPTIONS.get(values["match"], ()))
        return {name: values[name] for name in names if values[name] is not None}


class ExclusionForm(forms.ModelForm):
    first_day = date_field("First day")
    last_day = date_field("Last day")

    class Meta:
        model = Exclusion
        fields = ("first_day", "last_day", "feature", "feature_value", "document_class", "reason")
        widgets = {"reason": forms.Textarea({"rows": 3})}
        help_texts = {
            "reason": "The customer sees this, and the figure both ways.",
            "feature": "Such as language. It applies to audited metrics only.",
        }
