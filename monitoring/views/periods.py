from django.http import HttpRequest

PERIODS = {30: "30 days", 90: "90 days", 365: "12 months"}


def chosen_days(request: HttpRequest) -> int:
    """How far back the trends of a page reach."""
    return next((days for days in PERIODS if str(days) == request.GET.get("days")), 90)
