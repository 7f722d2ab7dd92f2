"""A real browser for tests. A test that uses `browse` fails on any console error, the CSP's included."""

import os
from unittest import mock

import pytest
from django.conf import settings
from playwright.sync_api import sync_playwright

from tests.services import need


def valid(chart):
    """Raises unless the figure fits Plotly's schema and the vendored bundle."""
    from plotly.graph_objects import Figure

    figure = Figure(chart.figure)
    assert {trace.type for trace in figure.data} <= {"scatter", "bar", "pie"}
    assert chart.description
    return figure


@pytest.fixture(scope="module")
def chromium():
    found = need("chromium", "chromium-browser", "google-chrome")
    # Playwright runs an event loop in this thread, which Django would take for async code.
    with mock.patch.dict(os.environ, DJANGO_ALLOW_ASYNC_UNSAFE="1"), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=found, args=["--disable-gpu"])
        yield browser
        browser.close()


@pytest.fixture
def browse(chromium, live_server, signed_in):
    """Opens a page as a user with a role, or signed out."""
    errors, contexts = [], []

    def open_page(role=None, customer=None, **options):
        context = chromium.new_context(base_url=live_server.url, **options)
        contexts.append(context)
        context.on("console", lambda message: message.type == "error" and errors.append(message.text))
        context.on("weberror", lambda error: errors.append(str(error.error)))
        if role:
            cookie = signed_in(role, customer).cookies[settings.SESSION_COOKIE_NAME]
            context.add_cookies([{"name": cookie.key, "value": cookie.value, "url": live_server.url}])
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert not errors
