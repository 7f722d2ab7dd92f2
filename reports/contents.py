"""What a statement says. It is stored whole, so that nothing in it follows later changes."""

from datetime import date

from msgspec import Struct

from monitoring.alerting.wording import count, long_date

MET, BREACHED, INSUFFICIENT, NO_DATA = "met", "breached", "insufficient", "no_data"
VERDICT_WORDS = {MET: "Met", BREACHED: "Breached", INSUFFICIENT: "No verdict", NO_DATA: "No data"}


class Figure(Struct):
    first: date
    last: date
    value: float | None
    display: str
    interval: str
    correct: int | None
    total: int
    documents: int
    outstanding: int
    excluded: int
    display_without_exclusions: str

    @property
    def period(self) -> str:
        return f"{self.first.day} {self.first:%b} to {self.last.day} {self.last:%b %Y}"


class Point(Struct):
    date: date
    verdict: str
    value: float | None
    display: str
    low: float | None
    high: float | None
    documents: int


class FieldLine(Struct):
    field: str
    display: str
    meets_target: bool
    correct: int | None
    total: int


class IncidentLine(Struct):
    id: int
    first_day: date
    last_day: date | None
    finding: str
    plan: str

    @property
    def period(self) -> str:
        end = f"closed {long_date(self.last_day)}" if self.last_day else "still open at issue"
        return f"Opened {long_date(self.first_day)}, {end}"


class ExclusionLine(Struct, frozen=True):
    scope: str
    reason: str


class Section(Struct):
    """One SLA under one version of its terms."""

    number: int
    sla_id: int
    terms_id: int
    pipeline: str
    sla: str
    pipeline_name: str
    sla_name: str
    metric: str
    target: float
    target_display: str
    promise: str
    terms: dict[str, str]
    match_rules: dict[str, str]
    rolling: bool
    verdict: str
    closing: Figure
    worst: Figure | None
    worst_unexcluded: Figure | None
    open_audits: bool  # Outstanding audits could still turn a day that was met into a miss.
    trend: list[Point]
    exclusions: list[ExclusionLine]
    incidents: list[IncidentLine]
    credit_percent: str | None = None
    by_field: list[FieldLine] = []
    provenance: dict[str, str] = {}

    @property
    def title(self) -> str:
        return f"{self.pipeline_name}: {self.sla_name}"

    @property
    def verdict_display(self) -> str:
        return VERDICT_WORDS[self.verdict]

    @property
    def judged(self) -> Figure:
        """The figure that the verdict and the credit follow."""
        return self.worst or self.closing

    @property
    def figures(self) -> list[tuple[str, Figure]]:
        if not self.rolling:
            return [("The month", self.closing)]
        return [("At the close", self.closing), *([("Worst day", self.worst)] if self.worst else [])]

    @property
    def stated(self) -> list[Figure]:
        return [figure for figure in (self.closing, self.worst, self.worst_unexcluded) if figure]

    @property
    def both_ways(self) -> list[tuple[str, str]]:
        other = self.worst_unexcluded
        named = [*self.figures, *([(other.period, other)] if other else [])]
        return [
            (
                f"{name}, both ways",
                f"{figure.display or 'No data'} as agreed; {figure.display_without_exclusions} "
                f"with the {count(figure.excluded, 'excluded document')} counted.",
            )
            for name, figure in named
            if figure.excluded
        ]

    @property
    def all_terms(self) -> list[tuple[str, str]]:
        rules = "\n".join(f"{field}: {rule}" for field, rule in self.match_rules.items() if rule != "text")
        return [*self.terms.items(), *([("Match rules", rules)] if rules else [])]

    @property
    def chart_range(self) -> tuple[float, float]:
        """The wide intervals of a first few audits would flatten all the rest."""
        ends = [end for p in self.trend if p.verdict in (MET, BREACHED) for end in (p.low, p.high)]
        shown = [level for level in (self.target, *ends, *(p.value for p in self.trend)) if level is not None]
        return min(shown), max(shown)

    @property
    def credit_display(self) -> str:
        if self.credit_percent is None:
            return "No tiers"
        return "None" if self.credit_percent == "0" else f"{self.credit_percent}%"

    @property
    def finding(self) -> str:
        if self.verdict == NO_DATA:
            return "There was nothing to measure."
        if self.open_audits:
            return "The finished audits meet the target, but those still outstanding could change that."
        verdicts = [point.verdict for point in self.trend]
        if self.verdict == INSUFFICIENT and not (self.rolling and MET in verdicts):
            return "There was too little evidence for a verdict."
        if not self.rolling:
            return f"The month closed {'short of' if self.verdict == BREACHED else 'on or better than'} the target."
        days = f"{verdicts.count(BREACHED) or verdicts.count(MET)} of {count(len(verdicts), 'day')}"
        unjudged = len(verdicts) - verdicts.count(MET) - verdicts.count(BREACHED)
        rest = f"; {count(unjudged, 'day')} had no verdict" if unjudged else ""
        return f"The target was {'missed' if self.verdict == BREACHED else 'met'} on {days}{rest}."


class Change(Struct):
    title: str
    sentences: list[str]


class Contents(Struct):
    customer: str
    timezone: str
    sections: list[Section]
    changes: list[Change] = []

    @property
    def verdict(self) -> str:
        return _overall({section.verdict for section in self.sections})

    @property
    def summary(self) -> str:
        """An SLA whose terms changed in the month has several sections, and counts once."""
        slas = {section.sla_id for section in self.sections}
        verdicts = [_overall({s.verdict for s in self.sections if s.sla_id == sla}) for sla in slas]
        if not verdicts:
            return "No service level was measured."
        words = {BREACHED: "breached", MET: "met", INSUFFICIENT: "without a verdict", NO_DATA: "without data"}
        (first, state), *rest = [
            (verdicts.count(key), word) for key, word in words.items() if key in verdicts
        ]
        return (
            ", ".join([f"{count(first, 'service level')} {state}", *(f"{n} {word}" for n, word in rest)])
            + "."
        )


def _overall(verdicts: set[str]) -> str:
    """The worst of them, and met only if all are."""
    if BREACHED in verdicts:
        return BREACHED
    return MET if verdicts == {MET} else NO_DATA if verdicts <= {NO_DATA} else INSUFFICIENT


METHOD = [
    "A rolling service level is judged on every day, over the window that ends on it. The month is breached if any "
    "day was, and its credit follows the worst day. A calendar month is judged once, when it closes. No month is "
    "called met while audits that are still outstanding could make it a miss.",
    "Accuracy comes from audited documents alone, each weighted by its chance of being picked. The 95% interval is "
    "the range in which the figure for all documents very likely lies; the verdict follows the figure itself.",
    "Exactly on the target is met. Figures are rounded toward the bad side, so a miss never prints as the target.",
    "This statement will not change. If later labels, terms or exclusions alter it, a numbered revision says how. "
    "Its evidence export has the rows and the formula behind each figure.",
]
