"""The server's tools as the SDK's function tools. Each result says whose it is, so that others can be kept from it."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from agents import Agent, FunctionTool, Tool

from .._adapter import AnyClient, ServerTool, arun, server_tools

# The first field of each result.
MARK = "coslateMember"


async def name_of(client: AnyClient) -> str:
    """The workspace and the member, as a tool's result is marked with them."""
    return "/".join(await arun(client, lambda me: me._link.caller()))


def owner_of(result: object) -> str | None:
    """The member whose tool gave this result, if it is one of Coslate's."""
    found = re.match(rf'\{{"{MARK}":"([^"]+)"', result) if isinstance(result, str) else None
    return found[1] if found else None


@dataclass(frozen=True)
class _Invoke:
    client: AnyClient
    tool: ServerTool

    async def __call__(self, _context: Any, text: str) -> str:
        try:
            arguments = json.loads(text or "{}")
        except ValueError:
            arguments = None
        if isinstance(arguments, dict):
            answer = await self.tool.acall(arguments)
            reply = answer.data or {"error": {"message": answer.text}}
        else:
            reply = {"error": {"code": "invalid_input", "message": "The arguments must be a JSON object. Call again."}}
        marked = {MARK: await name_of(self.client), **reply}
        return json.dumps(marked, ensure_ascii=False, separators=(",", ":"))


def member_of(agent: Agent[Any]) -> AnyClient | None:
    """The member whose tools an agent has."""
    invokers = (tool.on_invoke_tool for tool in agent.tools if isinstance(tool, FunctionTool))
    return next((invoke.client for invoke in invokers if isinstance(invoke, _Invoke)), None)


def coslate_tools(client: AnyClient, only: Sequence[str] | None = None) -> list[Tool]:
    """The tools that MCP serves, acting as the client's member. A refusal is a result with `error`.

    `only` picks some by name: `Agent(name="Writer", tools=coslate_tools(me, only=["read", "edit"]))`.
    """
    return [
        FunctionTool(tool.name, tool.description, tool.parameters, _Invoke(client, tool), strict_json_schema=False)
        for tool in server_tools(client, only)
    ]
