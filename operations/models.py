from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from accounts.models import Customer

# Estimates and diagnoses read raw predictions this far back.
SHORTEST_RETENTION = 90
LONGEST_RETENTION = 36_500


class Retention(models.Model):
    """How long a customer's unaudited predictions keep their values. With no row, they keep them for good."""

    customer = models.OneToOneField(Customer, models.CASCADE, primary_key=True, related_name="retention")
    days = models.PositiveIntegerField(
        validators=[MinValueValidator(SHORTEST_RETENTION), MaxValueValidator(LONGEST_RETENTION)]
    )
