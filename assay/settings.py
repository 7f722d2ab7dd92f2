"""Every setting comes from the environment; docs/operations.md lists them."""

import hmac
import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ

from assay.secret import stored_secret

env = environ.Env()

PACKAGE_DIR = Path(__file__).resolve().parent
# A wheel carries templates/ and static/ inside the package; a checkout has them beside it.
ASSETS_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent
DATA_DIR = Path(env.str("ASSAY_DATA_DIR", "assay-data")).resolve()
DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)

BASE_URL = env.str("ASSAY_BASE_URL", "http://127.0.0.1:8000").rstrip("/")
REDIS_URL = env.str("REDIS_URL", "")
EMAIL_URL = env.str("EMAIL_URL", "")

DEBUG = False
SECRET_KEY_FILE = None if env.str("ASSAY_SECRET_KEY", "") else DATA_DIR / "secret-key"
SECRET_KEY = stored_secret(SECRET_KEY_FILE) if SECRET_KEY_FILE else env.str("ASSAY_SECRET_KEY")

INSTALLED_APPS = [
    "assay",
    "accounts",
    "monitoring",
    "reports",
    "operations",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "django_filters",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
]
MIDDLEWARE = [
    "monitoring.health.middleware.answer_probes",
    "monitoring.health.middleware.time_requests",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "operations.logs.log_requests",
    "operations.outages.ExplainOutages",
    "django.middleware.gzip.GZipMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "accounts.middleware.api_errors_in_json",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "accounts.middleware.RefuseUnstorableInput",
    "accounts.access.DenyByDefault",
    "accounts.signin.two_factor.RequireTwoFactor",
]
ROOT_URLCONF = "assay.urls"
WSGI_APPLICATION = "assay.wsgi.application"
TIME_ZONE = "UTC"
USE_I18N = False

# Storage

DATABASES: dict[str, Any] = {
    "default": env.db_url_config(env.str("DATABASE_URL"))
    if env.str("DATABASE_URL", "")
    else {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / "assay.sqlite3"}
}
DATABASES["default"] |= {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A transaction that takes the write lock at its start can wait for it; one that upgrades cannot.
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 120,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA cache_size=-32000;"
        "PRAGMA secure_delete=ON; PRAGMA journal_size_limit=67108864",
    }
else:
    DATABASES["default"]["OPTIONS"] = {"connect_timeout": 10, "keepalives_idle": 60} | DATABASES[
        "default"
    ].get("OPTIONS", {})
FILE_UPLOAD_HANDLERS = ["monitoring.ingest.receiving.NamelessFiles"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
CACHES: dict[str, Any] = {"files": {"BACKEND": "accounts.cache.Files", "LOCATION": DATA_DIR / "cache"}}
CACHES["default"] = CACHES["files"]
if REDIS_URL:
    CACHES["default"] = {
        "BACKEND": "accounts.cache.RedisOrFiles",
        "LOCATION": REDIS_URL,
        "KEY_PREFIX": "assay",
        "OPTIONS": {"socket_connect_timeout": 1, "socket_timeout": 1},
    }

# Pages

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["assay.ui"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
FORM_RENDERER = "assay.ui.FormRenderer"
STATIC_URL = "/static/"
STATIC_ROOT = DATA_DIR / "static"
STATIC_ROOT.mkdir(exist_ok=True)
STATICFILES_DIRS = [ASSETS_DIR / "static"]
STORAGES = {
    "default": {"BACKEND": "django.core.files.storage.FileSystemStorage"},
    "staticfiles": {"BACKEND": "whitenoise.storage.CompressedManifestStaticFilesStorage"},
}
MEDIA_ROOT = DATA_DIR / "files"

# Security

ALLOWED_HOSTS = [urlsplit(BASE_URL).hostname or "", "localhost", "127.0.0.1", "[::1]"]
CSRF_TRUSTED_ORIGINS = [BASE_URL]
if BASE_URL.startswith("https://"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        # Plotly adds an empty style element; this is the hash of the empty string.
        "style-src": ["'self'", "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"],
        "img-src": ["'self'", "data:"],
        "base-uri": ["'none'"],
        "frame-ancestors": ["'none'"],
    }
}

# Accounts

AUTH_USER_MODEL = "accounts.User"
LOGIN_URL = "/accounts/login/"
LOGIN_REDIRECT_URL = "/"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
]
PASSWORD_RESET_TIMEOUT = 3600
# How many proxies add to X-Forwarded-For. With HTTPS there is at least the one that ends TLS.
ALLAUTH_TRUSTED_PROXY_COUNT = env.int("ASSAY_PROXY_COUNT", int(BASE_URL.startswith("https://")))
ACCOUNT_ADAPTER = "accounts.signin.passwords.Adapter"
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_EMAIL_VERIFICATION = "none"  # Staff enter every address, and users cannot change theirs.
ACCOUNT_EMAIL_UNKNOWN_ACCOUNTS = False
ACCOUNT_EMAIL_SUBJECT_PREFIX = ""
ACCOUNT_LOGOUT_REDIRECT_URL = LOGIN_URL
# A whole office can share one IP address; "key" is the account.
ACCOUNT_RATE_LIMITS = {
    "login": "120/m/ip",
    "login_failed": "30/m/ip,10/5m/key",
    "reset_password": "20/m/ip,5/15m/key",
}
MFA_ADAPTER = "accounts.signin.two_factor.Adapter"
MFA_ALLOW_UNVERIFIED_EMAIL = True
MFA_TOTP_ISSUER = "Assay"
MFA_TOTP_TOLERANCE = 1
SSO_NAME = env.str("ASSAY_OIDC_NAME", "single sign-on")
SOCIALACCOUNT_ADAPTER = "accounts.signin.sso.Adapter"
if env.str("ASSAY_OIDC_ISSUER", ""):
    SOCIALACCOUNT_PROVIDERS = {
        "openid_connect": {
            "OAUTH_PKCE_ENABLED": True,
            "APP": {
                "provider_id": "sso",
                "name": SSO_NAME,
                "client_id": env.str("ASSAY_OIDC_CLIENT_ID"),
                "secret": env.str("ASSAY_OIDC_CLIENT_SECRET"),
                "settings": {"server_url": env.str("ASSAY_OIDC_ISSUER").rstrip("/")},
            },
        }
    }

