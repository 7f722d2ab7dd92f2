from typing import Any

from django import template

from monitoring.diagnosis.run import report
from monitoring.drift.words import period
from monitoring.models.alerts import Alert
from monitoring.stats.drift.series import Span

register = template.Library()


@register.inclusion_tag("staff/_diagnosis.html")
def alert_diagnosis(alert: Alert) -> dict[str, Any]:
    if not (alert.pipeline and (found := report(alert))):
        return {"alert": alert}
    before, after = (period(Span(*span)) for span in (found.findings.before, found.findings.after))
    return {"alert": alert, "report": found, "before": before, "after": after}
