"""An assistant whose tool calls stay its own."""

from collections.abc import AsyncGenerator, Sequence
from typing import Any

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.base import Response
from autogen_agentchat.messages import (
    BaseAgentEvent,
    BaseChatMessage,
    HandoffMessage,
    TextMessage,
    ToolCallSummaryMessage,
)
from autogen_core import CancellationToken
from autogen_core.models import ChatCompletionClient

from .._async.client import AsyncClient
from .._async.transcript import check_speaker
from ._context import CoslateContext


def _public(message: BaseChatMessage) -> BaseChatMessage:
    """A team hands an agent's final message to all the others, and these two kinds carry its tool results."""
    if isinstance(message, ToolCallSummaryMessage):
        used = ", ".join(dict.fromkeys(call.name for call in message.tool_calls))
        fields = message.model_dump(include={"id", "source", "models_usage", "metadata", "created_at"})
        return TextMessage(content=f"I used these tools: {used}.", **fields)
    if isinstance(message, HandoffMessage):
        return message.model_copy(update={"context": []})
    return message


class CoslateAgent(AssistantAgent):
    """An `AssistantAgent` on a `CoslateContext`, which shows its team only what its model says aloud.

    It takes `AssistantAgent`'s options. After using tools it answers in its own words, unless you pass
    `reflect_on_tool_use=False`: then the team hears only which tools it used.
    """

    def __init__(
        self,
        name: str,
        model_client: ChatCompletionClient,
        client: AsyncClient,
        *,
        thread: str = "main",
        **options: Any,
    ) -> None:
        defaults = {"model_context": CoslateContext(client, thread), "reflect_on_tool_use": True}
        super().__init__(name, model_client, **{**defaults, **options})
        # A context of the caller's own may be shared on purpose.
        self._unchecked = None if "model_context" in options else client.conversation(thread)

    async def on_messages_stream(
        self, messages: Sequence[BaseChatMessage], cancellation_token: CancellationToken
    ) -> AsyncGenerator[BaseAgentEvent | BaseChatMessage | Response, None]:
        """As `AssistantAgent`'s, but its final message carries no tool results."""
        if self._unchecked:
            advice = " To take this one over, pass model_context=CoslateContext(client, thread)."
            check_speaker(self.name, self._unchecked.thread, await self._unchecked.get(), advice)
            self._unchecked = None
        async for item in super().on_messages_stream(messages, cancellation_token):
            if isinstance(item, Response):
                yield Response(chat_message=_public(item.chat_message), inner_messages=item.inner_messages)
            else:
                yield item
