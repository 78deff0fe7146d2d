"""ADK events as the JSON that the TypeScript ADK uses: camel case, base64 for bytes, time in milliseconds.

What JSON cannot hold is stored as text, and listed under `python` so that it comes back whole. A float such
as 2.0 is listed too, and stays a number. A long string in the content, such as a photo, is kept as a binary file.
"""

import base64
import copy
import math
from collections.abc import Callable, Mapping
from typing import Any

from google.adk.events import Event
from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from .._json import MAX_SAFE_INTEGER, well_formed
from ..errors import InvalidDataError, NotJsonError

_RESTORE: Mapping[str, Callable[[str], Any]] = {"bytes": base64.b64decode, "int": int, "float": float}
INLINE_LENGTH = 64_000
# The only key of an object that stands for a long string. Its value is the hash of the file.
FILE = "coslate:file"


def dump_event(event: Event) -> dict[str, Any]:
    as_text: list[dict[str, Any]] = []

    def dump(value: Any, path: tuple[str | int, ...]) -> Any:
        def marked(kind: str, stored: str | float) -> str | float:
            as_text.append({"type": kind, "path": path})
            return stored

        if isinstance(value, bytes | bytearray):
            return marked("bytes", base64.b64encode(value).decode())
        if type(value) is int and abs(value) > MAX_SAFE_INTEGER:
            return marked("int", str(value))
        if type(value) is float and not math.isfinite(value):
            return marked("float", str(value))
        if type(value) is float and value.is_integer():
            return marked("float", value)
        if type(value) is str:
            return well_formed(value)
        if value is None or type(value) in (bool, int, float):
            return value
        if isinstance(value, Mapping):
            keyed = {
                well_formed(str(dump(key, ()) if isinstance(key, str) else key)): one for key, one in value.items()
            }
            return {key: dump(child, (*path, key)) for key, child in keyed.items()}
        if isinstance(value, list | tuple):
            return [dump(child, (*path, index)) for index, child in enumerate(value)]
        # A tool may return a datetime or an object of its own. It is stored as ADK's database services store it.
        simple = to_jsonable_python(value, serialize_unknown=True, bytes_mode="base64")
        return dump(simple, path) if type(simple) is not type(value) else simple

    try:
        data: dict[str, Any] = dump(event.model_dump(by_alias=True, exclude_none=True, warnings=False), ())
    except (RecursionError, ValueError) as cause:
        raise NotJsonError(f"The event by {event.author!r} cannot be written as JSON: {cause}") from cause
    return {**data, "timestamp": event.timestamp * 1000, "python": {"timestamp": event.timestamp, "asText": as_text}}


def _replaced(value: Any, replace: Callable[[Any], Any]) -> Any:
    """A copy of some JSON, in which `replace` has seen each part before the parts in it."""
    value = replace(value)
    if isinstance(value, Mapping):
        return {key: _replaced(child, replace) for key, child in value.items()}
    return [_replaced(child, replace) for child in value] if isinstance(value, list | tuple) else value


def pack_event(data: dict[str, Any], stage: Callable[[bytes], str]) -> dict[str, Any]:
    """A dumped event as it is stored. `stage` keeps a file and gives its hash."""
    hashes: dict[str, str] = {}

    def stow(value: Any) -> Any:
        if not isinstance(value, str) or len(value) <= INLINE_LENGTH:
            return value
        hashes[value] = hashes.get(value) or stage(value.encode())
        return {FILE: hashes[value]}

    content = _replaced(data.get("content"), stow)
    return {**data, "content": content, "coslateFiles": list(hashes.values())} if hashes else data


def load_event(stored: Mapping[str, Any], download: Callable[[str], bytes]) -> Event:
    data = copy.deepcopy(dict(stored))
    if texts := {hash: download(hash).decode() for hash in data.pop("coslateFiles", ())}:
        data = _replaced(data, lambda part: texts.get(str(part.get(FILE)), part) if isinstance(part, Mapping) else part)
    exact = data.pop("python", {})
    try:
        data["timestamp"] = exact.get("timestamp", data["timestamp"] / 1000)
        for entry in exact.get("asText", ()):
            *steps, last = entry["path"]
            holder = data
            for step in steps:
                holder = holder[step]
            holder[last] = _RESTORE[entry["type"]](holder[last])
        # Another release of ADK, or the TypeScript one, may have written fields that this one lacks.
        return Event.model_validate(data, extra="ignore")
    except (ValidationError, LookupError, TypeError, ValueError) as cause:
        raise InvalidDataError(f"The stored event {stored.get('id')!r} is not an ADK event: {cause}") from cause
