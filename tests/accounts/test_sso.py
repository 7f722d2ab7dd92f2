from datetime import timedelta
from threading import Thread

import pytest
import requests
from allauth.mfa.totp.internal.auth import TOTP, generate_totp_secret
from django.test import Client

from accounts.invitations import invite
from accounts.models import User
from accounts.users import create_user, remove_user
from tests.accounts.helpers import logged, settings_from_environment, sign_in, who
from tests.accounts.provider import CLIENT_ID, CLIENT_SECRET, Provider

START = "/accounts/oidc/sso/login/"


@pytest.fixture
def provider(settings, monkeypatch, ann):
    with Provider() as server:
        Thread(target=server.serve_forever, args=[0.01]).start()
        server.claims = {"sub": "1", "email": "Ann@vendor.example", "email_verified": True}
        monkeypatch.setenv("ASSAY_OIDC_ISSUER", server.issuer + "/")
        monkeypatch.setenv("ASSAY_OIDC_CLIENT_ID", CLIENT_ID)
        monkeypatch.setenv("ASSAY_OIDC_CLIENT_SECRET", CLIENT_SECRET)
        settings.SOCIALACCOUNT_PROVIDERS = settings_from_environment()["SOCIALACCOUNT_PROVIDERS"]
        yield server
        server.shutdown()


def visit_provider(client, **query):
    """The address that the provider sends the browser back to."""
    there = client.post(START, query_params=query).url
    return requests.get(there, allow_redirects=False, timeout=20).headers["Location"]


def single_sign_on(client, **query):
    return client.get(visit_provider(client, **query))


def test_a_known_user_signs_in_and_keeps_their_role_and_password(client, ann, provider):
    provider.claims |= {"role": "admin", "groups": ["admin"], "is_superuser": True}
    assert f'action="{START}' in client.get("/accounts/login/").text
    assert single_sign_on(client, next="/staff/change-log/").url == "/staff/change-log/"
    assert (who(client), User.objects.get().role) == (ann.email, "reviewer")
    assert sign_in(Client(), ann.email).status_code == 302
    assert logged() == ["user.sso_linked"]


def test_an_invited_user_needs_no_password_and_their_link_ends(client, customer, provider):
    link = invite("test", create_user("test", "bo@acme.example", "customer", [customer])).url
    provider.claims["email"] = "bo@acme.example"
    single_sign_on(client)
    assert who(client) == "bo@acme.example"
    assert Client().get(link).status_code == 410
    assert client.get("/accounts/password/change/", follow=True).redirect_chain[-1][0] == "/accounts/"


def test_a_user_with_no_password_confirms_at_the_provider_to_set_up_a_second_factor(
    client, ann, provider, clock
):
    ann.set_unusable_password()
    ann.save()
    single_sign_on(client)
    assert client.get("/accounts/2fa/on/").status_code == 200
    clock.shift(timedelta(hours=1))
    assert client.get("/accounts/2fa/on/").url == START + "?next=%2Faccounts%2F2fa%2Fon%2F"
    assert client.get(single_sign_on(client, next="/accounts/2fa/on/").url).status_code == 200


@pytest.mark.parametrize(
    "claims",
    [
        {"email": "stranger@vendor.example"},
        {"email_verified": False},
        {"email_verified": "false"},
        {"email": None},
    ],
)
def test_an_account_at_the_provider_is_not_enough(client, provider, claims):
    provider.claims |= claims
    assert single_sign_on(client).status_code == 403
    assert (who(client), User.objects.count()) == (None, 1)


def test_an_identity_cannot_be_attached_to_a_borrowed_session(client, ann, provider):
    sign_in(client, ann.email)
    provider.claims["email"] = "stranger@vendor.example"
    assert single_sign_on(client, process="connect").status_code == 403
    assert single_sign_on(Client()).status_code == 403


def test_the_account_follows_the_person_and_not_the_address(client, ann, provider):
    single_sign_on(Client())
    provider.claims["sub"] = "whoever has the address now"
    assert single_sign_on(client).status_code == 403
    provider.claims |= {"sub": "1", "email": "renamed@vendor.example"}
    single_sign_on(client)
    assert who(client) == ann.email


def test_a_removed_user_stays_out(client, ann, provider):
    single_sign_on(client)
    remove_user("test", ann)
    assert who(client) is None
    assert single_sign_on(client).status_code == 403


def test_the_second_factor_is_still_asked_for(client, ann, provider):
    TOTP.activate(ann, generate_totp_secret())
    assert single_sign_on(client).url == "/accounts/2fa/authenticate/"
    assert who(client) is None


@pytest.mark.parametrize(
    "claims", [{"aud": "another client"}, {"iss": "https://elsewhere.example"}, {"exp": 1}]
)
def test_an_id_token_not_meant_for_us_is_refused(client, provider, claims):
    provider.id_token_claims = claims
    assert single_sign_on(client).status_code == 401
    assert who(client) is None


def test_the_answer_works_only_in_the_browser_that_asked(client, provider):
    assert Client().get(visit_provider(client)).status_code == 401


def test_a_provider_that_is_down_gets_a_page_and_not_a_crash(client, provider):
    back = visit_provider(client)
    provider.shutdown()
    provider.server_close()
    assert "couldn’t be reached" in client.get(back).text
    assert "couldn’t be reached" in client.post(START).text


def test_without_a_provider_nothing_offers_it(client, db):
    assert "oidc" not in client.get("/accounts/login/").text
    assert client.post(START).status_code == 404
