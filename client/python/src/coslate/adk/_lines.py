"""Runs each session's writes in order, off the event loop. Python finishes them before it exits."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any, Generic, TypeVar

K = TypeVar("K")


class Lines(Generic[K]):
    def __init__(self, pool: Executor) -> None:
        self._pool = pool
        self._lock = threading.Lock()
        self._lines: dict[K, deque[tuple[Callable[[], Any], Future[Any]]]] = {}

    def add(self, key: K, job: Callable[[], Any]) -> Future[Any]:
        result: Future[Any] = Future()
        # A caller that is cancelled must not take its write out of the line, since later ones rest on it.
        result.set_running_or_notify_cancel()
        with self._lock:
            if key not in self._lines:
                self._pool.submit(self._work_through, key)
            self._lines.setdefault(key, deque()).append((job, result))
        return result

    def _work_through(self, key: K) -> None:
        with self._lock:
            line = self._lines[key]
        while True:
            job, result = line[0]
            try:
                result.set_result(job())
            except Exception as error:
                result.set_exception(error)
            with self._lock:
                line.popleft()
                if not line:
                    del self._lines[key]
                    return

    async def wait(self, wanted: Callable[[K], bool]) -> None:
        """Returns when all that is now in some lines has ended, well or not."""
        with self._lock:
            last = [line[-1][1] for key, line in self._lines.items() if wanted(key)]
        await asyncio.gather(*map(asyncio.wrap_future, last), return_exceptions=True)
