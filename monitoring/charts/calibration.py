from monitoring.charts.base import ACCENT, GOOD, MUTED, WARN, Chart, Trace
from monitoring.stats.calibration import Band, Threshold

FEWEST_AUDITED = 20  # The accuracy of fewer fields is mostly noise.
PERCENT = {"tickformat": ".0%", "hoverformat": ".1%"}


def threshold_chart(rows: list[Threshold]) -> Chart:
    def line(name: str, values: list[float | None], colour: str, dash: str = "solid") -> Trace:
        x = [row.threshold for row in rows]
        return {
            "type": "scatter",
            "mode": "lines",
            "name": name,
            "x": x,
            "y": values,
            "line": {"color": colour, "dash": dash},
        }

    kept = [
        row.auto_approved_accuracy if row.auto_approved_audited >= FEWEST_AUDITED else None for row in rows
    ]
    example = rows[90]
    return Chart(
        [
            line("Accuracy after review", [row.delivered_accuracy for row in rows], GOOD, "dash"),
            line("Accuracy of what is not reviewed", kept, ACCENT),
            line("Review load", [row.review_load for row in rows], WARN, "dot") | {"yaxis": "y2"},
        ],
        {
            "showlegend": True,
            "xaxis": {
                "title": {"text": "Routing threshold"},
                "tickformat": ".1f",
                "hoverformat": ".2f",
                "anchor": "y2",
            },
            "yaxis": {"domain": [0.42, 1], "tickformat": ".1~%", "hoverformat": ".2%"},
            "yaxis2": {"domain": [0, 0.34], "range": [0, 1], "dtick": 0.5, "automargin": True, **PERCENT},
        },
        f"Accuracy and review load by routing threshold. At 0.90, {example.review_load:.0%} of fields are reviewed, "
        f"and {example.delivered_accuracy:.1%} are right afterwards.",
    )


def reliability_chart(bands: list[Band]) -> Chart:
    return Chart(
        [
            {
                "type": "scatter",
                "mode": "lines",
                "name": "Perfect calibration",
                "x": [0, 1],
                "y": [0, 1],
                "line": {"color": MUTED, "dash": "dot", "width": 1},
                "hoverinfo": "skip",
            },
            {
                "type": "scatter",
                "mode": "lines+markers",
                "name": "Right in audits",
                "x": [band.confidence for band in bands],
                "y": [band.accuracy for band in bands],
                "customdata": [band.audited for band in bands],
                "hovertemplate": "%{y:.1%} of %{customdata:,} audited fields<extra></extra>",
                "line": {"color": ACCENT},
            },
        ],
        {
            "showlegend": True,
            "xaxis": {
                "title": {"text": "Confidence"},
                "range": [0, 1.02],
                "tickformat": ".1f",
                "hoverformat": ".2f",
            },
            "yaxis": {"range": [-0.03, 1.03], **PERCENT},
        },
        "How often fields were right, by confidence: "
        + "; ".join(f"{band.accuracy:.0%} at {band.confidence:.2f}" for band in bands),
    )
