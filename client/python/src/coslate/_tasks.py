"""What the asynchronous client needs of its runtime. `_threads` has the same names for the synchronous one."""

import asyncio
import inspect
from asyncio import sleep
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from typing import TypeAlias, TypeVar

import httpx

from ._wire import POOL, tls

__all__ = ["Connections", "Eventually", "Pieces", "each", "every", "resolve", "sleep"]

T = TypeVar("T")
Eventually: TypeAlias = T | Awaitable[T]
Pieces: TypeAlias = Iterable[str] | AsyncIterable[str]


async def resolve(result: Eventually[T]) -> T:
    return await result if inspect.isawaitable(result) else result


async def each(pieces: Pieces) -> AsyncIterator[str]:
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
