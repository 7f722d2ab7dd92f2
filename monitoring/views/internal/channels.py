import re
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.db.models import OuterRef, Subquery
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from accounts.access import ADMINS, STAFF, allow, principal
from accounts.views.forms import posted, refusals_on
from monitoring.alerting import setup
from monitoring.alerting.channels import SERVICES
from monitoring.models.alerts import Priority
from monitoring.models.outbox import Channel, ChannelKind, Message, MessageState
from monitoring.views.internal.alert_forms import customer_field

PRIORITIES = {
    Priority.P1: "P1: at once, and repeated until acknowledged",
    Priority.P2: "P2: once, for the daily triage",
    Priority.P3: "P3: the weekly digest",
}
# Each kind's own fields, with label, help, and whether a new channel needs it.
KIND_FIELDS: dict[str, dict[str, tuple[str, str, bool]]] = {
    ChannelKind.PAGERDUTY: {
        "secret": ("Integration key", "From an Events API v2 integration on the PagerDuty service.", True),
        "url": (
            "Events address",
            "For an account in the EU: https://events.eu.pagerduty.com/v2/enqueue",
            False,
        ),
    },
    ChannelKind.SLACK: {"url": ("Webhook address", "From Incoming Webhooks in your Slack app.", True)},
    ChannelKind.EMAIL: {},
    ChannelKind.WEBHOOK: {
        "url": ("Address", "It receives signed JSON, following Standard Webhooks.", True),
        "secret": ("Signing secret", "It starts with whsec_. A new channel without one is given one.", False),
    },
    ChannelKind.ALERTMANAGER: {
        "url": ("Address", "A user name and password in it are sent as basic auth.", True)
    },
}


class ChannelForm(forms.ModelForm):
    priorities = forms.MultipleChoiceField(widget=forms.CheckboxSelectMultiple)
    customer = customer_field("Every customer")
    addresses = forms.CharField(
        label="Recipients", widget=forms.Textarea({"rows": 3}), help_text="One to a line."
    )

    class Meta:
        model = Channel
        fields = ["name", "priorities", "customer", "enabled"]

    def __init__(self, data: Any, channel: Channel) -> None:
        initial = {
            "customer": channel.customer and channel.customer.slug,
            "addresses": "\n".join(channel.recipients),
        }
        super().__init__(data, instance=channel, initial=initial)
        offered = [
            item for item in PRIORITIES.items() if item[0] != "P3" or SERVICES[channel.kind].takes_digest
        ]
        self.fields["priorities"].choices = offered  # type: ignore[attr-defined]
        if channel.kind != ChannelKind.EMAIL:
            del self.fields["addresses"]
        for name, (label, help_text, needed) in KIND_FIELDS[channel.kind].items():
            self.fields[name] = forms.CharField(
                label=label,
                help_text="Stored encrypted. Leave it blank to keep it." if channel.pk else help_text,
                required=needed and not channel.pk,
                max_length=setup.MAX_URL,
                widget=forms.PasswordInput({"autocomplete": "new-password"}),
            )
        self.order_fields(["name", "addresses", *KIND_FIELDS[channel.kind]])


@allow(STAFF)
def channel_list(request: HttpRequest) -> HttpResponse:
    tried = Message.objects.filter(channel=OuterRef("pk"), attempts__gt=0).order_by("-id")
    channels = list(
        Channel.objects.select_related("customer").annotate(last=Subquery(tried.values("id")[:1]))
    )
    last = Message.objects.in_bulk([channel.last for channel in channels])
    covered = {
        p for channel in channels if channel.enabled and not channel.customer for p in channel.priorities
    }
    context = {
        "channels": [(channel, last.get(channel.last)) for channel in channels],
        "uncovered": [priority for priority in Priority.values if priority not in covered],
        "has_mail_server": bool(settings.EMAIL_URL),
        "kinds": ChannelKind.choices,
    }
    return render(request, "staff/alerts/channels.html", context)


@allow(ADMINS)
@never_cache
@sensitive_post_parameters("url", "secret")
def edit_channel(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    kind = request.GET.get("kind", ChannelKind.SLACK)
    if kind not in ChannelKind.values:
        raise Http404
    usual = [Priority.P1 if kind == ChannelKind.PAGERDUTY else Priority.P2]
    channel = Channel(kind=kind, priorities=usual) if pk is None else get_object_or_404(Channel, pk=pk)
    form = ChannelForm(posted(request), channel)
    if form.is_valid():
        given = form.cleaned_data
        channel.recipients = re.findall(r"[^\s,;]+", given.get("addresses", ""))
        with refusals_on(form):
            made = setup.save_channel(
                channel, principal(request), given.get("url", ""), given.get("secret", "")
            )
            if made:
                return render(
                    request, "staff/alerts/channel_secret.html", {"channel": channel, "secret": made}
                )
            messages.success(request, f"{channel} is saved. Send a test to be sure of it.")
            return redirect("channels")
    return render(request, "staff/alerts/channel.html", {"form": form, "channel": channel})


@allow(ADMINS)
@require_POST
def send_test(request: HttpRequest, pk: int) -> HttpResponse:
    message = setup.send_test(get_object_or_404(Channel, pk=pk), principal(request))
    if message.state == MessageState.SENT:
        messages.success(request, f"{message.channel} accepted the test.")
    else:
        messages.error(request, f"The test of {message.channel} failed. {message.remark}")
    return redirect("channels")


@allow(ADMINS)
@require_POST
def remove(request: HttpRequest, pk: int) -> HttpResponse:
    channel = get_object_or_404(Channel, pk=pk)
    setup.remove_channel(channel, principal(request))
    messages.success(request, f"{channel} is removed.")
    return redirect("channels")


urlpatterns = [
    path("channels/", channel_list, name="channels"),
    path("channels/new/", edit_channel, name="channel-new"),
    path("channels/<int:pk>/", edit_channel, name="channel-edit"),
    path("channels/<int:pk>/test/", send_test, name="channel-test"),
    path("channels/<int:pk>/remove/", remove, name="channel-remove"),
]
