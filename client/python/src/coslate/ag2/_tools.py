"""The server's tools. The agent runs them within its turn, so they need no executor and no other agent sees them."""

from collections.abc import Callable, Sequence
from typing import Any

from autogen import ConversableAgent

from .._adapter import ServerTool
from ._messages import Message, name_of


def _function(tool: ServerTool) -> Callable[..., str]:
    return lambda **arguments: tool.call(arguments).text


class OwnTools:
    def __init__(self, agent: Any, tools: Sequence[ServerTool]) -> None:
        self._agent = agent
        # A configuration that was taken from an attached agent offers ours already.
        taken = {one.get("name"): one.get("description") for one in self._offered()}
        self._tools = {tool.name: tool for tool in tools if taken.get(tool.name, tool.description) == tool.description}
        functions = {name: _function(tool) for name, tool in self._tools.items()}
        # The framework's own executor sends its events and applies the agent's safeguards.
        self._executor = ConversableAgent(agent.name, llm_config=False, function_map=functions)
        self._executor.hook_lists = agent.hook_lists

    def offer(self) -> None:
        """`update_tool_signature` would make a new model client for each tool, and drop any that was registered."""
        offered = {one.get("name") for one in self._offered()}
        signatures = [
            {"type": "function", "function": {"name": name, "description": t.description, "parameters": t.parameters}}
            for name, t in self._tools.items()
            if name not in offered
        ]
        if signatures:
            for config in (self._agent.llm_config, *self._agent.client._config_list):
                config["tools"] = [*(config.get("tools") or ()), *signatures]

    def _offered(self) -> list[Message]:
        config = self._agent.llm_config or {}
        return [*(tool.get("function", {}) for tool in config.get("tools") or ()), *(config.get("functions") or ())]

    def has(self, call: Message) -> bool:
        """A tool that the program registers later under the same name takes the place of ours."""
        tool = self._tools.get(name_of(call))
        return bool(tool) and any(tool and one.get("description") == tool.description for one in self._offered())

    def run(self, calls: list[Message]) -> Message:
        """Runs them in order, and gives their results as one message."""
        # Some models send no text at all for a call without arguments, which the framework would refuse.
        calls = [
            {**call, "function": {**call["function"], "arguments": call["function"].get("arguments") or "{}"}}
            for call in calls
        ]
        return self._executor.generate_tool_calls_reply([{"tool_calls": calls}])[1] or {}
