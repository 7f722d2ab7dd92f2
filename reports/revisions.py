"""Whether a statement needs a revision, and what the revision says has changed."""

from collections.abc import Iterator, Mapping

from monitoring.alerting.wording import count, long_date
from reports.contents import Change, Contents, Section
from reports.evidence import Evidence


def substance(contents: Contents) -> list[object]:
    """What a revision is issued for. A new name, or an incident's progress, is not among it."""
    return [_substance(section) for section in contents.sections]


def _substance(section: Section) -> list[object]:
    figures = [(f.correct, f.total, f.excluded, f.display_without_exclusions) for f in section.stated]
    days = [(point.date, point.verdict, point.display, point.documents) for point in section.trend]
    incidents = [incident.id for incident in section.incidents]
    return [section.sla_id, section.terms, section.verdict, figures, days, incidents]


def outcome(contents: Contents) -> list[object]:
    """What the contacts are e-mailed again for."""
    return [
        (s.sla_id, s.terms, s.verdict, s.credit_percent, [figure.display for _, figure in s.figures])
        for s in contents.sections
    ]


def changes(
    old: Contents, new: Contents, old_rows: Mapping[int, Evidence], new_rows: Mapping[int, Evidence]
) -> list[Change]:
    """The rows are by section number."""
    found, unmatched = [], list(old.sections)
    for section in new.sections:
        before = next((earlier for earlier in unmatched if earlier.sla_id == section.sla_id), None)
        if before is None:
            known = any(earlier.sla_id == section.sla_id for earlier in old.sections)
            since = f"New terms apply from {long_date(section.trend[0].date)}" if known else "It is new here"
            sentences = [f"{since}, with a target of {section.target_display}.", section.finding]
        else:
            unmatched.remove(before)
            if _substance(before) == _substance(section):
                continue
            rows = _rows(before, section, old_rows[before.number], new_rows[section.number])
            sentences = [*_effects(before, section), *_causes(before, section), *rows]
        found.append(Change(section.title, sentences))
    gone = "is no longer part of this statement: its terms or data for those days were changed or removed."
    return found + [
        Change(s.title, [f"The period from {long_date(s.trend[0].date)} {gone}"]) for s in unmatched
    ]


def _effects(old: Section, new: Section) -> Iterator[str]:
    pairs = {
        "The verdict": (old.verdict_display.lower(), new.verdict_display.lower()),
        "The closing figure": (old.closing.display, new.closing.display),
        "The credit": (old.credit_display.lower(), new.credit_display.lower()),
    }
    if old.worst or new.worst:
        pairs["The worst day's figure"] = (old.judged.display, new.judged.display)
    moved = {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}
    for name, (before, after) in moved.items():
        yield f"{name} changed from {before or 'no data'} to {after or 'no data'}."
    if not moved:
        yield "The verdict, the stated figures and the credit stand."


def _causes(old: Section, new: Section) -> Iterator[str]:
    for name in old.terms | new.terms:
        if (before := old.terms.get(name, "not set")) != (after := new.terms.get(name, "not set")):
            yield f"Terms: “{name}” changed from “{before}” to “{after}”."
    for field in old.match_rules | new.match_rules:
        if (before := old.match_rules.get(field, "text")) != (after := new.match_rules.get(field, "text")):
            yield f"Terms: the match rule for “{field}” changed from “{before}” to “{after}”."
    if (end := new.closing.last) != old.closing.last:
        yield f"Terms: these now apply until {long_date(end)}."
    for verb, these, those in (("added", new, old), ("removed", old, new)):
        for exclusion in these.exclusions:
            if exclusion not in those.exclusions:
                yield f"Exclusion {verb}: {exclusion.scope} ({exclusion.reason})."
    for verb, these, those in (("added", new, old), ("withdrawn", old, new)):
        for incident in these.incidents:
            if incident.id not in [other.id for other in those.incidents]:
                yield f"The incident of {long_date(incident.first_day)} was {verb}."


def _rows(old: Section, new: Section, old_rows: Evidence, new_rows: Evidence) -> Iterator[str]:
    if "outcome" not in old_rows.columns or "outcome" not in new_rows.columns:
        if old.closing.documents + old.closing.excluded != new.closing.documents + new.closing.excluded:
            yield f"Data: the closing figure now covers {count(new.closing.documents, 'document')}."
        elif not any(_causes(old, new)):
            yield "Data: predictions or reports for these days arrived or were changed."
        return
    before, after = _audited(old_rows), _audited(new_rows)
    counts = {
        "added": len(after.keys() - before.keys()),
        "scored differently": sum(before[key] != after[key] for key in after.keys() & before.keys()),
        "removed": len(before.keys() - after.keys()),
    }
    if parts := [f"{count(number, 'audited field')} {verb}" for verb, number in counts.items() if number]:
        by_labels = (old.terms, old.match_rules, old.closing.last) == (
            new.terms,
            new.match_rules,
            new.closing.last,
        )
        yield f"{'Labels' if by_labels else 'Evidence'}: {', '.join(parts)}."


def _audited(evidence: Evidence) -> dict[tuple[object, object], list[object]]:
    document, field, *scores = (
        evidence.columns.index(name)
        for name in ("document", "field", "outcome", "numerator", "inclusion_probability")
    )
    return {(row[document], row[field]): [row[i] for i in scores] for row in evidence.rows if row[field]}
