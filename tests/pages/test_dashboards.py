import json
from datetime import timedelta

import pytest
from django.utils.html import strip_tags

from accounts.models import Customer
from monitoring.contracts.pipelines import create_pipeline
from tests.browser import valid
from tests.factories import TODAY, add_sla, audited, current, days_ago, label, predict, prediction, settle

DASHBOARD, PIPELINE = "/customers/acme/", "/staff/customers/acme/pipelines/invoices/"


@pytest.fixture
def dashboard(signed_in, customer):
    return lambda: signed_in("customer", customer).get(DASHBOARD)


def test_a_miss_never_prints_as_the_target_in_the_page_or_its_chart(pipeline, dashboard):
    audited(pipeline, TODAY, 1899, 1999)
    current(add_sla(pipeline))
    page = dashboard()
    chart = page.context["trend"]
    valid(chart)
    assert page.context["headline"] == "Your service level is breached"
    for text in (page.text, json.dumps(chart.figure, default=str), chart.description):
        assert "94.99%" in text and "95.00%" not in text


def test_predictions_with_no_labels_show_no_figure(pipeline, dashboard):
    predict(pipeline, [prediction(day=TODAY)])
    current(add_sla(pipeline))
    page = dashboard()
    assert page.context["standing"].state == "no_data"
    assert "badge good" not in page.text and "Incident:" not in page.text


@pytest.mark.parametrize(("right", "state"), [(100, "stale"), (50, "breached")])
def test_stopped_labels_take_away_good_news_but_not_bad(pipeline, dashboard, clock, right, state):
    audited(pipeline, TODAY, right, 100)
    sla = add_sla(pipeline)
    clock.shift(timedelta(days=15))
    current(sla)
    page = dashboard()
    assert page.context["standing"].state == state
    assert "badge good" not in page.text


def test_an_overdue_evaluation_is_never_green(pipeline, dashboard, clock):
    audited(pipeline, TODAY, 100, 100)
    current(add_sla(pipeline))
    assert "badge good" in dashboard().text
    clock.shift(timedelta(days=2))
    assert "badge good" not in dashboard().text


def test_a_breached_internal_sla_and_drift_leave_the_customer_at_met(pipeline, dashboard, signed_in):
    for age in range(30):
        audited(pipeline, days_ago(age), 39, 40, features={"language": "fr" if age < 7 else "en"})
    add_sla(pipeline)
    add_sla(pipeline, "stretch", "0.99", internal=True)
    settle(pipeline)
    assert {"sla_breached", "drift"} <= set(pipeline.alerts.values_list("kind", flat=True))
    page = dashboard()
    assert page.context["headline"] == "Your service level is met"
    assert not [word for word in ("Breached", "stretch", "language", "Incident:") if word in page.text]
    assert "language" in signed_in("reviewer").get(PIPELINE).text


def test_names_stay_text(pipeline, dashboard, signed_in):
    name = "<a href=x>"
    predict(pipeline, [prediction("a", TODAY, {name: "1"}, model_version=name)])
    label(pipeline, {"a": {name: "1"}})
    current(add_sla(pipeline, name=name, min_documents=1))
    for page in (dashboard(), signed_in("reviewer").get(PIPELINE)):
        assert name not in page.text and "&lt;a href=x&gt;" in page.text
        assert name not in json.dumps(page.context["trend"].figure, default=str)


def test_the_overview_is_worst_first(db, clock, signed_in):
    for slug, right, total in (("a-met", 100, 100), ("b-few", 5, 5), ("c-breached", 80, 100)):
        pipeline = create_pipeline(Customer.objects.create(slug=slug, name=slug), "p", "P", actor="test")
        audited(pipeline, TODAY, right, total)
        current(add_sla(pipeline))
    listed = signed_in("reviewer").get("/staff/").context["customers"]
    assert [customer.slug for customer, _ in listed] == ["c-breached", "b-few", "a-met"]


def test_an_empty_install_says_what_to_do_next(signed_in):
    words = strip_tags(signed_in("admin").get("/", follow=True).text)
    assert "Add a customer" in words and "curl http://127.0.0.1:8000/api/v1/" in words
