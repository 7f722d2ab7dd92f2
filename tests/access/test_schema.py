"""Requests that schemathesis makes up, valid and not, get no 500 and no reply outside the OpenAPI schema."""

import json
import re
import socket

import hypothesis
import pytest
import requests
import schemathesis
from django.db import transaction
from django.test import RequestFactory
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from accounts.api.schema import schema
from tests.access.table import ROUTES

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
SCHEMA = schemathesis.openapi.from_dict(json.loads(schema(RequestFactory().get("/")).content))
OPERATIONS = [found.ok() for found in SCHEMA.get_all_operations()]

pytestmark = [pytest.mark.django_db, pytest.mark.once]


@pytest.fixture(autouse=True)
def no_network(monkeypatch):
    """A made-up channel has a made-up address, which nothing may look up."""

    def unknown(*arguments, **options):
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", unknown)


def real_address(site, operation):
    """Made-up slugs and ids would get no further than a 404."""
    pattern = re.sub(r"{\w+}", "[^/]+", operation.path.replace("{id}", r"\d+"))
    addresses = (route.address(site.own).partition("?")[0] for route in ROUTES)
    return next(address for address in addresses if re.fullmatch(pattern, address))


@pytest.mark.parametrize("operation", OPERATIONS, ids=lambda operation: operation.label)
def test_replies_follow_the_schema(site, operation, pytestconfig):
    address = real_address(site, operation)

    @hypothesis.settings(
        max_examples=pytestconfig.getoption("fuzz"),
        suppress_health_check=list(hypothesis.HealthCheck),
        phases=[hypothesis.Phase.generate],
    )
    @hypothesis.given(operation.as_strategy() | operation.as_strategy(schemathesis.GenerationMode.NEGATIVE))
    def ask(case):
        parts = case.as_transport_kwargs(base_url="http://testserver") | {
            "url": f"http://testserver{address}"
        }
        request = requests.Request(**parts).prepare()
        with transaction.atomic():
            reply = site.client.generic(
                request.method,
                request.path_url,
                request.body or b"",
                request.headers.get("Content-Type", ""),
                headers=site.api_callers["admin"],
            )
            content = reply.getvalue()
            transaction.set_rollback(True)
        headers = {name: [value] for name, value in reply.headers.items()}
        response = schemathesis.Response(
            reply.status_code, headers, content, request, elapsed=0, verify=False
        )
        case.validate_response(response, checks=CHECKS)

    ask()
