from decimal import Decimal

from monitoring.stats.metrics import Metric
from monitoring.stats.trend import Trend


def verdict(
    metric: Metric,
    value: Decimal | None,
    *,
    target: Decimal,
    margin: Decimal,
    enough: bool,
    trend: Trend,
    provisional: bool = False,
    partial: bool = False,
) -> str:
    """A reading's status. A partial figure, which misses some of the sample, can breach but is never met."""
    if value is None:
        return "no_data"
    if not enough:
        return "insufficient"
    if not metric.meets(value, target):
        return "at_risk" if provisional else "breached"
    if partial:
        return "insufficient"
    near = metric.headroom(value, target) <= margin
    return "at_risk" if trend.declining and (near or trend.recently_below) else "met"
