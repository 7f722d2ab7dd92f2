import pytest

from tests.incidents.timeline import Timeline


@pytest.fixture
def timeline(pipeline, clock, smtp, pagerduty, deliver):
    return Timeline(pipeline, clock, smtp, pagerduty, deliver)
