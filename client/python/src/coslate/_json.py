"""Strict JSON on the way out, and frozen JSON on the way in."""

import json
import math
from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from .errors import FrozenError, NotJsonError

MAX_SAFE_INTEGER = 2**53 - 1
# The server applies its own, lower limit. This one only keeps a cycle from overflowing the stack.
MAX_DEPTH = 200

_REMEDIES = {
    "datetime": "Use .isoformat().",
    "date": "Use .isoformat().",
    "set": "Use a sorted list.",
    "frozenset": "Use a sorted list.",
    "bytes": "Encode it as base64 text.",
    "SecretStr": "It would be stored as asterisks. Use a str, or give the field a serializer.",
}


def refuse_change(*_args: object, **_options: object) -> NoReturn:
    raise FrozenError("This came from a read, so changing it would store nothing. Change a copy, and write that.")


class FrozenDict(dict[str, Any]):
    """Equal to the plain dict. Its copies, by `copy`, `deepcopy` or `pickle`, are plain and can be changed."""

    __slots__ = ()
    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = refuse_change

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class FrozenList(list[Any]):
    """Equal to the plain list. Its copies, by `copy`, `deepcopy` or `pickle`, are plain and can be changed."""

    __slots__ = ()
    __setitem__ = __delitem__ = __iadd__ = __imul__ = refuse_change
    append = clear = extend = insert = pop = remove = reverse = sort = refuse_change

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def freeze(value: Any) -> Any:
    if isinstance(value, dict):
        return FrozenDict({key: freeze(child) for key, child in value.items()})
    if isinstance(value, list):
        return FrozenList(freeze(child) for child in value)
    return value


def _number(digits: str) -> int | float:
    # JavaScript prints the float 1e20 as 21 digits. As an int it could not be written back.
    whole = int(digits)
    return whole if abs(whole) <= MAX_SAFE_INTEGER else float(digits)


def decode(text: str | bytes) -> Any:
    return freeze(json.loads(text, parse_int=_number))


def is_unicode(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def well_formed(text: str, errors: str = "replace") -> str:
    """Joins surrogate pairs, and puts U+FFFD for a half that has no partner."""
    return text if is_unicode(text) else text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", errors)


def utf16_length(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def hold_back(streamed: str) -> tuple[str, str]:
    """What can be written now, and half a line ending or character whose other half may be in the next piece."""
    is_half = streamed[-1:] == "\r" or "\ud800" <= streamed[-1:] <= "\udbff"
    return (streamed[:-1], streamed[-1]) if is_half else (streamed, "")


def plain(value: Any, name: str, path: tuple[str | int, ...] = (), convert: Callable[[Any], Any] | None = None) -> Any:
    """A copy made of plain JSON types. Anything else is refused, with the path of the bad part."""

    def refuse(reason: str) -> NoReturn:
        where = name + "".join(f"[{step!a}]" for step in path[:12])
        raise NotJsonError(f"Cannot send {where}: {reason}", details={"path": list(path)})

    if convert:
        value = convert(value)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return value if is_unicode(value) else refuse("it holds half a character (a lone surrogate). Remove it.")
    if isinstance(value, int):
        if abs(value) > MAX_SAFE_INTEGER:
            refuse("the integer is beyond ±(2**53 - 1), so JavaScript would round it. Use a string.")
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else refuse(f"{value} is not a JSON number. Use None or a string.")
    if len(path) > MAX_DEPTH:
        refuse("it contains itself, or is nested too deeply. Flatten it.")
    if isinstance(value, Mapping):
        for key in value:
            if not isinstance(key, str) or not is_unicode(key):
                refuse(f"the key {key!a} is not well-formed text. Use strings as keys.")
        return {key: plain(child, name, (*path, key), convert) for key, child in value.items()}
    if isinstance(value, list | tuple):
        return [plain(child, name, (*path, index), convert) for index, child in enumerate(value)]
    kind = type(value).__name__
    remedy = _REMEDIES.get(kind, "Convert it to dicts, lists, strings and numbers, or give the handle a schema.")
    refuse(f"a {kind} is not JSON. {remedy}")


def same(a: Any, b: Any) -> bool:
    """Equality as JSON, where True is not 1."""
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(same(child, b[key]) for key, child in a.items())
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(same, a, b))
    return bool(a == b) and isinstance(a, bool) == isinstance(b, bool)
