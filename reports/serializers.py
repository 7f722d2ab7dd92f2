from typing import Any

from rest_framework import serializers as fields
from rest_framework.serializers import Serializer

from reports.models import MAX_GRACE_DAYS, Statement

VERDICT = "met, breached, insufficient or no_data"


class StatedFigureSerializer(Serializer[Any]):
    first = fields.DateField()
    last = fields.DateField()
    value = fields.FloatField(allow_null=True)
    display = fields.CharField()
    interval_display = fields.CharField(source="interval")
    correct = fields.IntegerField(allow_null=True)
    total = fields.IntegerField()
    documents = fields.IntegerField()
    outstanding = fields.IntegerField()
    excluded = fields.IntegerField()
    display_without_exclusions = fields.CharField()


class StatedDaySerializer(Serializer[Any]):
    date = fields.DateField()
    verdict = fields.CharField(help_text=VERDICT)
    value = fields.FloatField(allow_null=True)
    display = fields.CharField()
    low = fields.FloatField(allow_null=True)
    high = fields.FloatField(allow_null=True)
    documents = fields.IntegerField()


class StatedFieldSerializer(Serializer[Any]):
    field = fields.CharField()
    display = fields.CharField()
    meets_target = fields.BooleanField()
    correct = fields.IntegerField(allow_null=True)
    total = fields.IntegerField()


class StatedIncidentSerializer(Serializer[Any]):
    id = fields.IntegerField()
    first_day = fields.DateField()
    last_day = fields.DateField(allow_null=True)
    finding = fields.CharField()
    plan = fields.CharField()


class StatedExclusionSerializer(Serializer[Any]):
    scope = fields.CharField()
    reason = fields.CharField()


class StatementSectionSerializer(Serializer[Any]):
    number = fields.IntegerField(help_text="Names the section in the address of its evidence.")
    pipeline = fields.CharField()
    sla = fields.CharField()
    title = fields.CharField()
    metric = fields.CharField()
    target = fields.FloatField()
    promise = fields.CharField()
    terms = fields.DictField(child=fields.CharField())
    match_rules = fields.DictField(child=fields.CharField())
    verdict = fields.CharField(help_text=VERDICT)
    finding = fields.CharField()
    credit_percent = fields.CharField(allow_null=True, help_text="Null where no tiers are agreed.")
    closing = StatedFigureSerializer()
    worst = StatedFigureSerializer(
        allow_null=True, help_text="The worst day, unless that is the closing one."
    )
    worst_unexcluded = StatedFigureSerializer(
        allow_null=True,
        help_text="The day that is worst with its exclusions counted, unless it is one of those.",
    )
    provenance = fields.DictField(child=fields.CharField(), help_text="Where the data came from, in words.")
    trend = StatedDaySerializer(many=True)
    by_field = StatedFieldSerializer(many=True)
    incidents = StatedIncidentSerializer(many=True)
    exclusions = StatedExclusionSerializer(many=True)


class StatementChangeSerializer(Serializer[Any]):
    title = fields.CharField()
    sentences = fields.ListField(child=fields.CharField())


class StatementSerializer(Serializer[Any]):
    id = fields.IntegerField()
    month = fields.SerializerMethodField(help_text="Such as 2026-05.")
    revision = fields.IntegerField()
    issued_at = fields.DateTimeField()
    verdict = fields.CharField(source="contents.verdict", help_text=VERDICT)
    summary = fields.CharField(source="contents.summary")

    def get_month(self, statement: Statement) -> str:
        return f"{statement.month:%Y-%m}"


class WholeStatementSerializer(StatementSerializer):
    timezone = fields.CharField(source="contents.timezone")
    changes = StatementChangeSerializer(source="contents.changes", many=True)
    sections = StatementSectionSerializer(source="contents.sections", many=True)


class ScheduleSerializer(Serializer[Any]):
    grace_days = fields.IntegerField(min_value=0, max_value=MAX_GRACE_DAYS)
