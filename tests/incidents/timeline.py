"""Lets a test upload, wait, and look at what staff and the customer's contacts received."""

from datetime import timedelta

from django.utils.timezone import now

from monitoring.alerting.holds import end_due_holds
from monitoring.alerting.plan_alerts import review_missing_plans
from monitoring.models.alerts import Alert
from monitoring.models.incidents import Incident
from monitoring.models.pipelines import Pipeline
from monitoring.models.slas import Sla
from tests.factories import add_sla, audited, label, settle

ANNOUNCED, RESOLVED, WARNED = "Service level incident", "Incident resolved", "Early warning"


def established_sla(pipeline, **terms):
    """An SLA that is no longer new, so that a clear breach gets the short hold."""
    sla = add_sla(pipeline, **{"min_documents": 10, **terms})
    Sla.objects.filter(pk=sla.pk).update(created_at=now() - timedelta(days=60))
    return sla


def words(mail):
    return mail.get_body("plain").get_content()


class Timeline:
    def __init__(self, pipeline, clock, smtp, pagerduty, deliver):
        self.pipeline, self.clock, self.smtp, self.pager, self.deliver = (
            pipeline,
            clock,
            smtp,
            pagerduty,
            deliver,
        )

    def work(self):
        """One round of the background work."""
        for pipeline in Pipeline.objects.all():
            if not pipeline.state.up_to_date:
                settle(pipeline)
        end_due_holds()
        review_missing_plans()
        self.deliver()

    def wait(self, **time):
        self.clock.shift(timedelta(**time))
        self.work()

    def audit(self, right, total, pipeline=None):
        self.clock.shift(timedelta(seconds=1))
        ids = audited(pipeline or self.pipeline, now(), right, total)
        self.work()
        return ids

    def days(self, count, right, total, pipeline=None):
        for _ in range(count):
            self.clock.shift(timedelta(days=1))
            self.audit(right, total, pipeline)

    def relabel(self, ids, *, right):
        self.clock.shift(timedelta(seconds=1))
        label(self.pipeline, {id: {"total": "10.00" if right else "99.00"} for id in ids}, labelled_at=now())
        self.work()

    @property
    def incidents(self):
        return list(Incident.objects.filter(sla__pipeline=self.pipeline).order_by("id"))

    @property
    def states(self):
        return [incident.state for incident in self.incidents]

    @property
    def mail(self):
        return self.smtp.to("ops@acme.example")

    @property
    def labels(self):
        return [mail["Subject"].split(":")[0] for mail in self.mail]

    def alerts(self, kind):
        return list(Alert.objects.unresolved().filter(pipeline=self.pipeline, kind=kind))
