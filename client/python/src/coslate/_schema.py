"""Pydantic as a handle's schema. Pydantic is loaded only when a schema is given."""

import copy
import dataclasses
import json
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any, Generic, TypeVar, cast

from ._json import FrozenDict, FrozenList, plain, refuse_change
from .errors import InvalidDataError, InvalidInputError

T = TypeVar("T")


def _is_model(value: object) -> bool:
    return hasattr(type(value), "model_fields") or dataclasses.is_dataclass(type(value))


def _recast(model: Any, kind: type) -> Any:
    """The same fields in a new instance of another class."""
    twin: Any = object.__new__(kind)
    for slot in ("__dict__", "__pydantic_fields_set__", "__pydantic_extra__", "__pydantic_private__"):
        if hasattr(model, slot):
            object.__setattr__(twin, slot, copy.copy(getattr(model, slot)))
    return twin


@cache
def _frozen_class(kind: type) -> type:
    """Instances equal those of `kind`, and their copies are of `kind`."""
    methods = {
        "__module__": kind.__module__,
        "__qualname__": kind.__qualname__,
        "__setattr__": refuse_change,
        "__delattr__": refuse_change,
        "__eq__": lambda self, other: _recast(self, kind) == other,
        "__hash__": kind.__hash__,
        "__copy__": lambda self: _recast(self, kind),
        "__deepcopy__": lambda self, memo=None: copy.deepcopy(_recast(self, kind), memo),
        "__reduce_ex__": lambda self, _protocol: (copy.copy, (_recast(self, kind),)),
    }
    return type(kind.__name__, (kind,), methods)


def _freeze(value: Any) -> Any:
    if isinstance(value, dict):
        return FrozenDict({key: _freeze(child) for key, child in value.items()})
    if isinstance(value, list):
        return FrozenList(map(_freeze, value))
    if type(value) is tuple:
        return tuple(map(_freeze, value))
    if isinstance(value, set):
        return frozenset(value)
    if not _is_model(value) or not hasattr(value, "__dict__"):
        return value
    kind: type = type(value)
    twin = _recast(value, _frozen_class(kind))
    vars(twin).update({name: _freeze(child) for name, child in vars(value).items()})
    if extra := getattr(value, "__pydantic_extra__", None):
        twin.__pydantic_extra__.update(_freeze(extra))
    return twin


@lru_cache(maxsize=256)
def _adapter(schema: Any) -> Any:
    try:
        from pydantic import TypeAdapter
    except ImportError as cause:
        raise InvalidInputError("A schema needs Pydantic 2. Install it with: pip install pydantic") from cause
    return TypeAdapter(schema)


def _refuse_non_finite(value: Any, name: str, path: tuple[str | int, ...] = ()) -> None:
    """Pydantic would write NaN and infinity as null."""
    if isinstance(value, float):
        plain(value, repr(name), path)
    elif isinstance(value, dict | list | tuple | set | frozenset):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            _refuse_non_finite(child, name, (*path, key))


def _reason(error: Any) -> str:
    if not hasattr(error, "errors"):
        return str(error)
    first = error.errors()[0]
    where = ".".join(map(str, first["loc"]))
    return f"{where}: {first['msg']}" if where else str(first["msg"])


class Codec(Generic[T]):
    """Between a handle's values and JSON."""

    def __init__(self, schema: type[T] | None) -> None:
        self._adapter = None if schema is None else _adapter(cast(Any, schema))

    def dump(self, value: T, name: str) -> Any:
        if self._adapter is None:
            return plain(value, repr(name))
        try:
            valid = self._adapter.validate_python(value)
            _refuse_non_finite(self._adapter.dump_python(valid, warnings=False), name)
            dumped = self._adapter.dump_python(valid, mode="json", by_alias=True, round_trip=True, warnings=False)
            data = plain(dumped, repr(name))
            # Pydantic trusts an instance, even one that was changed after it was checked.
            self._adapter.validate_json(json.dumps(data))
        except InvalidInputError:
            raise
        except ValueError as cause:
            raise InvalidInputError(f"Cannot write {name!r}: it does not fit the schema ({_reason(cause)}).") from cause
        return data

    def load(self, entry: Mapping[str, Any], name: str) -> T:
        if self._adapter is None:
            return cast(T, entry["value"])
        try:
            return cast(T, _freeze(self._adapter.validate_json(json.dumps(entry["value"]))))
        except ValueError as cause:
            writer = f", written by {entry['author']!r}," if "author" in entry else ""
            raise InvalidDataError(
                f"{name!r}{writer} does not fit the schema ({_reason(cause)}). Set it again, or read it with no schema."
            ) from cause
