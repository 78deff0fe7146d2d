"""Joins an agent to a member, by wrapping the methods through which it speaks, hears and replies."""

import asyncio
import functools
import inspect
from collections.abc import Callable, Container, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

from autogen import ConversableAgent, GroupChatManager
from autogen.agentchat.contrib.multimodal_conversable_agent import MultimodalConversableAgent

from .._adapter import PARTS, AnyClient, checked, fresh_context, run, server_tools
from ..errors import InvalidInputError
from ._group import keep_private, without_tools
from ._memory import Memory
from ._messages import Message, aloud, as_message, calls_of
from ._tools import OwnTools

A = TypeVar("A", bound=ConversableAgent)
ATTRIBUTE = "_coslate"
WRAPPED = (
    "send",
    "a_send",
    "receive",
    "a_receive",
    "generate_reply",
    "a_generate_reply",
    "process_all_messages_before_reply",
)
# The framework's reply functions that run a chat's code or hand it to other agents. They get no memory and no view.
CHAT_ONLY = ("generate_code_execution_reply", "_generate_code_execution_reply_using_executor", "wrapped_reply_func")
ASKS_A_PERSON = (
    ConversableAgent.check_termination_and_human_reply,
    ConversableAgent.a_check_termination_and_human_reply,
)


@dataclass
class _Turn:
    """One reply, which may take several calls of the model."""

    attachment: "_Attachment"
    partner: str | None
    chat: list[Message]
    """The messages that the framework would have replied to."""
    instructions: list[Message] = field(default_factory=list)
    prompt: list[Message] = field(default_factory=list)
    view: str = ""
    rounds: int = 0
    reply: Any = None


_turn: ContextVar[_Turn | None] = ContextVar("coslate_turn", default=None)


