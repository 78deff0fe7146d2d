"""Tells work that it should stop."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from .._tasks import Action, Background, Event
from ..errors import CoslateError

T = TypeVar("T")


class AsyncSignal:
    """Aborts once, when the work that it belongs to should stop."""

    def __init__(self) -> None:
        self.reason: CoslateError | None = None
        """Why it has aborted."""
        self._event = Event()
        self._listeners: set[Callable[[], None]] = set()

    @property
    def aborted(self) -> bool:
        """Whether the work should stop."""
        return self.reason is not None

    async def wait(self, timeout: float | None = None) -> bool:
        """Waits until it aborts, and gives False if the time runs out first. Use it in place of a sleep."""
        return await self._event.within(timeout)

    def raise_if_aborted(self) -> None:
        """Raises its `reason`, if it has one."""
        if self.reason:
            raise self.reason

    def _abort(self, reason: CoslateError) -> None:
        if self.aborted:
            return
        self.reason = reason
        self._event.set()
        for listener in self._listeners.copy():
            listener()

    @contextmanager
    def _calling(self, listener: Callable[[], None]) -> Iterator[None]:
        """Calls `listener`, at least once, if it aborts before the block ends."""
        self._listeners.add(listener)
        try:
            if self.aborted:
                listener()
            yield
        finally:
            self._listeners.discard(listener)

    async def _unless_aborted(self, read: Action[T]) -> T | None:
        """Gives None as soon as it aborts. A thread's request then goes on, so `read` must change nothing."""
        over = Event()
        reading = Background(read, over.set)
        try:
            with self._calling(over.set):
                await over.within(None)
            return None if self.aborted else await reading.result()
        finally:
            reading.cancel()
