"""What the synchronous client needs of its runtime. `_tasks` has the same names for the asynchronous one."""

import inspect
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import copy_context
from time import sleep
from typing import Annotated, TypeAlias, TypeVar

import httpx

from ._wire import POOL, tls
from .errors import InvalidInputError

__all__ = ["Connections", "Eventually", "Pieces", "each", "every", "resolve", "sleep"]

T = TypeVar("T")
Eventually: TypeAlias = Annotated[T, "at once"]
Pieces: TypeAlias = Iterable[str]


def resolve(result: T) -> T:
    if inspect.iscoroutine(result):
        result.close()
        raise InvalidInputError("Client cannot run an async function. Pass a plain one, or use AsyncClient.")
    return result


def each(pieces: Pieces) -> Iterator[str]:
    return iter(pieces)


@contextmanager
def every(seconds: float, action: Callable[[], None]) -> Iterator[None]:
    """Repeats an action beside the block. Leaving waits for a run that has begun."""
    stop = threading.Event()

    def repeat() -> None:
        while not stop.wait(seconds):
            action()

    thread = threading.Thread(target=copy_context().run, args=(repeat,), name="coslate", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


class Connections:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._client: httpx.Client | None = None

    def get(self) -> httpx.Client:
        with self._lock:
            self._client = self._client or httpx.Client(verify=tls(), limits=POOL)
            return self._client

    def close(self) -> None:
        with self._lock:
            client, self._client = self._client, None
        if client:
            client.close()
