from typing import Any

from django import template

from accounts.models import Customer
from monitoring.models.incidents import Incident

register = template.Library()


@register.inclusion_tag("incidents/_banner.html")
def incident_banner(customer: Customer) -> dict[str, Any]:
    return {"customer": customer, "incidents": Incident.objects.shown_to(customer).open()}
