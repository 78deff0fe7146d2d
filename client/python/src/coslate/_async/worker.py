"""Runs a handler for each ready task or section."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any

from .._tasks import Background, Event, Eventually, check_runnable, resolve
from .._wire import backoff, retry_after
from ..errors import ClaimLostError, CoslateError, InvalidInputError, UnavailableError
from .section_work import AsyncSectionWork, AsyncTakenSection
from .signal import AsyncSignal
from .task import AsyncTakenTask
from .task_work import AsyncTaskWork
from .workflow import AsyncClaim

Taken = AsyncTakenTask | AsyncTakenSection

MAX_BACKOFF_SECONDS = 60
# How many tasks may wait out a backoff without taking a place. Further ones keep theirs, so a worker whose handler
# always raises slows down, and does not use up the attempts of every task.
MOST_SET_ASIDE = 16
# Trying again cannot mend these, so they end the worker.
FATAL = ("unauthorized", "forbidden", "not_found", "invalid_input")

log = logging.getLogger("coslate.worker")
_serving: ContextVar[object] = ContextVar("coslate_worker", default=None)


@dataclass(frozen=True)
class AsyncJob:
    """What a worker's handler is given beside the task or section."""

    results: Mapping[str, Any]
    """The results of the tasks that it comes after, by id."""
    signal: AsyncSignal
    """Aborts when the claim is lost, the task is cancelled or the worker is stopped."""
    attempt: int
    """Which attempt this is, as the server counts them, from 1."""
    claim: AsyncClaim
    """Pass its `fence` to the client's `fenced`, so that other requests are refused once the claim is lost."""


class AsyncWorker:
    """Takes tasks or sections until it is stopped. Any number of workers, in any processes, may serve them.

    Leaving a `with` block stops it. The running handlers then finish, unless the block raised.
    """

    def __init__(
        self,
        source: AsyncTaskWork | AsyncSectionWork,
        workers: set[AsyncWorker],
        handler: Callable[[Any, AsyncJob], Eventually[Any]],
        concurrency: int,
        attempts: int | None,
        first_backoff: float,
        ttl: float,
        on_error: Callable[[Exception, Any, int], Eventually[object]] | None,
    ) -> None:
        check_runnable(handler)
        for name, count in {"concurrency": concurrency, "attempts": 1 if attempts is None else attempts}.items():
            if not isinstance(count, int) or count < 1:
                raise InvalidInputError(f"Cannot start a worker: give {name} as a whole number from 1.")
        for name, seconds in {"backoff": first_backoff, "ttl": ttl}.items():
            if not isinstance(seconds, int | float) or not 0 <= seconds < math.inf:
                raise InvalidInputError(f"Cannot start a worker: give {name} as a number of seconds.")
        self._source = source
        self._workers = workers
        self._handler = handler
        self._concurrency = concurrency
        self._attempts = attempts or math.inf
        self._backoff = first_backoff
        self._ttl = ttl
        self._on_error = on_error
        self._draining = AsyncSignal()
        self._aborting = AsyncSignal()
        self._running: set[Taken] = set()
        self._set_aside: set[Taken] = set()
        self._changed = Event()
        self._loop = Background(self._serve)
        workers.add(self)

    async def __aenter__(self) -> AsyncWorker:
        return self

    async def __aexit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        await self.stop(drain=error is None)

    async def stop(self, *, drain: bool = False) -> None:
        """Takes no more tasks, aborts the running handlers and waits for them. With `drain`, they finish first."""
        self._halt(drain=drain)
        # A handler that stops its own worker cannot wait for itself.
        if _serving.get() is not self:
            await self.done()

    async def done(self) -> None:
        """Waits until it has been stopped and its handlers have returned. Raises what ended it, such as a bad token."""
        try:
            await self._loop.result()
        finally:
            if self._draining.aborted:
                self._workers.discard(self)

    def _halt(self, *, drain: bool) -> None:
        reason = CoslateError("The worker was stopped.", code="aborted")
        self._draining._abort(reason)
        if not drain:
            self._aborting._abort(reason)
        self._changed.set()

    async def _ended(self) -> None:
        with suppress(CoslateError):
            await self.stop()

    async def _until(self, condition: Callable[[], bool]) -> None:
        while True:
            self._changed.clear()
            if condition():
                return
            await self._changed.within(None)

    def _has_place(self) -> bool:
        return len(self._running) < self._concurrency + min(len(self._set_aside), MOST_SET_ASIDE)

    async def _serve(self) -> None:
        failures = 0
        try:
            while not self._draining.aborted:
                try:
                    await self._take_one()
                    failures = 0
                except CoslateError as error:
                    if error.code in FATAL:
                        log.error("The worker has stopped: %s", error)
                        raise
                    if failures == 0:
                        log.warning("The worker cannot take tasks, and keeps trying: %s", error)
                    await self._draining.wait(retry_after(error) + backoff(failures))
                    failures += 1
                await self._until(lambda: self._has_place() or self._draining.aborted)
        except BaseException:
            self._halt(drain=False)
            raise
        finally:
            await self._until(lambda: not self._running)

    async def _take_one(self) -> None:
        task = await self._source.take(self._ttl)
        if task is None:
            while not self._draining.aborted and not await self._draining._unless_aborted(self._source.wait):
                pass
            return

        def ended() -> None:
            self._running.discard(task)
            self._set_aside.discard(task)
            self._changed.set()

        self._running.add(task)
        Background(partial(self._run, task), ended)

    async def _run(self, task: Taken) -> None:
        _serving.set(self)
        signal = AsyncSignal()

        def abort() -> None:
            if reason := task.signal.reason or self._aborting.reason:
                signal._abort(reason)

        try:
            with task.signal._calling(abort), self._aborting._calling(abort):
                if not self._draining.aborted:
                    await self._attempt(task, AsyncJob(task.results, signal, task.attempts, task.claim))
        except ClaimLostError:
            pass
        except Exception:
            log.exception("The outcome of %r could not be stored.", task.id)
        finally:
            await task._give_back()

    async def _attempt(self, task: Taken, job: AsyncJob) -> None:
        async def handle() -> Any:
            _serving.set(self)
            return await resolve(self._handler(task, job))

        handling = Background(handle)
        returned = False
        try:
            # A handler that has ended the task by itself goes on undisturbed.
            with job.signal._calling(lambda: None if task._moved else handling.cancel()):
                result = await handling.result()
            returned = True
            if not job.signal.aborted:
                await task.finish(result)
        except Exception as error:
            if returned and isinstance(error, UnavailableError):
                raise
            # Being interrupted is no failure of the work: the task goes to whoever takes it next.
            if task._moved or not job.signal.aborted:
                await self._report(error, task, job.attempt)
            if not job.signal.aborted:
                await self._count(error, task, job)

    async def _report(self, error: Exception, task: Taken, attempt: int) -> None:
        if not self._on_error:
            log.error("Attempt %d at %r failed.", attempt, task.id, exc_info=error)
            return
        try:
            await resolve(self._on_error(error, task, attempt))
        except Exception:
            log.exception("on_error failed.")

    async def _count(self, error: Exception, task: Taken, job: AsyncJob) -> None:
        """The claim is kept through the pause, so that no other worker tries sooner."""
        retry = job.attempt < min(self._attempts, task.max_attempts)
        if retry:
            self._set_aside.add(task)
            self._changed.set()
            over = Event()
            with job.signal._calling(over.set), self._draining._calling(over.set):
                await over.within(backoff(job.attempt - 1, self._backoff, max(self._backoff, MAX_BACKOFF_SECONDS)))
        if not job.signal.aborted:
            await task.fail(error, retry=retry)
