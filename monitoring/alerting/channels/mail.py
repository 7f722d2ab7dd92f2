"""E-mail, to customers and to staff."""

import smtplib
from urllib.parse import urlsplit

from django.conf import settings
from django.core.mail import EmailMultiAlternatives, get_connection
from django.core.mail.backends.smtp import EmailBackend as SmtpBackend
from django.core.mail.message import sanitize_address
from django.urls import reverse

from monitoring.alerting.channels.base import Rejected, TryLater, cut, headline
from monitoring.alerting.letters import AMBER, GREEN, RED, Letter
from monitoring.models.alerts import AlertState, Priority
from monitoring.models.outbox import Action, Message

Refusals = dict[str, tuple[int, bytes]]


def alert_letter(batch: list[Message]) -> Letter:
    first = batch[0]
    priority = min(message.facts["priority"] for message in batch)
    resolved = first.action == Action.RESOLVE
    filters = {name: first.facts[name] or "" for name in ("customer", "pipeline")}
    queue = reverse("alerts", query=filters | ({"state": AlertState.RESOLVED} if resolved else {}))
    reason = "its admins, because no channel takes this priority or a channel did not answer"
    return Letter(
        label="Resolved" if resolved else f"{priority} alert",
        headline=first.facts["place"],
        paragraphs=[message.facts["summary"] for message in batch],
        sections=[],
        action="Open the alert" if len(batch) == 1 else "Open the alerts",
        path=reverse("alert", args=[first.alert_id]) if len(batch) == 1 else queue,
        footer=f"Assay sent this to {f'the channel “{first.channel}”' if first.channel else reason}.",
        colour=GREEN if resolved else RED if priority == Priority.P1 else AMBER,
    )


def compose(batch: list[Message]) -> EmailMultiAlternatives:
    first = batch[0]
    words = first if first.action == Action.NOTE else alert_letter(batch)
    mail = EmailMultiAlternatives(
        cut(" ".join(headline(batch).split()), 250),
        words.text,
        to=first.recipients,
        headers={
            # The same on a retry, so that a mailbox can drop a second copy.
            "Message-ID": f"<{first.batch}@{urlsplit(settings.BASE_URL).hostname}>",
            "Auto-Submitted": "auto-generated",
        },
    )
    if words.html:
        mail.attach_alternative(words.html, "text/html")
    for attachment in first.attachments.all():
        mail.attach(attachment.name, bytes(attachment.content), attachment.media_type)
    return mail


def send(batch: list[Message]) -> None:
    first = batch[0]
    if not first.recipients:
        raise Rejected("It has no recipient.")
    mail = compose(batch)
    waiting = {sanitize_address(to, "utf-8"): to for to in first.recipients if to not in first.reached}
    refused = _hand_over(mail, list(waiting))
    for message in batch:
        message.reached = [
            *message.reached,
            *(to for address, to in waiting.items() if address not in refused),
        ]
    if refused:
        reason = "The mail server refused " + ", ".join(f"{to} ({code})" for to, (code, _) in refused.items())
        raise (TryLater if any(code < 500 for code, _ in refused.values()) else Rejected)(f"{reason}.")


def _hand_over(mail: EmailMultiAlternatives, addresses: list[str]) -> Refusals:
    backend = get_connection()
    if not isinstance(backend, SmtpBackend):
        backend.send_messages([mail])
        return {}
    try:
        backend.open()
        assert backend.connection
        # Django's own call hides it when only some of the recipients are refused.
        sender = sanitize_address(mail.from_email, "utf-8")
        content = mail.message().as_bytes(linesep="\r\n")  # type: ignore[call-arg]
        return backend.connection.sendmail(sender, addresses, content)
    except smtplib.SMTPRecipientsRefused as error:
        # A server that hangs up with 421 has taken the mail for nobody.
        return {to: error.recipients.get(to, (421, b"")) for to in addresses}
    except smtplib.SMTPResponseException as error:
        final = isinstance(error, smtplib.SMTPDataError) and error.smtp_code >= 500
        raise (Rejected if final else TryLater)(f"The mail server answered {error.smtp_code}.") from None
    except OSError as error:
        raise TryLater(f"Could not reach the mail server: {error}") from None
    finally:
        backend.fail_silently = True
        backend.close()
