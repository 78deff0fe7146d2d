"""Serializes and loads only the messages of a list that are new or changed.

The bytes are those of the whole list, so any saver reads them. A graph may change a message in place, so each is known
by all that its fields hold, which is several times quicker to pack than the message is to serialize.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import ormsgpack
from langchain_core.messages import AIMessage, AIMessageChunk, ChatMessage, HumanMessage, SystemMessage, ToolMessage
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from ._serializing import Dumped, dump

# These keep all their state in fields. A subclass may not.
CLASSES = frozenset({AIMessage, AIMessageChunk, ChatMessage, HumanMessage, SystemMessage, ToolMessage})
# Refuses whatever would be unpacked as another type.
ONLY_PLAIN = (
    ormsgpack.OPT_PASSTHROUGH_DATACLASS
    | ormsgpack.OPT_PASSTHROUGH_DATETIME
    | ormsgpack.OPT_PASSTHROUGH_ENUM
    | ormsgpack.OPT_PASSTHROUGH_SUBCLASS
    | ormsgpack.OPT_PASSTHROUGH_TUPLE
    | ormsgpack.OPT_PASSTHROUGH_UUID
)

Content = tuple[Any, bytes]
"""A message's class, and its fields packed."""


@dataclass(frozen=True, slots=True)
class Loaded:
    content: Content
    fields_set: frozenset[str]


@dataclass(slots=True)
class Item:
    """One message of a serialized list, with the content that its bytes stand for."""

    data: bytes
    content: Content | None
    loaded: Loaded | None = None


def _content(message: Any) -> Content | None:
    """None for anything but a message of plain data."""
    if type(message) not in CLASSES:
        return None
    try:
        return type(message), ormsgpack.packb([message.__dict__, message.__pydantic_extra__], option=ONLY_PLAIN)
    except ormsgpack.MsgpackEncodeError:
        return None


def _header(length: int) -> bytes:
    """How MessagePack begins a list."""
    if length < 16:
        return bytes([0x90 + length])
    return b"\xdc" + length.to_bytes(2, "big") if length < 2**16 else b"\xdd" + length.to_bytes(4, "big")


def dump_list(serde: SerializerProtocol, value: Any, what: str, before: Sequence[Item]) -> tuple[Dumped, list[Item]]:
    """Serializes any value. A list of messages also gives its items, and reuses those of the list `before` it."""
    if type(serde) is not JsonPlusSerializer or type(value) is not list or not value or type(value[0]) not in CLASSES:
        return dump(serde, value, what), []
    known = {item.content: item for item in before if item.content}
    items = []
    for message in value:
        content = _content(message)
        if not (item := content and known.get(content)):
            one = dump(serde, [message], what)
            if one.kind != "msgpack":
                return dump(serde, value, what), []
            # LangGraph saves in the background, so a node may have changed the message meanwhile.
            item = Item(one.data[1:], content if content == _content(message) else None)
        items.append(item)
    return Dumped("msgpack", b"".join([_header(len(items)), *(item.data for item in items)])), items


def load_item(serde: SerializerProtocol, item: Item) -> Any:
    """A message that shares nothing changeable with any other."""
    if item.loaded is None:
        message = serde.loads_typed(("msgpack", item.data))
        if content := _content(message):
            item.content = content
            item.loaded = Loaded(content, frozenset(message.model_fields_set))
        return message
    kind, packed = item.loaded.content
    fields, extra = ormsgpack.unpackb(packed)
    message = kind.__new__(kind)
    message.__setstate__(
        {
            "__dict__": fields,
            "__pydantic_extra__": extra,
            "__pydantic_fields_set__": set(item.loaded.fields_set),
            "__pydantic_private__": None,
        }
    )
    return message
