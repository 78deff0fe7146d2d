"""Machines, claims, and steps that are done once. The server enforces all three."""

import itertools
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

from .._json import freeze, plain
from .._tasks import Eventually, every, resolve, sleep
from .._wire import backoff, given, milliseconds
from ..errors import ClaimHeldError, CoslateError
from ..records import MachineState, Moved, Transition, _parse, _parse_all
from .link import AsyncLink, PartitionRef

RENEW_AT = 0.3
# The holder gives up at this part of the ttl, which leaves a margin for clocks of unequal speed.
GIVE_UP_AT = 0.9
RELEASE_SECONDS = 2


class AsyncMachine:
    """A state machine. The server refuses an event that its present state does not allow."""

    def __init__(self, link: AsyncLink, name: str) -> None:
        self._link = link
        self.name = name

    async def get(self) -> MachineState:
        """Its present state, and the events that this allows."""
        return _parse(MachineState, await self._link.call("machine.get", name=self.name, limit=0))

    async def send(self, event: str, *, payload: Any = None, from_: str | None = None) -> Moved:
        """Moves it, or raises `InvalidTransitionError`. With `from_`, it is refused unless it is in that state."""
        options = given(payload=payload, **{"from": from_})
        return _parse(Moved, await self._link.call("machine.send", name=self.name, event=event, **options))

    async def delete(self) -> None:
        """Deletes the machine with its transitions."""
        await self._link.call("machine.delete", names=[self.name])

    async def transitions(self) -> Sequence[Transition]:
        """The moves that it has made, oldest first."""
        moves: list[Any] = []
        while True:
            page = await self._link.call("machine.get", name=self.name, **{"from": len(moves)}, limit=1000)
            moves += page["transitions"]
            if not page["transitions"] or len(moves) >= page["length"]:
                return _parse_all(Transition, moves)


class AsyncClaim:
    """The sole right to some work, renewed until its block ends."""

    def __init__(self, link: AsyncLink, fence: int, ttl: float, asked_at: float) -> None:
        self.fence = fence
        """Higher than that of every earlier claim in the workspace. Give it to outside systems to fence them too."""
        self._link = link
        self._ttl = ttl
        self._until = asked_at + ttl * GIVE_UP_AT
        self._ended = False

    @property
    def held(self) -> bool:
        """Turns false before the server would let another take it."""
        return not self._ended and self._seconds_left() > 0

    def _seconds_left(self) -> float:
        return self._until - time.monotonic()

    def _seconds_to_renewal(self) -> float:
        return self._seconds_left() - self._ttl * (GIVE_UP_AT - RENEW_AT)

    async def _confirm(self) -> None:
        """After a slow answer the first renewal is due already, and only that tells how much of the claim is left."""
        if self._seconds_to_renewal() < 0:
            await self._extend(self._ttl * GIVE_UP_AT)

    async def _release(self) -> None:
        self._ended = True
        # One that cannot be released now runs out by itself.
        with suppress(CoslateError):
            await self._link.send("claim.release", {"fence": self.fence}, guarded=False, within=RELEASE_SECONDS)

    async def _renew(self) -> None:
        if self.held:
            await self._extend(self._seconds_left())

    async def _extend(self, within: float) -> None:
        asked_at = time.monotonic()
        try:
            await self._link.send("claim.renew", {"fence": self.fence}, guarded=False, within=within)
            self._until = asked_at + self._ttl * GIVE_UP_AT
        except CoslateError:
            self._until = 0

    @asynccontextmanager
    async def _kept(self) -> AsyncIterator[None]:
        try:
            await self._confirm()
            async with every(self._ttl * RENEW_AT, self._renew):
                yield
        finally:
            await self._release()


async def take(link: AsyncLink, name: str, ttl: float, wait: float) -> AsyncClaim:
    deadline = time.monotonic() + wait
    attempts = itertools.count()
    while True:
        asked_at = time.monotonic()
        taken = await link.call("claim.take", name=name, ttlMs=milliseconds(ttl))
        if taken["fence"] is not None:
            return AsyncClaim(link, taken["fence"], ttl, asked_at)
        left = deadline - time.monotonic()
        if left <= 0:
            raise ClaimHeldError(
                f"{name!r} is claimed by {taken['holder']['member']!r}. Do other work, or give claim() time to wait.",
                details=taken["holder"],
            )
        await sleep(min(left, backoff(next(attempts))))


async def once(
    link: AsyncLink, key: str, step: Callable[[], Eventually[Any]], partition: PartitionRef, ttl: float
) -> Any:
    attempts = itertools.count()
    while True:
        asked_at = time.monotonic()
        begun = await link.call("once.begin", partition=partition, key=key, ttlMs=milliseconds(ttl))
        if begun["status"] == "done":
            return begun.get("value")
        if begun["status"] == "yours":
            async with AsyncClaim(link, begun["fence"], ttl, asked_at)._kept():
                value = plain(await resolve(step()), f"the result of {key!r}")
                stored = await link.call("once.finish", partition=partition, key=key, value=value)
                return freeze(value) if stored["first"] else stored.get("value")
        await sleep(backoff(next(attempts)))
