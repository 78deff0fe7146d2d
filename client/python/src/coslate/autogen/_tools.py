"""The server's own tools for models. Their names, schemas and behaviour are those that it serves over MCP."""

import asyncio
import json
from collections.abc import Awaitable, Sequence
from typing import Any, TypeVar, cast

from autogen_core import CancellationToken
from autogen_core.tools import BaseTool, ParametersSchema, ToolSchema
from pydantic import BaseModel

from .._adapter import ServerTool, aserver_tools
from .._async.client import AsyncClient
from ._context import checked_client

T = TypeVar("T")


async def cancellable(work: Awaitable[T], token: CancellationToken | None) -> T:
    future = asyncio.ensure_future(work)
    if token:
        token.link_future(future)
    return await future


class _Fields(BaseModel, extra="allow"):
    """The server checks a call's arguments, and makes its reply."""


class _Tool(BaseTool[_Fields, _Fields]):
    def __init__(self, tool: ServerTool) -> None:
        super().__init__(_Fields, _Fields, tool.name, tool.description)
        self._tool = tool

    @property
    def schema(self) -> ToolSchema:
        parameters = cast(ParametersSchema, self._tool.parameters)
        return ToolSchema(name=self.name, description=self.description, parameters=parameters)

    def return_value_as_string(self, value: Any) -> str:
        return json.dumps(value.model_dump(), ensure_ascii=False, separators=(",", ":"))

    async def run(self, args: _Fields, cancellation_token: CancellationToken) -> _Fields:
        reply = await cancellable(self._tool.acall(args.model_dump()), cancellation_token)
        if reply.error:
            # AutoGen hands the message to the model, as a result that is marked as an error.
            raise reply.error
        return _Fields.model_validate(reply.data)


async def coslate_tools(client: AsyncClient, only: Sequence[str] | None = None) -> list[BaseTool[Any, Any]]:
    """The tools that act as the client's member, for an agent's `tools`. `only` picks some by name."""
    return [_Tool(tool) for tool in await aserver_tools(checked_client(client), only)]
