from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import path
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

from accounts.access import public
from accounts.models import Token, digest_of
from monitoring.health.metrics import exposition


def may_scrape(secret: str) -> bool:
    """The operator's own token opens nothing else, so it is the one to give to Prometheus."""
    if settings.METRICS_TOKEN and constant_time_compare(secret, settings.METRICS_TOKEN):
        return True
    token = Token.objects.filter(digest=digest_of(secret)).first()
    return token is not None and token.state == "active" and token.is_staff


@public
@never_cache
@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    if not may_scrape(request.headers.get("Authorization", "").removeprefix("Bearer ")):
        refusal = "Send ASSAY_METRICS_TOKEN or a staff API token as a bearer token.\n"
        return HttpResponse(refusal, "text/plain", status=401, headers={"WWW-Authenticate": "Bearer"})
    return HttpResponse(exposition(), CONTENT_TYPE_PLAIN_0_0_4)


urlpatterns = [path("metrics", metrics, name="metrics")]
