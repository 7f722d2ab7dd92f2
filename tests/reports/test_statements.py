import io
from datetime import date, timedelta
from decimal import Decimal

import pytest
from django.utils.timezone import now
from pypdf import PdfReader
from python_calamine import CalamineWorkbook

from accounts.models import Customer
from monitoring.contracts.exclusions import add_exclusion
from monitoring.contracts.pipelines import create_pipeline, rename_pipeline, set_match_rules
from monitoring.contracts.slas import amend_terms, update_sla
from monitoring.models.pipelines import PipelineState
from reports.charts import month_chart
from reports.models import Statement
from reports.statements import issue_due
from tests.factories import add_sla, audited, days_ago, label, moment, predict, prediction
from tests.reports.months import MAY, issue, may, settle_all, wait

C = "/api/v1/customers/acme/"
TIERS = [{"threshold": "0.95", "percent": "10"}, {"threshold": "0.8", "percent": "25"}]


def monthly_sla(pipeline, **terms):
    return add_sla(
        pipeline, **{"window": "calendar_month", "min_documents": 10, "credit_tiers": TIERS, **terms}
    )


def spoil(pipeline, ids):
    label(pipeline, {id: {"total": "99.00"} for id in ids}, labelled_at=now())


def what_changed(statement):
    return " ".join(sentence for change in statement.contents.changes for sentence in change.sentences)


def printed(pdf):
    return " ".join(" ".join(page.extract_text() for page in PdfReader(io.BytesIO(pdf)).pages).split())


def test_a_month_is_issued_after_its_grace_period_and_mailed_once(pipeline, customer, clock, smtp, deliver):
    monthly_sla(pipeline)
    audited(pipeline, days_ago(1), 40, 40)
    wait(clock, days=20, hours=11)  # 7 July, 23:00
    audited(pipeline, date(2026, 6, 30), 6, 10)
    wait(clock, minutes=30)
    wait(clock, minutes=31)
    assert not Statement.objects.exists()
    for _ in range(3):
        wait(clock, hours=1)
        deliver()

    statement = Statement.objects.get()
    (section,) = statement.contents.sections
    assert (section.verdict, section.closing.display, section.credit_percent) == ("breached", "92.00%", "10")
    (mail,) = [mail for mail in smtp.to("ops@acme.example") if "statement" in mail["Subject"]]
    assert mail["Subject"] == "Service level statement: Acme, June 2026"
    assert "Breached, 92.00%, target at least 95%, credit 10%" in mail.get_body("plain").get_content()
    (file,) = mail.iter_attachments()
    assert file.get_filename() == "statement-acme-2026-06-r1.pdf" and "92.00%" in printed(file.get_content())


def test_a_near_miss_reads_the_same_everywhere(pipeline, customer, api, signed_in, smtp, deliver):
    monthly_sla(pipeline)
    audited(pipeline, may(31), 1899, 1999)
    (statement,) = issue(customer)
    client, address = api(), f"{C}statements/{statement.pk}/"
    client.post(address + "send/")
    deliver()
    (mail,) = [mail for mail in smtp.to("ops@acme.example") if "statement" in mail["Subject"]]
    book = CalamineWorkbook.from_filelike(io.BytesIO(client.get(address + "evidence/1.xlsx").content))
    shown = {
        "history": client.get(f"{C}pipelines/invoices/slas/accuracy/history/?to={may(31)}").text,
        "API": client.get(address).text,
        "page": signed_in("customer", customer).get(statement.get_absolute_url()).text,
        "chart": str(month_chart(statement.contents.sections[0]).figure),
        "PDF": printed(client.get(address + "statement.pdf").content),
        "e-mail": mail.get_body("plain").get_content(),
        "export": str(book.get_sheet_by_name("Figures", load_merged_cells=False).to_python()),
    }
    for place, text in shown.items():
        assert "94.99%" in text and "95.00%" not in text, place
        assert place in ("chart", "export") or "breached" in text.lower(), place


def test_a_loaded_year_gets_its_statements_and_mails_none(pipeline, customer, clock, smtp, deliver, api):
    monthly_sla(pipeline)
    for month in range(1, 13):
        audited(pipeline, date(2025 + (month < 6), month, 5), 10, 10)
    wait(clock, seconds=1)
    wait(clock, minutes=3)
    deliver()
    assert Statement.objects.count() == 12 and smtp.to("ops@acme.example") == []

    address = f"{C}statements/{Statement.objects.first().pk}/send/"
    assert [api("reviewer").post(address).status_code for _ in range(2)] == [200, 400]
    deliver()
    assert len(smtp.to("ops@acme.example")) == 1


def test_nothing_is_issued_while_an_import_is_unfinished(pipeline, customer, clock, api):
    monthly_sla(pipeline)
    audited(pipeline, may(5), 10, 10)
    PipelineState.objects.update(importing_until=now() + timedelta(hours=1))
    for _ in range(3):
        wait(clock, minutes=10)
    assert api().post(f"{C}statements/issue/").status_code == 400 and not Statement.objects.exists()
    wait(clock, minutes=31)
    wait(clock, minutes=3)
    assert Statement.objects.count() == 1


