"""The SDK's history as a thread of the member's conversation.

An item that is large, or that a partition cannot hold exactly, goes whole into a binary file. The thread gets a short
form, for search and for people. The TypeScript library keeps its items in the same way.
"""

import asyncio
import copy
import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from agents import SessionABC, SessionSettings, TResponseInputItem
from agents.memory.session_settings import coerce_session_settings, resolve_session_limit

from .._adapter import AnyClient, arun, checked
from .._async import files as async_files
from .._async.client import AsyncClient
from .._json import plain, well_formed
from .._sync import files as sync_files
from .._wire import given
from ..errors import NotJsonError

INLINE_LENGTH = 64_000
SHORT_LENGTH = 16_000
# How many large items are fetched at a time.
DOWNLOADS = 4


def _serialised(item: object) -> str:
    try:
        if not isinstance(item, Mapping):
            raise TypeError(f"it is a {type(item).__name__}, not a dict")
        return json.dumps(item, allow_nan=False, ensure_ascii=False, separators=(",", ":"))
    except (TypeError, ValueError, RecursionError) as cause:
        message = f"An item cannot be written as JSON, so none was stored: {cause}. Convert or remove that."
        raise NotJsonError(message) from cause


def _text_of(part: Any) -> str:
    fields = part if isinstance(part, dict) else {}
    return fields["text"] if isinstance(fields.get("text"), str) else f"({fields.get('type')})"


def _short_form(item: Mapping[str, Any]) -> dict[str, str]:
    short = {}
    for key, value in item.items():
        if key in ("content", "output") and isinstance(value, list | dict):
            value = "\n".join(map(_text_of, value if isinstance(value, list) else [value]))
        if isinstance(value, str):
            short[well_formed(key)] = well_formed(value[:SHORT_LENGTH])
    return short


class CoslateSession(SessionABC):
    """A `Session` in a member's private partition. Each change is one commit, and is on disk when its call returns.

    `session_id` names the thread of the member's conversation that holds it:
    `await Runner.run(agent, "Hello.", session=CoslateSession(me, "ticket-7"))`.
    """

    def __init__(
        self,
        client: AnyClient,
        session_id: str = "main",
        *,
        session_settings: SessionSettings | dict[str, Any] | None = None,
    ) -> None:
        self._client = checked(client)
        self._files = async_files if isinstance(client, AsyncClient) else sync_files
        self.session_id = session_id
        self.session_settings = coerce_session_settings(session_settings or SessionSettings())

    async def get_items(self, limit: int | None = None) -> list[TResponseInputItem]:
        """Copies of the items as they were added, oldest first. With `limit`, only that many from the end."""
        last = resolve_session_limit(limit, self.session_settings)
        if last is not None and last <= 0:
            return []
        items = list((await self._call("items", last=last))["items"])
        large = [at for at, item in enumerate(items) if "coslateFile" in item]
        for start in range(0, len(large), DOWNLOADS):
            some = large[start : start + DOWNLOADS]
            for at, item in zip(some, await asyncio.gather(*(self._unpack(items[at]) for at in some)), strict=True):
                items[at] = item
        return copy.deepcopy(items)

    async def add_items(self, items: list[TResponseInputItem]) -> None:
        """Appends all the items or none."""
        texts = [_serialised(item) for item in items]
        if texts:
            await self._call("record", items=[await self._pack(text) for text in texts])

    async def pop_item(self) -> TResponseInputItem | None:
        """Removes the last item and gives it. Callers that race each get another."""
        item = (await self._call("pop"))["item"]
        return None if item is None else await self._unpack(item)

    async def clear_session(self) -> None:
        """Removes all items."""
        await self._call("record", items=[], replaces="all")

    async def _pack(self, text: str) -> Any:
        item = json.loads(text)
        if len(text) <= INLINE_LENGTH and "coslateFile" not in item:
            with suppress(NotJsonError):
                return plain(item, "item")
        # Half a character becomes its JSON escape.
        content = text.encode("utf-8", "backslashreplace")
        hash = await arun(self._client, lambda me: self._files.stage(me._link, "private", content))
        return {**_short_form(item), "coslateFile": hash}

    async def _unpack(self, stored: Any) -> Any:
        if "coslateFile" not in stored:
            return copy.deepcopy(stored)
        query = {"hash": stored["coslateFile"]}
        return json.loads(await arun(self._client, lambda me: self._files.download(me._link, "private", query)))

    async def _call(self, verb: str, **options: Any) -> Any:
        input = given(thread=self.session_id, **options)
        return await arun(self._client, lambda me: me.call(f"conversation.{verb}", input))
