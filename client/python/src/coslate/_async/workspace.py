"""What both a member and the admin key can do in a workspace."""

import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from typing import Any, TypeVar

from .._json import FrozenDict, FrozenList
from .._tasks import Eventually, resolve
from .._wire import given, milliseconds, segment
from ..errors import InvalidInputError, WaitTimeoutError
from ..records import Hit, Holding, OnceState, WaitResult, _parse, _parse_all
from .access import AsyncMembers, AsyncTeams, AsyncTokens
from .article import AsyncArticle
from .history import _History
from .link import POLL_SECONDS, AsyncLink, PartitionRef, name_of
from .state import AsyncPartition
from .tasks import AsyncTasks
from .usage import AsyncUsage
from .workflow import AsyncMachine

T = TypeVar("T")


class AsyncWorkspace(_History):
    """One workspace. `shared` is the partition that all its members may read."""

    def __init__(self, link: AsyncLink) -> None:
        super().__init__(link)
        self.shared = AsyncPartition(link, partition="shared")
        self.ledger = AsyncPartition(link, partition="ledger")
        self.usage = AsyncUsage(link)
        self.article = AsyncArticle(link)
        self.tasks = AsyncTasks(link)
        self.members = AsyncMembers(link)
        self.teams = AsyncTeams(link)
        self.tokens = AsyncTokens(link)

    def team(self, name: str) -> AsyncPartition:
        """The partition of a team."""
        return self.partition(f"team/{name}")

    def partition(self, name: PartitionRef) -> AsyncPartition:
        """A partition by name: `shared`, `team/<name>`, `private/<member>`, or `private` for your own."""
        return AsyncPartition(self._link, partition=name_of(name))

    async def call(self, operation: str, input: Mapping[str, Any] | None = None, *, id: str | None = None) -> Any:
        """Any operation in `/openapi.json`. Calls with the same `id` take effect once, for a week."""
        return await self._link.send(segment(operation), input or {}, key=id)

    async def batch(self, *steps: tuple[str, Mapping[str, Any]]) -> Sequence[Mapping[str, Any]]:
        """Runs operations in order as one commit, and gives their outputs. If one is refused, none takes effect.

        Each step is an operation's name and input: `batch(("counter.add", {"name": "stock", "amount": -1}), ...)`.
        """
        listed = []
        for step in steps:
            if not isinstance(step, tuple | list) or len(step) != 2 or not isinstance(step[1], Mapping):
                raise InvalidInputError('Give each step as an argument, such as ("counter.add", {"name": "stock"}).')
            operation, input = step[0], dict(step[1])
            if "partition" in input:
                input["partition"] = await self._link.partition(input["partition"])
            listed.append({"operation": operation, "input": input})
        return FrozenList(one["output"] for one in (await self._call("workspace.batch", steps=listed))["results"])

    async def configure(self, *, human_approval: bool | None = None) -> None:
        """Changes the settings that are given. With `human_approval`, only people may approve a text."""
        await self._call("workspace.configure", **given(humanApproval=human_approval))

    async def claims(self) -> Mapping[str, Holding]:
        """The claims that are held now, by name."""
        return FrozenDict({one["name"]: _parse(Holding, one) for one in (await self._call("claim.list"))["claims"]})

    async def once_state(self, key: str, *, partition: PartitionRef = "shared") -> OnceState:
        """Whether a step of `once` is done, running or open, with its result if it is done. This runs nothing."""
        return _parse(OnceState, await self._call("once.get", partition=partition, key=key))

    async def machines(self) -> Mapping[str, str]:
        """The state of each declared machine, by name."""
        return FrozenDict({one["name"]: one["state"] for one in (await self._call("machine.list"))["machines"]})

    async def revision(self) -> int:
        """The number of the latest commit."""
        return int((await self._link.call("workspace.head"))["revision"])

    async def machine(
        self, name: str, definition: Mapping[str, Any] | None = None, *, migrate: Mapping[str, str] | None = None
    ) -> AsyncMachine:
        """Declares a machine, or with no definition, gives one that is declared."""
        if definition is not None:
            await self._link.call("machine.declare", name=name, definition=definition, **given(migrate=migrate))
        return AsyncMachine(self._link, name)

    async def delete_machines(self, names: Sequence[str] | None = None, *, finished: bool = False) -> Sequence[str]:
        """Deletes machines by name, or all that no event can move any more, and gives their names."""
        which = given(names=names, finished=finished or None)
        return tuple((await self._link.call("machine.delete", **which))["deleted"])

    async def delete_transitions(self, names: Sequence[str] | None = None, *, keep: int) -> int:
        """Deletes all but the `keep` newest transitions of these machines, or of all machines and sections."""
        return int((await self._link.call("machine.deleteTransitions", keep=keep, **given(names=names)))["deleted"])

    async def delete_messages(
        self,
        ids: Sequence[str] | None = None,
        *,
        thread: str | None = None,
        from_: str | None = None,
        before: int | None = None,
        all: bool = False,
    ) -> int:
        """Deletes the messages that fit every condition for all their readers, and gives their number.

        You may delete those that you sent. An owner may also delete any to everyone or to its teams, and the admin key
        any at all. `before` is a revision.
        """
        which = given(ids=ids, thread=thread, before=before, all=all or None, **{"from": from_})
        return int((await self._link.call("message.delete", **which))["deleted"])

    async def delete_once(
        self,
        keys: Sequence[str] | None = None,
        *,
        prefix: str | None = None,
        all: bool = False,
        partition: PartitionRef = "shared",
    ) -> int:
        """Deletes stored results of `once`, and gives their number. Those steps run again when they are asked for."""
        which = given(keys=keys, prefix=prefix, all=all or None)
        return int((await self._link.call("once.delete", partition=partition, **which))["deleted"])

    async def recall(
        self,
        query: str,
        *,
        limit: int = 10,
        tags: Sequence[str] | None = None,
        kinds: Sequence[str] | None = None,
        partitions: Sequence[PartitionRef] | None = None,
        mode: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        superseded: bool | None = None,
        thread: str | None = None,
    ) -> Sequence[Hit]:
        """Searches the notes, research and drafts that you may read. The best come first."""
        filters = given(tags=tags, kinds=kinds, metadata=metadata, superseded=superseded, thread=thread)
        return await self._find("memory.recall", partitions, query=query, limit=limit, mode=mode, **filters)

    async def search(
        self,
        query: str,
        *,
        limit: int = 10,
        tags: Sequence[str] | None = None,
        kinds: Sequence[str] | None = None,
        partitions: Sequence[PartitionRef] | None = None,
        mode: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        superseded: bool | None = None,
        thread: str | None = None,
    ) -> Sequence[Hit]:
        """Like `recall`, over documents, conversations and the rest too. Each hit says where its passage is."""
        filters = given(tags=tags, kinds=kinds, metadata=metadata, superseded=superseded, thread=thread)
        return await self._find("search", partitions, query=query, limit=limit, mode=mode, **filters)

    async def _find(self, operation: str, partitions: Sequence[PartitionRef] | None, **input: Any) -> Sequence[Hit]:
        return _parse_all(Hit, (await self._link.call(operation, **given(partitions=partitions, **input)))["results"])

    async def wait(
        self,
        since: int | None = None,
        *,
        paths: Sequence[PartitionRef] | None = None,
        own: bool = True,
        timeout: float | None = None,
    ) -> WaitResult:
        """Waits for a change after a revision, by default after now. If the time runs out, `changed` is empty."""
        deadline = float("inf") if timeout is None else time.monotonic() + timeout
        # With a revision named, a retry misses nothing that happened between its attempts.
        since = await self.revision() if since is None else since
        while True:
            poll = milliseconds(max(0, min(POLL_SECONDS, deadline - time.monotonic())))
            answer = await self._link.call("workspace.wait", since=since, own=own, timeoutMs=poll, **given(paths=paths))
            if answer["changed"] or time.monotonic() >= deadline:
                return _parse(WaitResult, answer)
            since = answer["next"]

    async def watch(
        self, since: int | None = None, *, paths: Sequence[PartitionRef] | None = None, own: bool = True
    ) -> AsyncIterator[WaitResult]:
        """Every change from a revision on, with none missed. Changes that come close together are given as one."""
        while True:
            changed = await self.wait(since, paths=paths, own=own)
            since = changed.next
            yield changed

    async def wait_for(
        self,
        condition: Callable[[], Eventually[T]],
        *,
        paths: Sequence[PartitionRef] | None = None,
        timeout: float | None = None,
    ) -> T:
        """Asks `condition` now and after each change, and gives its first true result."""
        deadline = float("inf") if timeout is None else time.monotonic() + timeout
        since = await self.revision()
        while True:
            if result := await resolve(condition()):
                return result
            if time.monotonic() >= deadline:
                raise WaitTimeoutError(f"The condition was still false after {timeout} seconds.")
            since = (await self.wait(since, paths=paths, timeout=deadline - time.monotonic())).next
