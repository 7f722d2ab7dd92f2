import email
import email.policy
import queue
import socket

import pytest
from aiosmtpd.controller import Controller
from django.core.cache import cache

from accounts.models import User
from tests.accounts.helpers import PASSWORD


@pytest.fixture(autouse=True)
def fresh_limits():
    cache.clear()
    yield
    cache.clear()


@pytest.fixture
def ann(db, clock):
    user = User(email="ann@vendor.example", role="reviewer")
    user.set_password(PASSWORD)
    user.save()
    return user


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def mail_down(settings, free_port):
    """A mail server is set, and nothing listens there."""
    settings.EMAIL_URL = f"smtp://127.0.0.1:{free_port}"
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", free_port


@pytest.fixture
def inbox(mail_down, free_port):
    """A queue of what a real SMTP server has received."""
    received = queue.Queue()

    class Handler:
        async def handle_DATA(self, server, session, envelope):
            received.put(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    server = Controller(Handler(), hostname="127.0.0.1", port=free_port)
    server.start()
    yield received
    server.stop()
