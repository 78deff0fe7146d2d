"""Makes records of the server's JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any, TypeVar, get_args, get_type_hints

from .._json import FrozenList
from .._wire import json_name

_R = TypeVar("_R")


@cache
def _layout(record: Any) -> list[tuple[str, str, Any]]:
    """For each field: its name here, its name in JSON, and the record that it holds: alone, in a list or optionally."""
    hints = get_type_hints(record)
    layout = []
    for one in fields(record):
        item = next(iter(get_args(hints[one.name])), hints[one.name])
        layout.append((one.name, json_name(one.name), item if is_dataclass(item) else None))
    return layout


def _parse(record: type[_R], data: Mapping[str, Any]) -> _R:
    """Fields that a newer server adds are left out."""
    known = [(name, data[key], item) for name, key, item in _layout(record) if key in data]  # type: ignore[arg-type]
    return record(**{name: _parse_held(item, value) if item else value for name, value, item in known})


def _parse_held(record: type[_R], data: Any) -> _R | Sequence[_R] | None:
    if data is None:
        return None
    return _parse(record, data) if isinstance(data, Mapping) else _parse_all(record, data)


def _parse_all(record: type[_R], data: Sequence[Mapping[str, Any]]) -> Sequence[_R]:
    return FrozenList(_parse(record, one) for one in data)
