import hypothesis
import pytest
import time_machine
from django.test import Client
from rest_framework.test import APIClient

from accounts.models import Customer, Token, User
from monitoring.contracts.pipelines import create_pipeline
from tests.factories import NOON

pytest_plugins = ["tests.browser", "tests.channels"]

hypothesis.settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
hypothesis.settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--faults", type=int, help="how many each set-up meets (default: one of each kind)")
    parser.addoption("--fuzz", type=int, default=4, help="generated requests to each endpoint")
    parser.addoption("--screenshots", metavar="FOLDER", help="keeps a picture of each page of the demo")
    parser.addoption("--soak", type=int, default=10, help="seconds of heavy traffic on SQLite")


def pytest_itemcollected(item):
    fixtures = set(item.fixturenames)
    if "chromium" in fixtures or not ("django_db_setup" in fixtures or item.get_closest_marker("django_db")):
        item.add_marker("once")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Installs spend minutes waiting for leases to run out, which the other tests can fill."""
    items.sort(key=lambda item: not item.get_closest_marker("install"))


@pytest.fixture
def clock():
    """Stands still at noon on `factories.TODAY` until a test shifts it."""
    with time_machine.travel(NOON, tick=False) as traveller:
        yield traveller


@pytest.fixture
def customer(db, clock):
    return Customer.objects.create(slug="acme", name="Acme", contacts=["ops@acme.example"])


@pytest.fixture
def outsider(db, clock):
    return Customer.objects.create(slug="other", name="Other", contacts=["ops@other.example"])


@pytest.fixture
def pipeline(customer):
    return create_pipeline(customer, "invoices", "Invoices", actor="test")


@pytest.fixture
def api(db):
    """Makes an API client with a new token."""

    def client(role="admin", customer=None):
        _, secret = Token.issue(name=f"{role} test", role=role, customer=customer)
        api_client = APIClient(headers={"Authorization": f"Bearer {secret}"})
        api_client.default_format = "json"
        return api_client

    return client


@pytest.fixture
def signed_in(db):
    """Makes a page client for a user with a role."""

    def client(role="admin", customer=None):
        domain = f"{customer.slug if customer else 'vendor'}.example"
        user, _ = User.objects.get_or_create(email=f"{role}@{domain}", role=role)
        user.customers.set([customer] if customer else [])
        page_client = Client()
        page_client.force_login(user)
        page_client.user = user
        return page_client

    return client
