import re
import runpy
import threading

from django.contrib.auth import get_user

import assay.settings
from accounts.models import LogEntry

PASSWORD = "a quiet harbour at dawn"
NEW_PASSWORD = "seven herons in a row"


def sign_in(client, email, password=PASSWORD, **extra):
    return client.post("/accounts/login/", {"login": email, "password": password}, **extra)


def who(client):
    """The address that this browser is signed in with, if any."""
    return getattr(get_user(client), "email", None)


def choose_password(client, link, password=NEW_PASSWORD):
    return client.post(link, {"password1": password, "password2": password})


def link_in(text):
    return re.search(r"http://[^\s<]+/accounts/[^\s<]+", text)[0]


def sent_link(smtp):
    """The link in the one mail that went out."""
    for thread in threading.enumerate():
        if thread.name == "password reset":
            thread.join()
    [mail] = smtp.received
    return link_in(mail.get_content())


def logged():
    return list(LogEntry.objects.order_by("id").values_list("action", flat=True))


def settings_from_environment():
    return runpy.run_path(assay.settings.__file__)
