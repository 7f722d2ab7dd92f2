"""A statement as a PDF: a summary, then a page for each service level."""

from datetime import UTC, date, datetime, time

import msgspec

from monitoring.alerting.wording import count, long_date
from monitoring.stats.metrics import METRICS
from reports.contents import BREACHED, MET, METHOD, Contents, Section
from reports.pdf.sheet import ACCENT, BAD, BAD_WASH, GOOD, GOOD_WASH, INK, MARGIN, MUTED, SUNKEN, WIDTH, Sheet
from reports.pdf.trend import draw_trend

TONES = {MET: (GOOD, GOOD_WASH), BREACHED: (BAD, BAD_WASH)}
NEUTRAL = (MUTED, SUNKEN)


def render(contents: Contents, month: date, revision: int, issued_on: date) -> bytes:
    name = f"Service level statement, {month:%B %Y}, revision {revision}"
    sheet = Sheet(msgspec.json.encode(contents).decode(), footer=name)
    sheet.set_title(name)
    sheet.set_lang("en-GB")
    sheet.set_creation_date(datetime.combine(issued_on, time.min, UTC))
    _cover(sheet, contents, month, revision, issued_on)
    for section in contents.sections:
        _section(sheet, section)
    return bytes(sheet.output())


def _cover(sheet: Sheet, contents: Contents, month: date, revision: int, issued_on: date) -> None:
    sheet.box(0, 0, sheet.w, 4, ACCENT)
    details = f"Revision {revision}\nIssued {long_date(issued_on)}\nTime zone {contents.timezone}"
    sheet.words(details, 8.5, MUTED, at=(MARGIN, 24), align="R")
    sheet.words("SERVICE LEVEL STATEMENT", 8.5, ACCENT, at=(MARGIN, 24), bold=True)
    sheet.ln(1)
    sheet.words(f"{month:%B %Y}", 28, bold=True)
    sheet.ln(1)
    sheet.words(contents.customer, 15, MUTED)

    colour, wash = TONES.get(contents.verdict, NEUTRAL)
    top = sheet.y + 9
    sheet.box(MARGIN, top, WIDTH, 15, wash, radius=2)
    sheet.words(contents.summary, 11.5, colour, at=(MARGIN + 6, top + 4.6), width=WIDTH - 12, bold=True)
    sheet.set_y(top + 22)

    widths, align = (62, 33, 27, 28, 23), "LRRLR"
    if contents.sections:
        x = MARGIN
        for title, width, side in zip(
            ("Service level", "Target", "Figure", "    Verdict", "Credit"), widths, align, strict=True
        ):
            sheet.words(title, 7.5, MUTED, at=(x, top + 22), width=width - 3, align=side)
            x += width
        sheet.ln(1)
    for section in contents.sections:
        figure = (section.judged.display or "–") + ("\non the worst day" if section.worst else "")
        cells = (section.title, section.target_display, figure, "", section.credit_display)
        row_top = sheet.row(
            [(text, width, INK) for text, width in zip(cells, widths, strict=True)], 8.5, align
        )
        _badge(sheet, section, MARGIN + sum(widths[:3]) + 2, row_top - 0.4)
    sheet.rule()

    if contents.changes:
        sheet.heading(f"What changed since revision {revision - 1}")
        sheet.facts((change.title, "\n".join(change.sentences)) for change in contents.changes)
    if contents.sections:
        sheet.heading("Terms")
        sheet.facts((section.title, _terms(section)) for section in contents.sections)
    sheet.heading("How to read this statement")
    for paragraph in METHOD:
        sheet.words(paragraph, 8.5, MUTED)
        sheet.ln(1.8)


def _terms(section: Section) -> str:
    return " ".join(f"{name}: {'; '.join(words.splitlines())}." for name, words in section.all_terms)


def _badge(sheet: Sheet, section: Section, x: float, y: float) -> None:
    colour, wash = TONES.get(section.verdict, NEUTRAL)
    below = sheet.y
    sheet.box(x, y, 21, 5.2, wash, radius=2.5)
    sheet.words(section.verdict_display, 8, colour, at=(x, y + 0.55), width=21, align="C", bold=True)
    sheet.set_y(below)


def _section(sheet: Sheet, section: Section) -> None:
    sheet.add_page()
    _badge(sheet, section, MARGIN + WIDTH - 21, sheet.y + 1)
    sheet.words(section.title, 16, width=WIDTH - 26, bold=True)
    sheet.ln(1.5)
    sheet.words(f"{section.promise} {section.finding}", 9.5, MUTED)
    sheet.ln(5)
    _tiles(sheet, section)
    if any(point.value is not None for point in section.trend):
        sheet.keep(85)
        sheet.heading("Day by day")
        draw_trend(sheet, section)
    if len(section.by_field) > 1:
        _fields(sheet, section)
    sheet.heading("Incidents")
    sheet.facts((incident.period, f"{incident.finding} {incident.plan}") for incident in section.incidents)
    if not section.incidents:
        sheet.words("None in this period.", 8.5, MUTED)
    if section.exclusions:
        sheet.heading("Agreed exclusions")
        sheet.facts((exclusion.scope, exclusion.reason) for exclusion in section.exclusions)
        sheet.facts(section.both_ways)
    sheet.heading("Behind the figures")
    sheet.facts(section.provenance.items())


def _tiles(sheet: Sheet, section: Section) -> None:
    tiles = [
        (
            name,
            figure.display or "No data",
            "\n".join(filter(None, [figure.period, figure.interval and f"Interval {figure.interval}"])),
        )
        for name, figure in section.figures
    ]
    closing, audited = section.closing, METRICS[section.metric].audited
    backlog = f"\n{closing.outstanding:,} still to audit" if closing.outstanding else ""
    tiles.append(
        (
            "Audited documents" if audited else "Documents",
            f"{closing.documents:,}",
            f"In the closing figure{backlog}",
        )
    )
    if section.credit_percent is not None:
        tiles.append(("Service credit", section.credit_display, "By the agreed tiers"))
    sheet.keep(30)
    top, gap = sheet.y, 3
    width = (WIDTH + gap) / len(tiles) - gap
    for number, (name, value, note) in enumerate(tiles):
        x = MARGIN + number * (width + gap)
        sheet.box(x, top, width, 27, SUNKEN, radius=2)
        sheet.words(name, 7.5, MUTED, at=(x + 3.5, top + 2.6), width=width - 5)
        sheet.words(value, 17 if len(value) < 10 else 11, at=(x + 3.5, top + 7.4), width=width - 5, bold=True)
        sheet.words(note, 6.8, MUTED, at=(x + 3.5, top + 16.6), width=width - 4)
    sheet.set_y(top + 27)


def _fields(sheet: Sheet, section: Section) -> None:
    sheet.heading(f"By field, {section.closing.period}")
    for line in section.by_field:
        counted = (
            count(line.total, "value") if line.correct is None else f"{line.correct:,} of {line.total:,}"
        )
        note, colour = ("", INK) if line.meets_target else ("Short of the target", BAD)
        cells = [(line.field, 78, INK), (note, 35, BAD), (counted, 35, MUTED), (line.display, 25, colour)]
        sheet.row(cells, align="LLRR")
