"""The upload page. The browser keeps the file and sends it for each step, so no copy stays on the server."""

import re
from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.utils.http import content_disposition_header

from accounts.access import STAFF, allow, principal
from monitoring.ingest import blank_files
from monitoring.ingest.columns import IGNORE
from monitoring.ingest.forms import OptionsForm, check_mapping
from monitoring.ingest.options import PREDICTIONS, REQUEST_LIMITS
from monitoring.ingest.records import Refused, RowError
from monitoring.ingest.rehearsal import rehearse
from monitoring.ingest.settings import change_settings, describe
from monitoring.ingest.source import Source, check_size
from monitoring.ingest.store import store
from monitoring.ingest.suggest import Column, suggest, target_of
from monitoring.ingest.uploading import read_whole, request_options, store_request
from monitoring.models.pipelines import Pipeline
from monitoring.models.uploads import Kind
from monitoring.scope import get_pipeline

PREDICTION_ROLES = {
    "id": "Document id",
    "timestamp": "Time",
    "fields.value": "A field's value",
    "fields.confidence": "A field's confidence",
    "fields.routed": "A field went to review",
    "fields.probability": "Probability of the positive class",
    "fields.truth": "A field's true value",
    "features": "A feature",
    "document_class": "Document class",
    "model_version": "Model version",
    "latency_ms": "Latency in ms",
    "error": "Processing failed",
    "url": "Link to the document",
    IGNORE: "Leave out",
}
LABEL_ROLES = {
    "id": "Document id",
    "fields.value": "A field's true value",
    "field": "Field name",
    "value": "The named field's value",
    "absent": "Mark for “no such value”",
    "labelled_at": "Time of labelling",
    "reviewer": "Reviewer",
    "inclusion_probability": "Chance of being audited",
    "source": "Source of the correction",
    IGNORE: "Leave out",
}

ENCODINGS = {
    "": "UTF-8, or as the file says",
    "windows-1252": "Windows: Americas, western Europe",
    "windows-1250": "Windows: central Europe",
    "windows-1251": "Windows: Cyrillic",
    "windows-1253": "Windows: Greek",
    "windows-1254": "Windows: Turkish",
    "windows-1255": "Windows: Hebrew",
    "windows-1256": "Windows: Arabic",
    "windows-1257": "Windows: Baltic",
    "shift_jis": "Windows: Japanese",
    "gbk": "Windows: simplified Chinese",
    "big5": "Windows: traditional Chinese",
    "euc-kr": "Windows: Korean",
    "macintosh": "Mac: western",
    "utf-16le": "UTF-16",
}
# A refusal's closing advice on which option to give. Here the option itself is shown.
_ADVICE = re.compile(rf"(?<=\.) (?:(?!\. ).)*(?:\b(?:{'|'.join(OptionsForm.base_fields)})=|a mapping like).*")


class UploadForm(OptionsForm):
    kind = forms.ChoiceField(
        label="The file holds", choices=Kind, initial=Kind.LABELS, widget=forms.RadioSelect
    )
    file = forms.FileField(allow_empty_file=True)
    encoding = forms.ChoiceField(
        choices=ENCODINGS, required=False, help_text="Excel saves a plain CSV as Windows does in its region."
    )  # type: ignore[assignment]
    dry_run = forms.BooleanField(required=False, disabled=True)  # type: ignore[assignment]
    replace = forms.BooleanField(label="Replace stored predictions that differ", required=False)  # type: ignore[assignment]
    remember_blank = forms.BooleanField(label="Remember this for the pipeline", required=False)
    field_order = ["encoding", "blank", "remember_blank"]

    def options(self, refusal: Refused | None) -> tuple[list[Any], list[Any]]:
        """Those that a refusal asks for or that have been answered, and the rest."""
        said = f"{refusal.detail} {' '.join(error.message for error in refusal.errors)}" if refusal else ""
        asked = {
            name for name in self.fields if f" {name}=" in said or self.data.get(name) or name in self.errors
        }
        asked |= (
            {"on_error"}
            if said.startswith("Nothing was stored") and not asked & {"blank", "replace"}
            else set()
        )
        asked |= {"remember_blank"} if "blank" in asked else set()
        asked |= {"reason"} if "give a reason" in said else set()
        names = [name for name in self.fields if name not in ("kind", "file", "mapping", "dry_run")]
        return [self[n] for n in names if n in asked], [self[n] for n in names if n not in asked]


