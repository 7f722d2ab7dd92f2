"""A customer with one of everything. Their words hold their own name, and what is for staff alone holds INTERNAL."""

from datetime import timedelta
from types import SimpleNamespace

from accounts.customers import create_customer
from accounts.invitations import invite
from accounts.tokens import create_token
from accounts.users import create_user
from monitoring.alerting.incidents import add_note, post_update, publish_plan
from monitoring.audits.disputes import raise_dispute, report
from monitoring.contracts.exclusions import add_exclusion
from monitoring.contracts.pipelines import create_pipeline
from monitoring.models.incidents import Incident, Notice
from monitoring.models.uploads import Upload
from reports.statements import issue_now
from tests.factories import NOON, TODAY, add_sla, audited, days_ago, label, predict, prediction, settle

INTERNAL = "backstage"
STAFF = f"{INTERNAL}@vendor.example"


def furnish(name):
    customer = create_customer(STAFF, slug=name, name=name.title(), contacts=[f"ops@{name}.example"])
    pipeline = create_pipeline(customer, f"{name}-invoices", f"{name} invoices", actor=STAFF)
    sla = add_sla(pipeline, f"{name}-accuracy", name=f"{name} accuracy", min_documents=5)
    internal_sla = add_sla(pipeline, INTERNAL, "0.99", name=INTERNAL, internal=True, min_documents=5)
    exclusion = add_exclusion(pipeline, actor=STAFF, reason=f"{name} handwriting", document_class="note")
    for day in (days_ago(30), days_ago(1)):
        audited(pipeline, day, 10, 30, features={"pages": 1}, model_version=INTERNAL)
    document, undisputed = f"{name}-document", f"{name}-undisputed"
    for id in (document, undisputed):
        predict(pipeline, [prediction(id, days_ago(1), {"total": f"{name} predicted"})])
        label(pipeline, {id: {"total": f"{name} audited"}}, reviewer=STAFF)
    change = pipeline.changes.create(day=TODAY, kind="prompt", description=INTERNAL, author=STAFF)
    settle(pipeline)

    incident = Incident.objects.get(sla=sla)
    step = {"action": f"{name} step", "owner": "Support", "due_on": TODAY + timedelta(7), "done": False}
    publish_plan(incident, f"{name} plan", [step], actor=STAFF)
    post_update(incident, f"{name} update", state="identified", actor=STAFF)
    add_note(incident, INTERNAL, actor=STAFF)
    report(pipeline, document, "total", f"{name} reported", actor=name)
    dispute = raise_dispute(pipeline, document, "total", f"{name} claimed", f"{name} reason", actor=name)
    settle(pipeline)
    user = create_user(STAFF, f"invited-{customer.pk}@customer.example", "customer", [customer])

    return SimpleNamespace(
        customer=customer,
        pipeline=pipeline,
        sla=sla,
        internal_sla=internal_sla,
        exclusion=exclusion,
        document=document,
        undisputed=undisputed,
        change=change,
        quality_rule=pipeline.quality_rules.create(feature=INTERNAL, minimum=0),
        incident=incident,
        notice=Notice.objects.filter(sla=sla).earliest("id"),
        alert=pipeline.alerts.filter(sla=internal_sla).earliest("id"),
        silence=pipeline.silences.create(author=STAFF, reason=INTERNAL, ends_at=NOON + timedelta(1)),
        channel=customer.channels.create(name=INTERNAL, kind="email", recipients=[STAFF], priorities=["P1"]),
        message=customer.messages.earliest("id"),
        upload=Upload.objects.filter(pipeline=pipeline).latest("id"),
        dispute=dispute,
        statement=issue_now(customer)[0],
        user=user,
        invitation_key=invite(STAFF, user).url.partition("key=")[2],
        token=create_token(STAFF, name, "ingest", customer)[0],
    )
