"""Assay run by its commands, in processes of its own."""

import csv
import io
import json
from datetime import UTC, datetime, timedelta
from zipfile import ZipFile

import httpx
import pytest
import redis

from assay.celery import LONGEST_QUEUE
from tests.servers import Smtp
from tests.services import Install, eventually

pytestmark = pytest.mark.install

P = "customers/acme/pipelines/invoices/"


def load_a_breach(api):
    api.post("customers/", json={"slug": "acme", "name": "Acme 株式会社", "contacts": ["ops@acme.example"]})
    api.post("customers/acme/pipelines/", json={"slug": "invoices", "name": "Invoices"})
    api.post(P + "slas/", json={"slug": "accuracy", "target": "0.95"}).raise_for_status()
    predictions = [
        {
            "id": f"{n:03}",
            "timestamp": (datetime.now(UTC) - timedelta(days=n % 25)).isoformat(),
            "features": {"pages": n % 7},
            "fields": {"total": {"value": "10.00", "confidence": n / 500}},
        }
        for n in range(500)
    ]
    api.post(P + "predictions/", json=predictions).raise_for_status()
    labels = io.StringIO()
    csv.writer(labels).writerows(
        [("id", "total"), *((f"{n:03}", "10.00" if n % 11 else "1") for n in range(500))]
    )
    api.post(
        P + "labels/", content=labels.getvalue(), headers={"Content-Type": "text/csv"}
    ).raise_for_status()
    eventually(lambda: api.get(P).json()["up_to_date"], 120)


def results(api):
    paths = (P + "slas/accuracy/history/", P + "drift/", "customers/acme/incidents/", "customers/acme/")
    return [api.get(path).raise_for_status().json() for path in paths]


def test_a_breach_flows_through_a_real_worker_to_the_mail_server(tmp_path):
    with Smtp() as smtp, Install(tmp_path, EMAIL_URL=smtp.url) as install:
        install.with_postgres().with_redis().serve()
        install.run("user", "create", "--email", "admin@vendor.example", "--role", "admin")
        install.spawn("worker")
        install.spawn("beat")
        api = install.client()
        load_a_breach(api)
        reading = api.get(P + "slas/accuracy/").json()["current"]
        assert (reading["status"], reading["correct"], reading["total"]) == ("breached", 454, 500)
        assert len(api.get("customers/acme/incidents/").json()["results"]) == 1
        eventually(lambda: any("90.80%" in mail.get_body("plain").get_content() for mail in smtp.received))
        assert not smtp.to("ops@acme.example"), "the customer's mail is held"
        logs = "".join(log.read_text() for log in install.folder.glob("[wb]*.log"))
        assert '"level": "error"' not in logs and "Traceback" not in logs


def test_beat_adds_nothing_to_a_queue_that_no_worker_takes_from(tmp_path):
    with Install(tmp_path) as install:
        broker = redis.Redis.from_url(install.with_redis().redis.url)
        broker.rpush("evaluation", *["waiting"] * LONGEST_QUEUE)
        install.spawn("beat")
        eventually(lambda: broker.llen("default") > 4)
        assert broker.llen("evaluation") == LONGEST_QUEUE


def test_a_backup_moves_a_running_install_from_sqlite_to_postgresql_and_back(tmp_path):
    backup = tmp_path / "backup.zip"
    with Install(tmp_path / "first") as first:
        api = first.serve().client()
        load_a_breach(api)
        expected, credentials = results(api), api.headers
        first.run("backup", backup)
        assert backup.stat().st_mode & 0o077 == 0
        assert "exists" in first.run("backup", backup, check=False).stderr
        assert "in use" in first.run("restore", backup, check=False).stderr

    with Install(tmp_path / "second") as second:
        second.with_postgres().run("restore", backup)
        assert (second.folder / "data/secret-key").read_text() == (
            first.folder / "data/secret-key"
        ).read_text()
        second.run("backup", tmp_path / "again.zip")
        with httpx.Client(base_url=f"{second.serve().url}/api/v1/", headers=credentials) as api:
            assert results(api) == expected
            later = [
                {"id": "new", "timestamp": datetime.now(UTC).isoformat(), "fields": {"total": {"value": "1"}}}
            ]
            assert api.post(P + "predictions/", json=later).json()["created"] == 1

    with Install(tmp_path / "third") as third, ZipFile(backup) as whole:
        with ZipFile(tmp_path / "cut.zip", "w") as cut:
            for name in whole.namelist():
                if not name.startswith("monitoring_label/"):
                    cut.writestr(name, whole.read(name))
        assert "incomplete" in third.run("restore", tmp_path / "cut.zip", check=False).stderr
        assert third.run("restore", tmp_path / "again.zip").stdout.startswith("Restored")
        third.run("backup", tmp_path / "last.zip")
        with ZipFile(tmp_path / "last.zip") as last:
            for table in ("prediction", "label", "outcome", "reading", "signalsummary"):
                member = f"monitoring_{table}/{0:012}"
                assert last.read(member) == whole.read(member)


def test_behind_tls_everything_follows_from_the_base_url(tmp_path):
    with Install(tmp_path, ASSAY_BASE_URL="https://assay.example.com", ASSAY_LOG_REQUESTS="true") as install:
        install.run("check", "--deploy", "--fail-level", "WARNING")
        login, host = f"{install.serve().url}/accounts/login/", {"Host": "assay.example.com"}
        assert (
            httpx.get(login, headers=host).headers["Location"] == "https://assay.example.com/accounts/login/"
        )
        assert (
            httpx.get(login, headers={"Host": "other.example", "X-Forwarded-Proto": "https"}).status_code
            == 400
        )
        page = httpx.get(login, headers=host | {"X-Forwarded-Proto": "https", "X-Forwarded-For": "127.0.0.1"})
        assert page.status_code == 200
        assert "max-age=31536000" in page.headers["Strict-Transport-Security"]
        assert "Secure" in page.headers["Set-Cookie"]
        assert httpx.get(f"{install.url}/healthz").status_code == 200
        lines = [json.loads(line) for line in install.web.log.read_text().splitlines()[1:]]
        assert {"route": "accounts/login/", "status_code": 200}.items() <= lines[-1].items()
