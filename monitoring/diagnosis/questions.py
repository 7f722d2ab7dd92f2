"""The questions that a reviewer asks of an alert, answered in order."""

from collections import Counter
from datetime import timedelta

import numpy as np

from monitoring.diagnosis.case import Case
from monitoring.diagnosis.findings import Answer, Culprit, Findings, Kind, Moved
from monitoring.diagnosis.kinds import MEANING, kind_of
from monitoring.diagnosis.measures import Measure, capital, segment_in_words, segments
from monitoring.drift import quality, signals, words
from monitoring.models.alerts import Alert, AlertKind
from monitoring.models.drift import PipelineChange
from monitoring.models.pipelines import Pipeline
from monitoring.stats.causes import Part, blame_fields, blame_segments, blame_volume
from monitoring.stats.documents import is_numeric

MOST_SEGMENTS, MOST_FIELDS, MOST_MOVED, MOST_EXAMPLES = 3, 5, 8, 5
NEAR = timedelta(days=3)  # a first day is only known to within a few
BROKEN_SHARE = 0.05  # of documents newly lacking a value, holding an invalid one, or failing
STUCK_SHARE = 0.9


def diagnose(alert: Alert, pipeline: Pipeline) -> Findings:
    case = Case(alert, pipeline)
    start = case.periods.after.first
    changes = (
        list(pipeline.changes.filter(day__range=(start - NEAR, start + NEAR)))
        if case.periods.clear_start
        else []
    )
    feed, kind = _feed(case), kind_of(case, service_changed=bool(changes))
    blamed, examples = _segments(case)
    fields = _fields(case)
    return Findings(
        headline=_headline(case, feed, kind, blamed, changes),
        kind=kind,
        started_on=start if case.periods.clear_start else None,
        before=(case.periods.before.first, case.periods.before.last),
        after=(start, case.periods.after.last),
        answers=[
            feed,
            _accuracy(case),
            _start(case, changes),
            _blame("segments", blamed, _subjects(case), "class, model version or value of a feature"),
            _blame("fields", fields, [measure for measure in _subjects(case) if measure.fields], "field"),
            _kind(case, kind),
        ],
        segments=blamed,
        fields=fields,
        moved=[Moved(m.signal.name, m.signal.layer, m.sentence) for m in case.moved[:MOST_MOVED]],
        examples=examples,
    )


def _headline(
    case: Case, feed: Answer, kind: Kind | None, blamed: list[Culprit], changes: list[PipelineChange]
) -> str:
    if feed.found:
        return f"The feed looks broken. {feed.details[0]}"
    if kind is None and not blamed:
        return "No cause was found."
    parts = [kind.label if kind else "A change"]
    if case.periods.clear_start:
        parts.append(f" since {words.day_of(case.periods.after.first)}")
    if blamed:
        segment = segment_in_words(blamed[0].name, blamed[0].value)
        parts.append(f", as {segment} fell away" if blamed[0].dwindled else f", mostly in {segment}")
    elif kind is Kind.INPUT_DRIFT:
        parts.append(f", led by {next(m.signal.title for m in case.moved if m.signal.layer == 'input')}")
    if changes:
        parts.append(f". It coincides with a change ({changes[0].label})")
    return "".join(parts) + "."


def _feed(case: Case) -> Answer:
    faults = [breach.sentence for breach in quality.breaches(case.pipeline, case.last)]
    stopped = case.pipeline.alerts.standing().filter(kind=AlertKind.PREDICTIONS_STOPPED)
    faults += [alert.summary for alert in stopped]
    for measure in {measure.subject: measure for measure in case.shifts}.values():
        faulty = measure.aspect in ("missing", "invalid") or measure.signal.name == signals.ERRORS
        if faulty and measure.shift and measure.shift.after - measure.shift.before >= BROKEN_SHARE:
            faults.append(measure.sentence)
    faults += _stuck_features(case)
    # Over less than a week, a weekend would pass for an outage.
    if case.volumes and len(case.periods.after.dates()) > 7 and case.volumes[1] < case.volumes[0] / 2:
        before, after = map(words.number, case.volumes)
        faults.append(f"Documents a day fell from {before} to {after}.")
    if faults:
        return Answer("feed", True, "Yes, it looks so. Put the feed right before judging the model.", faults)
    if not _comparable(case):
        return Answer(
            "feed", None, "No data-quality rule is broken, but there are too few documents to compare."
        )
    return Answer(
        "feed", False, "No. No rule is broken, and missing values, failures and volume show no fault."
    )


def _stuck_features(case: Case) -> list[str]:
    """A measurement that has turned into one constant is usually a default standing in for it."""
    faults, after = [], case.predictions.after
    for measure in case.moved:
        values = case.predictions.documents.trait(measure.signal.name)
        if measure.signal.aspect == "feature" and is_numeric(values):
            column = np.array(values, dtype=object)
            value, count = Counter(column[after].tolist()).most_common(1)[0]
            if (
                value is not None
                and count >= STUCK_SHARE * after.sum()
                and (column[~after] == value).mean() < 0.2
            ):
                faults.append(f"{measure.signal.title} is stuck at {value}.")
    return faults


def _comparable(case: Case) -> bool:
    return any(measure.shift for measure in case.measures)


