"""The server's own tools for models. Their names, schemas and behaviour are those that it serves over MCP."""

import asyncio
import copy
import json
from collections.abc import Awaitable, Mapping, Sequence
from typing import Any, TypeVar

from autogen_core import CancellationToken
from autogen_core.tools import BaseTool, ToolSchema
from pydantic import BaseModel

from .._async.client import AsyncClient
from ..errors import CoslateError, InvalidInputError, UnavailableError
from ._context import checked_client

T = TypeVar("T")
# The longest that a tool may wait for a change or a claim, with time to spare.
TOOL_SECONDS = 150


async def cancellable(work: Awaitable[T], token: CancellationToken | None) -> T:
    future = asyncio.ensure_future(work)
    if token:
        token.link_future(future)
    return await future


async def _request(client: AsyncClient, method: str, params: Mapping[str, Any]) -> Any:
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    answer = await client._link.transport.send("mcp", request, headers=client._link.guards(), timeout=TOOL_SECONDS)
    if "error" in answer:
        raise CoslateError(f"The server refused {method}: {answer['error']['message']}")
    return answer["result"]


class _Fields(BaseModel, extra="allow"):
    """The server checks a call's arguments, and makes its reply."""


class _ServerTool(BaseTool[_Fields, _Fields]):
    def __init__(self, client: AsyncClient, definition: Mapping[str, Any], turn: asyncio.Lock) -> None:
        super().__init__(_Fields, _Fields, definition["name"], definition["description"])
        self._client = client
        self._parameters = definition["inputSchema"]
        self._only_reads = definition["annotations"]["readOnlyHint"]
        self._turn = turn

    @property
    def schema(self) -> ToolSchema:
        return ToolSchema(name=self.name, description=self.description, parameters=copy.deepcopy(self._parameters))

    def return_value_as_string(self, value: Any) -> str:
        return json.dumps(value.model_dump(), ensure_ascii=False, separators=(",", ":"))

    async def run(self, args: _Fields, cancellation_token: CancellationToken) -> _Fields:
        call = {"name": self.name, "arguments": args.model_dump()}
        # AutoGen starts a turn's calls all at once. They take effect in the order in which the model made them.
        async with self._turn:
            try:
                result = await cancellable(_request(self._client, "tools/call", call), cancellation_token)
            except UnavailableError as error:
                unsure = "" if self._only_reads else ' The write may have been made: "read" before you repeat it.'
                raise UnavailableError(f"{error}{unsure}") from error
        if result.get("isError"):
            # AutoGen hands the message to the model, as a result that is marked as an error.
            fault = result.get("structuredContent", {}).get("error", {})
            raise CoslateError(result["content"][0]["text"], code=fault.get("code"), details=fault.get("details"))
        return _Fields.model_validate(result["structuredContent"])


async def coslate_tools(client: AsyncClient, only: Sequence[str] | None = None) -> list[BaseTool[Any, Any]]:
    """The tools that act as the client's member, for an agent's `tools`. `only` picks some by name."""
    definitions = (await _request(checked_client(client), "tools/list", {}))["tools"]
    names = [definition["name"] for definition in definitions]
    if unknown := [name for name in only or () if name not in names]:
        raise InvalidInputError(f"There is no tool {unknown[0]!r}. The tools are: {', '.join(names)}.")
    turn = asyncio.Lock()
    return [_ServerTool(client, one, turn) for one in definitions if only is None or one["name"] in only]