def test_an_idle_cycle_is_one_query(pipeline, customer, outsider, clock, django_assert_num_queries):
    for each in (pipeline, *(create_pipeline(outsider, f"p{n}", "P", actor="test") for n in range(3))):
        monthly_sla(each)
        audited(each, may(5), 10, 10)
    wait(clock, seconds=1)
    wait(clock, minutes=3)
    clock.shift(timedelta(hours=2))
    with django_assert_num_queries(1):
        issue_due()
    assert Statement.objects.count() == 2


def test_late_labels_make_a_revision_and_leave_the_first_alone(pipeline, customer, clock, api, smtp, deliver):
    monthly_sla(pipeline)
    ids = audited(pipeline, may(5), 20, 20)
    (first,) = issue(customer)
    client, address = api(), f"{C}statements/{first.pk}/"
    client.post(address + "send/")
    files = ["", "statement.pdf", "evidence/1.csv"]
    as_issued = [client.get(address + file).content for file in files]

    wait(clock, minutes=1)
    spoil(pipeline, ids[:2])
    audited(pipeline, may(6), 0, 5)
    wait(clock, minutes=6)
    wait(clock, minutes=61)
    deliver()
    second = Statement.objects.in_force().get()
    assert second.revision == 2 and what_changed(second) == (
        "The verdict changed from met to breached. The closing figure changed from 100.00% to 72.00%. "
        "The credit changed from none to 25%. The incident of 17 June 2026 was added. "
        "Labels: 5 audited fields added, 2 audited fields scored differently."
    )
    assert [client.get(address + file).content for file in files] == as_issued
    assert "Revised statement: Acme, May 2026, revision 2" in [mail["Subject"] for mail in smtp.received]


def test_a_revision_takes_the_place_of_a_mail_that_has_not_gone(pipeline, customer, clock, api):
    monthly_sla(pipeline)
    ids = audited(pipeline, may(5), 20, 20)
    api().post(f"{C}statements/{issue(customer)[0].pk}/send/")
    wait(clock, minutes=1)
    spoil(pipeline, ids[:2])
    issue(customer)
    assert [s.message.state for s in Statement.objects.order_by("revision")] == ["cancelled", "unsent"]


def test_a_wrong_upload_put_right_within_the_hour_makes_no_revision(pipeline, customer, clock):
    monthly_sla(pipeline)
    ids = audited(pipeline, may(5), 20, 20)
    issue(customer)
    wait(clock, minutes=1)
    spoil(pipeline, ids)
    wait(clock, minutes=10)
    wait(clock, minutes=30)
    label(pipeline, {id: {"total": "10.00"} for id in ids}, labelled_at=now())
    wait(clock, minutes=40)
    wait(clock, days=1)
    assert Statement.objects.count() == 1


def test_a_revision_names_the_terms_or_exclusion_behind_it(pipeline, customer):
    sla = monthly_sla(pipeline, credit_tiers=[])
    audited(pipeline, may(5), 19, 20)
    predict(pipeline, [prediction("a", may(6), {"total": "10.0"})])
    label(pipeline, {"a": {"total": "10.00"}})
    issue(customer)

    rename_pipeline(pipeline, "Bills", actor="test")
    audited(pipeline, days_ago(1), 0, 5)
    assert issue(customer) == []

    set_match_rules(pipeline, {"total": {"match": "money"}}, date.min, actor="test")
    changed = what_changed(*issue(customer))
    assert "the match rule for “total” changed from “text” to “money" in changed and "Labels" not in changed

    amend_terms(sla, date.min, actor="test", target=Decimal("0.96"))
    assert "“Target” changed from “at least 95%” to “at least 96%”" in what_changed(*issue(customer))

    add_exclusion(pipeline, actor="test", reason="Trial run", first_day=may(6), last_day=may(6))
    (last,) = issue(customer)
    assert "Exclusion added: All documents from 6 May 2026 until 6 May 2026 (Trial run)" in what_changed(last)
    assert last.revision == 4 and "95.00% as agreed; 95.23% with the 1 excluded document" in printed(
        last.pdf()
    )


def test_a_rolling_sla_that_recovered_by_the_close_is_still_breached(pipeline, customer):
    add_sla(pipeline, window_days=10, min_documents=10, credit_tiers=TIERS)
    for day, right in ((1, 20), (5, 10), (25, 20)):
        audited(pipeline, may(day), right, 20)
    (section,) = issue(customer)[0].contents.sections
    assert (section.verdict, section.closing.display, section.worst.display) == (
        "breached",
        "100.00%",
        "50.00%",
    )
    assert section.finding == "The target was missed on 10 of 31 days; 10 days had no verdict."
    assert section.credit_percent == "25"


