"""A member's own conversation, inbox, presence, goals and observations."""

import json
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

from .._json import plain
from .._tasks import Eventually, resolve
from .._wire import given, milliseconds
from ..errors import InvalidInputError
from ..records import Goal, GoalStatus, Message, Observation, _parse, _parse_all
from .link import POLL_SECONDS, PRIVATE, AsyncLink, _Linked


class AsyncConversation:
    """One thread of a member's exchange with its model, in its private partition."""

    def __init__(self, link: AsyncLink, thread: str) -> None:
        self._link = link
        self.thread = thread
        # The revision of the last `get` or `append`.
        self._read_at: int | None = None

    async def get(self, *, last: int | None = None, compacted: bool = False) -> Sequence[Mapping[str, Any]]:
        """Its messages, or the `last` few. A tool call and its results count as one, so they are never parted.

        With `compacted`, the summary that `compact` stored comes first, in place of the turns that it stands for.
        """
        which = given(last=last, compacted=compacted or None)
        found = await self._link.call("conversation.get", thread=self.thread, **which)
        self._read_at = found["revision"]
        return cast(Sequence[Mapping[str, Any]], found["messages"])

    async def pending(self) -> Sequence[Mapping[str, Any]]:
        """The tool calls that have no result yet, such as those that a crash interrupted, as in Chat Completions."""
        found = await self._link.call("conversation.get", thread=self.thread, last=1)
        return cast(Sequence[Mapping[str, Any]], found["pending"])

    async def append(self, *messages: Mapping[str, Any]) -> None:
        """Adds messages of Chat Completions, OpenAI Responses or Anthropic at the end, in one commit."""
        if messages:
            done = await self._link.call("conversation.append", thread=self.thread, messages=messages)
            self._read_at = done["revision"]

    async def record_tool(self, name: str, input: Any, result: Any, *, id: str | None = None) -> str:
        """Appends a call of a tool with its result, as Chat Completions messages, and gives the call's id."""
        id = id or uuid.uuid4().hex[:9]
        function = {"name": name, "arguments": json.dumps(plain(input, "input"), ensure_ascii=False)}
        content = result if isinstance(result, str) else json.dumps(plain(result, "result"), ensure_ascii=False)
        await self.append(
            {
                "role": "assistant",
                "content": None,
                "tool_calls": [{"id": id, "type": "function", "function": function}],
            },
            {"role": "tool", "tool_call_id": id, "content": content},
        )
        return id

    async def compact(
        self, summarise: Callable[[Sequence[Mapping[str, Any]]], Eventually[str]], *, keep: int | None = None
    ) -> int:
        """Puts a summary in place of the older turns in prompts, and gives their number. They stay searchable.

        `summarise` gets those turns, after the summary so far if there is one, and is not called if there are none.
        The last `keep` turns (4 by default) stay as they are, and so does any that is appended meanwhile.
        """
        if not callable(summarise):
            raise InvalidInputError("compact takes a function that gives the summary of some messages.")
        older = await self._link.call("conversation.older", thread=self.thread, **given(keep=keep))
        if not older["turns"]:
            return 0
        summary = await resolve(summarise(older["messages"]))
        if not isinstance(summary, str) or not summary.strip():
            raise InvalidInputError("Nothing was compacted: summarise must give the summary, as some text.")
        await self._link.call("conversation.compact", thread=self.thread, summary=summary, covers=older["covers"])
        return int(older["turns"])

    async def receive(self) -> Sequence[str]:
        """Appends the thread's unread messages, quoted under their senders, marks them as read and gives their ids."""
        return cast(Sequence[str], (await self._link.call("conversation.receive", thread=self.thread))["received"])

    async def clear(self) -> None:
        """Deletes the thread's messages. Those that members sent to your inbox in this thread stay."""
        self._read_at = None
        await self.replace()

    async def replace(self, *messages: Mapping[str, Any]) -> None:
        """Puts other messages in place of the thread, in one commit.

        Turns that came after this object's last `get` or `append` stay, and follow them. With neither, all go.
        """
        await self._link.call(
            "conversation.replace", thread=self.thread, messages=messages, **given(since=self._read_at)
        )
        self._read_at = None


