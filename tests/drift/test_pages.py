import pytest
from django.template import Context, Template

from monitoring.charts.base import Chart
from monitoring.drift import results
from monitoring.drift.changes import add_change
from tests.browser import valid
from tests.drift.feeds import PAGES, feed
from tests.factories import label, settle

SIGNALS = f"{PAGES}signals/"
NASTY = "<a href=x>"


def documents(french):
    def make(n):
        return {
            "document_class": "ab"[n % 2],
            "features": {
                NASTY: NASTY if french and n < 6 else "en",
                "size": 1e15 if n == 0 else n / 7,
                "none": None,
            },
            "fields": {"total": {"value": f"{n}.50", "confidence": (0.4 if french else 0.8) + n / 100}},
        }

    return make


@pytest.fixture
def drifting(pipeline):
    records = feed(pipeline, 22, 7, documents(False)) + feed(pipeline, 6, 0, documents(True))
    label(pipeline, {record.id: {"total": "1.50"} for record in records[::5]})
    add_change(pipeline, "prompt", NASTY, actor="test")
    settle(pipeline)
    return pipeline


def test_every_page_draws_and_keeps_text_as_text(drifting, signed_in):
    client = signed_in("reviewer")
    pages = [
        SIGNALS + page
        for page in ("", "?days=30&show=drifted", "deciles/", "changes/", "settings/", "backtest/?first=")
    ]
    replies = {
        page: client.get(page) for page in [*pages, *(result.url for result in results.latest(drifting))]
    }
    assert {reply.status_code for reply in replies.values()} == {200}
    assert not any(NASTY in reply.text for reply in replies.values())
    assert (
        "“&lt;a href=x&gt;” rose from 0% to 50% of documents since 11 June."
        in replies[results.latest(drifting)[1].url].text
    )
    assert "Major, " in replies[SIGNALS].text
    assert "Beyond noise" in replies[f"{SIGNALS}deciles/"].text
    assert "2 at P2 and 1 at P3" in replies[f"{SIGNALS}backtest/?first="].text
    for page in (f"{SIGNALS}deciles/", *(result.url for result in results.latest(drifting)[:4])):
        for chart in (
            value for value in replies[page].context[0].flatten().values() if isinstance(value, Chart)
        ):
            valid(chart)
            assert NASTY not in str(chart.figure)

    parts = Template("{% load drift %}{% signals_by_layer pipeline %}{% signal_chart pipeline 'volume' %}")
    html = parts.render(Context({"pipeline": drifting}))
    assert "1 of 5 input signals drifted" in html
    assert "Documents a day" in html


def test_pages_of_an_empty_pipeline(pipeline, signed_in):
    client = signed_in("reviewer")
    for page in ("", "deciles/", "changes/", "settings/", "backtest/?first=", "backtest/?first=x&ks_major=9"):
        assert client.get(SIGNALS + page).status_code == 200
    assert client.get(f"{SIGNALS}signal/?name=nothing").status_code == 404


def test_a_reviewer_accepts_one_signal_and_stops_watching_another(drifting, signed_in):
    client = signed_in("reviewer")
    first, second = results.latest(drifting)[:2]
    client.post(first.url, {"accept": ""})
    client.post(second.url, {"ignore": ""})
    settle(drifting)
    assert not drifting.alerts.standing().filter(kind="drift").exists()
    assert "is not watched" in client.get(second.url, follow=True).text
