from django.urls import include, path

urlpatterns = [
    path("api/v1/", include("reports.api")),
    path("", include("reports.views")),
]
