"""A reading in one sentence."""

from datetime import date

from monitoring.drift import signals
from monitoring.drift.signals import Signal
from monitoring.stats.drift.compare import Movement, Subject
from monitoring.stats.drift.deciles import BUCKETS, Bucket
from monitoring.stats.drift.levels import MIN_DOCUMENTS, Level
from monitoring.stats.drift.series import REFERENCE, Span
from monitoring.stats.drift.watch import CLEAR_DAYS, FEWEST_BASELINE_DAYS, Reading, is_open

_SUBJECTS = {
    Subject.MEDIAN: "{title}: the median {moved}",
    Subject.MEAN: "{title}: the mean {moved}",
    Subject.LOW: "{title}: the 10th percentile {moved}",
    Subject.HIGH: "{title}: the 90th percentile {moved}",
    Subject.CATEGORY: "{title}: “{category}” {moved} of documents",
    Subject.RARE: "{title}: rare values {moved} of documents",
    Subject.MISSING: "{title}: missing values {moved} of documents",
    Subject.INVALID: "{title}: invalid values {moved} of documents",
    Subject.RATE: "{title} {moved}",
    Subject.VOLUME: "{title} {moved} documents a week",
}
_AMOUNTS = (Subject.MEDIAN, Subject.MEAN, Subject.LOW, Subject.HIGH, Subject.VOLUME)


def sentence(signal: Signal, reading: Reading) -> str:
    look, episode = reading.deciding, reading.episode
    result = look.result
    if reading.level is Level.INSUFFICIENT or result.movement is None:
        if result.documents < MIN_DOCUMENTS:
            return f"Too few documents to judge: {result.documents} this week, and it takes {MIN_DOCUMENTS}."
        return (
            f"The baseline is too short: it takes {MIN_DOCUMENTS} documents and {FEWEST_BASELINE_DAYS} days."
        )
    if reading.level.drifted:
        since = (
            f"since {day_of(episode.began)}" if episode and episode.began else f"in the last {look.days} days"
        )
        return f"{movement(signal, result.movement)} {since}."
    if reading.unproven:
        return "The shift looks large, but chance and ordinary day-to-day variation could explain it."
    if episode and is_open(episode):
        return f"Back in line with the baseline: {episode.clear_days} of {CLEAR_DAYS} clear days."
    return "In line with the baseline."


def movement(signal: Signal, moved: Movement) -> str:
    if moved.subject in _AMOUNTS:
        unit = " ms" if signal.name == signals.LATENCY else ""
        before, after = (text + unit for text in _told_apart(moved.before, moved.after, moved.subject))
    else:
        before, after = share(moved.before), share(moved.after)
    if before == after:
        return f"{signal.title}: the shape of its distribution changed"
    words = f"{'rose' if moved.after > moved.before else 'fell'} from {before} to {after}"
    return _SUBJECTS[moved.subject].format(title=signal.title, category=moved.category, moved=words)


def finding(signal: Signal, reading: Reading) -> str:
    """What an alert says: the drift or, without any, the decile that moved."""
    bucket = reading.decile
    if reading.level.drifted or bucket is None:
        return sentence(signal, reading)
    return (
        f"{signal.title}: the share at {bucket_name(bucket.number)} went from {share(bucket.before)} "
        f"to {share(bucket.after)} in a week."
    )


def bucket_name(number: int) -> str:
    return f"{number / BUCKETS:.1f}–{(number + 1) / BUCKETS:.1f}"


def relative_change(bucket: Bucket) -> str:
    return f"{bucket.after / bucket.before - 1:+.0%}".replace("-", "−") if bucket.before else "New"


def share(value: float) -> str:
    """Never 0% or 100% unless it is exactly so."""
    if 0 < value < 0.001 or 0.999 < value < 1:
        return "under 0.1%" if value < 0.5 else "over 99.9%"
    return f"{value:.0%}" if 0.1 <= value <= 0.9 else f"{value:.1%}".replace(".0%", "%")


def number(value: float, digits: int = 3) -> str:
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:.{digits}g}"


def figure(value: float | None) -> str:
    return "–" if value is None else f"{value:.2f}" if abs(value) < 1000 else f"{value:.2g}"


def day_of(day: date) -> str:
    return f"{day.day} {day:%B}"


def period(span: Span) -> str:
    if span == REFERENCE:
        return "the training data"
    first_year = "" if span.first.year == span.last.year else f" {span.first.year}"
    return f"{span.first.day} {span.first:%b}{first_year} to {span.last.day} {span.last:%b %Y}"


def _told_apart(before: float, after: float, subject: Subject) -> tuple[str, str]:
    if subject is Subject.VOLUME:
        return f"{before:,.0f}", f"{after:,.0f}"
    digits = next((digits for digits in range(3, 8) if number(before, digits) != number(after, digits)), 3)
    return number(before, digits), number(after, digits)
