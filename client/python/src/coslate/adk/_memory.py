"""ADK's long-term memory as notes in the user's workspace."""

import json
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timezone
from typing import Any

from google.adk.events import Event
from google.adk.memory import BaseMemoryService
from google.adk.memory.base_memory_service import SearchMemoryResponse
from google.adk.memory.memory_entry import MemoryEntry
from google.adk.sessions import Session
from google.genai import types

from .._json import well_formed
from .._names import fingerprint
from .._sync.admin import Admin
from .._wire import given
from ..errors import InvalidInputError
from ._workspaces import Workspaces, user_workspace

# Stands for the session of memories that come from none.
NO_SESSION = "-"


def _text_of(content: types.Content | None) -> str:
    """A model's thoughts are left out."""
    parts = (content and content.parts) or ()
    return well_formed("\n".join(part.text for part in parts if part.text and not part.thought))


def _entry_of(hit: Mapping[str, Any]) -> MemoryEntry:
    """A note that a person or another agent kept is a memory too."""
    spoken = {"author": hit["author"], "timestamp": hit.get("time")}
    with suppress(ValueError, TypeError, KeyError, AttributeError):
        source = json.loads(hit["source"])
        spoken = {"author": source.get("author"), "role": source.get("role"), "timestamp": source["timestamp"] + 0}
    stamp = None
    with suppress(ValueError, TypeError, OverflowError):
        stamp = datetime.fromtimestamp(spoken["timestamp"] / 1000, timezone.utc).isoformat(timespec="milliseconds")
    content = types.Content(role=spoken.get("role") or "user", parts=[types.Part(text=hit["text"])])
    return MemoryEntry(id=hit["id"], content=content, author=spoken["author"], timestamp=stamp)


class CoslateMemoryService(BaseMemoryService):
    """Keeps what was said as notes, and searches them with `recall`, which gives at most `limit`.

    `url` and `admin_key` default to `COSLATE_URL` and `COSLATE_ADMIN_KEY`.
    """

    def __init__(
        self,
        url: str | None = None,
        admin_key: str | None = None,
        *,
        limit: int = 10,
        timeout: float = 30,
        retry_for: float = 10,
    ) -> None:
        self._workspaces = Workspaces(Admin(url, admin_key, timeout=timeout, retry_for=retry_for))
        self._limit = limit

    async def add_session_to_memory(self, session: Session) -> None:
        """A session may be added again as it grows."""
        await self.add_events_to_memory(
            app_name=session.app_name, user_id=session.user_id, events=session.events, session_id=session.id
        )

    async def add_events_to_memory(
        self,
        *,
        app_name: str,
        user_id: str,
        events: Sequence[Event],
        session_id: str | None = None,
        custom_metadata: Mapping[str, object] | None = None,
    ) -> None:
        """Keeps the text of these events, without a model's thoughts. `custom_metadata` is not kept."""
        spoken = [
            given(
                id=event.id, author=event.author, role=event.content.role, timestamp=event.timestamp * 1000, text=text
            )
            for event in events
            if event.content and (text := _text_of(event.content))
        ]
        name, id = user_workspace(app_name, user_id), session_id or NO_SESSION
        await self._workspaces.run(self._workspaces.made, name, "session.remember", id=id, events=spoken)

    async def add_memory(
        self,
        *,
        app_name: str,
        user_id: str,
        memories: Sequence[MemoryEntry],
        custom_metadata: Mapping[str, object] | None = None,
    ) -> None:
        """One with the id of a stored memory replaces it."""
        steps = []
        for memory in memories:
            if not (text := _text_of(memory.content)).strip():
                raise InvalidInputError("A memory needs some text, since only text can be recalled.")
            source = given(author=memory.author, role=memory.content.role, timestamp=time.time() * 1000)
            note = {"id": memory.id or f"adk/{fingerprint(text)}", "text": text, "source": json.dumps(source)}
            steps.append({"operation": "memory.remember", "input": {"partition": "shared", **note}})
        name = user_workspace(app_name, user_id)
        if steps:
            await self._workspaces.run(self._workspaces.made, name, "workspace.batch", steps=steps)

    async def search_memory(self, *, app_name: str, user_id: str, query: str) -> SearchMemoryResponse:
        """The user's memories in this app that best match the query."""
        name = user_workspace(app_name, user_id)
        # The admin key could read members' private notes too.
        input = {"query": well_formed(query), "limit": self._limit, "partitions": ["shared"]}
        found = await self._workspaces.run(self._workspaces.if_there, name, "memory.recall", **input)
        return SearchMemoryResponse(memories=[_entry_of(hit) for hit in found.get("results", ())])

    async def delete_memory(self, *, app_name: str, user_id: str, memory_id: str | None = None) -> None:
        """Deletes one memory, by the id that `search_memory` gave."""
        if not memory_id:
            raise InvalidInputError("Give the id of the memory to delete, as search_memory gave it.")
        name, input = user_workspace(app_name, user_id), {"partition": "shared", "id": memory_id}
        await self._workspaces.run(self._workspaces.if_there, name, "memory.forget", **input)

    async def close(self) -> None:
        """Closes its connections."""
        self._workspaces.admin.close()
