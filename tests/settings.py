import atexit
import os
import shutil
import tempfile

os.environ["ASSAY_DATA_DIR"] = tempfile.mkdtemp(prefix="assay-tests-")
atexit.register(shutil.rmtree, os.environ["ASSAY_DATA_DIR"], ignore_errors=True)
os.environ["ASSAY_SECRET_KEY"] = "only for tests, where it also seeds the audit draw"
for name in ("ASSAY_BASE_URL", "EMAIL_URL", "REDIS_URL"):
    os.environ.pop(name, None)

from assay.settings import *  # noqa: E402, F403
from assay.settings import DATA_DIR, DATABASES, METRICS_DIR, STORAGES  # noqa: E402

atexit.register(shutil.rmtree, METRICS_DIR, ignore_errors=True)

if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, as in real use, so that threads wait for each other's locks.
    DATABASES["default"]["TEST"] = {"NAME": DATA_DIR / "test.sqlite3"}
DATABASES["default"]["CONN_MAX_AGE"] = 0
STORAGES["staticfiles"] = {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"}
WHITENOISE_USE_FINDERS = WHITENOISE_AUTOREFRESH = True
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
CELERY_TASK_EAGER_PROPAGATES = True
