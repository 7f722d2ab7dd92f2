"""Ways in which a vendor could improve its figure. Each is refused, has no effect, or shows on the statement."""

from datetime import date
from decimal import Decimal

import pytest
from django.utils.timezone import now

from monitoring.audits.plans import set_plan
from monitoring.contracts.exclusions import add_exclusion
from monitoring.contracts.pipelines import set_match_rules
from tests.audits.streams import audit, drawn, stream
from tests.factories import add_sla, audited, correct, current, days_ago, label, predict, prediction, settle
from tests.reports.months import issue, may, rows_of

P = "/api/v1/customers/acme/pipelines/invoices/"
MONTHLY = {"window": "calendar_month", "min_documents": 1}


def may_section(customer):
    return issue(customer)[-1].contents.sections[0]


def evidence(customer, api):
    address = f"/api/v1/customers/acme/statements/{customer.statements.first().pk}/evidence/1.csv"
    return rows_of(api("customer", customer).get(address).content)


def relabel(pipeline, api):
    label(pipeline, {"bad": {"total": "10.0"}}, labelled_at=now())


def undo_the_label(pipeline, api):
    assert api().post(f"{P}uploads/{pipeline.uploads.latest('id').pk}/undo/").status_code == 200


def replace_the_prediction(pipeline, api):
    fixed = prediction("bad", may(6), {"total": "10.00"})
    predict(pipeline, [fixed], replace=True, may_replace_audited=True, reason="Oops")


def loosen_the_rule(pipeline, api):
    set_match_rules(pipeline, {"total": {"match": "money"}}, date.min, actor="test")


def correct_it_afterwards(pipeline, api):
    correct(pipeline, {"bad": {"total": "10.00"}})


@pytest.mark.parametrize(
    "trick", [relabel, undo_the_label, replace_the_prediction, loosen_the_rule, correct_it_afterwards]
)
def test_an_error_that_is_made_to_go_away_is_counted_on_the_statement(pipeline, customer, api, clock, trick):
    add_sla(pipeline, basis="delivered", **MONTHLY)
    audited(pipeline, may(5), 8, 9)
    predict(pipeline, [prediction("bad", may(6), {"total": "10.0"})])
    label(pipeline, {"bad": {"total": "10.00"}})
    assert may_section(customer).provenance["Errors overturned"] == "None."
    clock.shift(60)
    trick(pipeline, api)
    section = may_section(customer)
    assert section.closing.value > 0.8 and section.provenance["Errors overturned"].startswith("1 error found")

    still_there = [] if trick is undo_the_label else ["bad"]
    assert [row["document"] for row in evidence(customer, api) if row["overturned_from"]] == still_there
    listed = api("customer", customer).get(f"{P}slas/accuracy/errors/?kind=overturned&from={may(1)}")
    assert [row["id"] for row in listed.json()["results"]] == still_there


@pytest.mark.parametrize(("truth", "said"), [(12, "1 error"), (40, "None")])
def test_a_numeric_error_that_shrinks_is_overturned_too(pipeline, customer, clock, truth, said):
    add_sla(pipeline, metric="mae", target="4", **MONTHLY)
    predict(pipeline, [prediction("a", may(5), {"minutes": 10})])
    label(pipeline, {"a": {"minutes": 30}})
    settle(pipeline)
    clock.shift(60)
    label(pipeline, {"a": {"minutes": truth}})
    assert may_section(customer).provenance["Errors overturned"].startswith(said)


def test_leaving_the_bad_documents_unaudited_never_makes_a_month_met(pipeline, customer):
    set_plan(pipeline, 50, actor="test")
    add_sla(pipeline, **MONTHLY)
    predict(pipeline, [prediction(day=may(5)) for _ in range(20)])
    documents = list(drawn(pipeline))
    label(pipeline, {id: {"total": "10.00"} for id in documents[2:]})
    section = may_section(customer)
    assert (section.verdict, section.closing.display) == ("insufficient", "100.00%")
    assert "still outstanding" in section.finding
    label(pipeline, {documents[0]: {"total": "10.00"}})
    assert may_section(customer).verdict == "met"  # 19 of 20 at worst


