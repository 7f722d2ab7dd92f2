from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from monitoring.contracts.pipelines import rescore
from monitoring.models.pipelines import Change, Pipeline


def midnight(day: date, zone: ZoneInfo) -> datetime:
    return datetime.combine(day, time(), zone)


def recut_days(pipeline: Pipeline) -> None:
    """Moves every prediction to its date in the customer's new time zone, in the caller's transaction."""
    state, zone = pipeline.lock(), pipeline.customer.zone
    movable = pipeline.predictions.filter(sealed=False)
    old_days = set(movable.values_list("day", flat=True).distinct())
    # Zones lie up to 26 hours apart.
    reach = timedelta(days=2)
    moved = set()
    for day in {
        old + timedelta(days=shift) for old in old_days for shift in range(-reach.days, reach.days + 1)
    }:
        start, end = midnight(day, zone), midnight(day + timedelta(days=1), zone)
        nearby = movable.filter(
            day__range=(day - reach, day + reach), timestamp__gte=start, timestamp__lt=end
        )
        if nearby.exclude(day=day).update(day=day):
            moved.add(day)
    state.timezone = pipeline.customer.timezone
    state.save(update_fields=["timezone"])
    rescore(pipeline)
    pipeline.touch(old_days | moved, Change.PREDICTIONS)