class _Attachment:
    def __init__(
        self, agent: Any, seat: object, memory: Memory, tools: OwnTools, view: Callable[[], str], max_tool_rounds: int
    ) -> None:
        self._agent = agent
        self._seat = seat
        self._memory = memory
        self._tools = tools
        self._view = view
        self._max_tool_rounds = max_tool_rounds
        # For each partner, the reply that is stored and has yet to be sent.
        self._unsent: dict[str | None, Any] = {}
        self._chat_only: list[Any] = []
        self._stock = {name: getattr(agent, name) for name in WRAPPED}

    def install(self) -> None:
        self._tools.offer()
        if type(self._agent).generate_oai_reply is MultimodalConversableAgent.generate_oai_reply:
            # Its own takes neither images as URLs, which is how they are remembered, nor the results of tools.
            plain = ConversableAgent.generate_oai_reply
            self._agent.replace_reply_func(MultimodalConversableAgent.generate_oai_reply, plain)
            self._agent.generate_oai_reply = functools.partial(plain, self._agent)
        vars(self._agent).update({ATTRIBUTE: self}, **{name: getattr(self, name) for name in WRAPPED})

    def send(self, message: Any, recipient: Any, request_reply: bool | None = None, silent: Any = False) -> None:
        self._note(message, recipient, request_reply, own=True)
        self._stock["send"](message, recipient, request_reply, silent)

    async def a_send(
        self, message: Any, recipient: Any, request_reply: bool | None = None, silent: Any = False
    ) -> None:
        await asyncio.to_thread(self._note, message, recipient, request_reply, own=True)
        await self._stock["a_send"](message, recipient, request_reply, silent)

    def receive(self, message: Any, sender: Any, request_reply: bool | None = None, silent: Any = False) -> None:
        self._note(message, sender, request_reply, own=False)
        self._stock["receive"](message, sender, request_reply, silent)

    async def a_receive(
        self, message: Any, sender: Any, request_reply: bool | None = None, silent: Any = False
    ) -> None:
        await asyncio.to_thread(self._note, message, sender, request_reply, own=False)
        await self._stock["a_receive"](message, sender, request_reply, silent)

    def generate_reply(self, messages: Any = None, sender: Any = None, exclude: Container[Any] = ()) -> Any:
        turn = self._begin(messages, sender)
        outer = _turn.set(turn)
        try:
            while self._goes_on(turn, self._stock["generate_reply"](turn.prompt, sender, self._skipped(turn, exclude))):
                pass
        finally:
            _turn.reset(outer)
        return turn.reply

    async def a_generate_reply(self, messages: Any = None, sender: Any = None, exclude: Container[Any] = ()) -> Any:
        turn = await asyncio.to_thread(self._begin, messages, sender)
        outer = _turn.set(turn)
        try:
            while True:
                reply = await self._stock["a_generate_reply"](turn.prompt, sender, self._skipped(turn, exclude))
                if not await asyncio.to_thread(self._goes_on, turn, reply):
                    return turn.reply
        finally:
            _turn.reset(outer)

    def process_all_messages_before_reply(self, messages: Any) -> Any:
        """Adds the view after the program's hooks, so that none cuts it.

        It goes just before the latest question, so that providers can cache what comes before it.
        """
        messages = self._stock["process_all_messages_before_reply"](messages)
        turn = _turn.get()
        if not turn or turn.attachment is not self or not turn.view:
            return messages
        at = max((at for at, message in enumerate(messages) if message.get("role", "user") == "user"), default=0)
        return [*messages[:at], {"role": "user", "name": "coslate", "content": turn.view}, *messages[at:]]

    def _note(self, message: Any, partner: Any, request_reply: bool | None, *, own: bool) -> None:
        replayed = False
        if isinstance(partner, GroupChatManager):
            self._join(partner)
            # A manager logs a message and then passes it on. Only `resume` passes on those that it has not logged.
            logged = partner.groupchat.messages[-1:] == [message] and not own
            replayed = request_reply is False and isinstance(message, dict) and "name" in message and not logged
        for to in (partner.name, None):
            if own and to in self._unsent and self._unsent.pop(to) is message:
                return
        add = self._memory.add_replayed if replayed else self._memory.add
        # A multimodal agent turns <img> tags into images here.
        add(self._agent._message_to_dict(message), partner.name, own=own)

    def _join(self, manager: GroupChatManager) -> None:
        for other in manager.groupchat.agents:
            theirs = getattr(other, ATTRIBUTE, None)
            if theirs and theirs is not self and theirs._seat == self._seat:
                raise InvalidInputError(
                    f"The agents {self._agent.name!r} and {other.name!r} would share one conversation. "
                    "Give each agent a token of its own, or another thread."
                )
        keep_private(manager, self._agent.name)

    def _begin(self, messages: list[Message] | None, sender: Any) -> _Turn:
        if messages is None and sender is None:
            raise InvalidInputError("Give generate_reply some messages, or a sender.")
        kept = self._agent.chat_messages.get(sender, [])
        turn = _Turn(self, getattr(sender, "name", None), kept if messages is None else messages)
        if turn.chat is not kept:
            # The program's system messages are for this reply, and may be others in the next.
            turn.instructions = [one for one in turn.chat if one.get("role") == "system"]
            said = [one for one in turn.chat if one.get("role") != "system"]
            self._memory.add_history(said, turn.partner, ends_anew=True)
        self._confine_reply_functions()
        latest = turn.chat[-1] if turn.chat else None
        if latest and calls_of(latest):
            # The agent is asked to run a tool, and no model is called.
            turn.prompt = turn.chat
        else:
            self._prepare(turn, latest)
        return turn

    def _prepare(self, turn: _Turn, latest: Message | None) -> None:
        turn.prompt = [*turn.instructions, *self._memory.recall(latest, turn.partner)]
        turn.view = self._view()

    def _goes_on(self, turn: _Turn, reply: Any) -> bool:
        """Stores a reply. If it calls only Coslate's tools, this runs them, and the model must be asked again."""
        calls = calls_of(reply) if isinstance(reply, dict) else []
        if ours := [call for call in calls if self._tools.has(call)]:
            others = [call for call in calls if call not in ours]
            called = {**reply, "tool_calls": ours, **({"content": None} if others else {})}
            self._memory.add(called, turn.partner, own=True)
            self._memory.add(self._tools.run(ours), turn.partner, own=False)
            turn.rounds += 1
            if not others and turn.rounds < self._max_tool_rounds:
                self._prepare(turn, None)
                return True
            reply = {**reply, "tool_calls": others} if others else aloud(called)
        if reply is not None:
            self._memory.add(as_message(reply), turn.partner, own=True)
        turn.reply = self._unsent[turn.partner] = reply
        return False

    def _skipped(self, turn: _Turn, exclude: Container[Any]) -> list[Any]:
        """After the agent's own tools, it is still the same turn: nobody is asked again, and no code runs twice."""
        done = [*ASKS_A_PERSON, *self._chat_only] if turn.rounds else []
        functions = [entry["reply_func"] for entry in self._agent._reply_func_list]
        return [one for one in functions if one in done or one in exclude or inspect.unwrap(one) in exclude]

    def _confine_reply_functions(self) -> None:
        for entry in self._agent._reply_func_list:
            # A nested chat's function takes the name of the one that it wraps, but its code keeps its own.
            code = getattr(entry["reply_func"], "__code__", None)
            if code and code.co_name in CHAT_ONLY:
                entry["reply_func"] = _on_chat_alone(entry["reply_func"])
                self._chat_only.append(entry["reply_func"])


