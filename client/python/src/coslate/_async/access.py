"""Members, teams and tokens. The server checks the caller's role."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

from .._json import FrozenDict
from .._wire import given, milliseconds
from ..records import Member, MemberKind, Role, TokenInfo, _parse, _parse_all
from .link import _Linked


class AsyncMembers(_Linked):
    """The people and agents of a workspace. Only an owner or the admin key may change them."""

    async def list(self) -> Sequence[Member]:
        """Every member, with its role and kind."""
        return _parse_all(Member, (await self._call("member.list"))["members"])

    async def add(
        self,
        name: str,
        *,
        role: Role = "editor",
        kind: MemberKind = "agent",
        ttl: float | None = None,
        display_name: str | None = None,
    ) -> str:
        """Adds a member and gives its first token, which lasts `ttl` seconds, or else until it is revoked."""
        options = given(ttlMs=milliseconds(ttl), displayName=display_name)
        made = await self._call("member.add", name=name, role=role, kind=kind, **options)
        return await AsyncTokens(self._link)._secret_of(made, ttl)

    async def set_role(self, name: str, role: Role) -> None:
        """Changes a member's role, on its open connections too."""
        await self._call("member.setRole", name=name, role=role)

    async def set_display_name(self, name: str, display_name: str | None) -> None:
        """Sets what people see in place of a member's name. None takes it away."""
        await self._call("member.setDisplayName", name=name, displayName=display_name)

    async def remove(self, name: str) -> None:
        """Removes a member, with its tokens and its private partition."""
        await self._call("member.remove", name=name)

    async def enroll(
        self, subject: str, *, role: Role = "editor", kind: MemberKind = "human", display_name: str | None = None
    ) -> Member:
        """Adds the member that JWTs with this `sub` stand for, even a removed one. One that exists stays as it is."""
        shown = given(displayName=display_name)
        made = await self._call("member.enroll", subject=subject, role=role, kind=kind, **shown)
        return _parse(Member, made["member"])

    async def find(self, subject: str) -> Member | None:
        """The member that JWTs with this `sub` stand for. For owners and the admin key."""
        found = (await self._call("member.find", subject=subject))["member"]
        return None if found is None else _parse(Member, found)

    async def list_removed(self) -> Sequence[str]:
        """The names of the removed members whose JWTs cannot join again. For owners and the admin key."""
        return tuple((await self._call("member.listRemoved"))["names"])

    async def allow(self, name: str) -> None:
        """Lets a removed member join again with a JWT, in the role that the JWT names."""
        await self._call("member.allow", name=name)


class AsyncTeams(_Linked):
    """Groups of members. Each team has a partition that only its members may read."""

    async def list(self, *, all: bool = False) -> Mapping[str, Sequence[str]]:
        """The members of each team that you may read. With `all`, an owner also gets the teams that it is not in."""
        teams = (await self._call("team.list", **given(all=all or None)))["teams"]
        return FrozenDict({team["name"]: team["members"] for team in teams})

    async def add(self, team: str, members: Sequence[str]) -> None:
        """Adds members to a team, which is created if it is missing."""
        await self._call("team.add", team=team, members=members)

    async def remove(self, team: str, members: Sequence[str]) -> None:
        """Takes members out of a team. They can then no longer read its partition."""
        await self._call("team.remove", team=team, members=members)

    async def delete(self, team: str) -> None:
        """Deletes a team and its partition."""
        await self._call("team.delete", team=team)


class AsyncTokens(_Linked):
    """The secrets with which members sign in."""

    async def list(self, member: str | None = None) -> Sequence[TokenInfo]:
        """Tokens by id, without their secrets. An owner sees those of all members, and others their own."""
        return _parse_all(TokenInfo, (await self._call("token.list", **given(member=member)))["tokens"])

    async def create(self, member: str, *, ttl: float | None = None) -> str:
        """Gives a new token, which lasts `ttl` seconds if given. Only that member and the admin key may ask."""
        made = await self._call("token.create", member=member, **given(ttlMs=milliseconds(ttl)))
        return await self._secret_of(made, ttl)

    async def set_expiry(self, id: str, ttl: float | None) -> None:
        """Makes a token last `ttl` seconds from now, or with None until it is revoked. For owners and the admin key."""
        await self._call("token.setExpiry", id=id, ttlMs=milliseconds(ttl))

    async def revoke(self, id: str) -> None:
        """Ends the token with this id, which `list` shows, and closes its connections."""
        await self._call("token.revoke", id=id)

    async def _secret_of(self, made: Mapping[str, Any], ttl: float | None = None) -> str:
        """A token is shown once. If that answer was lost and a retry got this one, the token is replaced."""
        if made["token"] is not None:
            return cast(str, made["token"])
        await self.revoke(made["id"])
        return await self.create(made["member"], ttl=ttl)
