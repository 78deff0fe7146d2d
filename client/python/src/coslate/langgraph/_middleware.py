"""Tools and fresh context for LangChain's agents. Only this file needs the package `langchain`."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from .._adapter import AnyClient, afresh_context, checked, fresh_context, require
from ._agents import coslate_tools, with_context

require("CoslateMiddleware", "langchain", "1.0", "2")

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse  # noqa: E402


class CoslateMiddleware(AgentMiddleware):
    """Gives an agent the server's tools, and shows it the member's present context once in each call of its model.

    `only` picks tools by name, and `()` gives none. The other options are those of `client.context`.

        agent = create_agent(model, middleware=[CoslateMiddleware(me, only=["read", "edit"])])
    """

    def __init__(self, client: AnyClient, *, only: Sequence[str] | None = None, **view: Any) -> None:
        self.tools = coslate_tools(client, only)
        self._client = checked(client)
        self._view = view

    def wrap_model_call(self, request: ModelRequest, handler: Callable[[ModelRequest], ModelResponse]) -> ModelResponse:
        """Adds the context to the request alone, so no checkpoint holds it."""
        context = fresh_context(self._client, **self._view)
        return handler(request.override(messages=with_context(request.messages, context)))

    async def awrap_model_call(
        self, request: ModelRequest, handler: Callable[[ModelRequest], Awaitable[ModelResponse]]
    ) -> ModelResponse:
        """As `wrap_model_call`, without blocking the event loop."""
        context = await afresh_context(self._client, **self._view)
        return await handler(request.override(messages=with_context(request.messages, context)))
