import json
from io import StringIO

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command

from monitoring.models.outbox import Message
from tests.drift.feeds import API, PAGES, blurred, feed, live, signals
from tests.factories import TODAY, days_ago, settle

TRAINING = "OCR;Language;unused\n" + "".join(f"0,{50 + n % 12};en;1\n" for n in range(60))


def test_a_pinned_baseline_by_api(pipeline, api):
    feed(pipeline, 200, 198, blurred)
    feed(pipeline, 6, 0)
    pinned = {"baseline": "pinned", "pinned_from": str(days_ago(200)), "pinned_to": str(days_ago(190))}
    reply = api("reviewer").patch(f"{API}drift/settings/", pinned | {"thresholds": {"z_moderate": 3}}).json()
    assert pinned.items() <= reply.items()
    assert (reply["thresholds"]["z_moderate"], reply["thresholds"]["psi_major"]) == (3, 0.25)
    settle(pipeline)
    found = signals(api())["features.ocr"]
    assert (found["level"], found["n_baseline"], found["baseline_from"]) == (
        "major",
        36,
        pinned["pinned_from"],
    )


@pytest.mark.parametrize(
    ("route", "body", "told"),
    [
        ("drift/settings/", {"baseline": "pinned"}, "first and last date"),
        (
            "drift/settings/",
            {"baseline": "pinned", "pinned_from": "0001-01-01", "pinned_to": "2026-01-01"},
            "1970",
        ),
        ("drift/settings/", {"baseline": "training"}, "Upload the training data"),
        ("drift/settings/", {"pinned_from": "2026-01-01"}, "apply only"),
        ("drift/settings/", {"thresholds": {"psi_moderate": 0.5}}, "above psi_major"),
        ("drift/settings/", {"thresholds": {"psi": 0.5}}, "none of"),
        ("drift/settings/", {"thresholds": {"ks_major": "NaN"}}, "valid number"),
        ("quality-rules/", {"feature": "x"}, "A rule needs"),
        ("quality-rules/", {"feature": "x", "minimum": 2, "maximum": 1}, "above the maximum"),
        ("quality-rules/", {"feature": "x", "max_missing": 5}, "0.05 for 5%."),
        ("changes/", {"kind": "prompt", "description": "x", "day": "2999-01-01"}, "today"),
        ("drift/accept/", {"signal": "volume"}, "no drift alert"),
        ("drift/backtest/", {"from": "2020-01-01"}, "183 days"),
        ("drift/backtest/", {"to": "0001-01-01"}, "1970"),
    ],
)
def test_bad_settings_are_refused_with_the_reason(pipeline, api, route, body, told):
    reply = (api().patch if "settings" in route else api().post)(API + route, body)
    assert reply.status_code == 400
    assert told in reply.json()["detail"]


def test_training_data_as_a_spreadsheet_saves_it(pipeline, api):
    feed(pipeline, 6, 0)
    reply = api().post(f"{API}drift/training-data/", TRAINING, content_type="text/csv")
    assert reply.json() == {"rows": 60, "signals": ["features.language", "features.ocr", "features.unused"]}
    settle(pipeline)
    found = signals(api())
    assert (found["features.ocr"]["level"], found["features.ocr"]["baseline_from"]) == ("major", None)
    assert found["features.language"]["level"] == "stable"
    assert "features.unused" not in found
    assert pipeline.alerts.get(kind="drift").subject == "features.ocr"


def test_training_data_as_predictions(pipeline, api):
    record = {"timestamp": "2020-01-01T00:00:00Z", "fields": {"total": {"value": 1, "confidence": 0.5}}}
    lines = "\n".join(json.dumps(record | {"id": str(n), "features": {"ocr": n}}) for n in range(40))
    reply = api().post(
        f"{API}drift/training-data/",
        {"file": SimpleUploadedFile("a.jsonl", lines.encode())},
        format="multipart",
    )
    assert reply.json()["signals"] == ["features.ocr", "fields.total.confidence", "fields.total.value"]


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("", "empty"),
        ("ocr\n1\n", "needs 30 rows"),
        ("ocr,b\n1,2\n1,2\ninf,3\n", "finite"),
        ("a,b\n" + "1,2\n" * 40, "No column"),
    ],
)
def test_bad_training_data_changes_nothing(pipeline, api, text, told):
    feed(pipeline, 0, 0)
    reply = api().post(f"{API}drift/training-data/", text, content_type="text/csv")
    assert (reply.status_code, told in reply.text) == (400, True)
    assert api().get(f"{API}drift/settings/").json()["baseline"] == "rolling"


def test_rules_and_changes_by_api(pipeline, api):
    client = api("reviewer")
    client.post(f"{API}quality-rules/", {"feature": "signed", "max_missing": 0})
    rule = client.post(
        f"{API}quality-rules/", {"feature": "signed", "allowed_values": [True, 2.0, "x"]}
    ).json()
    change = client.post(f"{API}changes/", {"kind": "ocr_vendor", "description": "Textract"}).json()
    assert (rule["allowed_values"], change["day"]) == (["true", "2", "x"], str(TODAY))
    for route, made in (("quality-rules/", rule), ("changes/", change)):
        assert client.get(API + route).json()["results"] == [made]
        assert client.delete(f"{API}{route}{made['id']}/").status_code == 204
        assert client.get(API + route).json()["results"] == []


def test_the_backtest_finds_what_the_daily_run_did_and_sends_nothing(pipeline, api, clock):
    feed(pipeline, 24, 0)
    settle(pipeline)
    live(pipeline, clock, 5, blurred)
    alert = pipeline.alerts.get(kind="drift")
    messages = Message.objects.count()
    (raised,) = api().post(f"{API}drift/backtest/", {}).json()["alerts"]
    assert (raised["signal"], raised["priority"], raised["closed"]) == ("features.ocr", "P2", None)
    assert raised["opened"] == str(alert.opened_at.date())

    output = StringIO()
    lax = ["--psi-moderate=10", "--psi-major=10", "--ks-moderate=1", "--ks-major=1", "--z-moderate=100"]
    call_command("backtest", "--customer=acme", "--pipeline=invoices", *lax, stdout=output)
    assert output.getvalue().endswith(": 0. Nothing was sent.\n")
    assert (Message.objects.count(), pipeline.alerts.filter(kind="drift").count()) == (messages, 1)
    with pytest.raises(CommandError, match="ks_major must be from"):
        call_command("backtest", "--customer=acme", "--pipeline=invoices", "--ks-major=nan")


def test_settings_in_the_browser(pipeline, signed_in, api):
    feed(pipeline, 1, 0)
    client, page = signed_in("reviewer"), f"{PAGES}signals/settings/"
    assert "first and last date" in client.post(page, {"section": "baseline", "baseline": "pinned"}).text
    for form in (
        {"section": "training", "file": SimpleUploadedFile("a.csv", TRAINING.encode())},
        {"section": "ignored", "ignored": "volume\r\n\r\n errors"},
        {"section": "rule", "feature": "features.language", "allowed_values": "en\nde"},
    ):
        assert client.post(page, form).status_code == 302
    saved = api().get(f"{API}drift/settings/").json()
    assert (saved["baseline"], saved["ignored"]) == ("training", ["volume", "errors"])
    assert "en\nde</textarea>" in client.get(f"{page}?feature=language").text
    client.post(f"{page}rules/{pipeline.quality_rules.get().pk}/delete/")
    assert not pipeline.quality_rules.exists()
