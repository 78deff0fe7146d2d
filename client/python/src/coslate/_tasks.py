"""What the asynchronous client needs of its runtime. `_threads` has the same names for the synchronous one."""

import asyncio
import inspect
from asyncio import sleep
from asyncio import to_thread as off_loop
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Generic, TypeAlias, TypeVar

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
Eventually: TypeAlias = T | Awaitable[T]
Action: TypeAlias = Callable[[], Awaitable[T]]
Stream: TypeAlias = Iterable[T] | AsyncIterable[T]
Pieces: TypeAlias = Stream[str]


async def resolve(result: Eventually[T]) -> T:
    return await result if inspect.isawaitable(result) else result


def check_runnable(handler: object) -> None:
    if not callable(handler):
        raise InvalidInputError("Give a function as the handler. It gets the task and the job.")


async def each(pieces: Stream[T]) -> AsyncIterator[T]:
    if isinstance(pieces, AsyncIterable):
        async for piece in pieces:
            yield piece
    else:
        for piece in pieces:
            yield piece


@asynccontextmanager
async def every(seconds: float, action: Callable[[], Awaitable[None]]) -> AsyncIterator[None]:
    """Repeats an action beside the block. Leaving waits for a run that has begun, unless the block is cancelled."""
    stop = asyncio.Event()

    async def repeat() -> None:
        while True:
            with suppress(asyncio.TimeoutError):
                await asyncio.wait_for(stop.wait(), seconds)
            if stop.is_set():
                return
            await action()

    task = asyncio.create_task(repeat())
    try:
        yield
    except asyncio.CancelledError:
        task.cancel()
        raise
    finally:
        stop.set()
        await asyncio.wait([task])
    task.result()


class Event(asyncio.Event):
    async def within(self, seconds: float | None) -> bool:
        """Waits until it is set, and gives False if the time runs out first."""
        with suppress(asyncio.TimeoutError):
            await asyncio.wait_for(self.wait(), seconds)
        return self.is_set()


class Background(Generic[T]):
    """Runs an action beside its caller, and then calls `ended`."""

    def __init__(self, action: Action[T], ended: Callable[[], None] = lambda: None) -> None:
        async def run() -> T:
            return await action()

        def done(task: "asyncio.Task[T]") -> None:
            # Otherwise asyncio reports the error of an action that nobody waits for any more.
            if not task.cancelled():
                task.exception()
            ended()

        self._task = asyncio.get_running_loop().create_task(run())
        self._task.add_done_callback(done)

    def cancel(self) -> None:
        if not self._task.done():
            self._task.cancel()

    async def result(self) -> T:
        """Waits for its end. Cancelling the waiter does not cancel the action."""
        await asyncio.wait([self._task])
        if self._task.cancelled():
            raise CoslateError("It was cancelled.", code="aborted")
        return self._task.result()


class Connections:
    """A connection belongs to one event loop, and a client may outlive several calls of `asyncio.run`."""

    def __init__(self) -> None:
        self._by_loop: dict[asyncio.AbstractEventLoop, httpx.AsyncClient] = {}

    def get(self) -> httpx.AsyncClient:
        loop = asyncio.get_running_loop()
        if loop not in self._by_loop:
            for earlier in list(self._by_loop):
                if earlier.is_closed():
                    self._by_loop.pop(earlier, None)
            self._by_loop[loop] = httpx.AsyncClient(verify=tls(), limits=POOL)
        return self._by_loop[loop]

    async def close(self) -> None:
        if client := self._by_loop.pop(asyncio.get_running_loop(), None):
            await client.aclose()
