"""What the synchronous client needs of its runtime. `_tasks` has the same names for the asynchronous one."""

import inspect
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import copy_context
from time import sleep
from typing import Annotated, Generic, TypeAlias, TypeVar

import httpx

from ._wire import POOL, tls
from .errors import CoslateError, InvalidInputError

__all__ = [
    "Action",
    "Background",
    "Connections",
    "Event",
    "Eventually",
    "Pieces",
    "Stream",
    "check_runnable",
    "each",
    "every",
    "off_loop",
    "resolve",
    "sleep",
]

T = TypeVar("T")
Eventually: TypeAlias = Annotated[T, "at once"]
Action: TypeAlias = Callable[[], T]
Stream: TypeAlias = Iterable[T]
Pieces: TypeAlias = Iterable[str]
each = iter


def off_loop(action: Callable[..., T], *input: object) -> T:
    return action(*input)


def check_runnable(handler: object) -> None:
    if not callable(handler) or inspect.iscoroutinefunction(handler):
        raise InvalidInputError("Give a plain function as the handler, or use AsyncClient for an async one.")


def resolve(result: T) -> T:
    if inspect.iscoroutine(result):
        result.close()
        raise InvalidInputError("Client cannot run an async function. Pass a plain one, or use AsyncClient.")
    return result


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


class Event(threading.Event):
    def within(self, seconds: float | None) -> bool:
        """Waits until it is set, and gives False if the time runs out first."""
        return self.wait(seconds)


class Background(Generic[T]):
    """Runs an action beside its caller, and then calls `ended`."""

    def __init__(self, action: Action[T], ended: Callable[[], None] = lambda: None) -> None:
        self._outcome: Future[T] = Future()

        def run() -> None:
            try:
                self._outcome.set_result(action())
            except Exception as error:
                self._outcome.set_exception(error)
            except BaseException as error:
                self._outcome.set_exception(CoslateError(f"It was ended by {error!r}.", code="aborted"))
            ended()

        threading.Thread(target=run, name="coslate", daemon=True).start()

    def cancel(self) -> None:
        """A thread cannot be interrupted, so the action runs to its end."""

    def result(self) -> T:
        """Waits for its end."""
        return self._outcome.result()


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
