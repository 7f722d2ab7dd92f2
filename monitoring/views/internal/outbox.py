from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from accounts.access import STAFF, allow, principal
from accounts.views.forms import posted, refusals_on
from monitoring.alerting import outbox, resending
from monitoring.alerting.queue import MessageFilter
from monitoring.models.outbox import Message

TABS = {"": "All", "queued": "Waiting", "unsent": "Unsent", "failed": "Failed", "sent": "Sent"}


class CancelForm(forms.Form):
    reason = forms.CharField(max_length=2000)


@allow(STAFF)
def delivery_log(request: HttpRequest) -> HttpResponse:
    rows = (
        Message.objects.select_related("channel", "customer").defer("text", "html", "facts").order_by("-id")
    )
    found = MessageFilter(request.GET, rows)
    context = {
        "page": Paginator(found.qs if found.is_valid() else rows.none(), 50).get_page(
            request.GET.get("page")
        ),
        "tabs": TABS,
        "state": request.GET.get("state", ""),
        "is_filtered": bool(request.GET.keys() & {"alert", "channel", "customer"}),
        "unsent": outbox.unsent().count(),
        "has_mail_server": bool(settings.EMAIL_URL),
    }
    return render(request, "staff/alerts/outbox.html", context)


@allow(STAFF)
def message_page(request: HttpRequest, pk: int) -> HttpResponse:
    message = get_object_or_404(Message.objects.select_related("channel", "customer", "alert"), pk=pk)
    form = CancelForm(posted(request))
    if form.is_valid():
        with refusals_on(form):
            resending.cancel(message, principal(request), form.cleaned_data["reason"])
            messages.success(request, "The message is cancelled.")
            return redirect("message", pk)
    context = {
        "item": message,
        "attachments": message.attachments.values_list("name", flat=True),
        "objection": resending.objection(message),
        "cancel_form": form if message.state in outbox.NOT_GONE or form.errors else None,
    }
    return render(request, "staff/alerts/message.html", context)


@allow(STAFF)
@require_POST
def resend(request: HttpRequest, pk: int) -> HttpResponse:
    try:
        pk = resending.resend(get_object_or_404(Message, pk=pk), principal(request)).pk
        messages.success(request, "The message is on its way.")
    except ValidationError as refusal:
        messages.error(request, " ".join(refusal.messages))
    return redirect("message", pk)


urlpatterns = [
    path("outbox/", delivery_log, name="outbox"),
    path("outbox/<int:pk>/", message_page, name="message"),
    path("outbox/<int:pk>/resend/", resend, name="message-resend"),
]
