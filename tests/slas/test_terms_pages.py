from decimal import Decimal

from tests.factories import add_sla, audited, current, days_ago, label, predict, prediction, settle

TERMS = "/staff/customers/acme/pipelines/invoices/terms/"
FORM = {
    "metric": "field_accuracy",
    "window": "rolling",
    "window_days": 30,
    "min_documents": 100,
    "basis": "model",
}


def confirm(client, url, form):
    shown = client.post(url, form)
    return client.post(url, {**form, "previewed": shown.context["previewed"]})


def test_an_admin_sets_up_a_pipeline_and_its_sla_in_percent(signed_in, customer):
    admin = signed_in("admin")
    created = admin.post("/staff/customers/acme/new-pipeline/", {"name": "Invoices", "slug": "invoices"})
    assert created.url == TERMS + "new-sla/"
    form = {**FORM, "slug": "accuracy", "target": "99.5", "credit_tiers": "99: 10%\r\n\r\n95: 25"}
    assert confirm(admin, created.url, form).url == TERMS
    terms = customer.pipelines.get().slas.get().versions.get()
    assert terms.target == Decimal("0.995")
    assert [terms.credit(Decimal(value)) for value in ("0.99", "0.9899", "0.9")] == [0, 10, 25]
    assert "25% below 95%" in admin.get(TERMS).text


def test_a_fraction_typed_for_a_percentage_is_refused(signed_in, pipeline):
    page = signed_in("admin").post(TERMS + "new-sla/", {**FORM, "slug": "accuracy", "target": "0.95"})
    assert "such as 95" in page.context["form"].errors["target"][0]


def test_only_the_change_that_was_shown_is_saved(signed_in, pipeline):
    sla, admin, url = add_sla(pipeline), signed_in("admin"), TERMS + "slas/accuracy/change/"
    audited(pipeline, days_ago(5), 93, 100)
    assert admin.get(url).context["form"].initial["target"] == "95"
    form = {**FORM, "target": "90", "effective_from": days_ago(2)}
    shown = admin.post(url, form)
    assert "2 would change" in shown.text
    assert (
        admin.post(url, {**form, "target": "80", "previewed": shown.context["previewed"]}).status_code == 200
    )
    assert sla.versions.count() == 1
    confirm(admin, url, form)
    assert current(sla).status == "met"


def test_a_format_hint_leads_to_the_rule(signed_in, pipeline):
    sla, admin = add_sla(pipeline), signed_in("admin")
    predict(pipeline, [prediction("a")])
    label(pipeline, {"a": {"total": "$10"}})
    settle(pipeline)
    assert "differs only in format" in admin.get(TERMS).text
    confirm(
        admin,
        TERMS + "match-rule/",
        {"field": "total", "match": "money", "decimal_mark": ".", "order": "dmy"},
    )
    assert current(sla).correct == 1
    assert "only in format" not in admin.get(TERMS).text


def test_an_exclusion_is_added_and_removed(signed_in, pipeline):
    sla, admin = add_sla(pipeline), signed_in("admin")
    audited(pipeline, days_ago(1), 0, 5, document_class="fax")
    confirm(admin, TERMS + "exclusions/new/", {"reason": "Faxes are out of scope", "document_class": "fax"})
    assert current(sla).excluded == 5
    url = f"{TERMS}exclusions/{pipeline.exclusions.get().pk}/remove/"
    assert "would change" in admin.get(url).text
    confirm(admin, url, {})
    assert current(sla).total == 5
