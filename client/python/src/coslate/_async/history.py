"""A workspace's past: checkpoints, who changed what, and undoing it."""

import base64
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any, cast

from .._json import FrozenDict
from .._wire import When, given, point
from ..records import CheckpointInfo, Reverted, Snapshot, _parse, _parse_all
from .link import POLL_SECONDS, AsyncLink, PartitionRef, _Linked


async def entries(link: AsyncLink, since: When | None, follow: bool, **filter: Any) -> AsyncIterator[Mapping[str, Any]]:
    while True:
        page = await link.call("history.list", **given(since=point(since), **filter))
        for entry in page["entries"]:
            yield entry
        since = page["next"]
        if page["more"]:
            continue
        if not follow:
            return
        await link.call("workspace.wait", since=since, timeoutMs=POLL_SECONDS * 1000)


class _History(_Linked):
    """A point in the past is a revision, the name of a checkpoint, or a `datetime`."""

    async def checkpoint(self, name: str) -> int:
        """Names the present revision, and gives it."""
        return int((await self._call("checkpoint.create", name=name))["checkpoint"]["revision"])

    async def checkpoints(self) -> Sequence[CheckpointInfo]:
        """The named revisions, oldest first."""
        return _parse_all(CheckpointInfo, (await self._call("checkpoint.list"))["checkpoints"])

    async def delete_checkpoint(self, name: str) -> None:
        """Deletes a checkpoint, so that `prune` may drop what it kept."""
        await self._call("checkpoint.delete", name=name)

    def history(
        self,
        since: When | None = None,
        *,
        until: When | None = None,
        member: str | None = None,
        partition: PartitionRef | None = None,
        name: str | None = None,
        prefix: str | None = None,
        path: str | None = None,
        document: str | None = None,
        follow: bool = False,
    ) -> AsyncIterator[Mapping[str, Any]]:
        """Who changed what after a point, oldest first. With `follow`, it goes on with changes as they are made.

        `name` and `prefix` pick handles. `path`, or an id as `document`, picks a document.
        """
        which = given(partition=partition, name=name, prefix=prefix, path=path, document=document)
        return entries(self._link, since, follow and until is None, until=point(until), member=member, **which)

    async def diff(
        self,
        from_: When,
        to: When | None = None,
        *,
        partition: PartitionRef | None = None,
        name: str | None = None,
        prefix: str | None = None,
        path: str | None = None,
        document: str | None = None,
    ) -> Sequence[Mapping[str, Any]]:
        """The net difference between two points, of which the second is now by default.

        Each has a `partition`, `kind` and `name`, with `before` and `after`, or for a text or a list, `edits`.
        """
        which = given(to=point(to), partition=partition, name=name, prefix=prefix, path=path, document=document)
        found = await self._call("history.diff", **{"from": point(from_)}, **which)
        return cast(Sequence[Mapping[str, Any]], found["differences"])

    async def restore(self, to: When, *, partition: PartitionRef = "shared", tasks: bool = False) -> int:
        """Brings a partition back to a point, as a new commit, and gives its revision. With `tasks`, the board too."""
        done = await self._call("history.restore", to=point(to), partition=partition, **given(tasks=tasks or None))
        return int(done["revision"])

    async def revert(
        self, member: str, since: When, *, partition: PartitionRef = "shared", tasks: bool = False
    ) -> Reverted:
        """Undoes one member's changes to a partition since a point, and keeps everyone else's."""
        which = given(member=member, since=point(since), partition=partition, tasks=tasks or None)
        return _parse(Reverted, await self._call("history.revert", **which))

    async def prune(self, before: When) -> int:
        """Drops the history before a point for good, and gives the earliest revision left. Checkpoints stay."""
        return int((await self._call("history.prune", before=point(before)))["earliest"])

    async def purge(self, partition: PartitionRef, *, old_paths: bool = False) -> Sequence[str]:
        """Erases a partition's history and all that was deleted from it, and gives the partitions that it rebuilt.

        With `old_paths`, the paths that its documents once had go too.
        """
        done = await self._call("partition.purge", partition=partition, **given(oldPaths=old_paths or None))
        return cast(Sequence[str], done["purged"])

    async def snapshot(self, *, private: bool = True, history: bool = False) -> Snapshot:
        """The whole workspace at one revision, without tokens, in memory. `Admin.load_workspace` takes it."""
        taken = await self._call("workspace.snapshot", private=private, history=history)
        files = FrozenDict({file["path"]: base64.b64decode(file["base64"]) for file in taken["files"]})
        return Snapshot(files, taken["at"])
