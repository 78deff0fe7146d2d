"""The operator's client. The admin key reads everything, so keep it away from agents."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import httpx

from .._json import FrozenDict
from .._wire import given, segment
from ..records import Member, WorkspaceInfo, _parse_all
from .link import AsyncLink, AsyncTransport
from .workspace import AsyncWorkspace


class AsyncAdmin:
    """`url` and `admin_key` default to `COSLATE_URL` and `COSLATE_ADMIN_KEY`. The other options are the client's."""

    def __init__(
        self,
        url: str | None = None,
        admin_key: str | None = None,
        *,
        timeout: float = 30,
        retry_for: float = 10,
        http: httpx.AsyncClient | None = None,
    ) -> None:
        secret = os.environ.get("COSLATE_ADMIN_KEY") if admin_key is None else admin_key
        self._transport = AsyncTransport(
            url, secret, "COSLATE_ADMIN_KEY", timeout=timeout, retry_for=retry_for, http=http
        )

    async def __aenter__(self) -> "AsyncAdmin":
        return self

    async def __aexit__(self, *_exception: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._transport.close()

    def workspace(self, name: str) -> AsyncWorkspace:
        return AsyncWorkspace(AsyncLink(self._transport, name))

    async def call(self, operation: str, input: Mapping[str, Any] | None = None, *, id: str | None = None) -> Any:
        """Any operation on the server as a whole."""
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
        """Gives each new member's token by name. A member given as a string is an agent and an editor."""
        listed = (
            members
            if isinstance(members, str)
            else [vars(m) if isinstance(m, Member) else {"name": m} for m in members]
        )
        options = given(teams=teams, state=state, topic=topic, humanApproval=human_approval)
        made = await self.call("workspace.create", {"name": name, "members": listed, "ifMissing": exist_ok, **options})
        return await self._tokens(name, made)

    async def fork_workspace(
        self, source: str, name: str, *, at: int | str | None = None, private: bool = True
    ) -> Mapping[str, str]:
        """Copies a workspace as it was at a revision or checkpoint, and gives its members' new tokens."""
        made = await self.call("workspace.fork", {"from": source, "name": name, "private": private, **given(at=at)})
        return await self._tokens(name, made)

    async def list_workspaces(self) -> Sequence[WorkspaceInfo]:
        return _parse_all(WorkspaceInfo, (await self.call("workspace.list"))["workspaces"])

    async def delete_workspace(self, name: str) -> None:
        await self.call("workspace.delete", {"name": name})

    async def _tokens(self, name: str, made: Mapping[str, Any]) -> Mapping[str, str]:
        return FrozenDict({one["member"]: await self.workspace(name).tokens._secret_of(one) for one in made["tokens"]})
