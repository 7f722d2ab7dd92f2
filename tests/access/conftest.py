import logging

import pytest
import time_machine
from django.db import transaction
from django.test import override_settings

from tests.access.site import Site
from tests.factories import NOON


@pytest.fixture(scope="module")
def site(django_db_setup, django_db_blocker):
    unlimited = override_settings(
        CACHES={"default": {"BACKEND": "django.core.cache.backends.dummy.DummyCache"}}
    )
    with django_db_blocker.unblock(), unlimited, time_machine.travel(NOON, tick=False), transaction.atomic():
        logging.disable(logging.WARNING)  # Thousands of refusals would bury the trace of a crash.
        yield Site()
        logging.disable(logging.NOTSET)
        transaction.set_rollback(True)
