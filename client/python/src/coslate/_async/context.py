"""A member's own conversation, inbox, presence, goals and observations."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

from .._wire import given, milliseconds
from ..records import Goal, GoalStatus, Message, Observation, _parse, _parse_all
from .link import AsyncLink


class AsyncConversation:
    """One thread of a member's exchange with its model, as Chat Completions messages in its private partition."""

    def __init__(self, link: AsyncLink, thread: str) -> None:
        self._link = link
        self.thread = thread

    async def get(self, *, last: int | None = None) -> Sequence[Mapping[str, Any]]:
        """`last` counts a tool call and its results as one, so they are never parted."""
        found = await self._link.call("conversation.get", thread=self.thread, **given(last=last))
        return cast(Sequence[Mapping[str, Any]], found["messages"])

    async def append(self, *messages: Mapping[str, Any]) -> None:
        if messages:
            await self._link.call("conversation.append", thread=self.thread, messages=messages)

    async def receive(self) -> Sequence[str]:
        """Appends the thread's unread messages, quoted under their senders, marks them as read and gives their ids."""
        return cast(Sequence[str], (await self._link.call("conversation.receive", thread=self.thread))["received"])

    async def clear(self) -> None:
        """Leaves the thread's inbox as it is."""
        await self.replace()

    async def replace(self, *messages: Mapping[str, Any]) -> None:
        """Puts other messages, such as a summary, in place of the whole thread, in one commit."""
        await self._link.call("conversation.replace", thread=self.thread, messages=messages)


class AsyncInbox:
    def __init__(self, link: AsyncLink) -> None:
        self._link = link

    async def get(
        self, *, unread: bool = False, thread: str | None = None, from_: str | None = None, reply_to: str | None = None
    ) -> Sequence[Message]:
        """Oldest first. It marks nothing as read."""
        filter = given(unread=unread or None, thread=thread, replyTo=reply_to, **{"from": from_})
        messages: list[Any] = []
        while True:
            after = messages[-1]["revision"] if messages else 0
            page = await self._link.call("inbox.list", **filter, after=after, limit=1000)
            messages += page["messages"]
            if not page["more"]:
                return _parse_all(Message, messages)

    async def mark_read(self, ids: Sequence[str] | None = None) -> int:
        """Marks some messages as read, or all, and gives their number."""
        return int((await self._link.call("inbox.markRead", **given(ids=ids)))["marked"])


class AsyncPresence:
    def __init__(self, link: AsyncLink) -> None:
        self._link = link

    async def get(self) -> Sequence[Mapping[str, Any]]:
        """Who is here, and what each is doing."""
        return cast(Sequence[Mapping[str, Any]], (await self._link.call("presence.list"))["members"])

    async def set(
        self, *, status: str | None = None, task: str | None = None, error: str | None = None, ttl: float = 60
    ) -> None:
        """Shows you as present for `ttl` seconds."""
        await self._link.call("presence.set", ttlMs=milliseconds(ttl), **given(status=status, task=task, error=error))


class AsyncGoals:
    """What a member is trying to do, each goal with its plan. Its prompts show them."""

    def __init__(self, link: AsyncLink) -> None:
        self._link = link

    async def get(self) -> Sequence[Goal]:
        return _parse_all(Goal, (await self._link.call("goal.list"))["goals"])

    async def add(self, text: str, *, steps: Sequence[str] = (), id: str | None = None) -> Goal:
        """An id that exists gives that goal unchanged, so an agent may add its goals at each start."""
        return _parse(Goal, (await self._link.call("goal.add", text=text, steps=steps, **given(id=id)))["goal"])

    async def plan(self, id: str, steps: Sequence[str]) -> Goal:
        """Replaces a goal's steps. A step whose text stays keeps its id and status."""
        return _parse(Goal, (await self._link.call("goal.plan", id=id, steps=steps))["goal"])

    async def set_status(self, id: str, status: GoalStatus, note: str | None = None) -> None:
        """Of a goal or a step. A note can hold the outcome, or why it failed."""
        await self._link.call("goal.setStatus", id=id, status=status, **given(note=note))

    async def remove(self, id: str) -> None:
        await self._link.call("goal.remove", id=id)


class AsyncObservations:
    """What a member has seen, such as a tool's output. Its prompts show them."""

    def __init__(self, link: AsyncLink) -> None:
        self._link = link

    async def get(self, *, last: int | None = None) -> Sequence[Observation]:
        """Oldest first."""
        return _parse_all(Observation, (await self._link.call("observation.list", **given(last=last)))["observations"])

    async def add(self, content: Any, *, source: str | None = None) -> None:
        await self._link.call("observation.add", content=content, **given(source=source))
