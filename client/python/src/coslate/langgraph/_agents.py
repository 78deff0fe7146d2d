"""Tools and fresh context for the nodes of a graph."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage, convert_to_messages
from langchain_core.runnables import Runnable, RunnableLambda
from langchain_core.tools import BaseTool, StructuredTool, ToolException

from .. import _adapter
from .._adapter import AnyClient, Reply, ServerTool


def _text(reply: Reply) -> str:
    if reply.error:
        raise ToolException(reply.text)
    return reply.text


def _tool(served: ServerTool) -> BaseTool:
    def call(**arguments: Any) -> str:
        return _text(served.call(arguments))

    async def acall(**arguments: Any) -> str:
        return _text(await served.acall(arguments))

    return StructuredTool(
        name=served.name,
        description=served.description,
        args_schema=served.parameters,
        func=call,
        coroutine=acall,
        handle_tool_error=True,
    )


def coslate_tools(client: AnyClient, only: Sequence[str] | None = None) -> list[BaseTool]:
    """The server's tools, acting as the client's member, for `bind_tools` and a `ToolNode`. `only` picks some by name.

    A refusal is a result for the model to read. A server that is down, or a revoked token, raises.
    """
    return [_tool(served) for served in _adapter.server_tools(client, only)]


def with_context(messages: Sequence[Any], context: str) -> list[Any]:
    """A copy with the context at the start of the last user message, since it quotes what others wrote."""
    shown: list[BaseMessage] = convert_to_messages([messages] if isinstance(messages, str) else messages)
    if not context:
        return shown
    for at in reversed(range(len(shown))):
        if isinstance(asked := shown[at], HumanMessage):
            text, own = f"{context}\n\n", asked.content
            content = text + own if isinstance(own, str) else [{"type": "text", "text": text}, *own]
            shown[at] = asked.model_copy(update={"content": content})
            return shown
    first = next((at for at, message in enumerate(shown) if not isinstance(message, SystemMessage)), len(shown))
    return [*shown[:first], HumanMessage(context), *shown[first:]]


def fresh_context(client: AnyClient, **view: Any) -> Runnable[Sequence[Any], list[BaseMessage]]:
    """A step that gives a copy of some messages with the member's context as it is now.

    Pipe it into the model, so that the copy stays out of the graph's state. The options are those of `client.context`.

        reply = (fresh_context(me) | model).invoke(state["messages"])
    """
    _adapter.checked(client)

    def show(messages: Sequence[Any]) -> list[BaseMessage]:
        return with_context(messages, _adapter.fresh_context(client, **view))

    async def ashow(messages: Sequence[Any]) -> list[BaseMessage]:
        return with_context(messages, await _adapter.afresh_context(client, **view))

    return RunnableLambda(show, ashow, name="fresh_context")
