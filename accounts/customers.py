"""Adding and changing customers."""

from functools import cache
from typing import Any
from zoneinfo import available_timezones

from django.core.exceptions import PermissionDenied, ValidationError
from django.core.validators import validate_email
from django.db import transaction

from accounts.models import Customer, Token, User, log

MAX_CONTACTS = 50


@cache
def time_zones() -> list[str]:
    # The system's list can include these two, which name no place.
    return sorted(available_timezones() - {"localtime", "Factory"})


@transaction.atomic
def create_customer(actor: object, **attributes: Any) -> Customer:
    customer = Customer(**attributes)
    _check_and_save(customer)
    log(actor, "customer.created", f"Added the customer {customer.name}.", customer, **attributes)
    return customer


@transaction.atomic
def change_customer(actor: User | Token, customer: Customer, **attributes: Any) -> Customer:
    customer = Customer.objects.select_for_update(no_key=True).get(pk=customer.pk)
    if attributes.pop("slug", customer.slug) != customer.slug:
        raise ValidationError({"slug": "A slug cannot be changed, because integrations depend on it."})
    before = {name: getattr(customer, name) for name in attributes}
    if attributes.get("timezone", customer.timezone) != customer.timezone and not actor.is_admin:
        raise PermissionDenied("The time zone decides which days an SLA covers, so only admins change it.")
    for name, value in attributes.items():
        setattr(customer, name, value)
    _check_and_save(customer)
    for name, old in before.items():
        if (new := getattr(customer, name)) != old:
            label = Customer._meta.get_field(name).verbose_name  # type: ignore[union-attr]
            summary = f"Changed the {label} from {_in_words(old)} to {_in_words(new)}."
            log(actor, "customer.changed", summary, customer, field=name, before=old, after=new)
    return customer


def _in_words(value: str | list[str]) -> str:
    return value if isinstance(value, str) else ", ".join(value) or "nobody"


def _check_and_save(customer: Customer) -> None:
    if customer.timezone not in time_zones():
        message = f"“{customer.timezone}” is not a time zone. Use a name such as Europe/Paris or UTC."
        raise ValidationError({"timezone": message})
    if len(customer.name.splitlines()) > 1:
        raise ValidationError({"name": "A name is one line of text."})
    customer.contacts = _checked_contacts(customer.contacts)
    customer.full_clean()
    customer.save()


def _checked_contacts(addresses: list[str]) -> list[str]:
    contacts = list(dict.fromkeys(address.strip().lower() for address in addresses))
    if len(contacts) > MAX_CONTACTS:
        raise ValidationError({"contacts": f"A customer can have at most {MAX_CONTACTS} contacts."})
    for address in contacts:
        try:
            validate_email(address)
        except ValidationError:
            raise ValidationError({"contacts": f"“{address}” is not an e-mail address."}) from None
    return contacts
