import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils.timezone import now

from accounts.models import LogEntry, Token
from tests.accounts.helpers import logged

TOKENS = "/api/v1/tokens/"


def use(secret):
    return Client().get("/api/v1/customers/", headers={"Authorization": f"Bearer {secret}"})


def test_the_secret_is_shown_once_and_stored_nowhere(api, customer):
    made = api().post(TOKENS, {"name": "reader", "role": "customer", "customer": "acme"}).json()
    assert use(made["token"]).status_code == 200
    kept = [api().get(TOKENS).text, list(Token.objects.values()), list(LogEntry.objects.values())]
    assert made["token"] not in str(kept)
    assert "digest" not in made


def test_revoking_takes_effect_at_once(api):
    made = api().post(TOKENS, {"name": "t", "role": "reviewer"}).json()
    assert use(made["token"]).status_code == 200
    for _ in range(2):
        assert api().delete(f"{TOKENS}{made['id']}/").status_code == 204
    refused = use(made["token"])
    assert (refused.status_code, refused.json()) == (401, {"detail": "This token is revoked."})
    assert logged() == ["token.created", "token.revoked"]


def test_a_token_expires(api, clock):
    made = api().post(TOKENS, {"name": "t", "role": "reviewer", "expires_at": now() + timedelta(1)}).json()
    assert use(made["token"]).status_code == 200
    clock.shift(timedelta(1))
    assert use(made["token"]).json() == {"detail": "This token is expired."}


def test_last_use_costs_a_write_only_every_five_minutes(db, clock):
    _, secret = Token.issue(name="t", role="reviewer")
    with CaptureQueriesContext(connection) as queries:
        for _ in range(11):
            clock.shift(timedelta(minutes=1))
            use(secret)
    assert sum(query["sql"].startswith("UPDATE") for query in queries) == 3
    assert Token.objects.get().last_used_at == now()


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"role": "ingest", "customer": "acme"}, 201),
        ({"role": "ingest", "all_customers": True}, 201),
        ({"role": "ingest"}, 400),
        ({"role": "ingest", "customer": None}, 400),
        ({"role": "ingest", "customer": ""}, 400),
        ({"role": "ingest", "customer": "acme", "all_customers": True}, 400),
        ({"role": "customer", "all_customers": True}, 400),
        ({"role": "reviewer", "customer": "acme"}, 400),
        ({"role": "admin", "expires_at": "2001-01-01T00:00:00Z"}, 400),
    ],
)
def test_a_token_reaches_no_further_than_was_meant(api, customer, body, status):
    assert api().post(TOKENS, {"name": "t", **body}).status_code == status


def test_the_pages_create_show_and_revoke_a_token(signed_in, customer):
    admin = signed_in()
    fields = {"name": "<b>feed</b>", "role": "customer", "days": 30}
    assert "is for one customer" in admin.post("/staff/tokens/new/", fields).text
    page = admin.post("/staff/tokens/new/", {**fields, "customer": "acme"})
    secret = re.search(r"assay_[\w-]{43}", page.text)[0]
    assert "no-store" in page["Cache-Control"]
    assert use(secret).status_code == 200
    listing = admin.post(f"/staff/tokens/{Token.objects.get().pk}/revoke/", follow=True).text
    assert "Revoked" in listing
    assert secret not in listing
    assert "<b>feed" not in listing + page.text
    assert use(secret).status_code == 401
