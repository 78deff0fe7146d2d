"""LangGraph's configs, values and metadata, as the server takes them."""

import json
import math
from base64 import b64encode
from collections.abc import Mapping
from typing import Any, NamedTuple

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.types import _TranscriptRef, _TranscriptWrite

from .._json import MAX_SAFE_INTEGER, is_unicode
from .._wire import given
from ..errors import InvalidInputError

# Longer strings of the metadata are filtered by the saver, not the server.
LABEL_LENGTH = 256


class Dumped(NamedTuple):
    kind: str
    data: bytes

    def inline(self) -> dict[str, str]:
        return {"type": self.kind, "data": b64encode(self.data).decode()}


def dump(serde: SerializerProtocol, value: Any, what: str) -> Dumped:
    """Of a transcript, only the pointer. `what` names the value for the error."""
    try:
        kind, data = serde.dumps_typed(
            _TranscriptRef(value.transcript_id, value.head) if isinstance(value, _TranscriptWrite) else value
        )
    except Exception as cause:
        remedy = "Keep plain data in the state, or give the saver a `serde` for it."
        raise InvalidInputError(f"Cannot serialize {what} ({cause}). {remedy}") from cause
    # The serializer may give the caller's own bytearray.
    return Dumped(kind, bytes(data))


def transcript_of(serde: SerializerProtocol, value: Any, *, carried: bool) -> dict[str, Any] | None:
    """What a `TranscriptChannel` adds to its transcript. The server checks that against what is stored."""
    if isinstance(value, _TranscriptRef):
        value = _TranscriptWrite(value.transcript_id, value.head, value.head)
    if not isinstance(value, _TranscriptWrite):
        return None
    name, parent = value.transcript_id, value.parent_transcript_id
    if value.head < value.base or [one.seq for one in value.entries] != list(range(value.base + 1, value.head + 1)):
        raise InvalidInputError(f"The entries of transcript {name!r} must run from {value.base + 1} to {value.head}.")
    if (parent is None) != (value.fork_seq is None):
        raise InvalidInputError(f"Give transcript {name!r} both parent_transcript_id and fork_seq, or neither.")
    entries = [
        {"message": one.message_id, "value": dump(serde, one.value, f"the message {one.message_id!r}").inline()}
        for one in value.entries
    ]
    fork = None if parent is None else {"id": parent, "head": value.fork_seq}
    return given(id=name, head=value.head, entries=entries, fork=fork, carried=carried)


def _is_label(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) <= LABEL_LENGTH and is_unicode(value)
    return isinstance(value, int | float) and abs(value) <= MAX_SAFE_INTEGER and math.isfinite(value)


def labels_of(metadata: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """The pairs of some metadata, or of a filter, that the server can compare."""
    return [(name, value) for name, value in metadata.items() if _is_label(name) and _is_label(value)]


def escape_thread(id: object) -> str:
    """A thread's id as the inside of a JSON string, which can carry even half a character."""
    return json.dumps(str(id), ensure_ascii=False)[1:-1].encode("utf-8", "backslashreplace").decode()


def unescape_thread(thread: str) -> str:
    return str(json.loads(f'"{thread}"'))


def query_of(config: RunnableConfig | None) -> dict[str, Any]:
    """The thread, namespace and checkpoint that a config names, as far as it does."""
    named = (config or {}).get("configurable") or {}
    thread = None if named.get("thread_id") is None else escape_thread(named["thread_id"])
    return given(thread=thread, namespace=named.get("checkpoint_ns"), id=named.get("checkpoint_id") or None)


def place_of(config: RunnableConfig) -> dict[str, Any]:
    """The same, but it needs a thread, and the namespace is by default the graph's own."""
    place = {"namespace": "", **query_of(config)}
    if "thread" not in place:
        raise InvalidInputError('A checkpoint needs a thread. Pass {"configurable": {"thread_id": ...}}.')
    return place


def config_of(thread: str, namespace: str, id: str) -> RunnableConfig:
    return {"configurable": {"thread_id": unescape_thread(thread), "checkpoint_ns": namespace, "checkpoint_id": id}}
