from datetime import timedelta

import pytest

from accounts.models import Customer, LogEntry
from tests.accounts.helpers import logged

CUSTOMERS = "/api/v1/customers/"
FORM = "/staff/customers/acme/settings/"


def test_only_a_slug_and_a_name_are_needed(api):
    reply = api().post(CUSTOMERS, {"slug": "acme", "name": "Acme"})
    assert reply.status_code == 201
    assert (reply.json()["timezone"], reply.json()["contacts"]) == ("UTC", [])
    assert logged() == ["customer.created"]


def test_a_contact_is_kept_once(api):
    body = {"slug": "acme", "name": "Acme", "contacts": ["Ops@acme.example", " ops@acme.example"]}
    assert api().post(CUSTOMERS, body).json()["contacts"] == ["ops@acme.example"]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("timezone", "Mars/Olympus"),
        ("timezone", "../../etc/passwd"),
        ("timezone", "Europe"),
        ("timezone", "localtime"),
        ("contacts", ["not an address"]),
        ("contacts", ["a@acme.example\nBcc: b@acme.example"]),
        ("contacts", "a@acme.example"),
        ("contacts", [f"{n}@acme.example" for n in range(51)]),
        ("name", "Two\nlines"),
        ("slug", "with space"),
        ("slug", "other"),
    ],
)
def test_a_bad_value_is_refused_by_name(api, outsider, field, value):
    reply = api().post(CUSTOMERS, {"slug": "acme", "name": "Acme", field: value})
    assert (reply.status_code, reply.json()["errors"][0]["field"]) == (400, field)
    assert Customer.objects.count() == 1


def test_a_customer_token_lists_its_own_customer_alone(api, customer, outsider):
    assert [row["slug"] for row in api("customer", customer).get(CUSTOMERS).json()["results"]] == ["acme"]


def test_a_reviewer_changes_contacts_but_not_the_time_zone_and_nobody_the_slug(api, customer):
    reviewer = api("reviewer")
    assert reviewer.patch(CUSTOMERS + "acme/", {"contacts": ["new@acme.example"]}).status_code == 200
    assert reviewer.patch(CUSTOMERS + "acme/", {"timezone": "Asia/Tokyo"}).status_code == 403
    assert api().patch(CUSTOMERS + "acme/", {"slug": "acne"}).status_code == 400
    entry = LogEntry.objects.get()
    assert entry.summary == "Changed the contacts from ops@acme.example to new@acme.example."
    assert (entry.actor, entry.customer) == ("token reviewer test", customer)


def test_an_admin_changes_the_time_zone(api, customer):
    assert api().patch(CUSTOMERS + "acme/", {"timezone": "Asia/Tokyo"}).json()["timezone"] == "Asia/Tokyo"


def test_the_form_reads_addresses_as_people_paste_them(signed_in, customer):
    pasted = '"Lee, Ann" <Ann@acme.example>; bo@acme.example,cy@acme.example,\r\n\r\n di@acme.example '
    signed_in("reviewer").post(FORM, {"name": "Acme", "timezone": "Asia/Tokyo", "contacts": pasted})
    customer.refresh_from_db()
    assert customer.contacts == [f"{name}@acme.example" for name in ("ann", "bo", "cy", "di")]
    assert customer.timezone == "UTC"


@pytest.mark.parametrize("typed", ["bo at acme", "a@acme.example b@acme.example", "a@@acme.example"])
def test_the_form_names_a_bad_address_and_keeps_the_old_ones(signed_in, customer, typed):
    page = signed_in().post(FORM, {"name": "Acme", "timezone": "UTC", "contacts": typed})
    assert "is not an e-mail address" in page.text
    assert Customer.objects.get().contacts == ["ops@acme.example"]


def test_the_form_adds_a_customer_and_refuses_a_taken_slug(signed_in):
    fields = {"name": "Acme", "slug": "acme", "timezone": "Europe/Paris"}
    assert signed_in().post("/staff/new-customer/", fields).url == FORM
    assert "already exists" in signed_in().post("/staff/new-customer/", fields).text


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({}, ["token.created", "customer.changed"]),
        ({"customer": "acme"}, ["customer.changed"]),
        ({"action": "token"}, ["token.created"]),
        ({"actor": "REVIEWER"}, ["customer.changed"]),
        ({"text": "nightly"}, ["token.created"]),
        ({"since": 1}, ["token.created"]),
        ({"until": 0}, ["customer.changed"]),
    ],
)
def test_the_change_log_filters_alike_by_api_and_page(api, signed_in, customer, clock, query, expected):
    query = {k: customer.today() + timedelta(v) if isinstance(v, int) else v for k, v in query.items()}
    api("reviewer").patch(CUSTOMERS + "acme/", {"name": "Acme Ltd"})
    clock.shift(timedelta(days=1))
    api().post("/api/v1/tokens/", {"name": "nightly", "role": "reviewer"})
    assert [row["action"] for row in api().get("/api/v1/change-log/", query).json()["results"]] == expected
    assert [row.action for row in signed_in().get("/staff/change-log/", query).context["page"]] == expected
