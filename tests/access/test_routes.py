"""Walks every route as every kind of caller, with every method, against the table in table.py."""

from collections import Counter
from itertools import product
from urllib.parse import urlencode

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.access.callers import OUTSIDERS, STAFF, STRANGERS
from tests.access.route import READS, WRITES, routed
from tests.access.site import OTHER, OWN, endpoint
from tests.access.table import ROUTES
from tests.access.world import INTERNAL
from tests.factories import days_ago, predict, prediction, settle

pytestmark = [pytest.mark.django_db, pytest.mark.once]


def outcome(reply):
    return "sign in" if reply.get("Location", "").startswith("/accounts/login/?next=") else reply.status_code


def served_methods(address):
    """A page answers any method as it does GET, so those who may open it try only these two."""
    return (
        set(endpoint(address)().allowed_methods) - {"HEAD", "OPTIONS"}
        if endpoint(address)
        else {"GET", "POST"}
    )


def expected(route, address, caller, method):
    """The outcomes that are right."""
    if route.admits(caller, method) and method in served_methods(address):
        objections = {400, 409, 415} if method in WRITES else set()  # The body is empty.
        return {200, 201, 202, 204, 302, 405} | objections | route.answers
    if not endpoint(address) and caller in STRANGERS | {"ingest"}:
        return {"sign in"}
    if caller in STRANGERS:
        return {401}
    if caller in OUTSIDERS and "customer" in route.takes:
        return {404}
    if endpoint(address) and method.replace("HEAD", "GET") not in served_methods(address):
        return {403, 200 if method == "OPTIONS" else 405}
    return {403}


def secrets_kept_from(caller, address):
    if caller in STAFF:
        # Staff who open a customer's page see what the customer does.
        return [INTERNAL] if address.startswith("/customers/") else []
    if caller in OUTSIDERS:
        return [INTERNAL, OWN]
    return [INTERNAL, OTHER]


def test_the_table_knows_every_route():
    names = Counter(pattern.name for pattern in routed())
    assert not [name for name, count in names.items() if name is None or count > 1], "Name each route, once."
    listed = {route.name for route in ROUTES} | {"metrics"}  # Neither page nor API: it has the next test.
    assert not names.keys() - listed, "Say in tests/access/table.py who may use these routes."
    assert not listed - names.keys(), "These routes are gone."


def test_only_a_staff_token_reads_the_metrics(site):
    def admitted(callers):
        site.client.cookies.clear()
        return {
            name for name in callers if site.client.get("/metrics", headers=callers[name]).status_code != 401
        }

    assert admitted(site.api_callers) == STAFF
    assert admitted(site.page_callers) == {"wrong door"}


@pytest.mark.parametrize("route", ROUTES, ids=str)
def test_each_caller_gets_what_the_table_says(site, route):
    address, faults, admissions = route.address(site.own), [], set()
    for caller, method in product(site.callers_of(address), READS + WRITES):
        admitted = route.admits(caller, method)
        if admitted and method not in served_methods(address) | {"OPTIONS" if endpoint(address) else "GET"}:
            continue
        reply = site.ask(caller, method, address)
        if outcome(reply) not in expected(route, address, caller, method):
            faults.append(f"{caller}: {method} gave {outcome(reply)}")
        if leaked := [word for word in secrets_kept_from(caller, address) if word in reply.words]:
            faults.append(f"{caller}: {method} showed {leaked}")
        if admitted and method != "OPTIONS":
            admissions.add(outcome(reply))
    assert not faults, address
    assert admissions - {405}


@pytest.mark.parametrize(
    "route", [r for r in ROUTES if "customer" in r.takes and r.takes & {"pipeline", "pk"}], ids=str
)
def test_another_customers_things_are_not_found_below_ones_own_address(site, route):
    theirs = {"pipeline": site.other.pipeline.slug, "sla": site.other.sla.slug}
    theirs |= {"pk": getattr(site.other, route.pk).pk} if route.pk else {}
    swaps = [theirs, *({part: theirs[part]} for part in route.takes & {"sla", "pk"})]
    for address in {route.address(site.own, **swap) for swap in swaps}:
        assert_not_found(site, route, address, ["admin", "customer", "ingest"])


