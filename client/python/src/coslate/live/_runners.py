"""Where a replica's socket and listeners run: on the caller's event loop, or on threads of their own."""

import asyncio
import atexit
import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from contextvars import copy_context
from queue import SimpleQueue
from typing import Any

from ..errors import CoslateError, InvalidInputError
from ._notifier import Subscription, log
from ._session import Session
from ._socket import Credentials, Socket


class _Runner:
    def __init__(self) -> None:
        self.session = Session(self._deliver, self._wake)
        self._socket: Socket | None = None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._task: asyncio.Task[None] | None = None
        self._thread = 0
        # Listeners run in this context, so that they do not inherit the claim of whoever wrote.
        self._context = copy_context()
        self._waking = False

    @property
    def started(self) -> bool:
        return self._socket is not None

    def hurry(self) -> None:
        """Ends the pause before the next attempt to connect."""
        if self._socket:
            self._soon(self._socket.wanted.set)
            # Ctrl-C may have cut `_wake` short.
            self._soon(self._send)

    def _soon(self, action: Callable[..., object], *input: object) -> None:
        if self._loop:
            schedule = (
                self._loop.call_soon if threading.get_ident() == self._thread else self._loop.call_soon_threadsafe
            )
            # The loop may have been closed, and the session with it.
            with suppress(RuntimeError):
                schedule(action, *input, context=self._context.copy())

    def _wake(self) -> None:
        if not self._waking and self._loop:
            self._waking = True
            self._soon(self._send)

    def _send(self) -> None:
        self._waking = False
        if self._socket:
            self._socket.due.set()

    def _deliver(self, subscription: Subscription, news: Any) -> None:
        raise NotImplementedError

    def _failed(self, subscription: Subscription, error: Exception) -> None:
        if subscription.hears_errors:
            log.error("An error listener failed.", exc_info=error)
        else:
            with self.session.lock:
                self.session.notifier.report(error)


class AsyncRunner(_Runner):
    def __init__(self) -> None:
        super().__init__()
        self._listeners: set[asyncio.Task[None]] = set()

    def start(self, url: str, credentials: Credentials, renewable: bool, _close: object) -> None:
        self._loop, self._thread, self._context = asyncio.get_running_loop(), threading.get_ident(), copy_context()
        self._socket = Socket(self.session, url, credentials, renewable)
        self._task = self._loop.create_task(self._socket.run())

    async def stop(self) -> None:
        if self._task and not self._task.done():
            self._task.cancel()
            await asyncio.wait([self._task])

    async def wait(self, future: "Future[Any]", seconds: float | None) -> bool:
        """Gives False if the time runs out first."""
        if not future.done():
            done = asyncio.Event()
            loop = asyncio.get_running_loop()
            future.add_done_callback(lambda _: loop.is_closed() or loop.call_soon_threadsafe(done.set))
            try:
                with suppress(asyncio.TimeoutError):
                    await asyncio.wait_for(done.wait(), seconds)
            finally:
                future.cancel()
        return not future.cancelled() and bool(future.result())

    def _deliver(self, subscription: Subscription, news: Any) -> None:
        self._soon(self._call, subscription, news)

    def _call(self, subscription: Subscription, news: Any) -> None:
        try:
            result = subscription.listener(news) if subscription.active else None
        except Exception as error:
            self._failed(subscription, error)
            return
        if inspect.isawaitable(result):
            subscription.turn = subscription.turn or asyncio.Lock()
            task = asyncio.create_task(self._finish(subscription, result))
            self._listeners.add(task)
            task.add_done_callback(self._listeners.discard)

    async def _finish(self, subscription: Subscription, call: Awaitable[object]) -> None:
        try:
            async with subscription.turn:
                if subscription.active:
                    await call
        except Exception as error:
            self._failed(subscription, error)
        finally:
            if inspect.iscoroutine(call):
                call.close()


class Runner(_Runner):
    """Listeners have a thread apart from the socket's, so that they may wait for the server."""

    def __init__(self) -> None:
        super().__init__()
        self._calls: SimpleQueue[tuple[Subscription, Any] | None] = SimpleQueue()
        self._network: threading.Thread | None = None
        self._at_exit: Callable[[], None] = lambda: None

    def start(
        self, url: str, credentials: Callable[[bool], tuple[str, str]], renewable: bool, close: Callable[[], None]
    ) -> None:
        self._socket = socket = Socket(
            self.session, url, lambda renew: asyncio.to_thread(credentials, renew), renewable
        )
        running = threading.Event()

        async def run() -> None:
            self._thread, self._task = threading.get_ident(), asyncio.current_task()
            self._loop = asyncio.get_running_loop()
            running.set()
            try:
                with suppress(asyncio.CancelledError):
                    await socket.run()
            finally:
                self._calls.put(None)

        def at_exit() -> None:
            try:
                close()
            except CoslateError as error:
                log.error("%d write(s) were not saved: %s", len(error.unsaved), error)

        self._network = threading.Thread(target=asyncio.run, args=(run(),), name="coslate", daemon=True)
        self._network.start()
        threading.Thread(target=self._listen, name="coslate listeners", daemon=True).start()
        running.wait()
        self._at_exit = atexit.register(at_exit)

    def stop(self) -> None:
        atexit.unregister(self._at_exit)
        if self._task and self._network:
            self._soon(self._task.cancel)
            # A token function that hangs would hold the thread.
            self._network.join(1)

    def wait(self, future: "Future[Any]", seconds: float | None) -> bool:
        """Gives False if the time runs out first."""
        try:
            wait([future], seconds)
        finally:
            future.cancel()
        return not future.cancelled() and bool(future.result())

    def _deliver(self, subscription: Subscription, news: Any) -> None:
        self._calls.put((subscription, news))

    def _listen(self) -> None:
        while call := self._calls.get():
            subscription, news = call
            try:
                if subscription.active and inspect.iscoroutine(result := subscription.listener(news)):
                    result.close()
                    raise InvalidInputError(
                        "Replica cannot run an async listener. Give a plain one, or use AsyncReplica."
                    )
            except Exception as error:
                self._failed(subscription, error)
