"""Each view module lists its own routes."""

from django.urls import include, path

API: list[str] = [
    "alerts",
    "channels",
    "outbox",
    "silences",
    "audits",
    "disputes",
    "documents",
    "diagnoses",
    "drift",
    "drift_settings",
    "estimates",
    "incidents",
    "notices",
    "pipelines",
    "readings",
    "slas",
    "upload_history",
    "uploads",
]
CUSTOMER_PAGES: list[str] = [
    "audits",
    "dashboard",
    "incidents",
]
INTERNAL_PAGES: list[str] = [
    "alerts",
    "channels",
    "outbox",
    "audits",
    "disputes",
    "documents",
    "overview",
    "drift_settings",
    "signals",
    "estimates",
    "incidents",
    "terms",
    "upload",
    "upload_history",
]

urlpatterns = [
    path("", include("monitoring.health.views")),
    *(path("api/v1/", include(f"monitoring.api.{name}")) for name in API),
    *(path("", include(f"monitoring.views.customer.{name}")) for name in CUSTOMER_PAGES),
    *(path("staff/", include(f"monitoring.views.internal.{name}")) for name in INTERNAL_PAGES),
]
