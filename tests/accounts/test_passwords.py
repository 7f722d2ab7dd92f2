from datetime import timedelta

import pytest
from django.test import Client

from tests.accounts.helpers import NEW_PASSWORD, PASSWORD, choose_password, logged, sent_link, sign_in, who

RESET = "/accounts/password/reset/"


def test_the_address_can_be_typed_in_any_case(client, ann):
    assert sign_in(client, " Ann@Vendor.EXAMPLE ").url == "/"
    assert who(client) == ann.email
    client.post("/accounts/logout/")
    assert who(client) is None


def test_a_wrong_password_and_an_unknown_address_read_the_same(client, ann):
    for address in (ann.email, "nobody@vendor.example"):
        assert "The e-mail address or the password is wrong." in sign_in(client, address, "guess").text
    assert who(client) is None


def test_there_is_no_sign_up_and_no_changing_ones_address(client, ann):
    client.force_login(ann)
    assert client.get("/accounts/signup/").status_code == 404
    assert client.get("/accounts/email/").status_code == 404


def test_sign_in_returns_only_to_this_site(ann):
    for target, expected in [
        ("/staff/change-log/", "/staff/change-log/"),
        ("https://elsewhere.example/", "/"),
    ]:
        assert sign_in(Client(), ann.email, query_params={"next": target}).url == expected


def test_guessing_locks_the_account_for_five_minutes_from_any_address(client, ann, clock):
    for attempt in range(10):
        sign_in(client, ann.email.upper(), "guess", REMOTE_ADDR=f"192.0.2.{attempt}")
    assert "too many failed attempts" in sign_in(client, ann.email).text
    clock.shift(timedelta(minutes=5, seconds=1))
    assert sign_in(client, ann.email).status_code == 302


@pytest.mark.parametrize("proxies", [0, 1])
def test_a_forged_forwarding_header_does_not_lift_the_limit(client, ann, settings, proxies):
    settings.ALLAUTH_TRUSTED_PROXY_COUNT = proxies
    for n in range(30):
        sign_in(client, f"{n}@vendor.example", headers={"X-Forwarded-For": f"198.51.100.{n}, 192.0.2.1"})
    assert "too many" in sign_in(client, ann.email, headers={"X-Forwarded-For": "192.0.2.9, 192.0.2.1"}).text
    neighbour = sign_in(client, ann.email, headers={"X-Forwarded-For": "192.0.2.2"})
    assert (neighbour.status_code == 302) == bool(proxies)


def test_a_reset_link_works_once_and_ends_other_sessions(client, ann, smtp, settings):
    elsewhere = Client()
    sign_in(elsewhere, ann.email)
    client.post(RESET, {"email": "ANN@vendor.example"}, headers={"Host": "localhost:1"})
    link = sent_link(smtp)
    assert link.startswith(settings.BASE_URL + "/")
    choose_password(client, client.get(link).url)
    assert who(elsewhere) is None
    assert sign_in(Client(), ann.email, NEW_PASSWORD).status_code == 302
    assert "no longer works" in Client().get(link, follow=True).text
    assert logged() == ["user.password_set"]


def test_a_reset_link_expires(client, ann, smtp, clock):
    client.post(RESET, {"email": ann.email})
    link = sent_link(smtp)
    clock.shift(timedelta(minutes=61))
    assert "no longer works" in client.get(link, follow=True).text


def test_a_stranger_gets_the_same_page_and_no_mail(client, ann, smtp):
    pages = [client.post(RESET, {"email": to}, follow=True).text for to in ("x@vendor.example", ann.email)]
    assert pages[0] == pages[1]
    assert sent_link(smtp)
    assert smtp.to(ann.email)


def test_without_a_mail_server_reset_says_so_and_writes_no_link(client, ann, mailoutbox):
    assert "no mail server" in client.get(RESET).text
    assert "no mail server" in client.post(RESET, {"email": ann.email}).text
    assert not mailoutbox


def test_with_the_mail_server_down_reset_says_so_for_every_address(client, ann, mail_down):
    for address in (ann.email, "nobody@vendor.example"):
        assert "Mail cannot be sent just now" in client.post(RESET, {"email": address}).text


def test_changing_the_password_needs_the_old_one_and_a_good_new_one(client, ann):
    sign_in(client, ann.email)

    def change(old, new):
        return client.post(
            "/accounts/password/change/", {"oldpassword": old, "password1": new, "password2": new}
        )

    assert change("guess", NEW_PASSWORD).status_code == 200
    assert "too common" in change(PASSWORD, "password123").text
    assert change(PASSWORD, NEW_PASSWORD).status_code == 302
    assert sign_in(Client(), ann.email, NEW_PASSWORD).status_code == 302
