from django.contrib import messages
from django.core.exceptions import ValidationError
from django.core.paginator import Paginator
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path

from accounts.access import STAFF, allow, principal
from accounts.views.forms import posted, refusals_on
from monitoring.alerting import holds, incidents, notices
from monitoring.models.alerts import Alert, AlertKind
from monitoring.models.incidents import Incident, Notice
from monitoring.views.internal import incident_forms as forms


def get_incident(request: HttpRequest, pk: int) -> Incident:
    reachable = Incident.objects.filter(sla__pipeline__customer__in=principal(request).reach())
    return get_object_or_404(reachable.with_context(), pk=pk)


def breach_alert(incident: Incident) -> Alert | None:
    """The alert that paged staff as the incident opened. It has the diagnosis."""
    earlier = incident.sla.alerts.filter(kind=AlertKind.SLA_BREACHED, opened_at__lte=incident.noticed_at)
    return earlier.order_by("id").last()


@allow(STAFF)
def incident_list(request: HttpRequest) -> HttpResponse:
    ordered = Incident.objects.with_context().order_by(F("resolved_at").desc(nulls_first=True), "opened_at")
    context = {
        "page": Paginator(ordered.prefetch_related("steps"), 50).get_page(request.GET.get("page")),
        "waiting": Notice.objects.waiting().select_related("sla__pipeline__customer", "message")[:50],
    }
    return render(request, "staff/incidents.html", context)


@allow(STAFF)
def incident_page(request: HttpRequest, pk: int) -> HttpResponse:
    incident, actor, action = get_incident(request, pk), principal(request), request.POST.get("do")
    update = forms.UpdateForm(
        request.POST if action in ("post", "preview") else None, initial={"state": incident.state}
    )
    if not incident.is_open:
        del update.fields["state"]
    note = forms.NoteForm(request.POST if action == "note" else None)
    withdrawal = forms.WithdrawalForm(request.POST if action == "withdraw" else None)
    context = {"incident": incident, "update_form": update, "note_form": note, "withdrawal_form": withdrawal}

    done = ""
    if update.is_valid() and action == "preview":
        given = update.cleaned_data
        draft = incidents.draft_update(get_incident(request, pk), given["text"], given.get("state", ""))
        context |= {"draft": draft, "letter": incidents.preview_mail(draft)}
    elif update.is_valid():
        with refusals_on(update):
            incidents.post_update(incident, **update.cleaned_data, actor=actor)
            done = "The update is on the customer's timeline."
    elif note.is_valid():
        incidents.add_note(incident, note.cleaned_data["note"], actor=actor)
        done = "The note is saved, for staff only."
    elif withdrawal.is_valid():
        with refusals_on(withdrawal):
            incidents.withdraw(incident, withdrawal.cleaned_data["reason"], actor=actor)
            done = "The incident is withdrawn."
    if done:
        messages.success(request, done)
        return redirect("staff-incident", pk)
    mail = incident.notices.select_related("message")
    return render(request, "staff/incident.html", {**context, "mail": mail, "alert": breach_alert(incident)})


@allow(STAFF)
def plan_page(request: HttpRequest, pk: int) -> HttpResponse:
    incident = get_incident(request, pk)
    form = forms.PlanForm(posted(request), initial={"summary": incident.plan_summary})
    current = list(incident.steps.values(*forms.StepForm.Meta.fields))
    steps = forms.StepForms(posted(request), initial=current, prefix="steps")
    if form.is_valid() and steps.is_valid():
        kept = [step for step in steps.cleaned_data if step and not step.pop("DELETE")]
        with refusals_on(form):
            incidents.publish_plan(incident, steps=kept, **form.cleaned_data, actor=principal(request))
            messages.success(request, "The plan is published.")
            return redirect("staff-incident", pk)
    context = {"incident": incident, "form": form, "steps": steps, "alert": breach_alert(incident)}
    return render(request, "staff/incident_plan.html", context)


@allow(STAFF)
def notice_page(request: HttpRequest, pk: int) -> HttpResponse:
    actor, action = principal(request), request.POST.get("do")
    notice = get_object_or_404(Notice, pk=pk, sla__pipeline__customer__in=actor.reach())
    form = forms.CancellationForm(request.POST if action == "cancel" else None)
    if action == "send" or form.is_valid():
        try:
            if action == "send":
                holds.send_now(notice, actor=actor)
            else:
                notices.cancel(notice, form.cleaned_data["reason"], actor=actor)
        except ValidationError as refusal:
            messages.error(request, refusal.messages[0])
        return redirect("staff-notice", pk)
    subject, text = holds.mail_of(notice)
    context = {
        "notice": notice,
        "recipient": notice.sla.pipeline.customer,
        "subject": subject,
        "text": text,
        "objection": holds.objection(notice) if notice.is_waiting else None,
        "form": form,
    }
    return render(request, "staff/notice.html", context)


urlpatterns = [
    path("incidents/", incident_list, name="staff-incidents"),
    path("incidents/<int:pk>/", incident_page, name="staff-incident"),
    path("incidents/<int:pk>/plan/", plan_page, name="staff-incident-plan"),
    path("incidents/mail/<int:pk>/", notice_page, name="staff-notice"),
]