@allow(STAFF)
def upload(request: HttpRequest, customer: str, pipeline: str) -> HttpResponse:
    found = get_pipeline(request, customer, pipeline)
    context: dict[str, Any] = {
        "pipeline": found,
        "templates": blank_files.TEMPLATES,
        "limits": REQUEST_LIMITS,
    }
    refusal = None
    if request.method != "POST":
        kind = request.GET.get("kind") or (Kind.LABELS if found.state.predictions else Kind.PREDICTIONS)
        form = UploadForm(initial={"kind": kind})
    elif (form := UploadForm(request.POST, request.FILES)).is_valid():
        try:
            if imported := _take_step(request, found, form.cleaned_data, context):
                return imported
        except Refused as refused:
            refusal = refused
    context["asked"], context["others"] = form.options(refusal)
    if refusal:
        context["refusal"] = _without_advice(refusal)
    template = "_upload_result.html" if "X-Fragment" in request.headers else "upload.html"
    return render(request, f"staff/uploads/{template}", context | {"form": form})


def _without_advice(refusal: Refused) -> Refused:
    errors = [RowError(error.row, error.field, _ADVICE.sub("", error.message)) for error in refusal.errors]
    return Refused(_ADVICE.sub("", refusal.detail.removeprefix("Nothing was stored: ")), errors)


def _take_step(
    request: HttpRequest, pipeline: Pipeline, given: dict[str, Any], context: dict[str, Any]
) -> HttpResponse | None:
    kind, file, sender = given["kind"], given["file"], principal(request)
    check_size(file.size, REQUEST_LIMITS)
    source = Source(file.read(), file.name)
    context["roles"] = PREDICTION_ROLES if kind == PREDICTIONS else LABEL_ROLES
    context["columns"] = columns = suggest(source, request_options(pipeline, kind, given))
    given["mapping"] = _confirmed(request, columns)
    batch = read_whole(source, request_options(pipeline, kind, given), given["on_error"] == "skip")
    asked = store_request(sender, file.name, given)
    if (step := request.POST.get("step")) != "import":
        context["rehearsal"] = rehearse(pipeline, kind, batch, asked, insist=step == "figures")
        return None
    receipt = store(pipeline, kind, batch, asked)
    assert receipt.upload
    if given["remember_blank"] and given["blank"]:
        change_settings(pipeline, sender, blank=given["blank"])
    messages.success(request, f"Imported {file.name}: {pipeline.uploads.get(pk=receipt.upload).result}.")
    history = redirect("uploads", pipeline.customer.slug, pipeline.slug)
    return HttpResponse(headers={"X-Next": history.url}) if "X-Fragment" in request.headers else history


def _confirmed(request: HttpRequest, columns: list[Column]) -> dict[str, str]:
    """Puts the person's choices in place of the suggestions, and gives those that are news to the pipeline."""
    for index, column in enumerate(columns):
        if request.POST.get(f"column-{index}", "").split() == column.header.split():
            name = request.POST.get(f"name-{index}", "").strip() or column.name
            column.target = target_of(request.POST.get(f"role-{index}", IGNORE), name)
    # With one field, a confidence or a true value can only be that field's.
    if len(fields := [column.name for column in columns if column.role == "fields.value"]) == 1:
        for column in columns:
            if column.role.startswith("fields.") and column.target != column.usual:
                column.target = target_of(column.role, fields[0])
    mapping = {column.header: column.target for column in columns if column.target != column.usual}
    try:
        check_mapping(mapping)
    except forms.ValidationError as error:
        raise Refused("A column's name is too long, or holds a control character.") from error
    return mapping


@allow(STAFF)
def template(request: HttpRequest, customer: str, pipeline: str) -> HttpResponse:
    known = describe(get_pipeline(request, customer, pipeline))
    name = request.GET.get("name", "labels-wide")
    if name not in blank_files.TEMPLATES:
        raise Http404
    header = blank_files.header_of(name, known["fields"], known["features"])
    if request.GET.get("as") == "csv":
        content, ending, media_type = blank_files.as_csv(header), "csv", "text/csv; charset=utf-8"
    else:
        media_type = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
        content, ending = blank_files.as_xlsx(header), "xlsx"
    disposition = content_disposition_header(True, f"{pipeline}-{name}.{ending}")
    return HttpResponse(content, media_type, headers={"Content-Disposition": disposition})


UPLOADS = "customers/<slug:customer>/pipelines/<slug:pipeline>/uploads/"
urlpatterns = [
    path(UPLOADS + "new/", upload, name="upload"),
    path(UPLOADS + "template/", template, name="upload-template"),
]
