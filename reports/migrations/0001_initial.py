import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('accounts', '0001_initial'),
        ('monitoring', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Digest',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('day', models.DateField(unique=True)),
            ],
        ),
        migrations.CreateModel(
            name='Schedule',
            fields=[
                ('customer', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='schedule', serialize=False, to='accounts.customer')),
                ('grace_days', models.PositiveSmallIntegerField(default=7, help_text='Days that late labels are awaited after a month ends, before its statement is issued.', validators=[django.core.validators.MaxValueValidator(90)])),
                ('due_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('checked_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('checked_revisions', models.BigIntegerField(default=0, help_text="The sum of the pipelines' revisions.")),
                ('drafts', models.JSONField(default=dict, help_text='By month: what would be issued, and since when.')),
            ],
        ),
        migrations.CreateModel(
            name='Statement',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('month', models.DateField(help_text='Its first day.')),
                ('revision', models.PositiveIntegerField(default=1)),
                ('issued_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('frozen', models.TextField(help_text='A `contents.Contents` as JSON.')),
                ('customer', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='statements', to='accounts.customer')),
                ('message', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='monitoring.message')),
            ],
            options={
                'ordering': ['-month', '-revision'],
            },
        ),
        migrations.CreateModel(
            name='FrozenEvidence',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('section', models.PositiveSmallIntegerField()),
                ('packed', models.BinaryField()),
                ('sla', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='frozen_evidence', to='monitoring.sla')),
                ('statement', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='evidence', to='reports.statement')),
            ],
        ),
        migrations.AddConstraint(
            model_name='statement',
            constraint=models.UniqueConstraint(fields=('customer', 'month', 'revision'), name='one_statement_per_revision'),
        ),
        migrations.AddConstraint(
            model_name='frozenevidence',
            constraint=models.UniqueConstraint(fields=('statement', 'section'), name='one_table_per_section'),
        ),
    ]
