import os
import subprocess
import sys
from datetime import timedelta

import pytest
import redis
from django.core.cache import cache

from accounts.cache import RedisOrFiles
from tests.accounts.helpers import settings_from_environment, sign_in
from tests.services import Redis

CUSTOMERS = "/api/v1/customers/"
COUNT = """
from django.core.cache import cache
for _ in range(100):
    cache.add("count", 0, timeout=None)
    cache.incr("count")
"""


@pytest.fixture
def redis_server(settings, monkeypatch, tmp_path):
    with Redis(tmp_path) as server:
        monkeypatch.setenv("REDIS_URL", server.url)
        monkeypatch.setattr(RedisOrFiles, "retry_at", 0.0)
        without_redis, settings.CACHES = settings.CACHES, settings_from_environment()["CACHES"]
        yield server
        settings.CACHES = without_redis


def test_each_token_has_its_own_limit_each_minute(api, settings, clock):
    settings.API_REQUESTS_A_MINUTE = 3
    busy = api()
    clock.shift(timedelta(seconds=20))
    replies = [busy.get(CUSTOMERS) for _ in range(4)]
    assert [reply.status_code for reply in replies] == [200, 200, 200, 429]
    assert replies[-1]["Retry-After"] == "40"
    assert api().get(CUSTOMERS).status_code == 200
    clock.shift(timedelta(seconds=40))
    assert busy.get(CUSTOMERS).status_code == 200


@pytest.mark.parametrize("store", ["files", "redis_server"])
def test_processes_count_together_and_lose_nothing(request, store):
    if store != "files":
        request.getfixturevalue(store)
    env = os.environ | {"DJANGO_SETTINGS_MODULE": "assay.settings"}
    processes = [subprocess.Popen([sys.executable, "-c", COUNT], env=env) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert cache.get("count") == 300


def test_a_flood_of_other_keys_does_not_lift_a_lockout(clock):
    cache.set("stale", 1, timeout=1)
    clock.shift(timedelta(seconds=2))
    for n in range(400):
        cache.set(f"lockout:{n}", 1)
    assert len(cache._list_cache_files()) == 400


def test_with_redis_down_the_product_works_and_the_limits_hold(api, client, ann, settings, redis_server):
    settings.API_REQUESTS_A_MINUTE = 2
    token = api()
    assert token.get(CUSTOMERS).status_code == 200
    assert len(redis.from_url(os.environ["REDIS_URL"]).keys("assay:*")) == 1
    redis_server.kill()
    assert [token.get(CUSTOMERS).status_code for _ in range(3)] == [200, 200, 429]
    assert sign_in(client, ann.email).status_code == 302
    client.logout()
    for _ in range(10):
        sign_in(client, ann.email, "guess")
    assert "too many" in sign_in(client, ann.email).text
