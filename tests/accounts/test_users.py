from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
from django.core.exceptions import ValidationError
from django.db import connection, models
from django.test import Client

from accounts.models import Invitation, User
from accounts.users import remove_user
from tests.accounts.helpers import NEW_PASSWORD, choose_password, link_in, logged, sign_in, who

USERS = "/api/v1/users/"
BO = {"email": "Bo@acme.example", "role": "customer", "customers": ["acme"]}


@pytest.fixture
def bo(api, customer):
    return api().post(USERS, BO).json()


def test_an_invitation_works_once(client, bo):
    link = bo["invitation"]["url"]
    assert "bo@acme.example" in client.get(link).text
    assert choose_password(client, link, "short").status_code == 200
    assert choose_password(client, link).url == "/"
    assert who(client) == "bo@acme.example"
    assert choose_password(Client(), link, "a thief's own password").status_code == 410
    assert sign_in(Client(), "bo@acme.example", NEW_PASSWORD).status_code == 302
    assert logged() == ["user.created", "user.access_given", "user.invited", "user.password_set"]


def test_an_invitation_expires(client, bo, clock):
    clock.shift(timedelta(days=7))
    assert choose_password(client, bo["invitation"]["url"]).status_code == 410


def test_a_new_link_replaces_the_old_and_neither_is_stored(api, client, bo):
    new = api().post(f"{USERS}{bo['id']}/invitation/").json()["url"]
    assert new.split("=")[1] not in str(Invitation.objects.values())
    assert (client.get(bo["invitation"]["url"]).status_code, client.get(new).status_code) == (410, 200)


def test_an_invitation_is_mailed_when_there_is_a_server(api, customer, smtp):
    invitation = api().post(USERS, BO).json()["invitation"]
    [message] = smtp.received
    assert (message["To"], link_in(message.get_content())) == ("bo@acme.example", invitation["url"])
    assert invitation["emailed"]


def test_without_a_mail_server_it_is_not_said_to_be_mailed(bo, mailoutbox):
    assert not bo["invitation"]["emailed"]
    assert not mailoutbox


def test_with_the_mail_server_down_the_page_gives_the_link_to_pass_on(signed_in, client, customer, mail_down):
    page = signed_in("reviewer").post("/staff/customers/acme/invite/", {"email": "bo@acme.example"})
    assert "It was not e-mailed" in page.text
    assert "no-store" in page["Cache-Control"]
    assert client.get(link_in(page.text)).status_code == 200


def test_a_reviewer_invites_only_new_users_and_only_as_customers(api, customer, outsider, ann):
    invitations = "/api/v1/customers/acme/invitations/"
    made = api("reviewer").post(invitations, {**BO, "role": "admin", "customers": ["other"]}).json()
    assert (made["role"], made["customers"]) == ("customer", ["acme"])
    assert api("reviewer").post(invitations, {"email": ann.email.upper()}).status_code == 400
    assert not Invitation.objects.filter(user=ann).exists()


@pytest.mark.parametrize(
    "change",
    [
        {"customers": []},
        {"customers": ["acne"]},
        {"role": "ingest"},
        {"role": "admin"},
        {"email": "ANN@vendor.example"},
    ],
)
def test_a_user_that_makes_no_sense_is_refused(api, customer, ann, change):
    assert api().post(USERS, BO | change).status_code == 400
    assert User.objects.count() == 1


def test_changes_and_removal_apply_to_an_open_session(api, signed_in, customer):
    browser = signed_in("reviewer")
    address = f"{USERS}{browser.user.pk}/"
    assert browser.get("/staff/change-log/").status_code == 200
    api().patch(address, {"role": "customer", "customers": ["acme"]})
    assert browser.get("/staff/change-log/").status_code == 403
    assert api().delete(address).status_code == 204
    assert browser.get("/accounts/").url.startswith("/accounts/login/")
    assert logged() == ["user.role_changed", "user.access_given", "user.access_ended", "user.removed"]


def test_removing_a_user_ends_their_invitation(api, client, bo):
    api().delete(f"{USERS}{bo['id']}/")
    assert client.get(bo["invitation"]["url"]).status_code == 410


def test_removing_a_user_deletes_nothing_but_their_credentials():
    relations = [
        relation for relation in User._meta.related_objects if relation.on_delete is not models.SET_NULL
    ]
    assert {relation.related_model.__name__ for relation in relations} == {
        "Authenticator",
        "EmailAddress",
        "Invitation",
        "SocialAccount",
    }


def test_the_last_admin_stays(api, signed_in):
    admin = signed_in("admin")
    address, page = f"{USERS}{admin.user.pk}/", f"/staff/users/{admin.user.pk}/"
    assert "last admin" in api().delete(address).json()["detail"]
    assert "last admin" in api().patch(address, {"role": "reviewer"}).json()["detail"]
    assert "last admin" in admin.post(page, {"role": "reviewer"}).text
    assert "last admin" in admin.post(page + "remove/", follow=True).text

    link = api().post(USERS, {"email": "cy@vendor.example", "role": "admin"}).json()["invitation"]["url"]
    assert "last admin who can sign in" in api().delete(address).json()["detail"]
    choose_password(Client(), link)
    assert api().delete(address).status_code == 204


@pytest.mark.django_db(transaction=True)
def test_two_admins_cannot_remove_each_other_at_once():
    admins = [User.objects.create(email=f"{name}@vendor.example", role="admin") for name in "ab"]
    together = Barrier(2)

    def remove(user):
        together.wait()
        try:
            remove_user("test", user)
        except ValidationError:
            pass
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(remove, admins))
    assert User.objects.count() == 1


def test_the_pages_add_change_and_list_users(signed_in, customer, outsider, django_assert_max_num_queries):
    admin = signed_in()
    for n in range(20):
        admin.post(
            "/staff/users/new/",
            {"email": f"{n}@acme.example", "role": "customer", "customers": [customer.pk]},
        )
    user = User.objects.get(email="7@acme.example")
    admin.post(f"/staff/users/{user.pk}/", {"name": "Sev", "role": "customer", "customers": [outsider.pk]})
    assert list(user.customers.all()) == [outsider]
    assert list(admin.get("/staff/users/?q=SEV").context["page"]) == [user]
    with django_assert_max_num_queries(14):
        assert admin.get("/staff/users/").text.count("Invited") == 20
