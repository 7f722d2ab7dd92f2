from typing import Any

from django.core.exceptions import ValidationError
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import ADMINS, STAFF, get_customer, principal
from accounts.invitations import invite
from accounts.models import Customer, Policy, Role, User
from accounts.signin.two_factor import require_two_factor, reset_two_factor, with_two_factor
from accounts.users import change_user, create_user, remove_user


class UserSerializer(serializers.ModelSerializer[User]):
    customers = serializers.SlugRelatedField(
        slug_field="slug", many=True, required=False, queryset=Customer.objects.all()
    )
    two_factor = serializers.BooleanField(read_only=True, default=False)

    class Meta:
        model = User
        fields = ["id", "email", "name", "role", "customers", "two_factor", "last_login"]
        read_only_fields = ["last_login"]

    def update(self, instance: User, validated_data: dict[str, Any]) -> User:
        if validated_data.pop("email", instance.email).lower() != instance.email:
            raise ValidationError({"email": "An address cannot be changed. Add a user with the new one."})
        change_user(principal(self.context["request"]), instance, **validated_data)
        return with_two_factor().get(pk=instance.pk)


class InvitationSerializer(serializers.Serializer[Any]):
    url = serializers.CharField(help_text="Sets the password once. It is not shown again.")
    expires_at = serializers.DateTimeField()
    emailed = serializers.BooleanField(
        help_text="False without a working mail server: pass the link on yourself."
    )


class InvitedUserSerializer(UserSerializer):
    invitation = InvitationSerializer(read_only=True)

    class Meta(UserSerializer.Meta):
        fields = [*UserSerializer.Meta.fields, "invitation"]


class InviteeSerializer(serializers.Serializer[Any]):
    email = serializers.EmailField(max_length=254)
    name = serializers.CharField(max_length=200, required=False, allow_blank=True)


class PolicySerializer(serializers.ModelSerializer[Policy]):
    class Meta:
        model = Policy
        fields = ["two_factor"]

    def update(self, instance: Policy, validated_data: dict[str, Any]) -> Policy:
        whom = validated_data.get("two_factor", instance.two_factor)
        return require_two_factor(principal(self.context["request"]), whom)


class UserView(generics.GenericAPIView[User]):
    readers = writers = ADMINS
    serializer_class: Any = UserSerializer
    queryset = with_two_factor().prefetch_related("customers")

    def add_and_invite(self, **fixed: Any) -> Response:
        given = self.get_serializer(data=self.request.data)
        given.is_valid(raise_exception=True)
        user = create_user(principal(self.request), **given.validated_data, **fixed)
        link = InvitationSerializer(invite(principal(self.request), user))
        return Response({**UserSerializer(user).data, "invitation": link.data}, status=201)


class UserList(UserView, generics.ListAPIView[User]):
    @extend_schema(responses={201: InvitedUserSerializer})
    def post(self, request: Request) -> Response:
        """Adds a user and invites them."""
        return self.add_and_invite()


class UserDetail(UserView, generics.RetrieveUpdateDestroyAPIView[User]):
    """One user. Changes and removal apply from their next request. The last admin stays."""

    http_method_names = ["get", "patch", "delete", "head", "options"]

    def perform_destroy(self, instance: User) -> None:
        remove_user(principal(self.request), instance)


class UserInvitation(UserView):
    @extend_schema(request=None, responses={201: InvitationSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Makes a new link for the user to set a password. Any earlier link stops working."""
        return Response(InvitationSerializer(invite(principal(request), self.get_object())).data, status=201)


class UserTwoFactor(UserView):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: int) -> Response:
        """Removes the second factor of a user who has lost it."""
        reset_two_factor(principal(request), self.get_object())
        return Response(status=204)


class CustomerInvitations(UserView):
    writers = STAFF
    serializer_class = InviteeSerializer

    @extend_schema(responses={201: InvitedUserSerializer})
    def post(self, request: Request, customer: str) -> Response:
        """Adds a user who reads this customer alone, and invites them."""
        return self.add_and_invite(role=Role.CUSTOMER, customers=[get_customer(request, customer)])


class SignInPolicy(generics.RetrieveUpdateAPIView[Policy]):
    """Who must use a second factor."""

    readers = writers = ADMINS
    serializer_class = PolicySerializer
    http_method_names = ["get", "patch", "head", "options"]

    def get_object(self) -> Policy:
        return Policy.current()


urlpatterns = [
    path("users/", UserList.as_view(), name="api-users"),
    path("users/<int:pk>/", UserDetail.as_view(), name="api-user"),
    path("users/<int:pk>/invitation/", UserInvitation.as_view(), name="api-user-invitation"),
    path("users/<int:pk>/two-factor/", UserTwoFactor.as_view(), name="api-user-two-factor"),
    path("customers/<slug:customer>/invitations/", CustomerInvitations.as_view(), name="api-invitations"),
    path("sign-in-policy/", SignInPolicy.as_view(), name="api-sign-in-policy"),
]
