"""Searching the change log."""

import django_filters
from django import forms

from accounts.models import LogEntry

DATE = forms.DateInput({"type": "date"})
SHORT = forms.TextInput({"size": 12})


class LogFilter(django_filters.FilterSet):
    customer = django_filters.CharFilter("customer__slug", label="Customer")
    action = django_filters.CharFilter(
        lookup_expr="startswith", label="Action", help_text="An action or its start, such as `token`."
    )
    actor = django_filters.CharFilter(lookup_expr="icontains", label="By", widget=SHORT)
    text = django_filters.CharFilter("summary", "icontains", label="Text", widget=SHORT)
    since = django_filters.DateFilter(
        "at", "date__gte", label="From", widget=DATE, help_text="A date in UTC."
    )
    until = django_filters.DateFilter("at", "date__lte", label="To", widget=DATE, help_text="A date in UTC.")

    class Meta:
        model = LogEntry
        fields: list[str] = []
