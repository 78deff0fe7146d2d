"""The workspace's board of tasks."""

from __future__ import annotations

import time
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from typing import Any, cast, overload

from .._json import FrozenList
from .._tasks import Eventually
from .._wire import camel_case, given, milliseconds
from ..errors import InvalidInputError
from ..records import Review, TaskStatus
from .link import POLL_SECONDS, AsyncLink
from .task import AsyncTakenTask, AsyncTask
from .task_work import AsyncTaskWork
from .worker import AsyncJob, AsyncWorker
from .workflow import AsyncClaim

PAGE = 1000


class AsyncTasks:
    """The board. Every member sees all of it, and the server decides every move."""

    def __init__(self, link: AsyncLink) -> None:
        self._link = link
        self._held: set[AsyncTakenTask] = set()
        self._workers: set[AsyncWorker] = set()

    @overload
    async def add(
        self,
        title: str,
        *,
        id: str | None = None,
        description: str | None = None,
        after: Sequence[str] | None = None,
        priority: float | None = None,
        labels: Sequence[str] | None = None,
        assignee: str | None = None,
        input: Any = None,
        review: Review | None = None,
        max_attempts: int | None = None,
        documents: Sequence[str] | None = None,
    ) -> AsyncTask: ...
    @overload
    async def add(self, task: Mapping[str, Any], /) -> AsyncTask: ...
    @overload
    async def add(self, tasks: Iterable[Mapping[str, Any]], /) -> Sequence[AsyncTask]: ...
    async def add(self, title: Any = None, **fields: Any) -> Any:
        """Adds a task. Given a list of dicts with these fields, it adds all or none. An id that exists gives that task.

        `after` has the ids of the tasks that must be done first, and a higher `priority` is taken first.
        """
        many = isinstance(title, Iterable) and not isinstance(title, str | Mapping)
        listed = list(title) if many else [title if isinstance(title, Mapping) else {"title": title}]
        if not all(isinstance(one, Mapping) for one in listed):
            raise InvalidInputError('Give each of several tasks as a dict, such as {"id": "fix", "title": "Fix it"}.')
        answer = await self._link.call("task.add", tasks=[given(**camel_case({**fields, **one})) for one in listed])
        tasks = FrozenList(AsyncTask(self._link, task) for task in answer["tasks"])
        return tasks if many else tasks[0]

    async def get(self, id: str) -> AsyncTask:
        """A task, even an archived one, with its whole input and result. Raises `NotFoundError` if there is none."""
        return AsyncTask(self._link, (await self._link.call("task.get", id=id))["task"])

    async def list(
        self,
        *,
        status: TaskStatus | Sequence[TaskStatus] | None = None,
        labels: Sequence[str] | None = None,
        assignee: str | None = None,
        holder: str | None = None,
        text: str | None = None,
    ) -> Sequence[AsyncTask]:
        """The tasks on the board that fit every condition, the highest priority and then the oldest first."""
        filter = given(status=status, labels=labels, assignee=assignee, holder=holder, text=text)
        rows = self._link.pages("task.list", "tasks", "cursor", **filter, limit=PAGE)
        return FrozenList([AsyncTask(self._link, task) async for task in rows])

    async def counts(self) -> Mapping[str, int]:
        """How many tasks have each status, and how many are `archived`."""
        return cast(Mapping[str, int], (await self._link.call("task.list", limit=0))["counts"])

    async def take(
        self, *, id: str | None = None, labels: Sequence[str] | None = None, ttl: float = 30, wait: float = 0
    ) -> AsyncTakenTask | None:
        """Takes the best ready task that has one of the labels, or one by its id. Gives None after `wait` seconds.

        If this process dies, the task is ready again after `ttl` seconds.
        """
        deadline = time.monotonic() + wait
        wanted = given(id=id, labels=labels)
        while True:
            if wait <= 0 or await self._is_worth_trying(wanted, deadline - time.monotonic()):
                task = await self._take_now(wanted, ttl)
                if task:
                    return task
            if time.monotonic() >= deadline:
                return None

    def work(
        self,
        handler: Callable[[AsyncTakenTask, AsyncJob], Eventually[Any]],
        *,
        concurrency: int = 1,
        labels: Sequence[str] | None = None,
        when: Callable[[AsyncTask], Eventually[object]] | None = None,
        attempts: int | None = None,
        backoff: float = 1,
        ttl: float = 30,
        on_error: Callable[[Exception, AsyncTakenTask, int], Eventually[object]] | None = None,
    ) -> AsyncWorker:
        """Starts a worker, which takes each ready task, runs `handler(task, job)` and finishes it with the result.

        It takes only tasks that have one of the `labels` and pass `when`, which is tried whenever the board changes.
        If the handler raises, the task is ready again after `backoff` seconds, which double each time. It has failed
        once its own `max_attempts`, or the lower `attempts`, are used up. `on_error` replaces the log of such errors.
        """
        tasks = AsyncTaskWork(self, labels, when)
        return AsyncWorker(tasks, self._workers, handler, concurrency, attempts, backoff, ttl, on_error)

    async def archive(self, ids: str | Sequence[str] | None = None) -> int:
        """Moves finished tasks off the board, and gives how many: these, or all that no unfinished one comes after."""
        return await self._in_batches("task.archive", "archived", given(ids=[ids] if isinstance(ids, str) else ids))

    async def archived(
        self, *, status: TaskStatus | Sequence[TaskStatus] | None = None, labels: Sequence[str] | None = None
    ) -> AsyncIterator[AsyncTask]:
        """The archived tasks, fetched a page at a time."""
        filter = given(status=status, labels=labels)
        async for task in self._link.pages("task.list", "tasks", "cursor", **filter, archived=True, limit=PAGE):
            yield AsyncTask(self._link, task)

    async def delete(self, ids: str | Sequence[str] | None = None, *, archived: bool = False) -> int:
        """Deletes finished tasks by id, or all archived ones, and gives how many. It is for owners."""
        which = given(ids=[ids] if isinstance(ids, str) else ids, archived=archived or None)
        return await self._in_batches("task.delete", "deleted", which)

    async def _in_batches(self, operation: str, counted: str, input: Mapping[str, Any]) -> int:
        count = 0
        while True:
            answer = await self._link.call(operation, **input)
            count += int(answer[counted])
            if not answer["more"]:
                return count

    async def _is_worth_trying(self, wanted: Mapping[str, Any], seconds: float) -> bool:
        """The wait takes nothing, so a caller can walk away from it at any moment."""
        input = {**wanted, "timeoutMs": milliseconds(max(0, min(POLL_SECONDS, seconds)))}
        return bool((await self._link.send("task.wait", input, guarded=False))["due"])

    async def _take_now(self, wanted: Mapping[str, Any], ttl: float) -> AsyncTakenTask | None:
        asked_at = time.monotonic()
        taken = await self._link.call("task.take", **wanted, ttlMs=milliseconds(ttl))
        if taken["task"] is None:
            return None
        claim = AsyncClaim(self._link, taken["fence"], ttl, asked_at)
        results = dict(taken["results"])
        try:
            for id in taken["moreResults"]:
                results[id] = (await self.get(id)).result
            await claim._confirm()
            if claim.held:
                return AsyncTakenTask(self._link, taken["task"], claim, results, self._held)
        except BaseException:
            await claim._release()
            raise
        await claim._release()
        return None

    async def _close(self) -> None:
        workers = self._workers.copy()
        for worker in workers:
            worker._halt(drain=False)
        for worker in workers:
            await worker._ended()
        for task in self._held.copy():
            await task._give_back()
