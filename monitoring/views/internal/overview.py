from collections import Counter
from datetime import timedelta

from django import forms
from django.conf import settings
from django.core.paginator import Paginator
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from accounts.access import STAFF, allow, principal
from monitoring.charts.trend import recent_points, trend_chart
from monitoring.models.alerts import Alert, Priority
from monitoring.scope import get_pipeline
from monitoring.views import roster
from monitoring.views.periods import PERIODS, chosen_days
from monitoring.views.standing import worst_first

CUSTOMERS_A_PAGE = 12
ALERTS_SHOWN = 6


class Search(forms.Form):
    q = forms.CharField(required=False, max_length=200)
    customer = forms.SlugField(required=False)


@allow(STAFF)
def overview(request: HttpRequest) -> HttpResponse:
    customers, search = principal(request).reach(), Search(request.GET)
    if not search.is_valid():
        customers = customers.none()
    elif slug := search.cleaned_data["customer"]:
        customers = customers.filter(slug=slug)
    elif words := search.cleaned_data["q"]:
        customers = customers.filter(Q(name__icontains=words) | Q(slug__icontains=words))
    ranking = roster.ranked(customers)
    page = Paginator(ranking, CUSTOMERS_A_PAGE).get_page(request.GET.get("page"))
    context = {
        "page": page,
        "customers": roster.in_full([row.id for row in page]),
        "filtered": search.has_changed(),
        "states": Counter(row.state for row in ranking),
        "alerts": Alert.objects.unresolved().aggregate(
            all=Count("id"), urgent=Count("id", filter=Q(priority=Priority.P1))
        ),
        "base_url": settings.BASE_URL,
    }
    return render(request, "staff/overview.html", context)


@allow(STAFF)
def pipeline_overview(request: HttpRequest, customer: str, pipeline: str) -> HttpResponse:
    shown, days = get_pipeline(request, customer, pipeline), chosen_days(request)
    standings = worst_first(shown.slas.select_related("current__terms"), shown.customer.today())
    chosen = next((s for s in standings if s.sla.slug == request.GET.get("sla")), next(iter(standings), None))
    context = {
        "pipeline": shown,
        "standings": standings,
        "standing": chosen,
        "alerts": Paginator(
            shown.alerts.unresolved().order_by("priority", "-opened_at", "id"), ALERTS_SHOWN
        ).page(1),
        "base_url": settings.BASE_URL,
        "days": days,
        "periods": PERIODS,
    }
    if chosen and chosen.reading:
        changes = shown.changes.filter(day__gt=chosen.reading.date - timedelta(days=days))
        points = recent_points(chosen.sla, chosen.reading.date, days)
        context["trend"] = trend_chart(chosen.sla, points, [(change.day, change.label) for change in changes])
    return render(request, "staff/pipeline.html", context)


urlpatterns = [
    path("", overview, name="overview"),
    path("customers/<slug:customer>/pipelines/<slug:pipeline>/", pipeline_overview, name="pipeline"),
]
