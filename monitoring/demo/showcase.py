"""The demo's data: every story, and what the vendor's staff have done about it."""

from django.db import transaction

from monitoring.demo.simulation import catch_up, load
from monitoring.demo.stories import Story
from monitoring.models.pipelines import Pipeline


@transaction.atomic
def show(story: Story) -> None:
    """Loads a story, or brings it up to date and keeps whatever was done to it since."""
    if pipeline := Pipeline.objects.filter(customer__slug=story.customer, slug=story.slug).first():
        catch_up(story, pipeline)
    else:
        load(story)
