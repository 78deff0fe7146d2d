"""Members, teams and tokens. The server checks the caller's role."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

from .._json import FrozenDict
from .._wire import given, milliseconds
from ..records import Member, MemberKind, Role, TokenInfo, _parse_all
from .link import AsyncLink


class AsyncMembers:
    def __init__(self, link: AsyncLink) -> None:
        self._link = link

    async def list(self) -> Sequence[Member]:
        return _parse_all(Member, (await self._link.call("member.list"))["members"])

    async def add(
        self, name: str, *, role: Role = "editor", kind: MemberKind = "agent", ttl: float | None = None
    ) -> str:
        """Gives its first token."""
        made = await self._link.call("member.add", name=name, role=role, kind=kind, **given(ttlMs=milliseconds(ttl)))
        return await AsyncTokens(self._link)._secret_of(made, ttl)

    async def set_role(self, name: str, role: Role) -> None:
        await self._link.call("member.setRole", name=name, role=role)

    async def remove(self, name: str) -> None:
        await self._link.call("member.remove", name=name)


class AsyncTeams:
    def __init__(self, link: AsyncLink) -> None:
        self._link = link

    async def list(self) -> Mapping[str, Sequence[str]]:
        """The members of each team that you may read."""
        return FrozenDict({team["name"]: team["members"] for team in (await self._link.call("team.list"))["teams"]})

    async def add(self, team: str, members: Sequence[str]) -> None:
        """The team is created if it is missing."""
        await self._link.call("team.add", team=team, members=members)

    async def remove(self, team: str, members: Sequence[str]) -> None:
        await self._link.call("team.remove", team=team, members=members)

    async def delete(self, team: str) -> None:
        await self._link.call("team.delete", team=team)


class AsyncTokens:
    def __init__(self, link: AsyncLink) -> None:
        self._link = link

    async def list(self, member: str | None = None) -> Sequence[TokenInfo]:
        return _parse_all(TokenInfo, (await self._link.call("token.list", **given(member=member)))["tokens"])

    async def create(self, member: str, *, ttl: float | None = None) -> str:
        """Only that member and the admin key may."""
        made = await self._link.call("token.create", member=member, **given(ttlMs=milliseconds(ttl)))
        return await self._secret_of(made, ttl)

    async def revoke(self, id: str) -> None:
        await self._link.call("token.revoke", id=id)

    async def _secret_of(self, made: Mapping[str, Any], ttl: float | None = None) -> str:
        """A token is shown once. If that answer was lost and a retry got this one, the token is replaced."""
        if made["token"] is not None:
            return cast(str, made["token"])
        await self.revoke(made["id"])
        return await self.create(made["member"], ttl=ttl)
