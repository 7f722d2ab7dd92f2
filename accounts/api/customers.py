from typing import Any

from django.db.models import QuerySet
from django.urls import path
from rest_framework import generics, serializers

from accounts.access import STAFF, VIEWERS, get_customer, principal
from accounts.customers import MAX_CONTACTS, change_customer, create_customer
from accounts.models import Customer


class CustomerSerializer(serializers.ModelSerializer[Customer]):
    contacts = serializers.ListField(
        child=serializers.EmailField(),
        required=False,
        max_length=MAX_CONTACTS,
        help_text="Who gets warnings, incident mail and statements.",
    )

    class Meta:
        model = Customer
        fields = ["slug", "name", "timezone", "contacts", "created_at"]
        extra_kwargs = {
            "timezone": {"help_text": "An IANA name such as Europe/Paris. Only admins change it."}
        }

    def create(self, validated_data: dict[str, Any]) -> Customer:
        return create_customer(principal(self.context["request"]), **validated_data)

    def update(self, instance: Customer, validated_data: dict[str, Any]) -> Customer:
        return change_customer(principal(self.context["request"]), instance, **validated_data)


class CustomerList(generics.ListCreateAPIView[Customer]):
    """The customers that the token reaches."""

    readers, writers = VIEWERS, STAFF
    serializer_class = CustomerSerializer
    queryset = Customer.objects.none()

    def get_queryset(self) -> QuerySet[Customer]:
        return principal(self.request).reach()


class CustomerDetail(generics.RetrieveUpdateAPIView[Customer]):
    """One customer. A new time zone rebuilds its days in the background."""

    readers, writers = VIEWERS, STAFF
    serializer_class = CustomerSerializer
    http_method_names = ["get", "patch", "head", "options"]

    def get_object(self) -> Customer:
        return get_customer(self.request, self.kwargs["customer"])


urlpatterns = [
    path("customers/", CustomerList.as_view(), name="api-customers"),
    path("customers/<slug:customer>/", CustomerDetail.as_view(), name="api-customer"),
]
