"""How many requests a caller may make in a minute."""

import math
import time
from contextlib import suppress

from django.conf import settings
from django.core.cache import cache
from rest_framework.exceptions import Throttled


def count_request(caller: str) -> None:
    minute, second = divmod(time.time(), 60)
    key = f"api:{caller}:{minute:.0f}"
    # A request that cannot be counted, because the disk is full or Redis was just emptied, is let through.
    with suppress(OSError, ValueError):
        cache.add(key, 0, timeout=120)
        if cache.incr(key) > settings.API_REQUESTS_A_MINUTE:
            limit = f"The limit is {settings.API_REQUESTS_A_MINUTE:,} requests a minute."
            raise Throttled(math.ceil(60 - second), limit)
