from datetime import UTC, datetime

NOON = datetime(2026, 6, 17, 12, tzinfo=UTC)
TODAY = NOON.date()
