from datetime import datetime

from django import template
from django.db.models import QuerySet

from accounts.models import Customer
from monitoring.alerting import breaches, wording
from monitoring.models.incidents import Incident
from monitoring.models.slas import Reading

register = template.Library()


@register.filter
def open_incidents(customer: Customer) -> QuerySet[Incident]:
    return Incident.objects.shown_to(customer).open().prefetch_related("steps", "updates")


@register.filter
def local_time(moment: datetime, customer: Customer) -> str:
    return wording.local_time(moment, customer)


@register.filter
def on_target(reading: Reading | None) -> bool:
    return reading is not None and breaches.on_target(reading)
