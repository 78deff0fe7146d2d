"""The article's sections as a source of work."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from .._json import FrozenDict
from .._tasks import Background
from .._wire import milliseconds
from ..errors import ClaimLostError, InvalidInputError, NotFoundError
from ..records import SectionState
from .article import AsyncArticle, AsyncSection
from .link import POLL_SECONDS, AsyncLink
from .signal import AsyncSignal
from .task import describe
from .task_work import passes
from .workflow import AsyncClaim

STATUSES = ("pending_research", "researching", "drafting", "awaiting_feedback", "revising", "complete")
# Streamed drafts change neither, and so cost no request.
WATCHED = ("ledger", "shared:article/titles")


class AsyncSectionWork:
    """The sections that have one of some statuses, and that nobody holds or has given up."""

    def __init__(
        self,
        link: AsyncLink,
        status: str | Sequence[str],
        when: Callable[[SectionState], Any] | None,
        attempts: int,
    ) -> None:
        self.statuses = list(status) if isinstance(status, list | tuple) else [status]
        if not self.statuses or any(one not in STATUSES for one in self.statuses):
            raise InvalidInputError(f"Cannot start a worker for {status!r}: give one of {', '.join(STATUSES)}.")
        self.link = link
        self.max_attempts = attempts
        # By claim name: the moves that a section had made when its last successful run began, and when its failed ones
        # did, with their number.
        self.handled: dict[str, object] = {}
        self.failed: dict[str, tuple[object, int]] = {}
        self._article = AsyncArticle(link)
        self._when = when
        self._seen = 0

    async def take(self, ttl: float) -> AsyncTakenSection | None:
        outline = await self._article.get()
        self._seen = outline.revision
        for heading in outline.sections:
            section = self._article.section(heading.id)
            if heading.status not in self.statuses or heading.holder or not await self._wanted(section):
                continue
            asked_at = time.monotonic()
            fence = (await self.link.call("claim.take", name=heading.claim_name, ttlMs=milliseconds(ttl)))["fence"]
            if fence is None:
                continue
            claim, taken = AsyncClaim(self.link, fence, ttl, asked_at), None
            try:
                # The last holder may have done this very work.
                state = await self._wanted(section)
                await claim._confirm()
                if state and claim.held:
                    return (taken := AsyncTakenSection(self, section, state, claim))
            finally:
                if not taken:
                    await claim._release()
        return None

    async def _wanted(self, section: AsyncSection) -> SectionState | None:
        try:
            state = await section.get()
        except NotFoundError:
            return None
        is_due = state.status in self.statuses and self.handled.get(state.claim_name) != state.transitions[-1:]
        if not is_due or state.failure:
            return None
        return state if not self._when or await passes(self._when, state, f"the section {state.id!r}") else None

    async def wait(self) -> bool:
        """Gives whether another `take` is worth trying."""
        input = {"since": self._seen, "paths": WATCHED, "timeoutMs": POLL_SECONDS * 1000}
        await self.link.send("workspace.wait", input, guarded=False)
        return True


class AsyncTakenSection:
    """A section under its claim, with the moves by which a worker ends an attempt at a task."""

    def __init__(self, work: AsyncSectionWork, section: AsyncSection, state: SectionState, claim: AsyncClaim) -> None:
        self.id = section.id
        self.section = section
        self.claim = claim
        self.signal = AsyncSignal()
        self.results: Mapping[str, Any] = FrozenDict({})
        self.max_attempts = work.max_attempts
        self._work = work
        self._name, self._moves = state.claim_name, state.transitions[-1:]
        moves, failures = work.failed.get(self._name, (None, 0))
        self.attempts = failures + 1 if moves == self._moves else 1
        self._moved = False
        self._keeper = Background(self._keep)

    async def finish(self, _result: object = None) -> None:
        """A handler that leaves the section as it was is not run again until the section moves."""
        self._work.handled[self._name] = self._moves
        self._work.failed.pop(self._name, None)

    async def fail(self, reason: BaseException, *, retry: bool) -> None:
        if retry:
            self._work.failed[self._name] = (self._moves, self.attempts)
            return
        self._work.failed.pop(self._name, None)
        with suppress(NotFoundError), self._work.link.guard("coslate-claim", str(self.claim.fence)):
            if (await self.section.get()).status in self._work.statuses:
                await self.section.fail(describe(reason), attempts=self.attempts)

    async def _give_back(self) -> None:
        self._end("it was released")
        await self.claim._release()

    def _end(self, why: str) -> None:
        self.signal._abort(ClaimLostError(f"The claim on section {self.id!r} is lost: {why}. Stop that work."))

    async def _keep(self) -> None:
        while not await self.signal.wait(max(0, self.claim._seconds_to_renewal())):
            await self.claim._renew()
            if not self.claim.held:
                self._end("it could not be renewed")
