from datetime import timedelta

from tests.factories import days_ago, predict, prediction, settle

API = "/api/v1/customers/acme/pipelines/invoices/"
PAGES = "/staff/customers/acme/pipelines/invoices/"
A_DAY = 12


def usual(n):
    return {"features": {"ocr": 0.8 + n / 100, "language": "en"}}


def blurred(n):
    return {"features": {"ocr": 0.5 + n / 100, "language": "en"}}


def feed(pipeline, first, last, make=usual):
    """Stores documents for each date from so many days ago to so many, and gives them."""
    records = [
        prediction(day=days_ago(ago), **make(n)) for ago in range(last, first + 1) for n in range(A_DAY)
    ]
    predict(pipeline, records)
    return records


def live(pipeline, clock, days, make=usual):
    """Lets days pass, each with its documents and its evaluation."""
    for _ in range(days):
        clock.shift(timedelta(days=1))
        if make:
            feed(pipeline, 0, 0, make)
        settle(pipeline)


def signals(client, query=""):
    return {signal["name"]: signal for signal in client.get(f"{API}drift/{query}").json()["signals"]}
