import base64
import re
import time
from datetime import timedelta

import pytest
from allauth.mfa.models import Authenticator
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP
from django.test import Client, TestCase

from accounts.invitations import invite
from tests.accounts.helpers import PASSWORD, choose_password, logged, sign_in, who

SET_UP, ENTER_CODE = "/accounts/2fa/on/", "/accounts/2fa/authenticate/"
POLICY = "/api/v1/sign-in-policy/"


def code(key):
    return TOTP(base64.b32decode(key), 6, SHA1(), 30).generate(int(time.time())).decode()


def set_up(client):
    key = re.search(r"<pre>(\w+)</pre>", client.get(SET_UP).text)[1]
    with TestCase.captureOnCommitCallbacks(execute=True):
        client.post(SET_UP, {"code": code(key)})
    return key


@pytest.fixture
def key(client, ann, clock):
    sign_in(client, ann.email)
    key = set_up(client)
    clock.shift(timedelta(minutes=2))
    return key


def second_step(user, answer):
    browser = Client()
    assert sign_in(browser, user.email).url == ENTER_CODE
    assert who(browser) is None
    browser.post(ENTER_CODE, {"code": answer})
    return who(browser)


def test_the_password_is_not_enough_and_a_code_works_once(ann, key):
    assert second_step(ann, "") is None
    assert second_step(ann, code(key)) == ann.email
    assert second_step(ann, code(key)) is None
    assert logged() == ["user.two_factor_on"]


def test_a_recovery_code_works_once(client, ann, key):
    recovery = client.get("/accounts/2fa/codes/download/").text.split()[0]
    assert recovery in client.get("/accounts/2fa/codes/").text
    assert [second_step(ann, recovery) for _ in range(2)] == [ann.email, None]


def test_guessing_codes_is_limited(ann, key):
    browser = Client()
    sign_in(browser, ann.email)
    for _ in range(10):
        browser.post(ENTER_CODE, {"code": "1"})
    assert "too many" in browser.post(ENTER_CODE, {"code": code(key)}).text


def test_the_key_is_not_readable_from_the_database(client, key):
    assert key not in str([list(Authenticator.objects.values()), dict(client.session)])


def test_a_changed_secret_key_is_explained(ann, key, settings):
    settings.SECRET_KEY = "another key"
    browser = Client()
    sign_in(browser, ann.email)
    assert "Ask an admin to reset" in browser.post(ENTER_CODE, {"code": code(key)}).text


def test_a_password_link_does_not_skip_the_code(ann, key):
    browser = Client()
    assert choose_password(browser, invite("test", ann).url).url == ENTER_CODE
    assert who(browser) is None


def test_an_admin_resets_a_lost_factor(api, ann, key):
    assert api().get(f"/api/v1/users/{ann.pk}/").json()["two_factor"]
    api().delete(f"/api/v1/users/{ann.pk}/two-factor/")
    assert sign_in(Client(), ann.email).url == "/"
    assert logged()[-1] == "user.two_factor_reset"


@pytest.mark.parametrize(
    ("whom", "stopped"),
    [("nobody", []), ("staff", ["admin", "reviewer"]), ("everyone", ["admin", "reviewer", "customer"])],
)
def test_requiring_it_stops_open_sessions(api, signed_in, whom, stopped):
    browsers = {role: signed_in(role) for role in ("admin", "reviewer", "customer")}
    api().patch(POLICY, {"two_factor": whom})
    assert [role for role, b in browsers.items() if b.get("/accounts/").get("Location") == SET_UP] == stopped


def test_a_stopped_user_can_set_it_up_and_then_not_turn_it_off(signed_in, client, ann, clock):
    sign_in(client, ann.email)
    signed_in("admin").post("/staff/users/", {"two_factor": "staff"})
    clock.shift(timedelta(hours=1))
    confirm = client.get("/staff/change-log/", follow=True).redirect_chain[-1][0]
    assert client.post(confirm, {"password": PASSWORD}).url == SET_UP
    set_up(client)
    assert client.get("/staff/change-log/").status_code == 200
    assert "cannot deactivate" in client.post("/accounts/2fa/off/").text
    assert logged() == ["policy.changed", "user.two_factor_on"]


def test_an_old_session_must_confirm_before_it_sees_recovery_codes(client, key, clock):
    clock.shift(timedelta(minutes=5))
    assert client.get("/accounts/2fa/codes/download/").url.startswith("/accounts/reauthenticate/")


def test_where_it_is_optional_it_can_be_turned_off(client, ann, key):
    client.post("/accounts/2fa/off/")
    assert sign_in(Client(), ann.email).url == "/"
    assert logged()[-1] == "user.two_factor_off"
