import pytest
from django.core.cache import cache

from accounts.models import User
from tests.accounts.helpers import PASSWORD
from tests.services import free_port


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
def mail_down(smtp, settings):
    settings.EMAIL_PORT = free_port()
