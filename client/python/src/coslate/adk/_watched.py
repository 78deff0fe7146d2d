"""Dicts and lists that report a change in place, so that `session.state["cart"].append(item)` is stored."""

from collections.abc import Callable
from typing import Any


class _Watched:
    _changed: Callable[[], None]


class _WatchedDict(_Watched, dict[str, Any]):
    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class _WatchedList(_Watched, list[Any]):
    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


def _reporting(method: Callable[..., Any]) -> Callable[..., Any]:
    def change(self: Any, *args: Any, **options: Any) -> Any:
        result = method(self, *args, **options)
        # What was just put inside must report too.
        plain: Any = dict if isinstance(self, dict) else list
        for key, child in list(self.items() if plain is dict else enumerate(self)):
            if isinstance(child, dict | list) and getattr(child, "_changed", None) is not self._changed:
                plain.__setitem__(self, key, watched(child, self._changed))
        self._changed()
        return self[args[0]] if method.__name__ == "setdefault" else result

    return change


for _name in ("__setitem__", "__delitem__", "__ior__", "clear", "pop", "popitem", "setdefault", "update"):
    setattr(_WatchedDict, _name, _reporting(getattr(dict, _name)))
for _name in ("__setitem__", "__delitem__", "__iadd__", "__imul__", "clear", "pop", "remove"):
    setattr(_WatchedList, _name, _reporting(getattr(list, _name)))
for _name in ("append", "extend", "insert", "reverse", "sort"):
    setattr(_WatchedList, _name, _reporting(getattr(list, _name)))


def watched(value: Any, changed: Callable[[], None]) -> Any:
    """A copy that calls `changed` after each change to any part of it."""
    twin: _Watched
    if isinstance(value, dict):
        twin = _WatchedDict({key: watched(child, changed) for key, child in value.items()})
    elif isinstance(value, list):
        twin = _WatchedList(watched(child, changed) for child in value)
    else:
        return value
    twin._changed = changed
    return twin
