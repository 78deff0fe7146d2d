"""Sends operations, and retries them under one idempotency key."""

import os
import time
import uuid
from collections.abc import AsyncIterable, AsyncIterator, Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Generic, Protocol, TypeVar, cast
from urllib.parse import quote

import httpx

from .. import _wire
from .._json import well_formed
from .._schema import Codec
from .._tasks import Action, Connections, Eventually, resolve, sleep
from ..errors import CoslateError, UnauthorizedError, UnavailableError

# Stands for the caller's own partition until the server has said who that is.
PRIVATE = "private"
CONNECT_SECONDS = 5
# Below the minute after which proxies commonly end a quiet request.
POLL_SECONDS = 25

T = TypeVar("T")

# For each link, the headers of the `with` blocks that this task or thread is in.
_guards: ContextVar[Mapping[object, Mapping[str, str]]] = ContextVar("coslate_guards")


class Named(Protocol):
    @property
    def name(self) -> str: ...


PartitionRef = str | Named
"""A partition, such as `me.private`, or its name."""


def name_of(partition: PartitionRef) -> str:
    # Anything else goes on to the server, which says what is wrong with it.
    return cast(str, getattr(partition, "name", partition))


class AsyncTransport:
    def __init__(
        self,
        url: str | None,
        secret: str | Callable[[], Eventually[str]] | None,
        variable: str,
        timeout: float,
        retry_for: float,
        http: httpx.AsyncClient | None,
    ) -> None:
        secret = os.environ.get(variable) if secret is None else secret
        self.url = _wire.address(url)
        self.retry_for = retry_for
        self._variable = variable
        self._fetch = secret if callable(secret) else None
        self._secret = None if callable(secret) else _wire.checked_secret(secret, variable)
        self._timeout = timeout
        self._http = http
        self._connections = Connections()

    async def secret(self) -> str:
        return self._secret or await self._renew()

    async def _renew(self) -> str:
        assert self._fetch
        self._secret = _wire.checked_secret(await resolve(self._fetch()), self._variable)
        return self._secret

    async def send(
        self,
        path: str,
        input: Mapping[str, Any],
        *,
        key: str | None = None,
        headers: Mapping[str, str] | None = None,
        within: float | None = None,
        timeout: float | None = None,
    ) -> Any:
        """`within` bounds the attempts and their retries."""
        body = _wire.encode(input)
        headers = {
            **(headers or {}),
            "accept": "application/json, text/event-stream",
            "content-type": "application/json",
            "idempotency-key": uuid.uuid4().hex if key is None else quote(well_formed(key), safe="!'()*"),
        }
        seconds = within or timeout or self._timeout
        seconds += sum(input[wait] / 1000 for wait in ("timeoutMs", "waitMs") if isinstance(input.get(wait), int))

        async def attempt() -> Any:
            return _wire.answer(self.url, await self.request("POST", path, headers, body, seconds))

        return await self.retrying(attempt, within)

    async def retrying(self, attempt: Action[T], within: float | None = None) -> T:
        """Repeats an attempt through passing trouble, and once with a new token."""
        deadline = None if within is None else time.monotonic() + within
        renewed = False
        failures = 0
        while True:
            try:
                return await attempt()
            except UnauthorizedError:
                if renewed or not self._fetch:
                    raise
                renewed = True
                await self._renew()
            except CoslateError as error:
                deadline = deadline or time.monotonic() + self.retry_for
                asked = _wire.retry_after(error)
                if not error.retryable or time.monotonic() + asked >= deadline:
                    raise
                await sleep(max(asked, min(asked + _wire.backoff(failures), deadline - time.monotonic())))
                failures += 1

    async def request(
        self,
        method: str,
        path: str,
        headers: Mapping[str, str],
        content: bytes | AsyncIterable[bytes] | None = None,
        seconds: float | None = None,
        *,
        stream: bool = False,
    ) -> httpx.Response:
        """One attempt. With `stream`, the caller reads and closes the response."""
        seconds = seconds or self._timeout
        headers = {**headers, "authorization": f"Bearer {await self.secret()}"}
        http = self._http or self._connections.get()
        timeout = httpx.Timeout(seconds, connect=min(seconds, CONNECT_SECONDS))
        request = http.build_request(method, f"{self.url}/{path}", content=content, headers=headers, timeout=timeout)
        with self.reaching():
            return await http.send(request, stream=stream, follow_redirects=False)

    @contextmanager
    def reaching(self) -> Iterator[None]:
        """Turns a failure of the connection into `UnavailableError`."""
        try:
            yield
        except httpx.RequestError as cause:
            reason = str(cause) or type(cause).__name__
            message = f"Cannot reach the server at {self.url} ({reason}). Check that it is running."
            raise UnavailableError(message) from cause

    async def close(self) -> None:
        await self._connections.close()


