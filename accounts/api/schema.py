"""The OpenAPI schema, and the replies that every endpoint shares."""

import re
from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.http import require_safe

from accounts.access import public

PROBLEM = {
    "type": "object",
    "required": ["detail"],
    "properties": {
        "detail": {"type": "string", "description": "What went wrong, in words."},
        "errors": {
            "type": "array",
            "items": {
                "type": "object",
                "required": ["message"],
                "properties": {
                    "row": {"type": "integer", "nullable": True},
                    "field": {"type": "string", "nullable": True},
                    "message": {"type": "string"},
                },
            },
        },
    },
}
SHARED_REPLIES = {
    "400": "The query or the body is not valid. Nothing was changed.",
    "401": "The token is missing, unknown, expired or revoked.",
    "403": "The token's role may not do this.",
    "404": "There is no such thing, or it is another customer's.",
    "413": "The body is too large.",
    "415": "The body's content type is not one that this endpoint reads.",
    "429": "Too many requests. The Retry-After header gives the seconds to wait.",
}


def add_shared_replies(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    """A drf-spectacular postprocessing hook."""
    result["components"].setdefault("schemas", {})["Problem"] = PROBLEM
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for operations in result["paths"].values():
        for operation in operations.values():
            shared = {
                code: {"description": text, "content": content} for code, text in SHARED_REPLIES.items()
            }
            operation["responses"] = dict(sorted((shared | operation["responses"]).items()))
    return result


def group_by_subject(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    """Another such hook. By default nearly everything would be listed under “customers”."""
    for address, operations in result["paths"].items():
        subject = re.sub(r"^/api/v1/(customers/{\w+}/(?=.))?(pipelines/{\w+}/(?=.))?", "", address).split(
            "/"
        )[0]
        for operation in operations.values():
            operation["tags"] = [subject]
    return result


@cache
def _rendered() -> bytes:
    # Imported here, as few processes are ever asked for the schema.
    from drf_spectacular.generators import SchemaGenerator
    from drf_spectacular.renderers import OpenApiJsonRenderer

    return OpenApiJsonRenderer().render(SchemaGenerator().get_schema(public=True), renderer_context={})


# Both are public: they are the same for every installation, and tools fetch them without a token.
@public
@require_safe
def schema(request: HttpRequest) -> HttpResponse:
    return HttpResponse(_rendered(), content_type="application/json")


@public
@require_safe
def reference(request: HttpRequest) -> HttpResponse:
    return render(request, "accounts/api_reference.html")


urlpatterns = [path("schema/", schema, name="api-schema"), path("docs/", reference, name="api-docs")]
