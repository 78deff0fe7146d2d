"""Puts each agent's context into its prompt, and keeps other members' calls out of it."""

import json
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from agents.run import CallModelData, ModelInputData

from .._adapter import PARTS, AnyClient, afresh_context, checked
from ._tools import MARK, member_of, name_of, owner_of

# All but the conversation, which the SDK's own history has.
_PARTS = (*PARTS, "document", "notes", "messages")


def _without_others_calls(items: Sequence[Any], reader: str | None) -> list[Any]:
    hidden: set[str] = set()
    shown = []
    for item in reversed(items):
        kind, owner = item.get("type"), owner_of(item.get("output"))
        if kind == "function_call" and item.get("call_id") in hidden:
            hidden.remove(item["call_id"])
            item = {**item, "arguments": "{}"}
        elif kind == "function_call_output" and owner not in (None, reader):
            hidden.add(item.get("call_id", ""))
            item = {**item, "output": f"Only the member {owner} may see this call and its result."}
        elif item.get("role") == "assistant" and isinstance(text := item.get("content"), str) and MARK in text:
            item = {**item, "content": _summary_without_others_calls(text, reader)}
        shown.append(item)
    return shown[::-1]


def _summary_without_others_calls(summary: str, reader: str | None) -> str:
    """`nest_handoff_history` makes one message, with each call and result as a numbered line of JSON."""
    lines = summary.split("\n")
    folded: dict[int, Any] = {}
    for at, line in enumerate(lines):
        if found := re.fullmatch(r"\d+\. (\{.*\})", line):
            with suppress(ValueError):
                folded[at] = json.loads(found[1])
    for at, shown in zip(folded, _without_others_calls(list(folded.values()), reader), strict=True):
        if shown != folded[at]:
            lines[at] = f"{lines[at].partition(' ')[0]} {json.dumps(shown, ensure_ascii=False)}"
    return "\n".join(lines)


def fresh_context(
    members: AnyClient | Mapping[str, AnyClient], *, parts: Sequence[str] = _PARTS, **options: Any
) -> Callable[[CallModelData[Any]], Awaitable[ModelInputData]]:
    """A `call_model_input_filter` that shows each agent its member's context as it is before each model call.

    There is one copy, ahead of the last user message, and the session never gets it. The calls that other members made
    to Coslate's tools are hidden. Given one client, it takes an agent to be the member whose tools it has, or else that
    one. Given clients by the names of their agents, it shows any other agent nothing. The options are those of
    `context`: `RunConfig(call_model_input_filter=fresh_context(me, max_tokens=2000))`.
    """
    for client in members.values() if isinstance(members, Mapping) else [members]:
        checked(client)

    async def with_context(data: CallModelData[Any]) -> ModelInputData:
        me = members.get(data.agent.name) if isinstance(members, Mapping) else member_of(data.agent) or members
        items = _without_others_calls(data.model_data.input, await name_of(me) if me else None)
        if me and (context := await afresh_context(me, parts=parts, **options)):
            last = max((at for at, item in enumerate(items) if item.get("role") == "user"), default=0)
            items.insert(last, {"role": "user", "content": context})
        return ModelInputData(input=items, instructions=data.model_data.instructions)

    return with_context
