"""One member of one workspace."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractContextManager, asynccontextmanager
from typing import Any, cast
from urllib.parse import quote

import httpx

from .._json import FrozenList
from .._tasks import Eventually, check_runnable, resolve
from .._wire import given
from ..records import Changes, Context, Member, Message, Reading, SectionState, _parse
from . import workflow
from .article import AsyncSection
from .context import AsyncConversation, AsyncGoals, AsyncInbox, AsyncObservations, AsyncPresence
from .link import PRIVATE, AsyncLink, AsyncTransport, PartitionRef
from .section_work import AsyncSectionWork, AsyncTakenSection
from .worker import AsyncJob, AsyncWorker
from .workspace import AsyncWorkspace

THREADS = "context/conversation/"


class AsyncClient(AsyncWorkspace):
    """The token says who you are and in which workspace. A write that has returned is on the server's disk.

    `url` and `token` default to `COSLATE_URL` and `COSLATE_TOKEN`. A function as `token` is called again when the
    server refuses what it last gave. `timeout` bounds one attempt, and passing trouble is retried for `retry_for`
    seconds. `http` is a client of your own, for proxies or certificates; it is yours to close.

    `token` may be a JWT. If that names no workspace, give `workspace` or set `COSLATE_WORKSPACE`.
    """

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
        super().__init__(AsyncLink(AsyncTransport(url, token, "COSLATE_TOKEN", timeout, retry_for, http), workspace))
        self.private = self.partition(PRIVATE)
        self.inbox = AsyncInbox(self._link)
        self.presence = AsyncPresence(self._link)
        self.goals = AsyncGoals(self._link)
        self.observations = AsyncObservations(self._link)

    async def __aenter__(self) -> "AsyncClient":
        return self

    async def __aexit__(self, *_exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Stops its workers, gives back its tasks and closes its connections. Nothing is unsaved if you forget."""
        await self.tasks._close()
        await self._link.transport.close()

    async def whoami(self) -> Member:
        """The member that the token belongs to."""
        return _parse(Member, await self._link.call("member.self"))

    async def partitions(self) -> Sequence[str]:
        """The names of the partitions that you may read."""
        return tuple(sorted(one["name"] for one in (await self._link.call("member.self"))["partitions"]))

    def work(
        self,
        status: str | Sequence[str],
        handler: Callable[[AsyncSection, AsyncJob], Eventually[object]],
        *,
        when: Callable[[SectionState], Eventually[object]] | None = None,
        concurrency: int = 1,
        attempts: int = 3,
        backoff: float = 1,
        ttl: float = 30,
        on_error: Callable[[Exception, AsyncSection, int], Eventually[object]] | None = None,
    ) -> AsyncWorker:
        """Starts a worker, which claims each section that has a status and passes `when`, and runs the handler on it.

        The claim fences this client's requests in `handler(section, job)`. If that raises, it runs again after
        `backoff` seconds, which double each time. After `attempts`, the section has a `failure`, and workers skip it.
        """
        check_runnable(handler)

        async def handle(taken: AsyncTakenSection, job: AsyncJob) -> None:
            with self.fenced(job.claim.fence):
                await resolve(handler(taken.section, job))

        def tell(error: Exception, taken: AsyncTakenSection, attempt: int) -> object:
            return on_error(error, taken.section, attempt) if on_error else None

        report = tell if on_error else None
        sections = AsyncSectionWork(self._link, status, when, attempts)
        return AsyncWorker(sections, self.tasks._workers, handle, concurrency, attempts, backoff, ttl, report)

    @asynccontextmanager
    async def claim(self, name: str, *, ttl: float = 30, wait: float = 0) -> AsyncIterator[workflow.AsyncClaim]:
        """Holds a claim for the block, and fences this client's requests in it: once it is lost they are refused.

        Raises `ClaimHeldError` if any other call still holds it after `wait` seconds.
        """
        claim = await workflow.take(self._link, name, ttl, wait)
        async with claim._kept():
            with self.fenced(claim.fence):
                yield claim

    def fenced(self, fence: int) -> AbstractContextManager[None]:
        """Fences the block's requests with a claim that was taken elsewhere, such as in another thread."""
        return self._link.guard("coslate-claim", str(int(fence)))

    def if_unchanged(self, read: Context | Reading | int, *paths: str) -> AbstractContextManager[None]:
        """The block's requests raise `ConflictError` if another member has changed what was read.

        That is the given paths, or else what a prompt showed, or else anything that you may read.
        """
        header = str(read if isinstance(read, int) else read.revision)
        if paths or isinstance(read, Context):
            header += ";" + ",".join(quote(path, safe="") for path in paths or cast(Context, read).reads)
        return self._link.guard("coslate-if-unchanged", header)

    async def once(
        self, key: str, step: Callable[[], Eventually[Any]], *, partition: PartitionRef = "shared", ttl: float = 30
    ) -> Any:
        """Runs a step unless a result is stored under its key, and gives the stored result. Rivals wait for it."""
        return await workflow.once(self._link, key, step, partition, ttl)

    async def send(
        self,
        content: Any,
        *,
        to: str | Sequence[str] | None = None,
        team: str | None = None,
        everyone: bool = False,
        thread: str | None = None,
        reply_to: str | None = None,
    ) -> str:
        """Sends to exactly one of `to`, `team` and `everyone`, and gives the message's id."""
        options = given(to=to, team=team, everyone=everyone or None, thread=thread, replyTo=reply_to)
        return str((await self._link.call("message.send", content=content, **options))["id"])

    async def reply(self, message: Message, content: Any) -> str:
        """Answers a message's sender in its thread, and gives the answer's id."""
        return await self.send(content, to=message.from_, thread=message.thread, reply_to=message.id)

    async def share(self, kind: str, name: str | None = None, *, to: PartitionRef, as_: str | None = None) -> str:
        """Copies something from your private partition to the shared one or a team's, and gives its name there.

        `kind` is a kind of handle, `note`, `conversation`, `goals` or `observations`. `as_` is the copy's name.
        """
        what = given(kind=kind, name=name, to=await self._link.partition(to), **{"as": as_})
        return str((await self._link.call("context.share", **what))["name"])

    async def threads(self) -> Sequence[str]:
        """The threads of your conversation that hold something."""
        names = await self.private.names("list")
        return FrozenList(name.removeprefix(THREADS) for name in names if name.startswith(THREADS))

    def conversation(self, thread: str = "main") -> AsyncConversation:
        """One thread of your exchange with your model, kept in your private partition."""
        return AsyncConversation(self._link, thread)

    async def context(
        self,
        *,
        max_tokens: int | None = None,
        instructions: str | None = None,
        section: str | None = None,
        document: str | None = None,
        partition: PartitionRef | None = None,
        thread: str | None = None,
        query: str | None = None,
        state: Sequence[PartitionRef] | None = None,
        parts: Sequence[str] | None = None,
        portable_ids: bool = False,
    ) -> Context:
        """Your prompt, from all that you may read now. It can focus on a `document`, which is in `partition`."""
        focus = given(section=section, document=document, partition=partition)
        shown = given(instructions=instructions, thread=thread, query=query, state=state, parts=parts)
        form = given(maxTokens=max_tokens, portableIds=portable_ids or None)
        return _parse(Context, await self._link.call("context.build", **shown, **focus, **form))

    async def changes(
        self, since: int, *, paths: Sequence[PartitionRef] | None = None, max_tokens: int | None = None
    ) -> Changes:
        """What others have changed since a revision, in words for a model."""
        options = given(paths=paths, maxTokens=max_tokens)
        return _parse(Changes, await self._link.call("context.changes", since=since, **options))

    async def reset(self, thread: str | None = None) -> None:
        """Clears one thread of your conversation and inbox. With no thread, erases your whole private partition."""
        await self._link.call("context.reset", **given(thread=thread))
