"""What these benchmarks need of a scratch install. Import it once Django is set up."""

from itertools import count

from accounts.models import Customer
from monitoring.contracts.pipelines import create_pipeline
from monitoring.models.pipelines import Pipeline

_numbers = count()


def new_pipeline() -> Pipeline:
    customer, _ = Customer.objects.get_or_create(slug="acme", name="Acme")
    slug = f"pipeline-{next(_numbers)}"
    return create_pipeline(customer, slug, slug, actor="benchmark")
