"""What a customer sees. Staff see exactly the same here, so nothing internal may enter these pages."""

from typing import Any

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path

from accounts.access import VIEWERS, allow, get_customer, principal
from monitoring.charts.gauge import gauge
from monitoring.charts.trend import recent_points, trend_chart
from monitoring.contracts import plain_words
from monitoring.evaluation.figures import Ledger
from monitoring.models.slas import Sla
from monitoring.views.periods import PERIODS, chosen_days
from monitoring.views.standing import Standing, headline, with_readings, worst_first

DAYS_AS_TEXT = 14


@allow(VIEWERS)
def home(request: HttpRequest) -> HttpResponse:
    if principal(request).is_staff:
        return redirect("overview")
    customers = list(principal(request).reach().order_by("name"))
    if len(customers) == 1:
        return redirect("dashboard", customers[0].slug)
    return render(request, "customer/choose.html", {"customers": customers})


@allow(VIEWERS)
def dashboard(request: HttpRequest, customer: str, pipeline: str = "", sla: str = "") -> HttpResponse:
    """Every SLA in brief and one in full: the one named, or else the worst."""
    account = get_customer(request, customer)
    slas = with_readings(Sla.objects.filter(pipeline__customer=account, internal=False))
    standings = worst_first(slas, account.today())
    candidates = (s for s in standings if not sla or (s.sla.pipeline.slug, s.sla.slug) == (pipeline, sla))
    shown = next(candidates, None)
    if sla and not shown:
        raise Http404
    context = {"customer": account, "standings": standings, "headline": headline(standings)}
    return render(
        request, "customer/dashboard.html", context | (_in_full(shown, chosen_days(request)) if shown else {})
    )


def _in_full(standing: Standing, days: int) -> dict[str, Any]:
    sla, terms, reading = standing.sla, standing.terms, standing.reading
    context = {
        "standing": standing,
        "sla": sla,
        "pipeline": sla.pipeline,
        "terms": terms,
        "reading": reading,
        "method": plain_words.method(terms),
        "credit_tiers": plain_words.credit_tiers(terms),
        "exclusions": sla.pipeline.exclusions.all(),
    }
    if reading is None:
        return context
    points, first = recent_points(sla, reading.date, days), terms.window_start(reading.date)
    return context | {
        "gauge": gauge(reading),
        "trend": trend_chart(sla, points),
        "latest_points": points[: -DAYS_AS_TEXT - 1 : -1],
        "days": days,
        "periods": PERIODS,
        "fields": Ledger(terms, first, reading.date, with_history=False).by_field(first, reading.date),
    }


urlpatterns = [
    path("", home, name="home"),
    path("customers/<slug:customer>/", dashboard, name="dashboard"),
    path("customers/<slug:customer>/pipelines/<slug:pipeline>/slas/<slug:sla>/", dashboard, name="sla"),
]