def test_terms_that_change_in_a_month_each_get_a_section(pipeline, customer):
    sla = add_sla(pipeline, min_documents=10)
    amend_terms(sla, may(20), actor="test", target=Decimal("0.97"))
    audited(pipeline, may(5), 19, 20)
    contents = issue(customer)[0].contents
    sections = contents.sections
    assert contents.summary == "1 service level breached." and sections[1].title.endswith(", 20 to 31 May")
    assert [(section.verdict, section.closing.last) for section in sections] == [
        ("met", may(19)),
        ("breached", may(31)),
    ]


def test_a_month_ends_at_the_customers_midnight(clock, db):
    customer = Customer.objects.create(slug="berlin", name="Berlin", timezone="Europe/Berlin")
    pipeline = create_pipeline(customer, "invoices", "Invoices", actor="test")
    monthly_sla(pipeline, min_documents=1)
    audited(pipeline, moment(date(2026, 2, 28), 23) + timedelta(minutes=30), 1, 1)
    audited(pipeline, moment(date(2026, 3, 31), 22) - timedelta(seconds=1), 1, 1)
    audited(pipeline, moment(date(2026, 3, 31), 22), 0, 1)
    closings = [(s.month.month, s.contents.sections[0].closing.display) for s in issue(customer)]
    assert closings == [(3, "100.00%"), (4, "0.00%"), (5, "")]


def test_internal_slas_and_other_customers_stay_out(pipeline, customer, outsider, api, signed_in):
    monthly_sla(pipeline)
    monthly_sla(pipeline, slug="secret", name="Stretch goal", internal=True)
    update_sla(monthly_sla(pipeline, slug="oops", name="Stretch by mistake"), actor="test", internal=True)
    audited(pipeline, may(5), 19, 20)
    (statement,) = issue(customer)

    client, page, address = (
        api("customer", customer),
        signed_in("customer", customer),
        f"statements/{statement.pk}/",
    )
    assert client.get(C + "statements/").json()["results"][0]["summary"] == "1 service level met."
    shown = [client.get(C + address).text, page.get("/customers/acme/" + address).text]
    assert not any(
        "Stretch" in text for text in [*shown, printed(client.get(f"{C}{address}statement.pdf").content)]
    )
    for hidden in (f"{address}evidence/2.csv", "pipelines/invoices/slas/secret/evidence.csv"):
        assert client.get(C + hidden).status_code == page.get("/customers/acme/" + hidden).status_code == 404
    for file in ("", "statement.pdf", "evidence/1.csv"):
        for slug in ("acme", "other"):
            assert (
                api("customer", outsider).get(f"/api/v1/customers/{slug}/{address}{file}").status_code == 404
            )


def test_staff_issue_send_and_set_the_grace_period_in_the_browser(pipeline, customer, signed_in, api):
    monthly_sla(pipeline)
    audited(pipeline, may(5), 20, 20)
    settle_all()
    address, reviewer, admin = "/staff/customers/acme/statements/", signed_in("reviewer"), signed_in("admin")
    assert reviewer.post(address, {"do": "grace", "grace_days": 20}).status_code == 403
    assert "less than or equal to 90" in admin.post(address, {"do": "grace", "grace_days": 91}).text
    admin.post(address, {"do": "grace", "grace_days": 17})
    assert "Issued 0 statements" in reviewer.post(address, {"do": "issue"}, follow=True).text
    assert api().put(f"{C}statements/schedule/", {"grace_days": 16}).status_code == 200
    assert "Issued 1 statement" in reviewer.post(address, {"do": "issue"}, follow=True).text
    statement = Statement.objects.get(month=MAY)
    assert "Unsent: no mail server" in reviewer.post(address, {"do": statement.pk}, follow=True).text


@pytest.mark.parametrize(
    ("name", "font"),
    [
        ("株式会社 简体 한국어", "CJK"),
        ("شركة النور", "Arabic"),
        ("हिन्दी क्षत्रिय", "Devanagari"),
        ("บริษัท น้ำดื่ม", "Thai"),
        ("Łódź Москва <a href=x> **b** {nb}", "NotoSans"),
    ],
)
def test_a_name_in_any_script_prints_with_a_font_that_has_it(pipeline, customer, name, font, caplog):
    Customer.objects.update(name=name)
    monthly_sla(pipeline)
    audited(pipeline, may(31), 10, 10)
    pdf = issue(customer)[0].pdf()
    fonts = [
        entry.get_object()["/BaseFont"]
        for entry in PdfReader(io.BytesIO(pdf)).pages[0]["/Resources"]["/Font"].values()
    ]
    assert any(font in embedded for embedded in fonts) and "missing" not in caplog.text
    if font in ("CJK", "NotoSans"):  # The other scripts are reordered and joined for print.
        assert name in printed(pdf).replace("\0", "")  # pypdf pads what it reads from a CFF font.
