"""An agent's model context, kept in its private partition."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

from autogen_core.model_context import ChatCompletionContext, ChatCompletionContextState
from autogen_core.models import LLMMessage

from .._adapter import afresh_context, checked
from .._async.client import AsyncClient
from .._async.transcript import AsyncTranscript
from ..errors import InvalidInputError
from ._messages import from_chat, in_order, to_chat

# The default of release 0.1.0, which programs size their budgets for.
PARTS = ("outline", "goals", "section", "state", "workflow", "observations")


def checked_client(client: AsyncClient) -> AsyncClient:
    if not isinstance(client, AsyncClient):
        raise InvalidInputError(f"AutoGen is asynchronous. Give it an AsyncClient, not {type(client).__name__}.")
    return cast(AsyncClient, checked(client))


class CoslateContext(ChatCompletionContext):
    """It holds nothing in memory, so a new one on the same member and thread goes on where the last one stopped.

    Each call of the model gets the conversation and one fresh view of the workspace, which is never stored. `state`,
    `section`, `parts` and `max_tokens` shape that view as in `AsyncClient.context`; `parts=()` leaves it out. `last`
    keeps the prompt to that many messages. With `inbox`, unread messages of the thread join the conversation.
    """

    def __init__(
        self,
        client: AsyncClient,
        thread: str = "main",
        *,
        state: Sequence[str] | None = None,
        section: str | None = None,
        parts: Sequence[str] = PARTS,
        max_tokens: int = 4000,
        last: int | None = None,
        inbox: bool = True,
    ) -> None:
        super().__init__()
        self._client = checked_client(client)
        self._conversation = self._client.conversation(thread)
        self._transcript = AsyncTranscript(self._client, thread)
        self._view: dict[str, Any] = {"state": state, "section": section, "parts": parts, "max_tokens": max_tokens}
        self._last = last
        self._inbox = inbox
        # What each CoslateMemory recalled for this turn.
        self._recalled: dict[str, str] = {}

    async def add_message(self, message: LLMMessage) -> None:
        """Appends a message to the stored conversation."""
        await self._transcript.append(*to_chat(message))

    async def get_messages(self) -> list[LLMMessage]:
        """The next prompt: the conversation, with a fresh view of the workspace and any recalled notes."""
        messages = await self._history()
        view = await afresh_context(self._client, **self._view)
        return in_order(messages, "\n\n".join(filter(None, [view, *self._recalled.values()])))

    async def clear(self) -> None:
        """Clears this thread's conversation. Other threads, unread messages and other members are untouched."""
        self._recalled.clear()
        await self._transcript.replace()

    async def save_state(self) -> Mapping[str, Any]:
        """The whole stored conversation, for `load_state`."""
        return ChatCompletionContextState(messages=from_chat(await self._transcript.get())).model_dump()

    async def load_state(self, state: Mapping[str, Any]) -> None:
        """Replaces the stored conversation, in one commit. Nothing needs loading to go on after a restart."""
        messages = ChatCompletionContextState.model_validate(state).messages
        await self._transcript.replace(*(chat for message in messages for chat in to_chat(message)))

    async def _history(self) -> list[LLMMessage]:
        if self._inbox:
            await self._conversation.receive()
        return from_chat(await self._transcript.get(last=self._last, compacted=True))
