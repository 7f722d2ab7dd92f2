import django.core.validators
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('accounts', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Retention',
            fields=[
                ('customer', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='retention', serialize=False, to='accounts.customer')),
                ('days', models.PositiveIntegerField(validators=[django.core.validators.MinValueValidator(90), django.core.validators.MaxValueValidator(36500)])),
            ],
        ),
    ]
