from django.urls import include, path

urlpatterns = [
    path("", include("accounts.urls")),
    path("", include("monitoring.urls")),
    path("", include("reports.urls")),
    path("", include("operations.urls")),
]
