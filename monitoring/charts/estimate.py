from collections.abc import Sequence

from monitoring.charts.base import ACCENT, ACCENT_WASH, BAD, DATE_AXIS, INK, Chart, Trace, text
from monitoring.models.outlook import Estimate
from monitoring.models.slas import Terms
from monitoring.outlook.record import FEWEST_TO_CHECK


def estimate_chart(estimates: Sequence[Estimate], promises: Sequence[Terms]) -> Chart:
    """Each week's estimate in its band, with what the audits of that week found."""
    dates = [estimate.date.isoformat() for estimate in estimates]
    checked = [estimate for estimate in estimates if estimate.audited_documents >= FEWEST_TO_CHECK]
    band: Trace = {
        "type": "scatter",
        "name": "95% interval",
        "x": dates + dates[::-1],
        "y": [e.high for e in estimates] + [e.low for e in reversed(estimates)],
        "mode": "lines",
        "line": {"width": 0},
        "fill": "toself",
        "fillcolor": ACCENT_WASH,
        "hoverinfo": "skip",
    }
    estimated: Trace = {
        "type": "scatter",
        "name": "Estimated",
        "x": dates,
        "y": [estimate.value for estimate in estimates],
        "mode": "lines+markers",
        "line": {"color": ACCENT},
        "marker": {"size": 5},
    }
    audited: Trace = {
        "type": "scatter",
        "name": "Audited",
        "x": [estimate.date.isoformat() for estimate in checked],
        "y": [estimate.audited_value for estimate in checked],
        "mode": "markers",
        "marker": {"color": INK, "symbol": "diamond-open", "size": 8},
    }
    targets: list[Trace] = [
        {
            "type": "scatter",
            "name": text(f"Target {terms.target_display}"),
            "x": [dates[0], dates[-1]],
            "y": [float(terms.target)] * 2,
            "mode": "lines",
            "line": {"color": BAD, "dash": "dash", "width": 1.5},
            "hoverinfo": "skip",
        }
        for terms in promises
    ]
    first, last = estimates[0], estimates[-1]
    return Chart(
        [band, *targets, estimated, audited],
        {"showlegend": True, "xaxis": DATE_AXIS, "yaxis": {"tickformat": ".1~%", "hoverformat": ".1%"}},
        description=f"Estimated field accuracy by week: {first.value:.1%} at first, {last.value:.1%} lately.",
    )
