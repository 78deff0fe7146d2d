"""AutoGen's messages as the Chat Completions messages of a conversation, which every other client can read."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from autogen_core import FunctionCall, Image
from autogen_core.models import (
    AssistantMessage,
    FunctionExecutionResult,
    FunctionExecutionResultMessage,
    LLMMessage,
    SystemMessage,
    UserMessage,
)

from .._async.transcript import INTERRUPTED, NO_ID
from .._json import well_formed
from .._wire import given

SOURCE = "coslate"


def _part(part: str | Image) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": well_formed(part)}
    return {"type": "image_url", "image_url": {"url": part.data_uri}}


def to_chat(message: LLMMessage) -> list[dict[str, Any]]:
    if isinstance(message, SystemMessage):
        return [{"role": "system", "content": well_formed(message.content)}]
    if isinstance(message, FunctionExecutionResultMessage):
        return [
            given(role="tool", tool_call_id=r.call_id or NO_ID, name=r.name, is_error=r.is_error)
            | {"content": well_formed(r.content)}
            for r in message.content
        ]
    if isinstance(message, UserMessage):
        said = message.content
        content = well_formed(said) if isinstance(said, str) else [_part(part) for part in said]
        return [{"role": "user", "name": message.source, "content": content}]
    head = given(role="assistant", name=message.source, thought=message.thought and well_formed(message.thought))
    if isinstance(message.content, str):
        return [{**head, "content": well_formed(message.content)}]
    calls = [
        {"id": c.id or NO_ID, "type": "function", "function": {"name": c.name, "arguments": well_formed(c.arguments)}}
        for c in message.content
    ]
    return [{**head, "content": None, "tool_calls": calls}]


def _parts(content: Sequence[Mapping[str, Any]]) -> list[str | Image]:
    parts: list[str | Image] = []
    for part in content:
        try:
            parts.append(part["text"] if "text" in part else Image.from_uri(part["image_url"]["url"]))
        except (LookupError, TypeError, ValueError, OSError):
            # Another client wrote a kind of part that AutoGen has no class for.
            parts.append(json.dumps(part, ensure_ascii=False))
    return parts


def _text(content: Any) -> str:
    return content if isinstance(content, str) else "\n".join(p for p in _parts(content or ()) if isinstance(p, str))


def _exchange(message: Mapping[str, Any], results: list[Mapping[str, Any]]) -> list[LLMMessage]:
    """Providers refuse a call that has no result, so one that a crash cut short gets an error as its result."""
    calls, answers = [], []
    for call in message["tool_calls"]:
        tool = call[call["type"]]
        id, name = "" if call["id"] == NO_ID else call["id"], tool["name"]
        at = next((index for index, one in enumerate(results) if one["tool_call_id"] == call["id"]), None)
        result: Mapping[str, Any] = {"content": INTERRUPTED, "is_error": True} if at is None else results.pop(at)
        calls.append(FunctionCall(id=id, name=name, arguments=tool.get("arguments", tool.get("input"))))
        content, is_error = _text(result["content"]), result.get("is_error")
        answers.append(FunctionExecutionResult(call_id=id, name=name, content=content, is_error=is_error))
    thought = message.get("thought") or _text(message.get("content")) or None
    return [
        AssistantMessage(content=calls, thought=thought, source=message.get("name", "assistant")),
        FunctionExecutionResultMessage(content=answers),
    ]


def from_chat(stored: Sequence[Mapping[str, Any]]) -> list[LLMMessage]:
    """The server puts each result directly after its call."""
    turns: list[tuple[Mapping[str, Any], list[Mapping[str, Any]]]] = []
    for message in stored:
        if "tool_call_id" in message:
            turns[-1][1].append(message)
        elif message.get("role") in (None, "tool"):
            # AutoGen has no class for another API's calls and results, so the model reads them as text.
            if message.get("type") != "reasoning":
                turns.append(({"role": "user", "name": SOURCE, "content": json.dumps(message, ensure_ascii=False)}, []))
        else:
            turns.append((message, []))
    messages: list[LLMMessage] = []
    for message, results in turns:
        role, content = message["role"], message.get("content")
        source = message.get("name", role)
        if role in ("system", "developer"):
            messages.append(SystemMessage(content=_text(content)))
        elif role == "user":
            said = content if isinstance(content, str) else _parts(message["content"])
            messages.append(UserMessage(content=said, source=source))
        elif message.get("tool_calls"):
            messages += _exchange(message, results)
        else:
            messages.append(AssistantMessage(content=_text(content), thought=message.get("thought"), source=source))
    return messages


def _joined(first: UserMessage, second: UserMessage) -> UserMessage:
    """Two turns of the user as one, which says who spoke first if that was somebody else."""
    label = "" if first.source in (second.source, SOURCE) else f"{first.source}: "
    source = first.source if second.source == SOURCE else second.source
    if isinstance(first.content, str) and isinstance(second.content, str):
        again = f"{second.source}: " if label and second.source != SOURCE else ""
        return UserMessage(content=f"{label}{first.content}\n\n{again}{second.content}", source=source)
    parts = [[one] if isinstance(one, str) else one for one in (label or [], first.content, second.content)]
    return UserMessage(content=[part for some in parts for part in some], source=source)


def in_order(history: Sequence[LLMMessage], view: str) -> list[LLMMessage]:
    """A prompt that every provider takes: one system message, then turns that alternate.

    The view goes just before the latest question, so that providers can cache what comes before it. It stands in
    for the question if the model spoke last.
    """
    system = "\n\n".join(one.content for one in history if isinstance(one, SystemMessage))
    turns: list[LLMMessage] = []
    go_on = UserMessage(content="Continue.", source=SOURCE)
    for message in (one for one in history if not isinstance(one, SystemMessage)):
        before = turns[-1] if turns else None
        if isinstance(message, UserMessage) and isinstance(before, UserMessage):
            turns[-1] = _joined(before, message)
            continue
        if isinstance(message, UserMessage) and isinstance(before, FunctionExecutionResultMessage):
            turns.append(AssistantMessage(content="I have the results.", source=SOURCE))
        if isinstance(message, AssistantMessage) and (isinstance(before, AssistantMessage) if before else view):
            turns.append(go_on)
        turns.append(message)
    if view:
        if not turns or isinstance(turns[-1], AssistantMessage):
            turns.append(go_on)
        at, asked = next((at, one) for at, one in reversed(list(enumerate(turns))) if isinstance(one, UserMessage))
        shown = UserMessage(content=view, source=SOURCE)
        turns[at] = shown if asked is go_on else _joined(shown, asked)
    return [SystemMessage(content=system), *turns] if system else turns
