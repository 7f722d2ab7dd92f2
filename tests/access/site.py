"""Two furnished customers, and a way to ask the site anything as anybody."""

import io
import json
import zipfile
from urllib.parse import urlencode

from django.db import transaction
from django.test import Client
from django.urls import resolve

from tests.access.callers import callers
from tests.access.route import WRITES
from tests.access.world import furnish

OWN, OTHER = "aardvark", "zebra"


class Site:
    def __init__(self):
        self.own, self.other = furnish(OWN), furnish(OTHER)
        self.page_callers, self.api_callers = callers(self.own.customer, self.other.customer)
        self.client = Client(raise_request_exception=False)

    def callers_of(self, address):
        return self.api_callers if endpoint(address) else self.page_callers

    def ask(self, caller, method, address, fields=None):
        """The reply, with all of its text in `words`. What the request changed is undone."""
        self.client.cookies.clear()
        if endpoint(address):
            body = json.dumps(fields or {}), "application/json"
        else:
            body = urlencode(fields or {"submitted": ""}), "application/x-www-form-urlencoded"
        with transaction.atomic():
            headers = self.callers_of(address)[caller]
            reply = self.client.generic(method, address, *(body if method in WRITES else ()), headers=headers)
            reply.words = words_of(reply)
            transaction.set_rollback(True)
        return reply


def endpoint(address):
    return getattr(resolve(address.partition("?")[0]).func, "cls", None)


def words_of(reply):
    body = reply.getvalue()
    if body.startswith(b"PK"):  # A workbook or an archive.
        with zipfile.ZipFile(io.BytesIO(body)) as archive:
            body = b"".join(name.encode() + archive.read(name) for name in archive.namelist())
    return (str(reply.headers) + body.decode("latin-1")).lower()
