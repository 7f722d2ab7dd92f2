import datetime
import django.core.serializers.json
import django.db.models.deletion
import django.utils.timezone
import uuid
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Alert",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("sla_breached", "SLA breached"),
                            ("breach_forecast", "Breach forecast"),
                            ("sla_at_risk", "SLA at risk"),
                            ("below_target", "Below target on few audits"),
                            ("plan", "Remediation plan missing or overdue"),
                            ("drift", "Drift"),
                            ("deciles", "Decile change"),
                            ("data_quality", "Data-quality rule broken"),
                            ("estimate", "Estimated accuracy below target"),
                            ("predictions_stopped", "Predictions stopped"),
                            ("audits_stopped", "Audits stopped"),
                            ("evaluation_failing", "Evaluation failing"),
                            ("delivery_failing", "Delivery failing"),
                        ],
                        max_length=24,
                    ),
                ),
                (
                    "subject",
                    models.CharField(
                        blank=True, help_text="The SLA, signal or rule it is about.", max_length=500
                    ),
                ),
                (
                    "priority",
                    models.CharField(choices=[("P1", "P1"), ("P2", "P2"), ("P3", "P3")], max_length=2),
                ),
                (
                    "priority_seen_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="When it last deserved this priority."
                    ),
                ),
                ("summary", models.TextField()),
                ("signals", models.JSONField(default=list)),
                ("size", models.FloatField(help_text="How bad it is, on its rule's own scale.", null=True)),
                (
                    "evidence",
                    models.JSONField(default=dict, encoder=django.core.serializers.json.DjangoJSONEncoder),
                ),
                (
                    "started_on",
                    models.DateField(help_text="When the condition began, in the customer's zone."),
                ),
                ("opened_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("cleared_at", models.DateTimeField(help_text="When the condition ended.", null=True)),
                (
                    "owed",
                    models.BooleanField(
                        default=False, help_text="Its latest news was kept from the channels."
                    ),
                ),
                (
                    "announce_at",
                    models.DateTimeField(
                        help_text="The next reminder, or the end of its silence.", null=True
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("acknowledged", "Acknowledged"),
                            ("snoozed", "Snoozed"),
                            ("resolved", "Resolved"),
                        ],
                        default="open",
                        max_length=12,
                    ),
                ),
                (
                    "checked",
                    models.JSONField(default=list, help_text="The steps of the checklist that are done."),
                ),
                (
                    "acknowledged_at",
                    models.DateTimeField(help_text="When somebody first responded.", null=True),
                ),
                ("snoozed_until", models.DateField(null=True)),
                ("resolved_at", models.DateTimeField(null=True)),
                ("resolved_size", models.FloatField(null=True)),
                ("resolved_signals", models.JSONField(default=list)),
                (
                    "decision",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("fixed_feed", "Fixed the feed"),
                            ("retrain", "Retrain"),
                            ("roll_back", "Roll back"),
                            ("add_feature", "Add a feature"),
                            ("expected", "Expected"),
                            ("false_alarm", "False alarm"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "model_version",
                    models.CharField(blank=True, help_text="The version that fixes it.", max_length=200),
                ),
                (
                    "owner",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="alerts",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Pipeline",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.SlugField()),
                ("name", models.CharField(max_length=200)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "customer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pipelines",
                        to="accounts.customer",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Incident",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("investigating", "Investigating"),
                            ("identified", "Identified"),
                            ("monitoring", "Monitoring"),
                            ("resolved", "Resolved"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        default="investigating",
                        max_length=13,
                    ),
                ),
                (
                    "opened_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now,
                        help_text="For loaded history, the breach's first day.",
                    ),
                ),
                ("noticed_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "resolved_at",
                    models.DateTimeField(help_text="When it was resolved or withdrawn.", null=True),
                ),
                (
                    "reading",
                    models.JSONField(
                        default=dict, help_text="The reading it opened with; later labels leave it."
                    ),
                ),
                (
                    "months",
                    models.JSONField(
                        default=list, help_text="The closing dates of the calendar months it covers."
                    ),
                ),
                ("below_target", models.BooleanField(default=True, help_text="At the latest evaluation.")),
                (
                    "relapsed",
                    models.BooleanField(default=False, help_text="It came back to target, and fell again."),
                ),
                ("plan_summary", models.TextField(blank=True)),
                ("plan_due_at", models.DateTimeField(help_text="When the customer can expect the plan.")),
                ("plan_published_at", models.DateTimeField(null=True)),
            ],
            options={
                "ordering": ["-opened_at", "-id"],
            },
        ),
        migrations.CreateModel(
            name="Lane",
            fields=[
                ("name", models.CharField(max_length=30, primary_key=True, serialize=False)),
                ("lease", models.UUIDField(null=True)),
                (
                    "free_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="The end of its lease, or of a pause."
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Pulse",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("beat_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("running_since", models.DateTimeField(default=django.utils.timezone.now)),
                ("pinged_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Reading",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("date", models.DateField()),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("breached", "Breached"),
                            ("at_risk", "At risk"),
                            ("no_data", "No data"),
                            ("insufficient", "Too few audits"),
                            ("met", "Met"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "provisional",
                    models.BooleanField(default=False, help_text="A calendar window that has not closed."),
                ),
                ("value", models.FloatField(null=True)),
                ("display", models.CharField(blank=True, max_length=60)),
                (
                    "margin_display",
                    models.CharField(
                        blank=True, help_text="Distance from the target, signed.", max_length=60
                    ),
                ),
                ("low", models.FloatField(null=True)),
                ("high", models.FloatField(null=True)),
                ("correct", models.BigIntegerField(help_text="The raw numerator, for shares.", null=True)),
                ("total", models.BigIntegerField(default=0)),
                ("weighted_correct", models.FloatField(default=0)),
                ("weighted_total", models.FloatField(default=0)),
                ("documents", models.BigIntegerField(default=0)),
                ("day_documents", models.BigIntegerField(default=0, help_text="Those of this very date.")),
                (
                    "unscored",
                    models.BigIntegerField(
                        default=0, help_text="Audited documents that the metric could not score."
                    ),
                ),
                ("outstanding", models.BigIntegerField(default=0, help_text="Drawn, and not audited yet.")),
                (
                    "worst_case",
                    models.FloatField(
                        help_text="Staff only: with outstanding audits counted as wrong.", null=True
                    ),
                ),
                ("excluded", models.BigIntegerField(default=0)),
                ("display_without_exclusions", models.CharField(blank=True, max_length=60)),
                ("declining", models.BooleanField(default=False)),
                (
                    "clearly_below",
                    models.BooleanField(
                        default=False, help_text="Recent audits miss the target beyond noise."
                    ),
                ),
            ],
            options={
                "ordering": ["date"],
            },
        ),
        migrations.CreateModel(
            name="Diagnosis",
            fields=[
                (
                    "alert",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="diagnosis",
                        serialize=False,
                        to="monitoring.alert",
                    ),
                ),
                (
                    "findings",
                    models.JSONField(
                        help_text="A `diagnosis.findings.Findings`, once there is one.", null=True
                    ),
                ),
                ("computed_at", models.DateTimeField(null=True)),
                (
                    "rests_until",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="It is not worked out again before then."
                    ),
                ),
                ("evaluated_at", models.DateTimeField(null=True)),
                ("changes", models.PositiveIntegerField(default=0)),
            ],
            options={
                "verbose_name_plural": "diagnoses",
            },
        ),
        migrations.CreateModel(
            name="AlertEvent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "actor",
                    models.CharField(blank=True, help_text="Empty where Assay itself acted.", max_length=254),
                ),
                ("action", models.CharField(max_length=20)),
                ("text", models.TextField(blank=True)),
                (
                    "alert",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="history",
                        to="monitoring.alert",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Channel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("pagerduty", "PagerDuty"),
                            ("slack", "Slack"),
                            ("email", "E-mail"),
                            ("webhook", "Webhook"),
                            ("alertmanager", "Alertmanager"),
                        ],
                        max_length=12,
                    ),
                ),
                ("priorities", models.JSONField(default=list)),
                ("enabled", models.BooleanField(default=True)),
                ("recipients", models.JSONField(blank=True, default=list)),
                (
                    "host",
                    models.CharField(
                        blank=True, help_text="All that is shown of its address.", max_length=300
                    ),
                ),
                ("encrypted_url", models.TextField(blank=True)),
                ("encrypted_secret", models.TextField(blank=True)),
                (
                    "refresh_at",
                    models.DateTimeField(
                        help_text="When Alertmanager next hears what still fires.", null=True
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "customer",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="channels",
                        to="accounts.customer",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="PipelineState",
            fields=[
                (
                    "pipeline",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="state",
                        serialize=False,
                        to="monitoring.pipeline",
                    ),
                ),
                (
                    "timezone",
                    models.CharField(help_text="The zone that the stored days were cut in.", max_length=64),
                ),
                ("predictions", models.BigIntegerField(default=0)),
                ("predicted_fields", models.JSONField(default=list)),
                ("features", models.JSONField(default=list)),
                (
                    "last_prediction_at",
                    models.DateTimeField(help_text="When a new prediction last arrived.", null=True),
                ),
                (
                    "last_label_at",
                    models.DateTimeField(help_text="When a new audit label last arrived.", null=True),
                ),
                (
                    "importing_until",
                    models.DateTimeField(help_text="Ahead of now while an import is unfinished.", null=True),
                ),
                ("revision", models.BigIntegerField(default=1)),
                ("evaluated_revision", models.BigIntegerField(default=0)),
                ("evaluated_at", models.DateTimeField(null=True)),
                ("due_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("lease", models.UUIDField(null=True)),
                ("leased_until", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "failures",
                    models.PositiveIntegerField(default=0, help_text="Evaluations that failed in a row."),
                ),
            ],
        ),
        migrations.CreateModel(
            name="UploadSettings",
            fields=[
                (
                    "pipeline",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="monitoring.pipeline",
                    ),
                ),
                (
                    "blank",
                    models.CharField(
                        blank=True,
                        choices=[("skip", "Not audited"), ("absent", "The document has no such value")],
                        help_text="What a blank label means.",
                        max_length=6,
                    ),
                ),
                (
                    "mappings",
                    models.JSONField(
                        default=dict, help_text="For each kind of upload, what its columns hold."
                    ),
                ),
                (
                    "positive_class",
                    models.CharField(
                        blank=True, help_text="The class that a probability column is of.", max_length=200
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="DriftReading",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "feed",
                    models.CharField(
                        choices=[("predictions", "Predictions"), ("outcomes", "Outcomes")], max_length=12
                    ),
                ),
                ("date", models.DateField()),
                ("latest", models.BooleanField(default=False)),
                (
                    "settings_revision",
                    models.IntegerField(help_text="What it was read under; none if outdated.", null=True),
                ),
                (
                    "level",
                    models.CharField(
                        choices=[
                            ("stable", "stable"),
                            ("insufficient", "insufficient"),
                            ("moderate", "moderate"),
                            ("major", "major"),
                        ],
                        max_length=12,
                    ),
                ),
                ("drifted", models.PositiveIntegerField(help_text="Signals at the moderate or major level.")),
                ("data", models.BinaryField()),
                (
                    "pipeline",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="drift_readings",
                        to="monitoring.pipeline",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Draw",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                ("start", models.DateTimeField()),
                ("end", models.DateTimeField()),
                (
                    "last_prediction",
                    models.BigIntegerField(default=0, help_text="Rows up to this id have had their chance."),
                ),
                ("due", models.BooleanField(default=True)),
                (
                    "pipeline",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="draws",
                        to="monitoring.pipeline",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Dispute",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("document", models.CharField(max_length=200)),
                ("field", models.CharField(max_length=200)),
                ("reason", models.TextField(max_length=2000)),
                (
                    "values_json",
                    models.TextField(help_text="The audited, claimed and ruled values; empty once erased."),
                ),
                ("raised_by", models.CharField(max_length=254)),
                ("raised_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "state",
                    models.CharField(
                        choices=[("open", "Open"), ("upheld", "Upheld"), ("rejected", "Rejected")],
                        default="open",
                        max_length=8,
                    ),
                ),
                ("ruling", models.TextField(blank=True, max_length=2000)),
                ("ruled_by", models.CharField(blank=True, max_length=254)),
                ("ruled_at", models.DateTimeField(null=True)),
                (
                    "pipeline",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="disputes",
                        to="monitoring.pipeline",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="DirtyDay",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                (
                    "change",
                    models.CharField(
                        choices=[
                            ("predictions", "Predictions"),
                            ("audits", "Audits"),
                            ("corrections", "Corrections"),
                            ("summary", "Summary"),
                        ],
                        max_length=12,
                    ),
                ),
                ("revision", models.BigIntegerField()),
                (
                    "pipeline",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="dirty_days",
                        to="monitoring.pipeline",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Audit",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("document", models.CharField(max_length=200)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "drawn",
                    models.BooleanField(
                        default=False, help_text="Assay picked it; labels can't change its chance."
                    ),
                ),
                (
                    "stratum",
                    models.PositiveSmallIntegerField(
                        default=0, help_text="0 where the pipeline brought the sample."
                    ),
                ),
                ("probability", models.FloatField(default=1)),
                (
                    "claimed_until",
                    models.DateTimeField(
                        help_text="With no reviewer, it is set aside until then.", null=True
                    ),
                ),
                ("stale", models.BooleanField(default=True)),
                ("day", models.DateField(null=True)),
                ("timestamp", models.DateTimeField(null=True)),
                ("document_class", models.CharField(blank=True, max_length=200)),
                ("model_version", models.CharField(blank=True, max_length=200)),
                (
                    "labelled_at",
                    models.DateTimeField(help_text="Its latest label; none while outstanding.", null=True),
                ),
                (
                    "in_sample",
                    models.BooleanField(
                        default=True, help_text="False where a draw passed the document over."
                    ),
                ),
                (
                    "outstanding",
                    models.BooleanField(default=False, help_text="Drawn, and still on the work list."),
                ),
                (
                    "unanswered",
                    models.JSONField(default=list, help_text="If drawn, its predicted fields with no label."),
                ),
                ("excluded", models.BooleanField(default=False, help_text="An agreed exclusion covers it.")),
                ("unlabelled_fields", models.JSONField(default=list)),
                (
                    "unknown_fields",
                    models.JSONField(
                        help_text="Labelled, but neither declared nor ever predicted.", null=True
                    ),
                ),
                (
                    "claimed_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "pipeline",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="audits",
                        to="monitoring.pipeline",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="alert",
            name="pipeline",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="alerts",
                to="monitoring.pipeline",
            ),
        ),
        migrations.CreateModel(
            name="AcceptedShift",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("signal", models.CharField(max_length=500)),
                ("normal_since", models.DateField()),
                ("accepted_on", models.DateField()),
                ("author", models.CharField(max_length=254)),
                (
                    "pipeline",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="accepted_shifts",
                        to="monitoring.pipeline",
                    ),
                ),
            ],
            options={
                "ordering": ["accepted_on", "id"],
            },
        ),
        migrations.CreateModel(
            name="Estimate",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("date", models.DateField()),
                ("value", models.FloatField()),
                ("low", models.FloatField()),
                ("high", models.FloatField()),
                ("predictions", models.BigIntegerField(help_text="The week's, when it was estimated.")),
                (
                    "calibration_audits",
                    models.BigIntegerField(help_text="The earlier audits there were to learn from."),
                ),
                (
                    "by_terms",
                    models.JSONField(
                        default=dict, help_text="The estimate within each SLA's scope, by terms id."
                    ),
                ),
                (
                    "audited_value",
                    models.FloatField(help_text="What the week's own audits have found so far.", null=True),
                ),
                ("audited_documents", models.BigIntegerField(default=0)),
                (
                    "pipeline",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="estimates",
                        to="monitoring.pipeline",
                    ),
                ),
            ],
            options={
                "ordering": ["date"],
            },
        ),
        migrations.CreateModel(
            name="Exclusion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("reason", models.TextField(max_length=2000)),
                ("first_day", models.DateField(blank=True, null=True)),
                ("last_day", models.DateField(blank=True, null=True)),
                ("document_class", models.CharField(blank=True, max_length=200)),
                ("feature", models.CharField(blank=True, max_length=200)),
                ("feature_value", models.CharField(blank=True, max_length=200)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "pipeline",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="exclusions",
                        to="monitoring.pipeline",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="IncidentNote",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                ("author", models.CharField(max_length=254)),
                ("text", models.TextField()),
                (
                    "incident",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="notes",
                        to="monitoring.incident",
                    ),
                ),
            ],
            options={
                "ordering": ["at", "id"],
            },
        ),
        migrations.CreateModel(
            name="IncidentUpdate",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("investigating", "Investigating"),
                            ("identified", "Identified"),
                            ("monitoring", "Monitoring"),
                            ("resolved", "Resolved"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        max_length=13,
                    ),
                ),
                ("text", models.TextField()),
                (
                    "author",
                    models.CharField(
                        blank=True, help_text="For staff; empty where Assay wrote it.", max_length=254
                    ),
                ),
                (
                    "incident",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="updates",
                        to="monitoring.incident",
                    ),
                ),
            ],
            options={
                "ordering": ["at", "id"],
            },
        ),
        migrations.CreateModel(
            name="MatchRule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("effective_from", models.DateField(default=datetime.date(1, 1, 1))),
                ("field", models.CharField(max_length=200)),
                ("rule", models.JSONField()),
                (
                    "pipeline",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="match_rules",
                        to="monitoring.pipeline",
                    ),
                ),
            ],
            options={
                "ordering": ["effective_from", "field"],
            },
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "key",
                    models.CharField(
                        help_text="Stops a second copy.", max_length=300, null=True, unique=True
                    ),
                ),
                (
                    "thread",
                    models.CharField(
                        blank=True, help_text="A thread's messages leave in order.", max_length=100
                    ),
                ),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("trigger", "Alert"),
                            ("acknowledge", "Acknowledgement"),
                            ("resolve", "Resolution"),
                            ("note", "Message"),
                        ],
                        default="note",
                        max_length=12,
                    ),
                ),
                ("recipients", models.JSONField(default=list)),
                ("subject", models.TextField()),
                ("text", models.TextField(blank=True)),
                ("html", models.TextField(blank=True)),
                (
                    "facts",
                    models.JSONField(
                        default=dict,
                        encoder=django.core.serializers.json.DjangoJSONEncoder,
                        help_text="The alert as it was then.",
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("held", "Held"),
                            ("unsent", "Unsent: no mail server"),
                            ("queued", "Queued"),
                            ("sent", "Sent"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="queued",
                        max_length=10,
                    ),
                ),
                (
                    "needs_staff",
                    models.BooleanField(default=False, help_text="It was queued with no mail server set."),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "due_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now,
                        help_text="Empty while held until released.",
                        null=True,
                    ),
                ),
                (
                    "batch",
                    models.UUIDField(
                        default=uuid.uuid4, help_text="Shared by rows that leave as one; the same on retries."
                    ),
                ),
                ("attempts", models.PositiveIntegerField(default=0)),
                ("failing_since", models.DateTimeField(null=True)),
                (
                    "reached",
                    models.JSONField(default=list, help_text="The recipients that a retry leaves out."),
                ),
                (
                    "encrypted_secret",
                    models.TextField(blank=True, help_text="The routing key that a page went out with."),
                ),
                ("sent_at", models.DateTimeField(null=True)),
                (
                    "remark",
                    models.TextField(blank=True, help_text="The last error, or why it was cancelled."),
                ),
                (
                    "alert",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="messages",
                        to="monitoring.alert",
                    ),
                ),
                (
                    "channel",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="messages",
                        to="monitoring.channel",
                    ),
                ),
                (
                    "customer",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="messages",
                        to="accounts.customer",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Attachment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=255)),
                ("content", models.BinaryField()),
                ("media_type", models.CharField(max_length=100)),
                (
                    "message",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="attachments",
                        to="monitoring.message",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Outcome",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("field", models.CharField(max_length=200)),
                ("confidence", models.FloatField(null=True)),
                ("routed", models.BooleanField()),
                (
                    "result",
                    models.CharField(
                        choices=[
                            ("correct", "Correct"),
                            ("wrong", "Wrong"),
                            ("missed", "Missed"),
                            ("invented", "Invented"),
                            ("absent", "Absent"),
                        ],
                        max_length=8,
                    ),
                ),
                (
                    "delivered_result",
                    models.CharField(
                        choices=[
                            ("correct", "Correct"),
                            ("wrong", "Wrong"),
                            ("missed", "Missed"),
                            ("invented", "Invented"),
                            ("absent", "Absent"),
                        ],
                        max_length=8,
                    ),
                ),
                ("error", models.TextField(blank=True)),
                ("delivered_error", models.TextField(blank=True)),
                ("true_class", models.CharField(blank=True, max_length=200)),
                ("predicted_class", models.CharField(blank=True, max_length=200)),
                ("delivered_class", models.CharField(blank=True, max_length=200)),
                (
                    "accepted_by",
                    models.CharField(
                        blank=True, help_text="A rule that would accept a wrong value.", max_length=8
                    ),
                ),
                (
                    "audit",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="outcomes",
                        to="monitoring.audit",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="PipelineChange",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("model", "Model"),
                            ("prompt", "Prompt"),
                            ("ocr_vendor", "OCR vendor"),
                            ("configuration", "Configuration"),
                        ],
                        max_length=16,
                    ),
                ),
                ("description", models.CharField(max_length=200)),
                (
                    "author",
                    models.CharField(
                        blank=True, help_text="Empty where found in the predictions.", max_length=254
                    ),
                ),
                (
                    "pipeline",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="changes",
                        to="monitoring.pipeline",
                    ),
                ),
            ],
            options={
                "ordering": ["day", "id"],
            },
        ),
        migrations.CreateModel(
            name="PlanStep",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("action", models.CharField(max_length=500)),
                ("owner", models.CharField(max_length=200)),
                ("due_on", models.DateField()),
                ("done", models.BooleanField(default=False)),
                (
                    "incident",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="steps",
                        to="monitoring.incident",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="QualityRule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("feature", models.CharField(max_length=200)),
                (
                    "type",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("number", "Number"),
                            ("integer", "Whole number"),
                            ("text", "Text"),
                            ("boolean", "True or false"),
                        ],
                        max_length=8,
                    ),
                ),
                ("minimum", models.FloatField(blank=True, null=True)),
                ("maximum", models.FloatField(blank=True, null=True)),
                ("allowed_values", models.JSONField(blank=True, default=list)),
                ("max_missing", models.FloatField(blank=True, help_text="A share, from 0 to 1.", null=True)),
                (
                    "pipeline",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="quality_rules",
                        to="monitoring.pipeline",
                    ),
                ),
            ],
            options={
                "ordering": ["feature"],
            },
        ),
        migrations.CreateModel(
            name="SamplingPlan",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("effective_from", models.DateField(default=datetime.date(1, 1, 1))),
                (
                    "daily_budget",
                    models.PositiveIntegerField(
                        help_text="None where the pipeline brings its sample.", null=True
                    ),
                ),
                (
                    "pipeline",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sampling_plans",
                        to="monitoring.pipeline",
                    ),
                ),
            ],
            options={
                "ordering": ["effective_from"],
            },
        ),
        migrations.CreateModel(
            name="SignalSummary",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "feed",
                    models.CharField(
                        choices=[("predictions", "Predictions"), ("outcomes", "Outcomes")], max_length=12
                    ),
                ),
                ("day", models.DateField()),
                (
                    "sealed",
                    models.BooleanField(
                        default=False, help_text="Its rows are gone, so it is never rebuilt."
                    ),
                ),
                ("signals", models.PositiveIntegerField(help_text="How many it holds.")),
                ("data", models.BinaryField()),
                (
                    "pipeline",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="signal_summaries",
                        to="monitoring.pipeline",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Silence",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("sla_breached", "SLA breached"),
                            ("breach_forecast", "Breach forecast"),
                            ("sla_at_risk", "SLA at risk"),
                            ("below_target", "Below target on few audits"),
                            ("plan", "Remediation plan missing or overdue"),
                            ("drift", "Drift"),
                            ("deciles", "Decile change"),
                            ("data_quality", "Data-quality rule broken"),
                            ("estimate", "Estimated accuracy below target"),
                            ("predictions_stopped", "Predictions stopped"),
                            ("audits_stopped", "Audits stopped"),
                            ("evaluation_failing", "Evaluation failing"),
                            ("delivery_failing", "Delivery failing"),
                        ],
                        max_length=24,
                    ),
                ),
                ("signal", models.CharField(blank=True, max_length=500)),
                ("author", models.CharField(max_length=254)),
                ("reason", models.TextField(max_length=2000)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("ends_at", models.DateTimeField(db_index=True)),
                (
                    "customer",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="silences",
                        to="accounts.customer",
                    ),
                ),
                (
                    "pipeline",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="silences",
                        to="monitoring.pipeline",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Sla",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.SlugField()),
                ("name", models.CharField(blank=True, max_length=200)),
                (
                    "internal",
                    models.BooleanField(default=False, help_text="Customers never see an internal SLA."),
                ),
                (
                    "ends_on",
                    models.DateField(blank=True, help_text="The last date it is in force.", null=True),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                (
                    "current",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="monitoring.reading",
                    ),
                ),
                (
                    "pipeline",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="slas",
                        to="monitoring.pipeline",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddField(
            model_name="reading",
            name="sla",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="readings",
                to="monitoring.sla",
            ),
        ),
        migrations.CreateModel(
            name="Notice",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("warning", "Warning"),
                            ("incident", "Incident notice"),
                            ("update", "Update"),
                            ("resolution", "Resolution"),
                            ("correction", "Correction"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[("held", "Held"), ("released", "Released"), ("cancelled", "Cancelled")],
                        default="held",
                        max_length=9,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("hold", models.DurationField()),
                (
                    "due_at",
                    models.DateTimeField(
                        help_text="When the hold ends; none until an import has finished.", null=True
                    ),
                ),
                ("decided_at", models.DateTimeField(null=True)),
                (
                    "decided_by",
                    models.CharField(blank=True, help_text="Empty where Assay decided.", max_length=254),
                ),
                ("reason", models.TextField(blank=True, help_text="Why it was cancelled.")),
                (
                    "incident",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="notices",
                        to="monitoring.incident",
                    ),
                ),
                (
                    "message",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="notice",
                        to="monitoring.message",
                    ),
                ),
                (
                    "update",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="notices",
                        to="monitoring.incidentupdate",
                    ),
                ),
                (
                    "sla",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="notices",
                        to="monitoring.sla",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddField(
            model_name="incident",
            name="sla",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="incidents", to="monitoring.sla"
            ),
        ),
        migrations.AddField(
            model_name="alert",
            name="sla",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="alerts",
                to="monitoring.sla",
            ),
        ),
        migrations.CreateModel(
            name="SlaWarning",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("opened_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("closed_at", models.DateTimeField(null=True)),
                (
                    "sla",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="warnings",
                        to="monitoring.sla",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Summary",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                ("document_class", models.CharField(blank=True, max_length=200)),
                ("model_version", models.CharField(blank=True, max_length=200)),
                (
                    "sealed",
                    models.BooleanField(
                        default=False, help_text="Its rows are gone, so it is never rebuilt."
                    ),
                ),
                ("documents", models.PositiveIntegerField()),
                ("errors", models.PositiveIntegerField()),
                (
                    "automated",
                    models.PositiveIntegerField(help_text="Documents with no error and no routed field."),
                ),
                (
                    "latencies",
                    models.JSONField(default=list, help_text="Pairs of milliseconds, rounded up, and count."),
                ),
                (
                    "pipeline",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="summaries",
                        to="monitoring.pipeline",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Terms",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("effective_from", models.DateField(default=datetime.date(1, 1, 1))),
                (
                    "metric",
                    models.CharField(
                        choices=[
                            ("field_accuracy", "Field accuracy"),
                            ("document_accuracy", "Document accuracy"),
                            ("precision", "Precision"),
                            ("recall", "Recall"),
                            ("f1", "F1 score"),
                            ("mae", "Mean absolute error"),
                            ("rmse", "Root mean squared error"),
                            ("overrun_rate", "Overrun rate"),
                            ("latency_p95", "95th-percentile latency"),
                            ("error_rate", "Error rate"),
                            ("automation_rate", "Automation rate"),
                            ("complaint_rate", "Complaint rate"),
                        ],
                        default="field_accuracy",
                        max_length=20,
                    ),
                ),
                ("target", models.DecimalField(decimal_places=6, max_digits=15)),
                (
                    "window",
                    models.CharField(
                        choices=[("rolling", "Rolling days"), ("calendar_month", "Calendar month")],
                        default="rolling",
                        max_length=14,
                    ),
                ),
                ("window_days", models.PositiveSmallIntegerField(default=30)),
                ("min_documents", models.PositiveIntegerField(default=100)),
                (
                    "warning_margin",
                    models.DecimalField(blank=True, decimal_places=6, max_digits=15, null=True),
                ),
                ("fields", models.JSONField(blank=True, default=list)),
                ("document_class", models.CharField(blank=True, max_length=200)),
                (
                    "basis",
                    models.CharField(
                        choices=[
                            ("model", "The model's own output"),
                            ("auto_approved", "Only fields that were not routed to a person"),
                            ("delivered", "The value after human correction"),
                        ],
                        default="model",
                        max_length=14,
                    ),
                ),
                ("score_absent", models.BooleanField(default=False)),
                ("positive_class", models.CharField(blank=True, max_length=200)),
                (
                    "overrun_limit",
                    models.DecimalField(blank=True, decimal_places=6, max_digits=15, null=True),
                ),
                ("credit_tiers", models.JSONField(blank=True, default=list)),
                (
                    "sla",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="versions",
                        to="monitoring.sla",
                    ),
                ),
            ],
            options={
                "ordering": ["effective_from"],
            },
        ),
        migrations.AddField(
            model_name="reading",
            name="terms",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="readings", to="monitoring.terms"
            ),
        ),
        migrations.CreateModel(
            name="DayTally",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("day", models.DateField()),
                ("sums", models.TextField()),
                (
                    "terms",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tallies",
                        to="monitoring.terms",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("predictions", "Predictions"),
                            ("labels", "Labels"),
                            ("corrections", "Corrections"),
                        ],
                        max_length=12,
                    ),
                ),
                ("sender", models.CharField(max_length=254)),
                ("name", models.CharField(blank=True, max_length=255)),
                (
                    "received_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now,
                        help_text="For an import, when its latest part arrived.",
                    ),
                ),
                ("counts", models.JSONField(default=dict)),
                ("import_key", models.CharField(blank=True, max_length=64)),
                ("parts", models.PositiveIntegerField(default=0)),
                ("finished", models.BooleanField(default=True)),
                ("stored_at", models.DateTimeField(help_text="When it last added a row.", null=True)),
                ("fields", models.JSONField(default=list)),
                ("features", models.JSONField(default=list)),
                (
                    "settings_change",
                    models.JSONField(help_text="The saved mapping before and after it.", null=True),
                ),
                ("undone_at", models.DateTimeField(null=True)),
                ("undone_by", models.CharField(blank=True, max_length=254)),
                (
                    "pipeline",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="uploads",
                        to="monitoring.pipeline",
                    ),
                ),
                ("relies_on", models.ManyToManyField(related_name="+", to="monitoring.upload")),
            ],
        ),
        migrations.CreateModel(
            name="Prediction",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("document", models.CharField(max_length=200)),
                ("timestamp", models.DateTimeField()),
                ("day", models.DateField(help_text="The date in the customer's zone.")),
                ("document_class", models.CharField(blank=True, max_length=200)),
                ("model_version", models.CharField(blank=True, max_length=200)),
                ("latency_ms", models.FloatField(null=True)),
                ("error", models.BooleanField(default=False)),
                ("url", models.TextField(blank=True)),
                (
                    "digest",
                    models.BigIntegerField(help_text="Recognises a retry, also once the values are gone."),
                ),
                (
                    "sealed",
                    models.BooleanField(db_default=False, help_text="Counted in a sealed summary, for good."),
                ),
                (
                    "body",
                    models.TextField(help_text="Features and fields as JSON; empty once erased or dropped."),
                ),
                (
                    "pipeline",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="predictions",
                        to="monitoring.pipeline",
                    ),
                ),
                (
                    "replaced_by",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="replaced",
                        to="monitoring.upload",
                    ),
                ),
                (
                    "upload",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="predictions",
                        to="monitoring.upload",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Label",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("document", models.CharField(max_length=200)),
                ("field", models.CharField(max_length=200)),
                ("value_json", models.TextField(help_text="Empty once erased.")),
                ("labelled_at", models.DateTimeField()),
                ("reviewer", models.CharField(blank=True, max_length=254)),
                ("inclusion_probability", models.FloatField(null=True)),
                (
                    "pipeline",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(class)ss",
                        to="monitoring.pipeline",
                    ),
                ),
                (
                    "upload",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(class)ss",
                        to="monitoring.upload",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Correction",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("document", models.CharField(max_length=200)),
                ("field", models.CharField(max_length=200)),
                ("value_json", models.TextField(help_text="Empty once erased.")),
                ("labelled_at", models.DateTimeField()),
                ("reviewer", models.CharField(blank=True, max_length=254)),
                (
                    "source",
                    models.CharField(
                        choices=[("hitl", "HITL review"), ("customer", "Customer")], max_length=8
                    ),
                ),
                ("stale", models.BooleanField(db_default=True)),
                ("day", models.DateField(null=True)),
                ("document_class", models.CharField(db_default="", max_length=200)),
                ("agreed", models.BooleanField(help_text="The model's value was the true one.", null=True)),
                ("routed", models.BooleanField(null=True)),
                (
                    "pipeline",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(class)ss",
                        to="monitoring.pipeline",
                    ),
                ),
                (
                    "upload",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(class)ss",
                        to="monitoring.upload",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="DriftSettings",
            fields=[
                (
                    "pipeline",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="drift_settings",
                        serialize=False,
                        to="monitoring.pipeline",
                    ),
                ),
                ("revision", models.IntegerField(default=0)),
                (
                    "baseline",
                    models.CharField(
                        choices=[
                            ("rolling", "The 90 days before"),
                            ("pinned", "A pinned range of dates"),
                            ("training", "Training data"),
                            ("last_year", "The same period last year"),
                        ],
                        default="rolling",
                        max_length=12,
                    ),
                ),
                ("pinned_from", models.DateField(blank=True, null=True)),
                ("pinned_to", models.DateField(blank=True, null=True)),
                ("training_rows", models.PositiveIntegerField(default=0)),
                (
                    "thresholds",
                    models.JSONField(
                        blank=True, default=dict, help_text="Those that differ from the defaults."
                    ),
                ),
                (
                    "ignored",
                    models.JSONField(blank=True, default=list, help_text="Signals that are not watched."),
                ),
            ],
            options={
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("baseline", "pinned"), _negated=True),
                            models.Q(
                                ("pinned_from__isnull", False),
                                ("pinned_from__lte", models.F("pinned_to")),
                                ("pinned_to__isnull", False),
                            ),
                            _connector="OR",
                        ),
                        name="pinned_baseline_has_dates",
                        violation_error_message="A pinned baseline needs its first and last date, in that order.",
                    )
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="pipeline",
            constraint=models.UniqueConstraint(fields=("customer", "slug"), name="one_pipeline_per_slug"),
        ),
        migrations.AddIndex(
            model_name="driftreading",
            index=models.Index(
                condition=models.Q(("latest", True)), fields=["pipeline"], name="latest_drift_readings"
            ),
        ),
        migrations.AddConstraint(
            model_name="driftreading",
            constraint=models.UniqueConstraint(
                fields=("pipeline", "feed", "date"), name="one_drift_reading_per_date"
            ),
        ),
        migrations.AddConstraint(
            model_name="draw",
            constraint=models.UniqueConstraint(fields=("pipeline", "day", "start"), name="one_draw_per_day"),
        ),
        migrations.AddConstraint(
            model_name="dispute",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "open")),
                fields=("pipeline", "document", "field"),
                name="one_open_dispute",
            ),
        ),
        migrations.AddConstraint(
            model_name="dirtyday",
            constraint=models.UniqueConstraint(fields=("pipeline", "day", "change"), name="one_mark_per_day"),
        ),
        migrations.AddIndex(
            model_name="audit",
            index=models.Index(
                condition=models.Q(("outstanding", True)), fields=["pipeline", "day", "id"], name="work_list"
            ),
        ),
        migrations.AddIndex(
            model_name="audit",
            index=models.Index(fields=["pipeline", "labelled_at"], name="audits_by_label_time"),
        ),
        migrations.AddIndex(
            model_name="audit",
            index=models.Index(fields=["pipeline", "day"], name="audits_by_day"),
        ),
        migrations.AddIndex(
            model_name="audit",
            index=models.Index(condition=models.Q(("stale", True)), fields=["pipeline"], name="stale_audits"),
        ),
        migrations.AddConstraint(
            model_name="audit",
            constraint=models.UniqueConstraint(
                fields=("pipeline", "document"), name="one_audit_per_document"
            ),
        ),
        migrations.AddConstraint(
            model_name="audit",
            constraint=models.CheckConstraint(
                condition=models.Q(("probability__gt", 0), ("probability__lte", 1)), name="audit_has_a_chance"
            ),
        ),
        migrations.AddConstraint(
            model_name="estimate",
            constraint=models.UniqueConstraint(fields=("pipeline", "date"), name="one_estimate_per_date"),
        ),
        migrations.AddConstraint(
            model_name="exclusion",
            constraint=models.CheckConstraint(
                condition=models.Q(("first_day__lte", models.F("last_day"))),
                name="exclusion_ends_after_start",
            ),
        ),
        migrations.AddConstraint(
            model_name="matchrule",
            constraint=models.UniqueConstraint(
                fields=("pipeline", "field", "effective_from"), name="one_rule_per_date"
            ),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(fields=["state", "due_at"], name="messages_by_state"),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                condition=models.Q(("thread", ""), _negated=True),
                fields=["thread", "channel"],
                name="messages_by_thread",
            ),
        ),
        migrations.AddConstraint(
            model_name="outcome",
            constraint=models.UniqueConstraint(fields=("audit", "field"), name="one_outcome_per_field"),
        ),
        migrations.AddConstraint(
            model_name="qualityrule",
            constraint=models.UniqueConstraint(
                fields=("pipeline", "feature"), name="one_quality_rule_per_feature"
            ),
        ),
        migrations.AddConstraint(
            model_name="qualityrule",
            constraint=models.CheckConstraint(
                condition=models.Q(("minimum__lte", models.F("maximum"))),
                name="quality_range_in_order",
                violation_error_message="The minimum is above the maximum.",
            ),
        ),
        migrations.AddConstraint(
            model_name="qualityrule",
            constraint=models.CheckConstraint(
                condition=models.Q(("max_missing__gte", 0), ("max_missing__lte", 1)),
                name="missing_limit_is_a_share",
                violation_error_message="The largest missing share is a fraction: 0.05 for 5%%.",
            ),
        ),
        migrations.AddConstraint(
            model_name="samplingplan",
            constraint=models.UniqueConstraint(
                fields=("pipeline", "effective_from"), name="one_plan_per_date"
            ),
        ),
        migrations.AddConstraint(
            model_name="samplingplan",
            constraint=models.CheckConstraint(
                condition=models.Q(("daily_budget__range", (1, 10000))), name="budget_within_limits"
            ),
        ),
        migrations.AddIndex(
            model_name="signalsummary",
            index=models.Index(fields=["pipeline", "feed", "day"], name="signal_summaries_by_day"),
        ),
        migrations.AddConstraint(
            model_name="sla",
            constraint=models.UniqueConstraint(fields=("pipeline", "slug"), name="one_sla_per_slug"),
        ),
        migrations.AddIndex(
            model_name="notice",
            index=models.Index(condition=models.Q(("state", "held")), fields=["due_at"], name="held_notices"),
        ),
        migrations.AddConstraint(
            model_name="incident",
            constraint=models.UniqueConstraint(
                condition=models.Q(("resolved_at", None)), fields=("sla",), name="one_open_incident"
            ),
        ),
        migrations.AddConstraint(
            model_name="incident",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("resolved_at__isnull", False), ("state__in", ["resolved", "withdrawn"])),
                    models.Q(
                        models.Q(("state__in", ["resolved", "withdrawn"]), _negated=True),
                        ("resolved_at", None),
                    ),
                    _connector="OR",
                ),
                name="closed_incident_has_an_end",
            ),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(
                condition=models.Q(("resolved_at", None)),
                fields=["priority", "opened_at", "id", "state"],
                name="alert_queue",
            ),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(fields=["opened_at"], name="alerts_by_age"),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(
                condition=models.Q(("announce_at__isnull", False)),
                fields=["announce_at"],
                name="alerts_to_announce",
            ),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(
                condition=models.Q(("snoozed_until__isnull", False)),
                fields=["snoozed_until"],
                name="snoozed_alerts",
            ),
        ),
        migrations.AddConstraint(
            model_name="alert",
            constraint=models.UniqueConstraint(
                condition=models.Q(("cleared_at", None)),
                fields=("pipeline", "kind", "subject"),
                name="one_alert_per_condition",
            ),
        ),
        migrations.AddConstraint(
            model_name="alert",
            constraint=models.UniqueConstraint(
                condition=models.Q(("cleared_at", None), ("pipeline", None)),
                fields=("kind", "subject"),
                name="one_alert_per_system_condition",
            ),
        ),
        migrations.AddConstraint(
            model_name="alert",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("resolved_at__isnull", False), ("state", "resolved")),
                    models.Q(
                        models.Q(("state", "resolved"), _negated=True),
                        ("cleared_at", None),
                        ("resolved_at", None),
                    ),
                    _connector="OR",
                ),
                name="resolved_alert_has_its_time",
            ),
        ),
        migrations.AddConstraint(
            model_name="slawarning",
            constraint=models.UniqueConstraint(
                condition=models.Q(("closed_at", None)), fields=("sla",), name="one_open_warning"
            ),
        ),
        migrations.AddIndex(
            model_name="summary",
            index=models.Index(fields=["pipeline", "day"], name="summaries_by_day"),
        ),
        migrations.AddConstraint(
            model_name="terms",
            constraint=models.UniqueConstraint(fields=("sla", "effective_from"), name="one_version_per_date"),
        ),
        migrations.AddConstraint(
            model_name="reading",
            constraint=models.UniqueConstraint(fields=("sla", "date"), name="one_reading_per_date"),
        ),
        migrations.AddConstraint(
            model_name="daytally",
            constraint=models.UniqueConstraint(fields=("terms", "day"), name="one_tally_per_day"),
        ),
        migrations.AddIndex(
            model_name="upload",
            index=models.Index(
                condition=models.Q(("import_key", ""), _negated=True),
                fields=["pipeline", "import_key"],
                name="imports_by_key",
            ),
        ),
        migrations.AddIndex(
            model_name="upload",
            index=models.Index(
                condition=models.Q(("finished", False)), fields=["pipeline"], name="unfinished_imports"
            ),
        ),
        migrations.AddIndex(
            model_name="prediction",
            index=models.Index(fields=["pipeline", "day"], name="predictions_by_day"),
        ),
        migrations.AddIndex(
            model_name="prediction",
            index=models.Index(
                condition=models.Q(("replaced_by__isnull", False)),
                fields=["pipeline", "document", "replaced_by"],
                name="replaced_predictions",
            ),
        ),
        migrations.AddConstraint(
            model_name="prediction",
            constraint=models.UniqueConstraint(
                condition=models.Q(("replaced_by", None)),
                fields=("pipeline", "document"),
                name="one_current_prediction",
            ),
        ),
        migrations.AddIndex(
            model_name="label",
            index=models.Index(fields=["pipeline", "document"], name="labels_by_document"),
        ),
        migrations.AddIndex(
            model_name="correction",
            index=models.Index(fields=["pipeline", "document"], name="corrections_by_document"),
        ),
        migrations.AddIndex(
            model_name="correction",
            index=models.Index(fields=["pipeline", "day"], name="corrections_by_day"),
        ),
        migrations.AddIndex(
            model_name="correction",
            index=models.Index(
                condition=models.Q(("stale", True)), fields=["pipeline", "document"], name="stale_corrections"
            ),
        ),
    ]
