"""Who calls, and the groups of callers that the table of routes speaks of."""

from django.test import Client

from accounts.models import Token, User

NOBODY = frozenset()
ADMINS = NOBODY | {"admin"}
STAFF = ADMINS | {"reviewer"}
OWNERS = STAFF | {"customer"}
SIGNED_IN = OWNERS | {"other customer"}
INGEST = frozenset({"ingest", "global ingest"})
UPLOADERS = STAFF | INGEST
OUTSIDERS = frozenset({"other customer", "other ingest"})
# "wrong door" is an admin who brings a token to a page, or a session to the API.
STRANGERS = frozenset({"anonymous", "wrong door"})
PUBLIC = SIGNED_IN | INGEST | OUTSIDERS | STRANGERS


def callers(own, other):
    """The headers of each caller of the pages, and of the API. Every address belongs to `own`."""

    def user(role, customer=None):
        person = User.objects.create(
            email=f"{role}@{customer.slug if customer else 'vendor'}.example", role=role
        )
        person.customers.set([customer] if customer else [])
        browser = Client()
        browser.force_login(person)
        return {"Cookie": f"sessionid={browser.session.session_key}"}

    def token(role, customer=None):
        return {"Authorization": f"Bearer {Token.issue(name=role, role=role, customer=customer)[1]}"}

    people = {"admin": ["admin"], "reviewer": ["reviewer"], "customer": ["customer", own]}
    people["other customer"] = ["customer", other]
    uploaders = {"ingest": ["ingest", own], "other ingest": ["ingest", other], "global ingest": ["ingest"]}
    pages = {name: user(*who) for name, who in people.items()}
    api = {name: token(*who) for name, who in (people | uploaders).items()}
    return (
        pages | {"anonymous": {}, "wrong door": api["admin"], "ingest": api["ingest"]},
        api | {"anonymous": {}, "wrong door": pages["admin"]},
    )