# Mail

if EMAIL_URL:
    vars().update(env.email_url_config(EMAIL_URL))
else:
    EMAIL_BACKEND = "django.core.mail.backends.filebased.EmailBackend"
    EMAIL_FILE_PATH = DATA_DIR / "unsent-mail"
EMAIL_TIMEOUT = 15
DEFAULT_FROM_EMAIL = env.str("ASSAY_FROM_EMAIL", f"assay@{urlsplit(BASE_URL).hostname}")

# Alerts

PRIVATE_HOSTS = [entry.strip() for entry in env.list("ASSAY_PRIVATE_HOSTS", default=[])]
HEARTBEAT_URL = env.str("ASSAY_HEARTBEAT_URL", "")
METRICS_TOKEN = env.str("ASSAY_METRICS_TOKEN", "")
# Each web process counts its requests in a mapped file, and /metrics adds them up. They are kept in memory
# where the system allows, since writing to a mapped file on a full disk kills the process.
METRICS_DIR = Path("/dev/shm") if os.access("/dev/shm", os.W_OK) else DATA_DIR
METRICS_DIR /= "assay-metrics-" + hmac.digest(SECRET_KEY.encode(), bytes(DATA_DIR), "sha256").hex()[:16]
METRICS_DIR.mkdir(mode=0o700, exist_ok=True)
os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(METRICS_DIR)
DIGEST_TIMEZONE = env.str("ASSAY_DIGEST_TIMEZONE", "UTC")
DIGEST_WEEKDAY = env.int("ASSAY_DIGEST_WEEKDAY", 1)
DIGEST_HOUR = env.int("ASSAY_DIGEST_HOUR", 8)

# API

API_REQUESTS_A_MINUTE = env.int("ASSAY_API_REQUESTS_A_MINUTE", 30_000)
REST_FRAMEWORK = {
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "accounts.api.base.AlwaysAnswer",
    "DEFAULT_AUTHENTICATION_CLASSES": ["accounts.api.base.BearerToken"],
    "DEFAULT_PERMISSION_CLASSES": ["accounts.api.base.HasRole"],
    "DEFAULT_METADATA_CLASS": "accounts.api.base.NoMetadata",
    "DEFAULT_PAGINATION_CLASS": "accounts.api.base.Pages",
    "DEFAULT_PARSER_CLASSES": ["accounts.api.base.StorableJson"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "accounts.api.base.explain",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Assay",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "COMPONENT_SPLIT_REQUEST": True,
    "POSTPROCESSING_HOOKS": [
        "accounts.api.schema.add_shared_replies",
        "accounts.api.schema.group_by_subject",
    ],
}

# Background work

CELERY_BROKER_URL = REDIS_URL or "memory://"
# With no broker, `assay serve` runs the schedule itself and tasks run where they are called.
CELERY_TASK_ALWAYS_EAGER = not REDIS_URL
CELERY_TASK_IGNORE_RESULT = True
# Evaluation has a queue of its own, so that a backfill can't keep a page waiting behind it.
CELERY_TASK_DEFAULT_QUEUE = "default"
CELERY_TASK_ROUTES = {
    "operations.tasks.*": {"queue": "evaluation"},
    "monitoring.tasks.evaluate_due": {"queue": "evaluation"},
}
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
# Neither has a limit by default, so a connection that died in silence would hold a worker for good.
CELERY_BROKER_TRANSPORT_OPTIONS = {
    "socket_connect_timeout": 10,
    "socket_timeout": 30,
    "socket_keepalive": True,
}
CELERY_TASK_TIME_LIMIT = 3600
# Each of these looks in the database for work that is due, so a lost or doubled message does no harm.
POLL_SECONDS = {
    "monitoring.tasks.evaluate_due": 0.5,
    "monitoring.tasks.deliver_due": 0.5,
    "monitoring.tasks.diagnose_due": 2,
    "monitoring.tasks.watch": 15,
    "monitoring.tasks.watch_feeds": 600,
    "monitoring.tasks.tend_incidents": 5,
    "reports.tasks.issue_statements": 30,
    "reports.tasks.send_digest": 60,
    "operations.tasks.drop_expired": 600,
}
CELERY_BEAT_SCHEDULE = {
    task: {"task": task, "schedule": seconds, "options": {"expires": max(seconds, 60)}}
    for task, seconds in POLL_SECONDS.items()
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": "operations.logs.JsonLines"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "json"}},
    # Libraries stay at WARNING: below it, HTTP clients log addresses, and a webhook's address is its secret.
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "assay.requests": {"level": "INFO" if env.bool("ASSAY_LOG_REQUESTS", False) else "WARNING"},
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
    },
}
