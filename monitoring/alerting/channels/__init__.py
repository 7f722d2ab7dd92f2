"""One module for each service that Assay can tell."""

from monitoring.alerting.channels import alertmanager, mail, pagerduty, slack, webhook
from monitoring.alerting.channels.base import Service
from monitoring.models.outbox import Channel, ChannelKind

SERVICES: dict[str, Service] = {
    ChannelKind.PAGERDUTY: Service(pagerduty.send, batch=1, spacing=0.5, takes_digest=False),
    ChannelKind.SLACK: Service(slack.send, batch=40, spacing=1),
    ChannelKind.EMAIL: Service(mail.send, batch=100),
    ChannelKind.WEBHOOK: Service(webhook.send, batch=20),
    ChannelKind.ALERTMANAGER: Service(alertmanager.send, batch=100, takes_digest=False),
}


def service_of(channel: Channel | None) -> Service:
    return SERVICES[channel.kind if channel else ChannelKind.EMAIL]