class AsyncLink:
    """One caller in one workspace. With no name, the workspace is that of the token."""

    def __init__(self, transport: AsyncTransport, workspace: str | None = None) -> None:
        self.transport = transport
        self._workspace = workspace
        self._member: str | None = None

    async def partition(self, partition: PartitionRef) -> str:
        name = name_of(partition)
        return f"private/{(await self.caller())[1]}" if name == PRIVATE else name

    async def workspace(self) -> str:
        return _wire.workspace_of(await self.transport.secret()) if self._workspace is None else self._workspace

    async def caller(self) -> tuple[str, str]:
        """The workspace and the member."""
        self._member = self._member or (await self.send("member.self", {}, guarded=False))["name"]
        return await self.workspace(), self._member

    async def call(self, operation: str, /, **input: Any) -> Any:
        if "partition" in input:
            input["partition"] = await self.partition(input["partition"])
        if isinstance(input.get("partitions"), Collection) and not isinstance(input["partitions"], str):
            input["partitions"] = [await self.partition(one) for one in input["partitions"]]
        # A string here may name one handle of a partition.
        for field in ("paths", "state"):
            if isinstance(input.get(field), list | tuple):
                input[field] = [one if isinstance(one, str) else await self.partition(one) for one in input[field]]
        return await self.send(_wire.segment(operation), input)

    async def send(
        self,
        path: str,
        input: Mapping[str, Any],
        *,
        key: str | None = None,
        guarded: bool = True,
        within: float | None = None,
    ) -> Any:
        headers = self.guards() if guarded else None
        return await self.transport.send(await self.route(path), input, key=key, headers=headers, within=within)

    async def send_mcp(self, request: Mapping[str, Any], timeout: float) -> Any:
        """A server of release 0.1.0 has only `/mcp`, which is enough for a token."""
        path = f"mcp/{_wire.segment(await self.workspace())}" if _wire.is_jwt(await self.transport.secret()) else "mcp"
        return await self.transport.send(path, request, headers=self.guards(), timeout=timeout)

    async def route(self, path: str) -> str:
        return f"v1/workspaces/{_wire.segment(await self.workspace())}/{path}"

    async def pages(self, operation: str, rows: str, cursor: str, /, **input: Any) -> AsyncIterator[Any]:
        """The `rows` of every page. Each answer's `next` goes into the next request as `cursor`."""
        while True:
            page = await self.call(operation, **input)
            for row in page[rows]:
                yield row
            if page["next"] is None:
                return
            input[cursor] = page["next"]

    def guards(self) -> Mapping[str, str]:
        """The headers of the `with` blocks that the caller is in."""
        return _guards.get({}).get(self, {})

    @contextmanager
    def guard(self, header: str, value: str) -> Iterator[None]:
        before = _guards.set({**_guards.get({}), self: {**self.guards(), header: value}})
        try:
            yield
        finally:
            _guards.reset(before)


class _Linked:
    """A handle. Its `address`, such as a partition and a name, goes with each `_call`."""

    def __init__(self, link: AsyncLink, **address: str) -> None:
        self._link = link
        self._address = address

    async def _call(self, operation: str, /, **input: Any) -> Any:
        return await self._link.call(operation, **self._address, **input)


class _Coded(_Linked, Generic[T]):
    """A handle whose values pass through a schema, if it has one."""

    def __init__(self, link: AsyncLink, codec: Codec[T], **address: str) -> None:
        super().__init__(link, **address)
        self._codec = codec
        self._label = f"{address['name']}/{address['key']}" if "key" in address else address["name"]

    async def _at_once(self, kind: str) -> Any:
        """Pages of different revisions could skip or repeat an entry, so this reads the partition instead."""
        whole = await self._link.call("state.read", partition=self._address["partition"])
        return whole["state"][kind].get(self._address["name"], {})
