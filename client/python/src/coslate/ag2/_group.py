"""Keeps an agent's tool calls and results out of the other prompts of its group chat.

The manager still hands every message to every agent, since one of them must run the tool. So each prompt is filtered,
and the program that runs the chat still sees all of it.
"""

from collections.abc import Callable, Sequence
from typing import Any

from autogen import ConversableAgent, GroupChat, GroupChatManager

from ._messages import Message, aloud, calls_of, results_of, spoken


def without_tools(messages: Sequence[Message], hidden: Callable[[str], bool]) -> list[Message]:
    """Leaves only the names of the tools that `hidden` speakers called."""
    shown: list[Message] = []
    hiding = False
    for message in messages:
        # Speaker selection sets a last message's calls to None.
        if "tool_calls" in message or "function_call" in message:
            hiding = "name" in message and hidden(message["name"])
            said = aloud(message)
        elif results_of(message):
            said = spoken(message)
        else:
            shown.append(message)
            continue
        if not hiding:
            shown.append(message)
        elif said:
            shown.append({"role": "user", "name": message.get("name", "user"), "content": said})
    return shown


class _Filter:
    """A hook for one agent's prompts."""

    def __init__(self, reader: str) -> None:
        self.reader = reader
        self.private: set[str] = set()

    def __call__(self, messages: list[Message]) -> list[Message]:
        # A last call is there to be run, which the framework does before it asks a model.
        end = len(messages) - bool(messages and calls_of(messages[-1]))
        return [
            *without_tools(messages[:end], lambda name: name != self.reader and name in self.private),
            *messages[end:],
        ]


def _filter_of(agent: ConversableAgent) -> _Filter:
    hooks = agent.hook_lists["process_all_messages_before_reply"]
    found = next((hook for hook in hooks if isinstance(hook, _Filter)), None)
    if not found:
        # It comes first, since a hook that shortens the history could part a result from its call.
        hooks.insert(0, found := _Filter(agent.name))
    return found


class _Selection:
    """Stands in for a group's `select_speaker_transform_messages`, which it applies after the filter."""

    def __init__(self, private: set[str], others: Any) -> None:
        self.private = private
        self._others = others

    def add_to_agent(self, selector: ConversableAgent) -> None:
        selector.register_hook("process_all_messages_before_reply", self.filtered)
        if self._others:
            self._others.add_to_agent(selector)

    def filtered(self, messages: list[Message]) -> list[Message]:
        return without_tools(messages, self.private.__contains__)


def keep_private(manager: GroupChatManager, name: str) -> None:
    """From now on, no other prompt of this group shows the tool calls of the agent with this name."""
    # The manager runs its chats on copies of the group.
    copies = [entry["config"] for entry in manager._reply_func_list if isinstance(entry["config"], GroupChat)]
    groups: list[Any] = [manager.groupchat, *copies]
    selection = groups[0]._speaker_selection_transforms
    if not isinstance(selection, _Selection):
        selection = _Selection(set(), selection)
    selection.private.add(name)
    for group in groups:
        group._speaker_selection_transforms = selection
    vars(manager)["chat_messages_for_summary"] = lambda _agent: selection.filtered(manager.groupchat.messages)
    for agent in manager.groupchat.agents:
        if isinstance(agent, ConversableAgent):
            _filter_of(agent).private.add(name)
