"""Loopback stand-ins for the services that Assay sends to. Each refuses what the real one documents."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

import httpx
from aiosmtpd.controller import Controller
from standardwebhooks import Webhook

from tests.services import Process, eventually, free_port, need

ROUTING_KEY = "0123456789abcdef0123456789abcdef"
SIGNING_SECRET = "whsec_" + "dGVzdC1vbmx5LXNpZ25pbmcta2V5LTAx"


@dataclass
class Request:
    path: str
    headers: dict
    body: bytes


class Receiver:
    """`received` has each accepted body. `answers` are statuses, or (status, headers), to give first."""

    path, success = "/", 200

    def __init__(self):
        self.requests, self.received, self.answers, self.complaints, self.times = [], [], [], [], []
        self.answering = Event()
        self.answering.set()
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                headers = {name.lower(): value for name, value in self.headers.items()}
                status, extra = receiver.answer(Request(self.path, headers, body))
                self.send_response(status)
                for name, value in {"Content-Length": len(self.path), **extra}.items():
                    self.send_header(name, value)
                with suppress(ConnectionError):  # The sender may have given up waiting.
                    self.end_headers()
                    self.wfile.write(self.path.encode())  # Many servers' error pages repeat the address.

            do_GET = do_POST

            def log_message(self, *args):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.port = self.server.server_port
        self.url = f"http://127.0.0.1:{self.port}{self.path}"

    def __enter__(self):
        Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.answering.set()
        self.server.shutdown()
        self.server.server_close()
        assert not self.complaints

    def answer(self, request):
        self.requests.append(request)
        self.answering.wait()
        if self.answers:
            answer = self.answers.pop(0)
            return answer if isinstance(answer, tuple) else (answer, {})
        try:
            assert request.path == self.path
            body = json.loads(request.body or "null")
            self.accept(body, request)
        except Exception as error:
            self.complaints.append(repr(error))
            return 400, {}
        self.times.append(time.time())
        self.received.append(body)
        return self.success, {}

    def accept(self, body, request):
        pass


class PagerDuty(Receiver):
    """`incidents` maps routing key and dedup key to a state; `pages` are the triggers that would wake somebody."""

    path, success = "/v2/enqueue", 202

    def __init__(self):
        super().__init__()
        self.incidents, self.pages = {}, []

    @property
    def actions(self):
        return [event["event_action"] for event in self.received]

    def accept(self, event, request):
        assert sum(moment > time.time() - 60 for moment in self.times) < 120, "over 120 a minute"
        assert len(request.body) <= 512 * 1024
        assert len(event["routing_key"]) == 32 and len(event["dedup_key"]) <= 255
        incident = event["routing_key"], event["dedup_key"]
        is_open = self.incidents.get(incident, "resolved") != "resolved"
        if event["event_action"] == "trigger":
            payload = event["payload"]
            assert 0 < len(payload["summary"]) <= 1024 and payload["source"]
            assert payload["severity"] in ("critical", "error", "warning", "info")
            if not is_open:
                self.incidents[incident] = "triggered"
                self.pages.append(payload["summary"])
        else:
            state = {"acknowledge": "acknowledged", "resolve": "resolved"}[event["event_action"]]
            if is_open:
                self.incidents[incident] = state


class Slack(Receiver):
    path = "/services/T000/B000/secret-path"

    def accept(self, message, request):
        assert not self.times or time.time() - self.times[-1] >= 0.999, "over one a second"
        assert message["text"] and len(message["blocks"]) <= 50
        for block in message["blocks"]:
            assert 0 < len(block["text"]["text"]) <= {"header": 150, "section": 3000}[block["type"]]
            assert block["type"] != "header" or block["text"]["type"] == "plain_text"


class StandardWebhook(Receiver):
    path, secret = "/hook/secret-path", SIGNING_SECRET

    def accept(self, body, request):
        Webhook(self.secret).verify(request.body, request.headers)
        assert body.keys() == {"type", "timestamp", "data"}


class Alertmanager(Receiver):
    path = "/api/v2/alerts"

    def __init__(self):
        super().__init__()
        self.ends = {}

    @property
    def firing(self):
        return [dict(labels) for labels, end in self.ends.items() if end.timestamp() > time.time()]

    def accept(self, alerts, request):
        assert request.headers["content-type"] == "application/json" and isinstance(alerts, list)
        for alert in alerts:
            assert alert["labels"] and all(isinstance(value, str) for value in alert["labels"].values())
            end = datetime.fromisoformat(alert["endsAt"])
            assert datetime.fromisoformat(alert.get("startsAt", alert["endsAt"])) <= end
            self.ends[frozenset(alert["labels"].items())] = end


class RealAlertmanager(Process):
    """The program itself, alone on loopback, with a receiver that tells nobody."""

    def __init__(self, folder):
        address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{address}"
        (folder / "alertmanager.yml").write_text("route: {receiver: none}\nreceivers: [{name: none}]\n")
        options = ["--config.file=alertmanager.yml", "--storage.path=data", "--cluster.listen-address="]
        command = [need("prometheus-alertmanager"), *options, f"--web.listen-address={address}"]
        super().__init__(command, folder / "alertmanager.log", cwd=folder)

    def start(self):
        super().start()
        eventually(lambda: httpx.get(f"{self.url}/-/ready").is_success, errors=[httpx.TransportError])
        return self

    @property
    def firing(self):
        return httpx.get(f"{self.url}/api/v2/alerts").json()


class Smtp:
    """`received` has parsed mails, each with `.envelope`. `refusals` maps an address to replies to give first."""

    def __init__(self):
        self.received, self.refusals = [], {}
        self.port = free_port()
        self.url = f"smtp://127.0.0.1:{self.port}"
        # aiosmtpd itself refuses lines of over 1,000 bytes.
        self.controller = Controller(self, "127.0.0.1", self.port, server_hostname="localhost")

    def __enter__(self):
        self.controller.start()
        return self

    def __exit__(self, *error):
        self.controller.stop()

    def to(self, address):
        return [mail for mail in self.received if address in mail.envelope]

    async def handle_RCPT(self, server, session, envelope, address, options):
        if self.refusals.get(address):
            return self.refusals[address].pop(0)
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        mail = message_from_bytes(envelope.content, policy=policy.default)
        mail.envelope = envelope.rcpt_tos
        self.received.append(mail)
        return "250 OK"
