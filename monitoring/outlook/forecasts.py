"""An SLA's forecast, from the stored tallies of its days."""

from calendar import monthrange
from datetime import date

from monitoring.evaluation.figures import Ledger
from monitoring.models.slas import Sla, Status, Terms, Window
from monitoring.stats import forecast as forecasting
from monitoring.stats.forecast import Forecast


def forecast(sla: Sla, today: date) -> Forecast | None:
    """None without a verdict or recent audits. Levels are those of the tallies: see `level_in_words`."""
    reading = sla.readings.filter(date=today).select_related("terms").first()
    if reading is None or reading.status in (Status.NO_DATA, Status.INSUFFICIENT):
        return None
    terms = reading.terms
    ledger = Ledger(terms, today, today)
    month_end = today.replace(day=monthrange(today.year, today.month)[1])
    found = forecasting.forecast(
        ledger.moments(ledger.first, today),
        today,
        target=ledger.ratio_target,
        higher_is_better=terms.measure.higher_is_better,
        share=tallies_shares(terms),
        window_days=(today - terms.window_start(today)).days + 1,
        breached=reading.status == Status.BREACHED,
        closes_on=month_end if terms.window == Window.CALENDAR_MONTH else None,
    )
    crossing = found and (found.breach_on or found.recovery_on)
    return None if crossing and sla.ends_on and crossing > sla.ends_on else found


def tallies_shares(terms: Terms) -> bool:
    """A latency target is tallied as the share of documents slower than it."""
    return terms.measure.share or terms.metric == "latency_p95"


def level_in_words(terms: Terms, level: float) -> str:
    """A ratio of the tallies, in the SLA's own unit."""
    if terms.metric == "latency_p95":
        return f"{level:.1%} of documents over {terms.target_display}"
    return terms.display(round(level**0.5 if terms.metric == "rmse" else level, 12))
