"""The operator's client. The admin key reads everything, so keep it away from agents."""

import base64
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import httpx

from .._json import FrozenDict
from .._names import memory_workspace
from .._wire import When, camel_case, given, point, segment
from ..errors import AlreadyExistsError, InvalidInputError, NotFoundError
from ..records import Member, Snapshot, WorkspaceInfo, _parse_all
from .client import AsyncClient
from .feed import AsyncFeed, AsyncWebhooks
from .link import AsyncLink, AsyncTransport
from .workspace import AsyncWorkspace

_PAGE_LENGTH = 1000
_MEMORY_TOKEN_SECONDS = 3600


class AsyncAdmin:
    """Manages a server's workspaces. `url` and `admin_key` default to `COSLATE_URL` and `COSLATE_ADMIN_KEY`."""

    def __init__(
        self,
        url: str | None = None,
        admin_key: str | None = None,
        *,
        timeout: float = 30,
        retry_for: float = 10,
        http: httpx.AsyncClient | None = None,
    ) -> None:
        self._transport = AsyncTransport(url, admin_key, "COSLATE_ADMIN_KEY", timeout, retry_for, http)
        self.webhooks = AsyncWebhooks(self._transport)
        self.feed = AsyncFeed(self._transport)

    async def __aenter__(self) -> "AsyncAdmin":
        return self

    async def __aexit__(self, *_exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Closes its connections."""
        await self._transport.close()

    def workspace(self, name: str) -> AsyncWorkspace:
        """A workspace, with the admin key's rights. This sends no request."""
        return AsyncWorkspace(AsyncLink(self._transport, name))

    async def call(self, operation: str, input: Mapping[str, Any] | None = None, *, id: str | None = None) -> Any:
        """Runs any operation on the server as a whole. Calls with the same `id` take effect once."""
        return await self._transport.send(f"v1/{segment(operation)}", input or {}, key=id)

    async def create_workspace(
        self,
        name: str,
        *,
        members: Sequence[str | Member] = (),
        teams: Mapping[str, Sequence[str]] | None = None,
        state: Mapping[str, Mapping[str, Any]] | None = None,
        topic: str | None = None,
        human_approval: bool | None = None,
        exist_ok: bool = False,
    ) -> Mapping[str, str]:
        """Creates it, and gives each new member's token by name. A member given as a string is an agent and editor."""
        listed: Any = members
        if not isinstance(members, str):
            listed = [given(**camel_case(vars(one))) if isinstance(one, Member) else {"name": one} for one in members]
        options = given(teams=teams, state=state, topic=topic, humanApproval=human_approval)
        made = await self.call("workspace.create", {"name": name, "members": listed, "ifMissing": exist_ok, **options})
        return await self._tokens(name, made)

    async def fork_workspace(
        self, source: str, name: str, *, at: When | None = None, private: bool = True
    ) -> Mapping[str, str]:
        """Copies a workspace as it was at a point in the past, and gives its members' new tokens."""
        made = await self.call("workspace.fork", {"from": source, **given(name=name, private=private, at=point(at))})
        return await self._tokens(name, made)

    async def load_workspace(self, snapshot: Snapshot | Mapping[str, bytes], name: str | None = None) -> str:
        """Makes a new workspace of a snapshot or its files, with members and no tokens, and gives its name."""
        files = snapshot.files if isinstance(snapshot, Snapshot) else snapshot
        if not isinstance(files, Mapping) or not all(isinstance(content, bytes) for content in files.values()):
            raise InvalidInputError("Give what snapshot() gave, or a dict of each file's bytes by its path.")
        listed = [{"path": path, "base64": base64.b64encode(content).decode()} for path, content in files.items()]
        return str((await self.call("workspace.load", given(files=listed, name=name)))["name"])

    async def connect_memory(self, user: str, member: str) -> AsyncClient:
        """A client on the workspace that holds one end user's memory. The workspace and member are made if missing."""
        workspace = self.workspace(memory_workspace(user))

        async def renew() -> str:
            # This makes no workspace, so it cannot bring back a memory that was deleted meanwhile.
            return await workspace.tokens.create(member, ttl=_MEMORY_TOKEN_SECONDS)

        try:
            first = await renew()
        except NotFoundError:
            await self.create_workspace(memory_workspace(user), exist_ok=True)
            with suppress(AlreadyExistsError):
                await workspace.members.add(member, ttl=_MEMORY_TOKEN_SECONDS)
            first = await renew()
        ours = self._transport
        client = AsyncClient(ours.url, renew, timeout=ours._timeout, retry_for=ours.retry_for, http=ours._http)
        client._link.transport._secret = first
        return client

    async def list_workspaces(
        self, *, prefix: str | None = None, after: str | None = None, limit: int | None = None
    ) -> Sequence[WorkspaceInfo]:
        """By name, ignoring case: all of them, or up to `limit`. For the next page, pass the last name as `after`."""
        found: list[Any] = []
        while True:
            wanted = _PAGE_LENGTH if limit is None else min(limit - len(found), _PAGE_LENGTH)
            page = await self.call("workspace.list", given(prefix=prefix, after=after, limit=wanted))
            found += page["workspaces"]
            after = page.get("next")
            if after is None or len(found) == limit:
                return _parse_all(WorkspaceInfo, found)

    async def delete_workspace(self, name: str) -> None:
        """Deletes a workspace for good, with all its history."""
        await self.call("workspace.delete", {"name": name})

    async def _tokens(self, name: str, made: Mapping[str, Any]) -> Mapping[str, str]:
        return FrozenDict({one["member"]: await self.workspace(name).tokens._secret_of(one) for one in made["tokens"]})
