from base64 import b64encode

import pytest

from accounts.api.customers import CustomerList
from accounts.models import Customer

CUSTOMERS = "/api/v1/customers/"


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (rb'{"slug": "a", "name": "A", "extra": {"deep": ["\u0000"]}}', 400, "NUL"),
        (rb'{"slug": "a", "name": "\ud800"}', 400, "surrogate"),
        (b'{"slug": "a", "name": 1e999}', 400, "infinite"),
        (b'{"slug": "a", "name": NaN}', 400, "JSON parse error"),
        (b'{"slug": "a", "name": ' + b"9" * 5000 + b"}", 400, "JSON parse error"),
        (b'{"slug": "a", "name": "\xff"}', 400, "JSON parse error"),
        (b"[" * 100_000, 400, "nested"),
        (b"[]", 400, "Expected a dictionary"),
        (b" " * 3_000_000, 413, "at most 2,621,440 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_body_is_refused_with_its_cause(api, body, status, cause):
    reply = api().post(CUSTOMERS, body, content_type="application/json")
    assert reply.status_code == status
    assert cause in reply.json()["detail"]


def test_text_that_only_spells_a_nul_escape_is_kept(api):
    assert api().post(CUSTOMERS, {"slug": "a", "name": r"\u0000"}).json()["name"] == r"\u0000"


@pytest.mark.parametrize("cursor", [b"p=abc", b"p=%00", b"o=x", b"\xff"])
def test_a_bad_cursor_is_refused(api, cursor):
    reply = api().get(CUSTOMERS, {"cursor": b64encode(cursor).decode()})
    assert (reply.status_code, reply.json()["errors"][0]["field"]) == (400, "cursor")


def test_next_leads_through_a_long_list(api):
    Customer.objects.bulk_create(Customer(slug=f"c{n}", name="C") for n in range(101))
    last = api().get(api().get(CUSTOMERS).json()["next"]).json()
    assert ([row["slug"] for row in last["results"]], last["next"]) == (["c100"], None)


@pytest.mark.parametrize(
    "address", ["/api/", "/api/v2/customers/", "/api/v1/customers/no such/", f"/api/v1/users/{10**30}/"]
)
def test_an_unknown_address_answers_in_json(api, address):
    reply = api().get(address, headers={"Accept": "text/html"})
    assert (reply.status_code, reply.json()) == (404, {"detail": "Not found."})


def test_a_post_without_the_last_slash_is_not_turned_into_a_get(api):
    reply = api().post(CUSTOMERS.rstrip("/"), {"slug": "a", "name": "A"})
    assert (reply.status_code, reply.json()["detail"]) == (404, f"Not found. Did you mean {CUSTOMERS}?")


def test_a_crash_answers_in_json_and_tells_nothing(api, monkeypatch):
    monkeypatch.setattr(CustomerList, "get_queryset", lambda view: {}["a secret"])
    client = api()
    client.raise_request_exception = False
    reply = client.get(CUSTOMERS)
    assert (reply.status_code, reply.json()) == (500, {"detail": "Internal server error."})


def test_nul_in_a_query_or_a_form_is_refused(api, client):
    assert "NUL" in api().get("/api/v1/change-log/?actor=%00").json()["detail"]
    assert client.get("/accounts/invitation/?key=%00").status_code == 400
    assert client.post("/accounts/login/", "next=%00", "application/x-www-form-urlencoded").status_code == 400


def test_a_session_is_no_credential_for_the_api(signed_in):
    reply = signed_in().get(CUSTOMERS)
    assert (reply.status_code, reply["WWW-Authenticate"]) == (401, "Bearer")


def test_the_schema_gives_every_endpoint_the_shared_replies_and_a_token(client):
    paths = client.get("/api/v1/schema/").json()["paths"]
    assert CUSTOMERS in paths
    for path, operations in paths.items():
        for operation in operations.values():
            assert {"400", "401", "403", "404", "413", "415", "429"} < set(operation["responses"]), path
            assert {} not in operation["security"], path
