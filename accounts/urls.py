from django.urls import include, path

API = ["changelog", "customers", "schema", "tokens", "users"]
STAFF_PAGES = ["changelog", "customers", "tokens", "users"]

urlpatterns = [
    path("accounts/", include("accounts.views.signin")),
    *(path("api/v1/", include(f"accounts.api.{name}")) for name in API),
    *(path("staff/", include(f"accounts.views.{name}")) for name in STAFF_PAGES),
]
