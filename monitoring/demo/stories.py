"""Who the simulated customers are, and what happens to them. Time is in days before the story was loaded."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django.utils.text import slugify

from monitoring.demo.services import Conditions, DeliveryTime, Extraction, Service

HISTORY_DAYS = 180
NEW_SCANNER, NEW_MODEL, FIRST_FRENCH = 13, 15, 14


@dataclass(frozen=True)
class Story:
    plot: str
    customer: str
    name: str
    timezone: str
    pipeline: str
    service: Service
    slas: dict[str, dict[str, Any]]
    conditions: Callable[[int], Conditions] = lambda age: Conditions()
    days: int = HISTORY_DAYS
    daily_documents: int = 70
    daily_audits: int = 12
    drawn: bool = False  # Assay draws the audit sample

    @property
    def slug(self) -> str:
        return slugify(self.pipeline)


TIERS = [
    {"threshold": "0.95", "percent": "5"},
    {"threshold": "0.93", "percent": "10"},
    {"threshold": "0.9", "percent": "25"},
]
ACCURACY = {"accuracy": {"target": Decimal("0.95"), "credit_tiers": TIERS}}

HEALTHY = Story(
    "healthy",
    "alder",
    "Alder Mutual",
    "Europe/London",
    "Claim forms",
    Extraction(
        "claim",
        {"policy_number": "reference", "claimant": "company", "loss_date": "date", "amount": "money"},
    ),
    {
        **ACCURACY,
        "documents": {"target": Decimal("0.85"), "metric": "document_accuracy"},
        "latency": {"target": Decimal(1500), "metric": "latency_p95"},
        "stretch": {"target": Decimal("0.965"), "name": "Our own goal", "internal": True},
    },
)
AT_RISK = Story(
    "at risk after a model release",
    "brightwater",
    "Brightwater Freight",
    "Europe/Amsterdam",
    "Bills of lading",
    Extraction(
        "bill_of_lading",
        {
            "shipper": "company",
            "consignee": "company",
            "shipped_on": "date",
            "container": "reference",
            "charges": "money",
        },
    ),
    ACCURACY,
    lambda age: (
        Conditions(model_version="v13", confuses=("container", "consignee"))
        if age <= NEW_MODEL
        else Conditions()
    ),
)
IN_INCIDENT = Story(
    "in an incident after a bad scanner",
    "corvid",
    "Corvid Supplies",
    "America/New_York",
    "Invoices",
    Extraction(
        "invoice",
        {
            "supplier": "company",
            "invoice_date": "date",
            "invoice_number": "reference",
            "tax": "money",
            "total": "money",
        },
    ),
    ACCURACY,
    lambda age: Conditions(bad_scans=0.75 if age <= NEW_SCANNER else 0),
)
FRENCH = Story(
    "starting to send French contracts",
    "dunmore",
    "Dunmore Legal",
    "Europe/Dublin",
    "Contracts",
    Extraction(
        "contract",
        {
            "counterparty": "company",
            "effective_date": "date",
            "renewal_date": "date",
            "contract_value": "money",
        },
        error_rate=0.018,
    ),
    ACCURACY,
    lambda age: Conditions(french=max(0, 0.025 * (FIRST_FRENCH + 1 - age))),
)
NEW = Story(
    "new, with too few audits",
    "elmstead",
    "Elmstead Clinics",
    "America/Chicago",
    "Referral letters",
    Extraction("referral", {"practice": "company", "referred_on": "date", "case_number": "reference"}),
    ACCURACY,
    days=9,
    daily_documents=40,
    daily_audits=8,
    drawn=True,
)
REGRESSION = Story(
    "a delivery-time regression model",
    "fleetfoot",
    "Fleetfoot Delivery",
    "Australia/Sydney",
    "Delivery time",
    DeliveryTime(),
    {
        "error": {"target": Decimal("4"), "metric": "mae"},
        "late": {
            "target": Decimal("0.08"),
            "metric": "overrun_rate",
            "overrun_limit": Decimal(10),
            "window": "calendar_month",
            "min_documents": 30,
        },
    },
    daily_audits=16,
)
STORIES = [HEALTHY, AT_RISK, IN_INCIDENT, FRENCH, NEW, REGRESSION]