def _accuracy(case: Case) -> Answer:
    measure = case.accuracy
    before, after = measure.ratio.counts().tolist()
    counted = f"Audits compared: {before:,} before and {after:,} since."
    if measure.shift is None:
        return Answer("accuracy", None, f"There are too few audits to say. {counted}")
    if case.accuracy_moved:
        return Answer("accuracy", True, f"Yes. {measure.sentence} {counted}")
    levels = f"{measure.show(measure.shift.before)} and is {measure.show(measure.shift.after)}"
    return Answer("accuracy", False, f"Not beyond noise: {measure.subject} was {levels}. {counted}")


def _start(case: Case, changes: list[PipelineChange]) -> Answer:
    if not case.periods.clear_start:
        return Answer("start", False, "No day stands out as the start of a decline.")
    began = f"Around {words.day_of(case.periods.after.first)}."
    if not changes:
        return Answer(
            "start", True, f"{began} No change to the service is on record within {NEAR.days} days of it."
        )
    listed = [f"{change.label}, on {words.day_of(change.day)}." for change in changes]
    return Answer("start", True, f"{began} The service was changed at about that time.", listed)


def _subjects(case: Case) -> list[Measure]:
    """What there is to explain: the alert's own measure, then a fall in accuracy."""
    subjects = [case.focus] if case.focus and case.focus_moved else []
    return subjects + [case.accuracy] * (case.accuracy_moved < 0 and case.focus is not case.accuracy)


def _segments(case: Case) -> tuple[list[Culprit], list[str]]:
    """The segments to blame, and example documents."""
    if case.signal and case.signal.name == signals.VOLUME and case.volumes:
        masks = segments(case.predictions.documents, apart_from="")
        parts = blame_volume(case.predictions.after, case.volumes, masks)[:MOST_SEGMENTS]
        texts = [
            f"{capital(segment_in_words(part.name, part.value))} went from "
            f"{words.number(part.before or 0)} to {words.number(part.after or 0)} a day."
            for part in parts
        ]
        return [Culprit(p.name, p.value, p.explained, text) for p, text in zip(parts, texts, strict=True)], []
    subjects = _subjects(case)
    # The signal of a drift alert is searched even if the sample cannot prove that it moved as a whole.
    own = [case.focus] if case.signal and case.focus and case.focus.shift and not case.focus_moved else []
    for measure in own + subjects:
        masks = segments(measure.documents, apart_from=measure.signal.name)
        if parts := blame_segments(measure.ratio, masks)[:MOST_SEGMENTS]:
            culprits = [
                Culprit(
                    p.name,
                    p.value,
                    p.explained,
                    _segment_text(measure, p),
                    p.share_after < p.share_before / 2,
                )
                for p in parts
            ]
            return culprits, _examples(measure, culprits[0].dwindled or masks[parts[0].name, parts[0].value])
    return [], _examples(subjects[0]) if subjects else []


def _segment_text(measure: Measure, part: Part) -> str:
    segment = segment_in_words(part.name, part.value)
    shares = f"{words.share(part.share_after)} of the whole now and {words.share(part.share_before)} before"
    return (
        f"{capital(segment)} account for {part.explained:.0%} of the change in "
        f"{measure.subject}. They are {shares}; among them it {_levels(measure, part)}."
    )


def _levels(measure: Measure, part: Part) -> str:
    before, after = (None if level is None else measure.show(level) for level in (part.before, part.after))
    return (
        f"went from {before} to {after}" if before and after else f"is {after}" if after else f"was {before}"
    )


def _fields(case: Case) -> list[Culprit]:
    for measure in _subjects(case):
        if len(measure.fields) > 1:
            return [
                Culprit(
                    p.name,
                    "",
                    p.explained,
                    f"{p.name} {_levels(measure, p)}: {p.explained:.0%} of the change.",
                )
                for p in blame_fields(measure.fields)[:MOST_FIELDS]
            ]
    return []


def _blame(topic: str, culprits: list[Culprit], subjects: list[Measure], noun: str) -> Answer:
    if culprits:
        lead = "These stand out." if len(culprits) > 1 else "One stands out."
        overlap = " They may be the same documents." * (topic == "segments" and len(culprits) > 1)
        return Answer(topic, True, lead + overlap, [culprit.text for culprit in culprits])
    if not subjects:
        what = "fall in accuracy" if topic == "fields" else "change"
        return Answer(topic, None, f"The sample shows no {what} that could be traced to any.")
    return Answer(topic, False, f"None in particular: no {noun} stands out from the rest.")


def _kind(case: Case, kind: Kind | None) -> Answer:
    moved = [measure.sentence for measure in case.moved[:MOST_MOVED]]
    if kind:
        blind = kind is Kind.CONCEPT_DRIFT and not case.pipeline.state.features
        caveat = " This pipeline sends no features, so a change of inputs would look the same." * blind
        return Answer("kind", True, f"{kind.label}. {MEANING[kind]}{caveat}", moved)
    if not _comparable(case):
        return Answer("kind", None, "There are too few documents on one side of the start to compare.")
    return Answer(
        "kind", False, "None was found: inputs and outputs are within their usual variation.", moved
    )


def _examples(measure: Measure, within: np.ndarray | bool = True) -> list[str]:
    """The recent documents that pull hardest in the direction of the change, the newest first among equals."""
    ratio = measure.ratio
    change, _ = ratio.change()
    pull = (
        np.sign(change) * (ratio.y - (ratio.level(~ratio.after) or 0) * ratio.x) / measure.documents.weights
    )
    candidates = np.flatnonzero(ratio.after & within & (pull > 0))
    order = np.lexsort((-ratio.days[candidates], -pull[candidates].round(9)))
    return [measure.documents.ids[row] for row in candidates[order][:MOST_EXAMPLES]]
