import io

import pytest
from django.core.management import CommandError, call_command

from accounts.models import Token, User
from tests.accounts.helpers import choose_password, who


def run(line):
    out = io.StringIO()
    call_command(*line.split(), stdout=out, stderr=io.StringIO())
    return out.getvalue()


def test_user_create_prints_a_link_that_sets_the_password(client, customer):
    link = run("user create --email Bo@Acme.example --role customer --customer acme").strip()
    choose_password(client, link)
    assert who(client) == "bo@acme.example"
    assert list(User.objects.get().customers.all()) == [customer]


def test_user_link_lets_a_locked_out_user_back_in(client, ann):
    choose_password(client, run("user link --email ANN@vendor.example").strip())
    assert who(client) == ann.email


def test_token_create_prints_the_token_and_nothing_else(client, customer):
    [secret] = run("token create --name reader --role customer --customer acme --days 30").splitlines()
    reply = client.get("/api/v1/customers/acme/", headers={"Authorization": f"Bearer {secret}"})
    assert reply.json()["slug"] == "acme"
    assert (Token.objects.get().expires_at.date() - customer.today()).days == 30


def test_an_ingest_token_is_global_only_when_asked(db):
    run("token create --name feed --role ingest --all-customers")
    assert Token.objects.get().customer is None


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("user create --email ANN@vendor.example --role admin", "already exists"),
        ("user create --email nobody --role admin", "valid email"),
        ("user create --email b@x.example --role customer", "at least one customer"),
        ("user create --email b@x.example --role reviewer --customer acme", "name none"),
        (
            "user create --email b@x.example --role customer --customer acne",
            "no customer with the slug “acne”",
        ),
        ("user create --email b@x.example --role ingest", "invalid choice"),
        ("user link --email b@x.example", "no user"),
        ("token create --name t --role ingest", "--all-customers"),
        ("token create --name t --role customer", "one customer"),
        ("token create --name t --role admin --customer acme", "name none"),
        ("token create --name t --role admin --days 0", "from 1 to"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_made(customer, ann, line, cause):
    with pytest.raises(CommandError, match=cause):
        run(line)
    assert (User.objects.count(), Token.objects.count()) == (1, 0)
