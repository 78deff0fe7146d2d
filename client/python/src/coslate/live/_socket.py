"""Keeps a session's socket open: it reconnects with jitter, renews the token and notices a dead connection."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeAlias, cast

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, WebSocketException

from .._wire import backoff, segment, tls
from ..errors import CoslateError, InvalidInputError, UnauthorizedError, UnavailableError
from ._protocol import HEARTBEAT_SECONDS, PROTOCOL, Pieces, decode_frame, error_from
from ._session import Session, closed

OPEN_SECONDS = 10
SILENT_SECONDS = 3 * HEARTBEAT_SECONDS
FINAL_CODES = range(4400, 4500)
TOO_LARGE = 4413
EXPIRY_GRACE_MS = 1500

Credentials: TypeAlias = Callable[[bool], Awaitable[tuple[str, str]]]
"""Gives the token and the workspace. It is told whether the last token was refused."""


def _caused(error: CoslateError, cause: Exception) -> CoslateError:
    error.__cause__ = cause
    return error


def _has_just_expired(error: CoslateError) -> bool:
    """A function that keeps a JWT until it expires goes by this clock, which may be behind the server's."""
    expired_at = error.details.get("expiredAt") if isinstance(error.details, dict) else None
    return isinstance(expired_at, int | float) and time.time() * 1000 < expired_at + EXPIRY_GRACE_MS


class _Connect(connect):
    def process_redirect(self, exc: Exception) -> Exception:
        """A redirect would take the token to another address."""
        return exc


class Socket:
    """`renewable` says whether `credentials` can give another token."""

    def __init__(self, session: Session, url: str, credentials: Credentials, renewable: bool) -> None:
        self._session = session
        self._url = url
        self._credentials = credentials
        self._renewable = renewable
        self._heard_at = 0.0
        self._welcomed = False
        self.due = asyncio.Event()
        """Set when the session may have something to send."""
        self.wanted = asyncio.Event()
        """Set to end the pause before the next attempt."""

    async def run(self) -> None:
        """Runs until the session ends, or it is cancelled."""
        session = self._session
        renew = False
        try:
            while session.status != "closed":
                self._welcomed = False
                error, final = await self._attempt(renew)
                # A refused token is worth replacing once. A fresh one that is refused too is final.
                renewing = renew and not self._welcomed
                refused = final and error.code == "unauthorized" and self._renewable
                renew = (refused and (not renewing or _has_just_expired(error))) or (renewing and not final)
                with session.lock:
                    if error.code == "closed" or (final and not renew):
                        session.end(error)
                        return
                    session.lost(error)
                self.wanted.clear()
                await asyncio.sleep(backoff(0, 0.05))
                with suppress(asyncio.TimeoutError):
                    await asyncio.wait_for(self.wanted.wait(), backoff(session.failures - 1, 0.05, 5))
        finally:
            with session.lock:
                session.end(closed())

    async def _attempt(self, renew: bool) -> tuple[CoslateError, bool]:
        """Serves one connection. Gives why it ended, and whether that is final."""
        try:
            token, workspace = await self._credentials(renew)
            if not re.fullmatch(r"[\w.-]+", token):
                raise UnauthorizedError('That is not a token. Make one with "coslate token".')
        except CoslateError as error:
            return error, not error.retryable
        except Exception as cause:
            failed = _caused(UnauthorizedError(f"The token function failed: {cause!r}"), cause)
            return failed, not self._session.member
        address = f"{re.sub('^http', 'ws', self._url)}/replica/{segment(workspace)}"
        try:
            socket = await _Connect(
                address,
                subprotocols=cast(Any, [PROTOCOL, f"token.{token}", "pieces"]),
                ssl=tls() if address.startswith("wss") else None,
                compression=None,
                max_size=None,
                ping_interval=None,
                open_timeout=OPEN_SECONDS,
            )
        except (OSError, EOFError, asyncio.TimeoutError, WebSocketException) as cause:
            return self._unreachable(str(cause) or type(cause).__name__), False
        with self._session.lock:
            self._session.opened()
        self._heard_at = time.monotonic()
        tasks = [asyncio.create_task(one(socket)) for one in (self._receive, self._send, self._watch)]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            return done.pop().result()
        except Exception as cause:
            return _caused(CoslateError(f"Cannot use what the server sent: {cause!r}", code="malformed"), cause), True
        finally:
            for task in tasks:
                task.cancel()
            socket.transport.abort()

    async def _receive(self, socket: ClientConnection) -> tuple[CoslateError, bool]:
        session, pieces = self._session, Pieces()
        explanation: CoslateError | None = None
        try:
            while True:
                frame = pieces.take(await socket.recv(decode=False))
                for message in decode_frame(frame):
                    self._welcomed = self._welcomed or message["type"] == "welcome"
                    if message["type"] == "error":
                        explanation = error_from(message["error"])
                    else:
                        with session.lock:
                            session.receive(message)
                self._heard_at = time.monotonic()
        except ConnectionClosed as closing:
            code, reason = (closing.rcvd.code, closing.rcvd.reason) if closing.rcvd else (0, "the connection broke")
        final = code in FINAL_CODES
        if final and not explanation:
            # Only two refusals come without a message: of a frame's size, and of this release's protocol.
            too_large = code == TOO_LARGE
            explanation = (
                InvalidInputError(reason, code="too_large") if too_large else CoslateError(reason, code="malformed")
            )
        return explanation or self._unreachable(reason or "it closed the connection"), final

    async def _send(self, socket: ClientConnection) -> tuple[CoslateError, bool]:
        while True:
            self.due.clear()
            with self._session.lock:
                frames = self._session.outgoing()
            # The receiver finds out why.
            with suppress(ConnectionClosed):
                for frame in frames:
                    await socket.send(frame)
            await self.due.wait()

    async def _watch(self, _socket: ClientConnection) -> tuple[CoslateError, bool]:
        """It counts beats, so a loop that was blocked for long first reads what has arrived meanwhile."""
        silent = 0
        while silent * HEARTBEAT_SECONDS < SILENT_SECONDS:
            heard_at = self._heard_at
            await asyncio.sleep(HEARTBEAT_SECONDS)
            silent = silent + 1 if heard_at == self._heard_at else 0
        return self._unreachable("it has gone silent"), False

    def _unreachable(self, reason: str) -> UnavailableError:
        return UnavailableError(f"Cannot reach the server at {self._url} ({reason}). Check that it is running.")