class AsyncInbox(_Linked):
    """The messages that were sent to you, to your teams or to everyone."""

    async def get(
        self,
        *,
        unread: bool = False,
        thread: str | None = None,
        from_: str | None = None,
        reply_to: str | None = None,
        sent: bool = False,
    ) -> Sequence[Message]:
        """The messages that fit every condition, oldest first. `sent` adds your own. It marks nothing as read."""
        filter = given(unread=unread or None, sent=sent or None, thread=thread, replyTo=reply_to, **{"from": from_})
        messages: list[Any] = []
        while True:
            after = messages[-1]["revision"] if messages else 0
            page = await self._call("inbox.list", **filter, after=after, limit=1000)
            messages += page["messages"]
            if not page["more"]:
                return _parse_all(Message, messages)

    async def next(
        self,
        *,
        thread: str | None = None,
        from_: str | None = None,
        reply_to: str | None = None,
        timeout: float | None = None,
    ) -> Message | None:
        """Waits for the oldest unread message that fits, and marks it as read. Gives None if the time runs out."""
        deadline = float("inf") if timeout is None else time.monotonic() + timeout
        filter = given(thread=thread, replyTo=reply_to, **{"from": from_})
        while True:
            page = await self._call("inbox.list", **filter, unread=True, limit=1)
            if page["messages"]:
                # Another call may have taken it meanwhile.
                if await self.mark_read([page["messages"][0]["id"]]):
                    return _parse(Message, {**page["messages"][0], "read": True})
            elif (left := deadline - time.monotonic()) > 0:
                poll = milliseconds(min(POLL_SECONDS, left))
                await self._call("workspace.wait", since=page["revision"], timeoutMs=poll)
            else:
                return None

    async def mark_read(self, ids: Sequence[str] | None = None) -> int:
        """Marks some messages as read, or all, and gives their number."""
        return int((await self._call("inbox.markRead", **given(ids=ids)))["marked"])

    async def delete(
        self,
        ids: Sequence[str] | None = None,
        *,
        read: bool | None = None,
        thread: str | None = None,
        from_: str | None = None,
        before: int | None = None,
        all: bool = False,
    ) -> int:
        """Deletes your copies of the messages that fit every condition, and gives their number.

        `before` is a revision. A message to a team or to everyone is only hidden from you.
        """
        which = given(ids=ids, read=read, thread=thread, before=before, all=all or None, **{"from": from_})
        return int((await self._call("inbox.delete", **which))["deleted"])


class AsyncPresence(_Linked):
    """Who is in the workspace now. Presence is not stored, and has no history."""

    async def get(self) -> Sequence[Mapping[str, Any]]:
        """Who is here, and what each is doing."""
        return cast(Sequence[Mapping[str, Any]], (await self._call("presence.list"))["members"])

    async def set(
        self, *, status: str | None = None, task: str | None = None, error: str | None = None, ttl: float = 60
    ) -> None:
        """Shows you as present for `ttl` seconds."""
        await self._call("presence.set", ttlMs=milliseconds(ttl), **given(status=status, task=task, error=error))


class AsyncGoals(_Linked):
    """What a member is trying to do, each goal with its plan. Its prompts show them."""

    async def get(self) -> Sequence[Goal]:
        """Your goals, each with its steps."""
        return _parse_all(Goal, (await self._call("goal.list"))["goals"])

    async def add(self, text: str, *, steps: Sequence[str] = (), id: str | None = None) -> Goal:
        """Adds a goal. An id that exists gives that goal unchanged, so an agent may add its goals at each start."""
        return _parse(Goal, (await self._call("goal.add", text=text, steps=steps, **given(id=id)))["goal"])

    async def plan(self, id: str, steps: Sequence[str]) -> Goal:
        """Replaces a goal's steps. A step whose text stays keeps its id and status."""
        return _parse(Goal, (await self._call("goal.plan", id=id, steps=steps))["goal"])

    async def set_status(self, id: str, status: GoalStatus, note: str | None = None) -> None:
        """Sets the status of a goal or a step. A note can hold the outcome, or why it failed."""
        await self._call("goal.setStatus", id=id, status=status, **given(note=note))

    async def remove(self, id: str) -> None:
        """Removes a goal with its steps."""
        await self._call("goal.remove", id=id)


class AsyncObservations(_Linked):
    """What a member has seen, such as a tool's output. Its prompts show them."""

    async def get(self, *, last: int | None = None) -> Sequence[Observation]:
        """Your observations, or the `last` few, oldest first."""
        return _parse_all(Observation, (await self._call("observation.list", **given(last=last)))["observations"])

    async def add(self, content: Any, *, source: str | None = None) -> None:
        """Keeps any JSON value. `source` says where it came from, such as a tool's name."""
        await self._call("observation.add", content=content, **given(source=source))

    async def clear(self) -> None:
        """Removes them all."""
        await self._call("list.clear", partition=PRIVATE, name="context/observations")
