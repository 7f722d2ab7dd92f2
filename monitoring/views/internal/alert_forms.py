from datetime import timedelta
from typing import Any

from django import forms
from django.utils.timezone import now

from accounts.models import Customer
from monitoring.alerting import triage
from monitoring.alerting.queue import ACTIVE, NOBODY, all_alerts
from monitoring.models.alerts import AlertKind, AlertState, Decision, Priority
from monitoring.models.pipelines import MAX_NAME, Pipeline


def customer_field(empty_label: str, **options: Any) -> forms.Field:
    customers = Customer.objects.order_by("name")
    return forms.ModelChoiceField(
        customers, required=False, to_field_name="slug", empty_label=empty_label, **options
    )


def words(rows: int = 2, **options: Any) -> forms.Field:
    return forms.CharField(max_length=triage.MAX_COMMENT, widget=forms.Textarea({"rows": rows}), **options)


class QueueFilterForm(forms.Form):
    """Only drawn. `AlertFilter` does the filtering, as it does for the API."""

    state = forms.CharField(required=False, widget=forms.HiddenInput)
    customer = customer_field("All")
    pipeline = forms.ChoiceField(required=False)
    priority = forms.ChoiceField(required=False, choices=[("", "All"), *Priority.choices])
    kind = forms.ChoiceField(label="Rule", required=False, choices=[("", "All"), *AlertKind.choices])
    owner = forms.ChoiceField(required=False)

    def __init__(self, chosen: dict[str, Any]) -> None:
        super().__init__(initial=chosen, auto_id="filter_%s")
        pipelines = Pipeline.objects.filter(customer__slug=chosen.get("customer", "")).order_by("name")
        owners = [(user.email, user.name or user.email) for user in triage.possible_owners()]
        fields: dict[str, Any] = self.fields
        fields["owner"].choices = [("", "Anyone"), (NOBODY, "Nobody"), *owners]
        fields["pipeline"].choices = [("", "All"), *pipelines.values_list("slug", "name")]
        if len(fields["pipeline"].choices) == 1:
            del fields["pipeline"]


TABS = {ACTIVE: "To do", AlertState.SNOOZED: "Snoozed", AlertState.RESOLVED: "Resolved"}


class SelectionForm(forms.Form):
    alerts = forms.ModelMultipleChoiceField(
        all_alerts(), error_messages={"required": "Select an alert first."}
    )


class AssignForm(forms.Form):
    owner = forms.ModelChoiceField(triage.possible_owners(), required=False, empty_label="Nobody")


class CommentForm(forms.Form):
    text = words(3, label="Comment")


class ChecklistForm(forms.Form):
    steps = forms.MultipleChoiceField(choices=[(step, step) for step in triage.CHECKLIST], required=False)


class SnoozeForm(forms.Form):
    until = forms.DateField(
        initial=lambda: now().date() + timedelta(days=7),
        widget=forms.DateInput({"type": "date"}, format="%Y-%m-%d"),
        help_text="It comes back on this date if the condition still holds, and sooner if its priority rises.",
    )


class ResolveForm(forms.Form):
    decision = forms.ChoiceField(choices=Decision.choices)
    model_version = forms.CharField(
        max_length=MAX_NAME, required=False, help_text="Exactly as its predictions will name it."
    )
    text = forms.CharField(label="Note", max_length=triage.MAX_COMMENT, required=False)


ACTIONS: dict[str, tuple[Any, type[forms.Form], str]] = {
    "acknowledge": (triage.acknowledge, forms.Form, "Acknowledged"),
    "assign": (triage.assign, AssignForm, "Assigned"),
    "comment": (triage.comment, CommentForm, "Commented on"),
    "check": (triage.check, ChecklistForm, "Saved the checklist of"),
    "snooze": (triage.snooze, SnoozeForm, "Snoozed"),
    "resolve": (triage.resolve, ResolveForm, "Resolved"),
    "accept": (triage.accept, forms.Form, "Accepted the new normal for"),
    "reopen": (triage.reopen, forms.Form, "Reopened"),
}


class PipelineField(forms.ModelChoiceField):
    def label_from_instance(self, pipeline: Any) -> str:
        return f"{pipeline.customer} / {pipeline}"


class SilenceForm(forms.Form):
    customer = customer_field("Every customer")
    pipeline = PipelineField(
        Pipeline.objects.select_related("customer").order_by("customer__name", "name"),
        required=False,
        empty_label="Every pipeline",
    )
    kind = forms.ChoiceField(label="Rule", required=False, choices=[("", "Every rule"), *AlertKind.choices])
    signal = forms.CharField(max_length=500, required=False, help_text="Such as features.ocr_confidence.")
    reason = forms.CharField(max_length=2000)
    ends_at = forms.DateTimeField(
        label="Ends (UTC)",
        initial=lambda: now() + timedelta(days=1),
        widget=forms.DateTimeInput({"type": "datetime-local"}, format="%Y-%m-%dT%H:%M"),
    )
