from datetime import timedelta

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from accounts.access import STAFF, allow
from monitoring.charts.changes import marked
from monitoring.charts.estimate import estimate_chart
from monitoring.models.alerts import AlertKind
from monitoring.outlook.record import track_record
from monitoring.scope import get_pipeline
from monitoring.stats.estimate import FEWEST_AUDITS

SHOWN = timedelta(weeks=26)


@allow(STAFF)
def estimate(request: HttpRequest, customer: str, pipeline: str) -> HttpResponse:
    found = get_pipeline(request, customer, pipeline)
    today = found.customer.today()
    estimates = list(found.estimates.filter(date__gt=today - SHOWN))
    slas = list(found.slas.exclude(ends_on__lt=today).prefetch_related("versions"))
    context = {"pipeline": found, "slas": slas, "fewest_audits": FEWEST_AUDITS}
    if estimates:
        latest = estimates[-1]
        # Only a target over all fields and documents can be drawn beside the overall estimate.
        overall = [
            terms
            for terms in (sla.terms_on(today) for sla in slas)
            if (latest.by_terms.get(str(terms.pk)) or {}).get("value") == latest.value
        ]
        context |= {
            "latest": latest,
            "record": track_record(estimates),
            "chart": marked(
                estimate_chart(estimates, overall), found.changes.filter(day__gte=estimates[0].date)
            ),
            "alerts": found.alerts.unresolved().filter(kind=AlertKind.ESTIMATE),
        }
    return render(request, "staff/estimate.html", context)


urlpatterns = [
    path("customers/<slug:customer>/pipelines/<slug:pipeline>/estimate/", estimate, name="estimate"),
]
