import json
import logging

import pytest
from django.db import connection

from operations.logs import JsonLines
from tests.factories import NOON

PREDICTIONS = "/api/v1/customers/acme/pipelines/invoices/predictions/"


def batch(first, count):
    return [
        {"id": str(n), "timestamp": NOON, "fields": {"name": {"value": "x" * 500}}}
        for n in range(first, first + count)
    ]


@pytest.mark.django_db(transaction=True)
def test_a_full_disk_is_named_and_loses_nothing_accepted(api, pipeline):
    client = api()
    assert client.post(PREDICTIONS, batch(0, 10)).status_code == 200
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("VACUUM")
            cursor.execute("PRAGMA max_page_count = 1")  # It can't shrink, so it stops growing.
            undo = "PRAGMA max_page_count = 1000000000"
        else:
            body = "BEGIN RAISE EXCEPTION 'could not extend file' USING ERRCODE = 'disk_full'; END"
            cursor.execute(f"CREATE FUNCTION full_disk() RETURNS trigger AS $${body}$$ LANGUAGE plpgsql")
            cursor.execute(
                "CREATE TRIGGER t AFTER INSERT ON monitoring_prediction EXECUTE FUNCTION full_disk()"
            )
            undo = "DROP FUNCTION full_disk CASCADE"
    refused = client.post(PREDICTIONS, batch(10, 500))
    with connection.cursor() as cursor:
        cursor.execute(undo)
    assert refused.status_code == 507
    assert "disk is full" in refused.json()["detail"]
    assert pipeline.predictions.count() == 10
    assert client.post(PREDICTIONS, batch(10, 500)).json()["created"] == 500


def test_a_log_line_holds_no_address_token_or_value(api, pipeline, caplog, monkeypatch):
    def crash(*arguments, **options):
        raise ValueError("cannot store " + "Jane Sample")

    monkeypatch.setattr("monitoring.models.pipelines.Pipeline.lock", crash)
    client = api()
    client.raise_request_exception = False
    with caplog.at_level(logging.INFO, "assay.requests"):
        assert client.post(PREDICTIONS + "?reason=private-words", batch(0, 1)).status_code == 500
        client.get("/accounts/password/reset/key/1-one-time-secret/")
    lines = [JsonLines().format(record) for record in caplog.records]
    for secret in ("Jane Sample", "private-words", "one-time-secret", "assay_"):
        assert secret not in "".join(lines)
    [failure] = [line for line in map(json.loads, lines) if "error" in line]
    assert failure.items() >= {"level": "error", "customer": "acme", "status_code": 500}.items()
    assert failure["error"]["type"] == "ValueError"
    assert failure["error"]["trace"][-1].endswith("crash")
