from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
from django.core.exceptions import ValidationError
from django.db import connection
from django.urls import reverse

from accounts.models import User
from monitoring.audits import desk
from monitoring.audits.plans import set_plan
from monitoring.models.pipelines import Pipeline
from tests.audits.streams import drawn, stream, truth
from tests.factories import add_sla, audited, current, days_ago, predict, prediction, settle

PAGE = reverse("audit", args=["acme", "invoices"])


def reviewers(count):
    return [User.objects.create(email=f"r{n}@vendor.example", role="reviewer") for n in range(count)]


def labels(pipeline):
    return {label.field: label.value for label in pipeline.labels.all()}


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("budget", [50, None])
def test_reviewers_at_once_never_get_the_same_document(pipeline, budget):
    set_plan(pipeline, budget, actor="test")
    stream(pipeline, days_ago(1), 5)
    settle(pipeline)
    start = Barrier(6)

    def take(reviewer):
        try:
            own = Pipeline.objects.get()
            start.wait()
            task = desk.take_next(own, reviewer)
            return task.audit.document if task else ""
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(take, reviewers(6))) == ["", *(f"doc-{n}" for n in range(5))]


def test_an_abandoned_document_goes_to_the_next_reviewer(pipeline, clock):
    stream(pipeline, days_ago(1), 50)
    settle(pipeline)
    first, second = reviewers(2)
    document = desk.take_next(pipeline, first).audit.document
    assert desk.take_next(pipeline, first).audit.document == document
    clock.shift(timedelta(minutes=31))
    assert desk.take_next(pipeline, second).audit.document == document
    with pytest.raises(ValidationError, match="another reviewer"):
        desk.finish(pipeline, first, document, truth(document))


def test_a_brought_sample_grows_by_every_unaudited_document_alike(pipeline, monkeypatch):
    audited(pipeline, days_ago(2), 3, 3)
    unaudited = [*stream(pipeline, days_ago(2), 2, "a"), *stream(pipeline, days_ago(1), 4, "b")]
    settle(pipeline)
    (reviewer,), picks = reviewers(1), []
    for place in range(6):
        monkeypatch.setattr(desk.secrets, "randbelow", lambda total, place=place: place * 6 // total)
        task = desk.take_next(pipeline, reviewer)
        picks.append(task.audit.document)
        task.audit.delete()
    assert sorted(picks) == unaudited


def test_only_a_few_documents_can_be_set_aside(pipeline):
    stream(pipeline, days_ago(1), 20)
    settle(pipeline)
    (reviewer,) = reviewers(1)
    with pytest.raises(ValidationError, match="bias"):
        for _ in range(desk.MOST_SET_ASIDE + 1):
            desk.set_aside(
                pipeline, reviewer, desk.take_next(pipeline, reviewer).audit.document, "Broken link"
            )
    assert len(drawn(pipeline)) == desk.MOST_SET_ASIDE + 1


def test_the_page_takes_whole_answers_for_the_held_document_only(pipeline, signed_in):
    stream(pipeline, days_ago(1), 2)
    settle(pipeline)
    client = signed_in("reviewer")
    held = client.post(PAGE, follow=True).context["task"].audit.document
    answers = {"0-name": "name", "0-verdict": "confirm", "1-name": "total"}
    assert "Confirm this field" in client.post(PAGE, answers | {"document": held}).text
    answers["1-value"] = "9"
    other = "doc-1" if held == "doc-0" else "doc-0"
    assert "Nothing was saved" in client.post(PAGE, answers | {"document": other}, follow=True).text
    assert labels(pipeline) == {}
    assert (
        client.post(PAGE, answers | {"document": held}, follow=True).context["task"].audit.document == other
    )
    assert labels(pipeline) == {"name": "007", "total": "9"}


def test_auditing_by_keyboard_alone(browse, pipeline):
    set_plan(pipeline, 10, actor="test")
    sla = add_sla(pipeline)
    predict(pipeline, [prediction("one", days_ago(1), {"a": 7, "b": "<b>x</b>", "c": "ghost"})])
    settle(pipeline)
    page = browse("reviewer")
    page.goto(PAGE)
    with page.expect_navigation():
        page.get_by_role("button", name="Next document").press("Enter")
    page.keyboard.press("Enter")
    page.keyboard.press("e")
    page.keyboard.type("cake joke\n")
    page.keyboard.press("a")
    page.keyboard.press("Enter")
    page.get_by_text("Every drawn document is audited").wait_for()
    assert labels(pipeline) == {"a": 7, "b": "cake joke", "c": None}
    assert (current(sla).correct, current(sla).total) == (1, 3)
