"""One member of one workspace, with all that it may read in local memory."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from typing import Any, Literal, TypeVar, overload

import httpx

from .._tasks import Eventually, off_loop, resolve
from .._wire import When, given, point
from ..errors import CoslateError, InvalidInputError, UnavailableError, WaitTimeoutError
from ..live._notifier import Unsubscribe
from ..live._runners import AsyncRunner
from ..live._session import Status, closed
from ..records import Member, _parse
from .client import AsyncClient
from .link import PRIVATE, AsyncTransport, PartitionRef, name_of
from .live_partition import AsyncLivePartition
from .live_past import AsyncPastView
from .live_team import AsyncLiveInbox, AsyncLivePresence, AsyncLiveTasks

T = TypeVar("T")
# How long a closing replica waits for the server to take back its client id.
GOODBYE_SECONDS = 1


class _OrderedTransport(AsyncTransport):
    """Sends a request after the local writes before it, and gives its answer once the replica shows what it did."""

    def __init__(self, plain: AsyncTransport, runner: AsyncRunner) -> None:
        vars(self).update(vars(plain))
        self._runner = runner

    async def request(self, method: str, path: str, *input: Any, **options: Any) -> httpx.Response:
        runner, session = self._runner, self._runner.session
        # A renewal depends on nothing before it, and a claim would run out behind a long backlog.
        if not session.member or path.endswith("/claim.renew"):
            return await super().request(method, path, *input, **options)
        runner.hurry()
        if not path.endswith(".wait") and not await runner.wait(session.stored(patient=False), self._timeout):
            raise UnavailableError("The server has not stored the writes that come before this call. Try again later.")
        response = await super().request(method, path, *input, **options)
        if response.status_code < 500:
            runner.hurry()
            # The request has taken effect, whatever becomes of the socket.
            with suppress(CoslateError):
                await runner.wait(session.caught_up(), self._timeout)
        return response


class AsyncReplica(AsyncClient):
    """A client that holds your state in memory. Reads and merging writes are local, and listeners hear of changes.

    It takes the client's arguments and has its methods, which run in order with the local writes. `retry_for` also
    bounds the first attempt to connect. After that it reconnects for as long as it is open.

        async with AsyncReplica(url, token) as me:
            me.shared.counter("steps").add(1)
            await me.saved()
    """

    shared: AsyncLivePartition
    private: AsyncLivePartition
    ledger: AsyncLivePartition
    tasks: AsyncLiveTasks
    inbox: AsyncLiveInbox
    presence: AsyncLivePresence  # type: ignore[assignment]

    def __init__(
        self,
        url: str | None = None,
        token: str | Callable[[], Eventually[str]] | None = None,
        *,
        workspace: str | None = None,
        timeout: float = 30,
        retry_for: float = 10,
        http: httpx.AsyncClient | None = None,
    ) -> None:
        self.client = AsyncClient(url, token, workspace=workspace, timeout=timeout, retry_for=retry_for, http=http)
        """The same member with handles that all ask the server, in order with the local writes."""
        vars(self).update(vars(self.client))
        self._runner = AsyncRunner()
        self._session = self._runner.session
        self._link.transport = self._transport = _OrderedTransport(self._link.transport, self._runner)
        self.shared, self.private, self.ledger = map(self.partition, ("shared", PRIVATE, "ledger"))
        self.tasks = AsyncLiveTasks(self._link, self._session, self.client.tasks)
        self.inbox = AsyncLiveInbox(self._link, self._session)
        self.presence = AsyncLivePresence(self._session)

    async def __aenter__(self) -> AsyncReplica:
        return await self.connect()

    async def connect(self) -> AsyncReplica:
        """Downloads all that you may read, and gives this replica. A `with` block calls it for you."""
        runner, session, transport = self._runner, self._session, self._transport
        deadline = time.monotonic() + transport.retry_for

        def connected() -> bool:
            if not session.member and session.last_error and time.monotonic() >= deadline:
                raise session.last_error
            return bool(session.member)

        session.assert_open()
        if not runner.started:
            runner.start(transport.url, self._credentials, transport._fetch is not None, self.close)
        try:
            # A download that is under way may take longer.
            while not await runner.wait(session.until(connected), max(deadline - time.monotonic(), 1)):
                pass
        except BaseException:
            await self._stop(closed())
            raise
        return self

    async def _credentials(self, renew: bool) -> tuple[str, str]:
        token = await (self._transport._renew() if renew else self._transport.secret())
        return token, await self._link.workspace()

    async def close(self, *, timeout: float = 10) -> None:
        """Stops its workers, waits until its writes are saved, and disconnects. Its handles can still be read.

        If writes were refused unheard, or are not saved after `timeout` seconds, the error lists them in `unsaved`.
        """
        runner, session = self._runner, self._session
        try:
            await self.tasks._close()
            with session.lock:
                session.closing = session.closing or closed()
            runner.hurry()
            if not await runner.wait(session.stored(), timeout):
                reason = session.last_error or "The server did not answer."
                with session.lock:
                    if session.outbox:
                        message = f"Closed after {timeout} s with writes not saved, which error.unsaved lists. {reason}"
                        session.end(UnavailableError(message))
                        session.raise_refusal()
            with session.lock:
                session.raise_refusal(unheard_only=True)
        finally:
            await self._stop(closed())

    async def _stop(self, reason: CoslateError) -> None:
        runner, session = self._runner, self._session
        try:
            with session.lock:
                polite = session.status == "connected" and not session.outbox
                if polite:
                    session.say_goodbye()
            if polite:
                await runner.wait(session.until(lambda: session.status != "connected"), GOODBYE_SECONDS)
        finally:
            with session.lock:
                session.end(reason)
            await runner.stop()
            await self._transport.close()

    @property
    def member(self) -> Member:
        """Who you are, with your present role."""
        return _parse(Member, self._session.me())

    @property
    def status(self) -> Status:
        """`connected`, `offline` while it reconnects, or `closed` for good."""
        return self._session.status

    def partitions(self) -> Sequence[str]:  # type: ignore[override, unused-ignore]
        """The names of the partitions that you may read."""
        with self._session.lock:
            return tuple(sorted(self._session.mirrors))

    def partition(self, name: PartitionRef) -> AsyncLivePartition:
        """A partition by name: `shared`, `team/<name>`, `private/<member>`, or `private` for your own."""
        return AsyncLivePartition(self._link, self._session, name_of(name))

    def team(self, name: str) -> AsyncLivePartition:
        """The partition of a team."""
        return self.partition(f"team/{name}")

    async def at(self, when: When, *, partitions: Sequence[PartitionRef] | None = None) -> AsyncPastView:
        """Downloads the workspace, or some partitions, as of a revision, a checkpoint's name or a `datetime`.

        Its handles read as a replica's do: `(await me.at("before-edit")).shared.document("plan.md").get()`.
        """
        self._session.me()
        answer = await self._link.call("history.at", at=point(when), **given(partitions=partitions))
        return await off_loop(AsyncPastView, self._link, self._session, answer)

    async def saved(self, *, timeout: float | None = None) -> int:
        """Waits until your writes so far are on the server's disk, and gives a revision that holds them.

        If the server has refused one, it raises that error, which lists what was dropped in `unsaved`. After `timeout`
        seconds it raises `WaitTimeoutError`, and the writes go on waiting.
        """
        session = self._session
        with session.lock:
            session.raise_refusal()
            stored = session.stored()
        if not await self._runner.wait(stored, timeout):
            reason = session.last_error or "The server has not answered."
            raise WaitTimeoutError(
                f"The writes were not saved within {timeout} seconds, and are still waiting. {reason}"
            )
        return int(session.head["revision"])

    def transact(self) -> AbstractContextManager[None]:
        """Makes the block's local writes one commit. Do not wait for anything in it. An exception undoes nothing."""
        return self._session.grouped()

    @overload
    def on(self, event: Literal["status"], listener: Callable[[Status], object]) -> Unsubscribe: ...
    @overload
    def on(self, event: Literal["error"], listener: Callable[[Exception], object]) -> Unsubscribe: ...
    def on(self, event: str, listener: Callable[[Any], object]) -> Unsubscribe:
        """Listens to `status`, or to `error` for refused writes and failing listeners. Gives a function that stops."""
        if event not in ("status", "error"):
            raise InvalidInputError(f'There is no event {event!r}. Give "status" or "error".')
        with self._session.lock:
            return self._session.subscribe([event], tuple, listener)

    async def wait_for(
        self,
        condition: Callable[[], Eventually[T]],
        *,
        paths: Sequence[PartitionRef] | None = None,
        timeout: float | None = None,
    ) -> T:
        """Asks `condition` now and after each change to the replica or its status, and gives its first true result."""
        if paths is not None:
            return await super().wait_for(condition, paths=paths, timeout=timeout)
        session = self._session
        deadline = None if timeout is None else time.monotonic() + timeout
        while True:
            seen = session.changes
            if result := await resolve(condition()):
                return result
            left = None if deadline is None else deadline - time.monotonic()
            if (left is not None and left <= 0) or not await self._runner.wait(session.changed_since(seen), left):
                raise WaitTimeoutError(f"The condition was still false after {timeout} seconds.")