def _on_chat_alone(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def confined(agent: Any, messages: Any = None, sender: Any = None, config: Any = None) -> Any:
        turn = _turn.get()
        chat = without_tools(turn.chat, lambda _name: True) if turn else messages
        return function(agent, messages=chat, sender=sender, config=config)

    @functools.wraps(function)
    async def a_confined(*arguments: Any, **named: Any) -> Any:
        return await confined(*arguments, **named)

    return a_confined if inspect.iscoroutinefunction(function) else confined


def attach(
    agent: A,
    client: AnyClient,
    *,
    thread: str = "main",
    tools: bool | Sequence[str] = True,
    state: Sequence[str] | None = None,
    section: str | None = None,
    parts: Sequence[str] = PARTS,
    max_tokens: int = 4000,
    last: int | None = None,
    inbox: bool = True,
    max_tool_rounds: int = 25,
) -> A:
    """Makes an agent act as the client's member, and gives the same agent back.

    It remembers what it says and hears in the member's `thread`, sees a fresh view of the workspace once in each
    prompt, and has Coslate's tools: all, those that `tools` names, or with False none. In a group chat its tool calls
    and results reach no other agent's prompt. Either kind of client works in synchronous and asynchronous chats.

    `state`, `section`, `parts` and `max_tokens` shape the view as in `Client.context`; `parts=()` leaves it out.
    `last` keeps the prompt to that many stored messages. With `inbox`, unread messages of the thread join the
    conversation. A turn ends once the model has called Coslate's tools `max_tool_rounds` times in a row.

        writer = attach(ConversableAgent("writer", llm_config=llm_config), Client())
    """
    if not isinstance(agent, ConversableAgent) or isinstance(agent, GroupChatManager):
        raise InvalidInputError(
            f"Cannot attach a {type(agent).__name__}. Give a ConversableAgent, or for a group each of its agents. "
            "For an agent of autogen_agentchat, use coslate.autogen."
        )
    if hasattr(agent, ATTRIBUTE):
        raise InvalidInputError(f"The agent {agent.name!r} is attached already. Make another agent for this client.")
    client = checked(client)
    seat = (client._link.transport.url, *run(client, lambda me: me._link.caller()), thread)
    offered = server_tools(client, None if tools is True else tools) if tools and agent.llm_config else []
    memory = Memory(client, agent.name, thread, last, inbox)
    for partner, messages in agent.chat_messages.items():
        memory.add_history(messages, partner.name, ends_anew=False)
    view = functools.partial(fresh_context, client, state=state, section=section, parts=parts, max_tokens=max_tokens)
    _Attachment(agent, seat, memory, OwnTools(agent, offered), view, max_tool_rounds).install()
    return agent
