from django.urls import include, path

urlpatterns = [path("api/v1/", include("operations.api")), path("staff/", include("operations.views"))]
