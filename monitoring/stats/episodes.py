"""What counts as one warning, so that a figure hovering at the edge of "at risk" is announced once."""

from collections.abc import Sequence

QUIET_DAYS = 7


def warning_is_over(statuses: Sequence[str]) -> bool:
    """Has the SLA been plainly met for a week? `statuses` are those of consecutive dates, oldest first."""
    return len(statuses) >= QUIET_DAYS and all(status == "met" for status in statuses[-QUIET_DAYS:])