@pytest.mark.parametrize("asked_by", ["declaration", "scope"])
def test_a_field_left_out_of_a_drawn_prediction_must_be_audited_too(pipeline, asked_by):
    set_plan(pipeline, 50, actor="test")
    if asked_by == "declaration":
        set_match_rules(pipeline, {"po": {}}, date.min, actor="test")
    predict(pipeline, [prediction("with", days_ago(3), {"total": "1", "po": "7"})])
    predict(pipeline, [prediction("without", days_ago(3), {"total": "1"})])
    everything, named = add_sla(pipeline), add_sla(pipeline, "named", fields=["total", "po"])
    label(pipeline, {"with": {"total": "1", "po": "7"}, "without": {"total": "1"}})
    assert len(drawn(pipeline)) == 2
    assert current(named).outstanding == 1
    assert current(everything).outstanding == (asked_by == "declaration")
    label(pipeline, {"without": {"po": "8"}})
    assert current(named).display == current(everything).display == "75.00%"


def test_a_few_good_days_and_then_no_audits_are_no_verdict(pipeline, customer):
    add_sla(pipeline, window_days=3, min_documents=1)
    audited(pipeline, may(1), 10, 10)
    predict(pipeline, [prediction(day=may(day)) for day in range(2, 32)])
    section = may_section(customer)
    assert section.verdict == "insufficient"
    assert section.finding == "The target was met on 3 of 31 days; 28 days had no verdict."
    assert (
        section.provenance["The sample"]
        == "We choose the sample. It has audits for 1 of the 31 days with documents."
    )
    assert section.provenance["Documents processed"] == "40 from 1 May 2026 to 31 May 2026."


def test_the_customer_is_told_who_picks_the_sample(pipeline, customer, signed_in):
    set_plan(pipeline, 50, actor="test")
    add_sla(pipeline, **MONTHLY)
    stream(pipeline, may(5), 10)
    audit(pipeline, drawn(pipeline))
    assert may_section(customer).provenance["The sample"].startswith("Assay draws the sample at random")
    assert "Assay draws the sample at random" in signed_in("customer", customer).get("/customers/acme/").text


def test_an_exclusion_that_spared_a_breach_shows_wherever_in_the_month_it_lies(pipeline, customer, api):
    add_sla(pipeline, window_days=2, min_documents=1)
    for day in range(1, 32):
        audited(pipeline, may(day), 0 if day == 10 else 1, 1)
    add_exclusion(pipeline, actor="test", reason="Outage", first_day=may(10), last_day=may(10))
    section = may_section(customer)
    assert section.verdict == "met"
    assert section.both_ways == [
        ("9 May to 10 May 2026, both ways", "100.00% as agreed; 50.00% with the 1 excluded document counted.")
    ]
    assert sum(float(row["other_weight_with_excluded"]) for row in evidence(customer, api)) == 2


@pytest.mark.parametrize("change", [{"target": "0.5"}, {"window": "rolling"}])
def test_a_calendar_months_terms_cannot_change_while_it_runs(pipeline, api, change):
    sla = add_sla(pipeline, **MONTHLY)
    refusal = api().post(P + "slas/accuracy/terms/", change)
    assert refusal.status_code == 400 and "2026-06-01 or 2026-07-01" in refusal.text
    assert api().post(P + "slas/accuracy/terms/", change | {"effective_from": "2026-07-01"}).json()["saved"]
    assert current(sla).terms.target == Decimal("0.95")


def test_an_sla_on_an_issued_statement_cannot_be_hidden(pipeline, customer, api):
    add_sla(pipeline, **MONTHLY)
    audited(pipeline, may(5), 1, 2)
    issue(customer)
    refusal = api().patch(P + "slas/accuracy/?restate=true", {"internal": True})
    assert refusal.status_code == 400 and "issued statement" in refusal.text

    assert api().patch(P + "slas/accuracy/?restate=true", {"ends_on": "2026-01-01"}).json()["saved"]
    revision = issue(customer)[-1]
    assert "no longer part of this statement" in revision.contents.changes[0].sentences[0]
    assert customer.statements.get(month=may(1), revision=1).contents.verdict == "breached"
