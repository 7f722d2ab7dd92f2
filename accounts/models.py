import hashlib
import secrets
from datetime import date, datetime
from typing import Any
from zoneinfo import ZoneInfo

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower
from django.utils.timezone import now


class Role(models.TextChoices):
    ADMIN = "admin"
    REVIEWER = "reviewer"
    CUSTOMER = "customer"
    INGEST = "ingest"


PEOPLE = [(role.value, role.label) for role in Role if role != Role.INGEST]


def digest_of(secret: str) -> str:
    """What is stored of a token or an invitation. They are long and random, so a fast hash is enough."""
    return hashlib.sha256(secret.encode()).hexdigest()


class Customer(models.Model):
    slug = models.SlugField(unique=True)
    name = models.CharField(max_length=200)
    timezone = models.CharField("time zone", max_length=64, default="UTC")
    contacts = models.JSONField(default=list, blank=True)
    created_at = models.DateTimeField(default=now, editable=False)

    def __str__(self) -> str:
        return self.name

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    def date_of(self, moment: datetime) -> date:
        return moment.astimezone(self.zone).date()

    def today(self) -> date:
        return self.date_of(now())


class RoleHolder(models.Model):
    role: Any

    class Meta:
        abstract = True

    @property
    def is_staff(self) -> bool:
        return self.role in (Role.ADMIN, Role.REVIEWER)

    @property
    def is_admin(self) -> bool:
        return self.role == Role.ADMIN


class User(RoleHolder, AbstractBaseUser):
    email = models.EmailField("e-mail address", unique=True)
    name = models.CharField(max_length=200, blank=True)
    role = models.CharField(max_length=10, choices=PEOPLE)
    customers = models.ManyToManyField(Customer, related_name="users", blank=True)
    is_active = models.BooleanField(default=True)

    objects = BaseUserManager["User"]()
    USERNAME_FIELD = EMAIL_FIELD = "email"

    class Meta:
        constraints = [models.CheckConstraint(name="email_is_lower_case", condition=Q(email=Lower("email")))]

    def __str__(self) -> str:
        return self.email

    def reach(self) -> models.QuerySet[Customer]:
        return Customer.objects.all() if self.is_staff else self.customers.all()


class Invitation(models.Model):
    """A link that sets a user's password. Using it deletes it."""

    user = models.OneToOneField(User, models.CASCADE, related_name="invitation")
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    @property
    def expired(self) -> bool:
        return self.expires_at <= now()


class Token(RoleHolder):
    """An API credential. Only its hash is stored."""

    name = models.CharField(max_length=100)
    role = models.CharField(max_length=10, choices=Role)
    customer = models.ForeignKey(Customer, models.CASCADE, null=True, blank=True, related_name="tokens")
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(default=now, editable=False)
    created_by = models.CharField(max_length=254, editable=False)
    expires_at = models.DateTimeField(null=True, blank=True)
    last_used_at = models.DateTimeField(null=True, editable=False)
    revoked_at = models.DateTimeField(null=True, editable=False)

    is_authenticated = True

    class Meta:
        constraints = [
            models.CheckConstraint(
                name="customer_token_has_customer", condition=~Q(role=Role.CUSTOMER, customer=None)
            )
        ]

    def __str__(self) -> str:
        return f"token {self.name}"

    @classmethod
    def issue(cls, **attributes: Any) -> tuple["Token", str]:
        secret = f"assay_{secrets.token_urlsafe(32)}"
        return cls.objects.create(digest=digest_of(secret), **attributes), secret

    @property
    def state(self) -> str:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= now() else "active"

    def reach(self) -> models.QuerySet[Customer]:
        return Customer.objects.filter(pk=self.customer_id) if self.customer_id else Customer.objects.all()


class Policy(models.Model):
    """The installation's sign-in rules, in one row."""

    class TwoFactor(models.TextChoices):
        NOBODY = "nobody"
        STAFF = "staff", "Admins and reviewers"
        EVERYONE = "everyone"

    two_factor = models.CharField(
        "require two-factor sign-in of", max_length=10, choices=TwoFactor, default=TwoFactor.NOBODY
    )

    @classmethod
    def current(cls) -> "Policy":
        return cls.objects.first() or cls(pk=1)

    def requires_two_factor(self, user: User) -> bool:
        return self.two_factor == self.TwoFactor.EVERYONE or (
            self.two_factor == self.TwoFactor.STAFF and user.is_staff
        )


class LogEntry(models.Model):
    """Who changed a term, a label, an exclusion or an access right."""

    at = models.DateTimeField(default=now)
    actor = models.CharField(max_length=254)
    customer = models.ForeignKey(Customer, models.CASCADE, null=True, related_name="log")
    action = models.CharField(max_length=40)
    summary = models.TextField()
    detail = models.JSONField(default=dict, encoder=DjangoJSONEncoder)


def log(actor: object, action: str, summary: str, customer: Customer | None = None, **detail: Any) -> None:
    LogEntry.objects.create(
        actor=str(actor), action=action, summary=summary, customer=customer, detail=detail
    )