@pytest.mark.parametrize("route", [r for r in ROUTES if "sla" in r.takes and "customer" in r.read], ids=str)
def test_an_internal_sla_is_not_found_by_its_customer(site, route):
    assert_not_found(site, route, route.address(site.own, sla=site.own.internal_sla.slug), ["customer"])


def assert_not_found(site, route, address, names):
    statuses = {
        (caller, method): site.ask(caller, method, address).status_code
        for method in served_methods(address)
        for caller in names
        if route.admits(caller, method) and caller in site.callers_of(address)
    }
    for (caller, method), status in statuses.items():
        # Staff may be told first what is wrong with the body: nothing is hidden from them.
        assert status in (404, 405) or (caller in STAFF and method in WRITES and status == 400), (
            address,
            statuses,
        )


@pytest.mark.parametrize("name", ["api-reports", "api-disputes", "customer-reports"])
def test_a_customer_cannot_name_anothers_document_in_a_body(site, name):
    def status(document):
        reason = {"reason": "It is on page 2."} if name == "api-disputes" else {}
        claim = {"id": document, "field": "total", "value": "1.00", **reason}
        return site.ask("customer", "POST", address_of(name, site), claim).status_code

    accepted, refused = (201, 400) if name.startswith("api-") else (302, 200)
    assert (status(site.own.undisputed), status(site.other.undisputed)) == (accepted, refused)


@pytest.mark.parametrize("name", ["api-labels", "api-corrections"])
def test_an_upload_that_names_anothers_document_does_not_reach_it(site, name):
    def receipt(document):
        source = {"source": "hitl"} if name == "api-corrections" else {}
        record = {"id": document, "field": "total", "value": "1.00", **source}
        return site.ask("ingest", "POST", address_of(name, site), [record]).json()

    assert (receipt(site.own.document)["pending"], receipt(site.other.document)["pending"]) == (0, 1)


@pytest.mark.parametrize(
    "name", ["customer-errors", "customer-reports", "customer-dispute-new", "api-sla-errors"]
)
def test_a_query_cannot_name_anothers_things_or_an_internal_sla(site, name):
    theirs, path = site.other, address_of(name, site).partition("?")[0]
    queries = [
        {"pipeline": theirs.pipeline.slug},
        {"sla": theirs.sla.slug},
        {"sla": site.own.internal_sla.slug},
    ]
    for query in [*queries, {"id": theirs.document, "field": "total"}]:
        words = site.ask("customer", "GET", f"{path}?{urlencode(query)}").words
        # A page may repeat what it was asked.
        words = words.replace(next(iter(query.values())), "") if "sla" not in query else words
        assert OTHER not in words and INTERNAL not in words, query


def test_no_read_makes_more_queries_with_ten_times_the_predictions(site):
    def queries():
        counts = {}
        for route in ROUTES:
            if "admin" in route.read:
                with CaptureQueriesContext(connection) as made:
                    assert site.ask("admin", "GET", route.address(site.own)).status_code < 500, route
                counts[str(route)] = len(made)
        return counts

    queries()  # Fills what is cached.
    before, pipeline = queries(), site.own.pipeline
    more = [
        prediction(day=day, features={"pages": 1}) for day in (days_ago(30), days_ago(1)) for _ in range(300)
    ]
    predict(pipeline, more)
    settle(pipeline)
    assert {name: count for name, count in queries().items() if count > before[name]} == {}


def address_of(name, site):
    return next(route for route in ROUTES if str(route) == name).address(site.own)


def test_the_words_that_are_looked_for_do_show_to_those_who_may_see_them(site):
    def shown(caller, name):
        return site.ask(caller, "GET", address_of(name, site)).words

    assert INTERNAL in shown("reviewer", "api-slas")
    assert INTERNAL in shown("reviewer", "pipeline")
    assert OTHER in shown("reviewer", "overview")
    assert site.own.document in shown("customer", "evidence-xlsx")
