"""Sends operations, and retries them under one idempotency key."""

import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from urllib.parse import quote

import httpx

from .. import _wire
from .._json import well_formed
from .._tasks import Connections, Eventually, resolve, sleep
from ..errors import CoslateError, UnauthorizedError

# Stands for the caller's own partition until the server has said who that is.
PRIVATE = "private"
CONNECT_SECONDS = 5

# For each link, the headers of the `with` blocks that this task or thread is in.
_guards: ContextVar[Mapping[object, Mapping[str, str]]] = ContextVar("coslate_guards")


class AsyncTransport:
    def __init__(
        self,
        url: str | None,
        secret: str | Callable[[], Eventually[str]] | None,
        variable: str,
        *,
        timeout: float,
        retry_for: float,
        http: httpx.AsyncClient | None,
    ) -> None:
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
        if isinstance(input.get("timeoutMs"), int):
            seconds += input["timeoutMs"] / 1000
        deadline = None if within is None else time.monotonic() + within
        renewed = False
        failures = 0
        while True:
            try:
                return await self._attempt(path, body, headers, seconds)
            except UnauthorizedError:
                if renewed or not self._fetch:
                    raise
                renewed = True
                await self._renew()
            except CoslateError as error:
                deadline = deadline or time.monotonic() + self.retry_for
                if not error.retryable or time.monotonic() >= deadline:
                    raise
                await sleep(max(0, min(_wire.backoff(failures), deadline - time.monotonic())))
                failures += 1

    async def _attempt(self, path: str, body: bytes, headers: Mapping[str, str], seconds: float) -> Any:
        headers = {**headers, "authorization": f"Bearer {await self.secret()}"}
        try:
            response = await (self._http or self._connections.get()).post(
                f"{self.url}/{path}",
                content=body,
                headers=headers,
                timeout=httpx.Timeout(seconds, connect=min(seconds, CONNECT_SECONDS)),
                follow_redirects=False,
            )
        except httpx.RequestError as cause:
            raise _wire.unreachable(self.url, cause) from cause
        return _wire.answer(self.url, response)

    async def close(self) -> None:
        await self._connections.close()


class AsyncLink:
    """One caller in one workspace. With no name, the workspace is that of the token."""

    def __init__(self, transport: AsyncTransport, workspace: str | None = None) -> None:
        self.transport = transport
        self._workspace = workspace
        self._member: str | None = None

    async def partition(self, name: str) -> str:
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
        path = f"v1/workspaces/{_wire.segment(await self.workspace())}/{path}"
        return await self.transport.send(path, input, key=key, headers=headers, within=within)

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
