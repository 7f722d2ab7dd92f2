"""The caches behind the rate limits. Both are shared between processes, and count atomically."""

import logging
import pickle
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from django.core.cache import caches
from django.core.cache.backends.filebased import FileBasedCache
from django.core.cache.backends.redis import RedisCache
from django.core.files import locks
from redis import RedisError

REDIS_RETRY_SECONDS = 10

logger = logging.getLogger(__name__)


class Files(FileBasedCache):
    """Django's file cache, made safe to count in."""

    _dir: str
    _list_cache_files: Callable[[], list[str]]
    _key_to_file: Callable[..., str]
    _is_expired: Callable[..., bool]

    def add(self, *args: Any, **kwargs: Any) -> bool:
        with self._alone():
            return super().add(*args, **kwargs)

    def incr(self, key: str, delta: int = 1, version: int | None = None) -> int:
        with self._alone():
            count = self.get(key, version=version)
            if count is None:
                raise ValueError(f"Key {key!r} not found")
            with open(self._key_to_file(key, version), "rb") as entry:
                expiry = pickle.load(entry)
            self.set(key, count + delta, expiry and expiry - time.time(), version)
            return count + delta

    def _cull(self) -> None:
        """Drops only what has expired. Dropping at random would let a flood of attempts lift a lockout."""
        names = self._list_cache_files()
        if len(names) >= self._max_entries:
            for name in names:
                with suppress(FileNotFoundError), open(name, "rb") as entry:
                    self._is_expired(entry)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        Path(self._dir).mkdir(mode=0o700, exist_ok=True)
        with Path(self._dir, "lock").open("a") as lock:
            locks.lock(lock, locks.LOCK_EX)
            yield


def _or_files(operation: str) -> Callable[..., Any]:
    def call(self: "RedisOrFiles", *args: Any, **kwargs: Any) -> Any:
        if time.monotonic() >= RedisOrFiles.retry_at:
            try:
                return getattr(RedisCache, operation)(self, *args, **kwargs)
            except RedisError as error:
                logger.warning("Rate limits are counted on this machine until Redis is back: %s", error)
                RedisOrFiles.retry_at = time.monotonic() + REDIS_RETRY_SECONDS
        return getattr(caches["files"], operation)(*args, **kwargs)

    return call


class RedisOrFiles(RedisCache):
    """Redis, and this machine's files while Redis is down, so that an outage neither stops nor unguards sign-in."""

    retry_at = 0.0

    add = _or_files("add")
    get = _or_files("get")
    set = _or_files("set")
    incr = _or_files("incr")
    delete = _or_files("delete")
    has_key = _or_files("has_key")
