from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import ADMINS, principal
from accounts.models import Customer, Token
from accounts.tokens import create_token, revoke_token


class TokenSerializer(serializers.ModelSerializer[Token]):
    customer = serializers.SlugRelatedField(
        slug_field="slug", required=False, allow_null=True, queryset=Customer.objects.all()
    )
    all_customers = serializers.BooleanField(
        write_only=True, required=False, help_text="Makes an ingest token that uploads for every customer."
    )
    state = serializers.CharField(read_only=True, help_text="active, expired or revoked.")

    class Meta:
        model = Token
        exclude = ["digest"]


class NewTokenSerializer(TokenSerializer):
    token = serializers.CharField(read_only=True, help_text="The secret. It is not shown again.")


class TokenView(generics.GenericAPIView[Token]):
    readers = writers = ADMINS
    serializer_class = TokenSerializer
    queryset = Token.objects.select_related("customer")


class TokenList(TokenView, generics.ListAPIView[Token]):
    @extend_schema(responses={201: NewTokenSerializer})
    def post(self, request: Request) -> Response:
        """Creates a token."""
        given = self.get_serializer(data=request.data)
        given.is_valid(raise_exception=True)
        token, secret = create_token(principal(request), **given.validated_data)
        return Response({**TokenSerializer(token).data, "token": secret}, status=201)


class TokenDetail(TokenView, generics.RetrieveDestroyAPIView[Token]):
    """One token. DELETE revokes it at once; it stays in the list."""

    def perform_destroy(self, instance: Token) -> None:
        revoke_token(principal(self.request), instance)


urlpatterns = [
    path("tokens/", TokenList.as_view(), name="api-tokens"),
    path("tokens/<int:pk>/", TokenDetail.as_view(), name="api-token"),
]
