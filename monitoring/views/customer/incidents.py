from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path

from accounts.access import VIEWERS, allow, get_customer
from monitoring.models.incidents import Incident


@allow(VIEWERS)
def incident_list(request: HttpRequest, customer: str) -> HttpResponse:
    owner = get_customer(request, customer)
    past = Incident.objects.shown_to(owner).exclude(resolved_at=None)
    context = {"customer": owner, "page": Paginator(past, 25).get_page(request.GET.get("page"))}
    return render(request, "customer/incidents.html", context)


@allow(VIEWERS)
def incident_page(request: HttpRequest, customer: str, pk: int) -> HttpResponse:
    owner = get_customer(request, customer)
    incident = get_object_or_404(Incident.objects.shown_to(owner), pk=pk)
    return render(request, "customer/incident.html", {"customer": owner, "incident": incident})


urlpatterns = [
    path("customers/<slug:customer>/incidents/", incident_list, name="incidents"),
    path("customers/<slug:customer>/incidents/<int:pk>/", incident_page, name="incident"),
]
