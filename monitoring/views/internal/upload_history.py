"""Who sent what, what still waits, and undoing an upload."""

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path

from accounts.access import STAFF, allow, principal
from monitoring.ingest.pending import misnamed, waiting
from monitoring.ingest.records import Refused
from monitoring.ingest.undo import dependents, undo
from monitoring.scope import get_pipeline
from monitoring.views.internal.upload import UPLOADS


@allow(STAFF)
def uploads(request: HttpRequest, customer: str, pipeline: str) -> HttpResponse:
    found = get_pipeline(request, customer, pipeline)
    context = {
        "pipeline": found,
        "page": Paginator(found.uploads.order_by("-id"), 50).get_page(request.GET.get("page")),
        "unfinished": found.uploads.filter(finished=False, undone_at=None).order_by("id")[:5],
        "waiting": Paginator(waiting(found).order_by("id"), 20).page(1),
        "misnamed": Paginator(misnamed(found).order_by("id"), 10).page(1),
    }
    return render(request, "staff/uploads/history.html", context)


class UndoForm(forms.Form):
    reason = forms.CharField(
        required=False,
        max_length=2000,
        help_text="It goes into the change log. Undoing audited predictions needs one, and an admin.",
    )
    with_dependents = forms.BooleanField(required=False, label="Undo these later uploads too")


@allow(STAFF)
def undo_upload(request: HttpRequest, customer: str, pipeline: str, pk: int) -> HttpResponse:
    found = get_pipeline(request, customer, pipeline)
    upload = get_object_or_404(found.uploads, pk=pk)
    form = UndoForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            undo(upload, principal(request), **form.cleaned_data)
        except Refused as refusal:
            form.add_error(None, refusal.detail)
        else:
            messages.success(request, f"Upload {upload.pk} is undone. The figures follow in a moment.")
            return redirect("uploads", customer, pipeline)
    later = list(dependents(upload))
    if not later:
        del form.fields["with_dependents"]
    context = {
        "pipeline": found,
        "upload": upload,
        "affected": [upload, *later],
        "later": later,
        "form": form,
    }
    return render(request, "staff/uploads/undo.html", context)


urlpatterns = [
    path(UPLOADS, uploads, name="uploads"),
    path(UPLOADS + "<int:pk>/undo/", undo_upload, name="upload-undo"),
]
