"""Between the framework's messages and the Chat Completions messages of a conversation."""

import copy
import json
from collections.abc import Mapping, Sequence
from typing import Any

from .._async.transcript import INTERRUPTED, NO_ID
from .._json import plain, well_formed

Message = dict[str, Any]
# The framework names the tools of its handoffs so. They say nothing that the next speaker needs.
HANDOFF = "transfer_to_"


def as_message(message: Any) -> Message:
    return dict(message) if isinstance(message, Mapping) else {"content": message}


def calls_of(message: Mapping[str, Any]) -> list[Message]:
    if message.get("function_call"):
        return [{"function": message["function_call"]}]
    return list(message.get("tool_calls") or ())


def name_of(call: Mapping[str, Any]) -> str:
    return str((call.get("function") or call.get("custom") or {}).get("name"))


def results_of(message: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    return list(message.get("tool_responses") or ([message] if message.get("role") in ("tool", "function") else ()))


def spoken(message: Mapping[str, Any]) -> Any:
    """What a message says beside its calls or results."""
    if message.get("role") in ("tool", "function"):
        return None
    # A group chat turns the missing content of a call into this word.
    return None if calls_of(message) and message.get("content") == "None" else message.get("content")


def aloud(message: Mapping[str, Any]) -> str:
    """What other agents hear of a message that calls tools."""
    used = ", ".join(dict.fromkeys(name for name in map(name_of, calls_of(message)) if not name.startswith(HANDOFF)))
    said = spoken(message)
    return "\n\n".join(filter(None, [said if isinstance(said, str) else "", used and f"I used these tools: {used}."]))


def _storable(value: Any) -> Any:
    if isinstance(value, str):
        return well_formed(value)
    if type(value).__module__.startswith("PIL."):
        from autogen.agentchat.contrib.img_utils import pil_to_data_uri

        return pil_to_data_uri(value)
    return value


def _json(value: Any) -> Any:
    return plain(value, "the message", convert=_storable)


def _content(content: Any) -> Any:
    """A structured answer is a dict, and a conversation holds text or parts."""
    content = _json(content)
    parts = isinstance(content, list) and all(isinstance(part, dict) and "type" in part for part in content)
    return content if content is None or parts or isinstance(content, str) else json.dumps(content, ensure_ascii=False)


def stored_speech(content: Any, role: str, name: str | None) -> list[Message]:
    return [] if content is None else [{"role": role, **({"name": name} if name else {}), "content": _content(content)}]


def stored_calls(message: Mapping[str, Any], name: str) -> Message:
    given = [{key: value for key, value in call.items() if value} for call in calls_of(message)]
    calls = [{"id": NO_ID, "type": "function", **call} for call in _json(given)]
    return {"role": "assistant", "name": name, "content": _content(spoken(message) or None), "tool_calls": calls}


def stored_results(message: Mapping[str, Any]) -> list[Message]:
    return [
        {
            "role": "tool",
            "tool_call_id": result.get("tool_call_id") or NO_ID,
            "content": "" if result.get("content") is None else well_formed(str(result["content"])),
        }
        for result in results_of(message)
    ]


def key_of(stored: Mapping[str, Any]) -> str:
    """Equal for a message and its replay, which may have lost the speaker's name."""
    return json.dumps(
        [stored.get(field) for field in ("role", "content", "tool_calls", "tool_call_id")], sort_keys=True
    )


def _exchange(message: Message, results: list[Mapping[str, Any]]) -> list[Message]:
    answers = []
    for call in message["tool_calls"]:
        at = next((at for at, one in enumerate(results) if one["tool_call_id"] == call["id"]), None)
        answer = {"role": "tool", "content": INTERRUPTED if at is None else results.pop(at)["content"]}
        if call["id"] == NO_ID:
            del call["id"]
        else:
            answer["tool_call_id"] = call["id"]
        answers.append(answer)
    content = "\n\n".join(str(answer["content"]) for answer in answers)
    return [message, {"role": "tool", "tool_responses": answers, "content": content}]


def from_stored(stored: Sequence[Mapping[str, Any]]) -> list[Message]:
    """Messages as the framework itself keeps them. The server puts each result directly after its call."""
    turns: list[tuple[Message, list[Mapping[str, Any]]]] = []
    for one in copy.deepcopy(stored):
        if "tool_call_id" in one:
            turns[-1][1].append(one)
        elif one.get("role") not in (None, "tool"):
            message = {field: one[field] for field in ("role", "name", "tool_calls") if one.get(field)}
            turns.append(({**message, "content": one.get("content")}, []))
        elif one.get("type") != "reasoning":
            # These are another API's calls and results, which the model reads as text.
            turns.append(({"role": "user", "content": json.dumps(one, ensure_ascii=False)}, []))
    return [one for said, results in turns for one in (_exchange(said, results) if "tool_calls" in said else [said])]
