from django import forms
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from accounts.access import STAFF, allow
from accounts.changelog import LogFilter
from accounts.models import Customer, LogEntry


@allow(STAFF)
def change_log(request: HttpRequest) -> HttpResponse:
    search = LogFilter(request.GET, LogEntry.objects.select_related("customer").order_by("-id"))
    customers = Customer.objects.order_by("name").values_list("slug", "name")
    kinds = sorted(
        {action.split(".")[0] for action in LogEntry.objects.values_list("action", flat=True).distinct()}
    )
    search.form.fields["customer"].widget = forms.Select(choices=[("", "All"), *customers])
    search.form.fields["action"].widget = forms.Select(
        choices=[("", "All"), *((f"{kind}.", kind) for kind in kinds)]
    )
    page = Paginator(search.qs, 50).get_page(request.GET.get("page"))
    return render(request, "accounts/change_log.html", {"form": search.form, "page": page})


urlpatterns = [path("change-log/", change_log, name="change-log")]
