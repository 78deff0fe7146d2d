"""The board's ready tasks as a source of work."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from .._tasks import resolve
from .._wire import given
from ..errors import ForbiddenError, InvalidInputError, InvalidTransitionError, NotFoundError
from .link import POLL_SECONDS
from .task import AsyncTakenTask, AsyncTask

if TYPE_CHECKING:
    from .tasks import AsyncTasks


class AsyncTaskWork:
    """The server chooses the next task. With `when`, this goes through the ready ones, and takes one by its id."""

    def __init__(
        self, board: AsyncTasks, labels: Sequence[str] | None, when: Callable[[AsyncTask], Any] | None
    ) -> None:
        if not isinstance(labels, list | tuple | None):
            raise InvalidInputError('Cannot start a worker: give labels as a list, such as ["db"].')
        self._board = board
        self._link = board._link
        self._wanted = given(labels=labels)
        self._when = when
        self._seen = 0

    async def take(self, ttl: float) -> AsyncTakenTask | None:
        if self._when is None:
            return await self._board._take_now(self._wanted, ttl)
        _, me = await self._link.caller()
        self._seen = (await self._link.call("workspace.head"))["revision"]
        async for row in self._link.pages("task.list", "tasks", "cursor", **self._wanted, status="ready"):
            task = AsyncTask(self._link, row)
            is_wanted = task.assignee in (None, me) and await passes(self._when, task, f"the task {task.id!r}")
            if is_wanted and (taken := await self._take_listed(task, me, ttl)):
                return taken
        return None

    async def wait(self) -> bool:
        """Gives whether another `take` is worth trying."""
        if self._when is None:
            return await self._board._is_worth_trying(self._wanted, math.inf)
        input = {"since": self._seen, "paths": ["ledger"], "timeoutMs": POLL_SECONDS * 1000}
        await self._link.send("workspace.wait", input, guarded=False)
        return True

    async def _take_listed(self, task: AsyncTask, me: str, ttl: float) -> AsyncTakenTask | None:
        """Since it was listed, it may have been taken, finished, deleted or assigned to another member."""
        with suppress(InvalidTransitionError, NotFoundError):
            try:
                return await self._board._take_now({"id": task.id}, ttl)
            except ForbiddenError:
                await task.load()
                if task.assignee in (None, me):
                    raise
        return None


async def passes(when: Callable[[Any], Any], item: object, what: str) -> bool:
    """A worker's `when` that raises would do so at each try, so this raises an error that ends the worker."""
    try:
        return bool(await resolve(when(item)))
    except Exception as cause:
        raise InvalidInputError(f"The worker's when() failed for {what}: {cause!r}") from cause
