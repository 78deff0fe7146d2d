"""Pydantic as a handle's schema. Pydantic is loaded only when a schema is given."""

import copy
import dataclasses
import json
from collections import deque
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any, Generic, TypeVar, cast

from ._json import FrozenDict, FrozenList, plain, refuse_change
from .errors import InvalidDataError, InvalidInputError

T = TypeVar("T")


class _FrozenSet(set[Any]):
    __slots__ = ()
    __ior__ = __iand__ = __isub__ = __ixor__ = add = clear = discard = pop = remove = refuse_change
    update = difference_update = intersection_update = symmetric_difference_update = refuse_change

    def __reduce__(self) -> tuple[Any, ...]:
        return set, (list(self),)

    def __repr__(self) -> str:
        return repr(set(self))


class _FrozenDeque(deque[Any]):
    __slots__ = ()
    __setitem__ = __delitem__ = __iadd__ = __imul__ = append = appendleft = clear = extend = refuse_change
    extendleft = insert = pop = popleft = remove = reverse = rotate = refuse_change

    def __new__(cls, items: Any = (), maxlen: int | None = None) -> Any:
        # A deque makes its copies by calling its class.
        return deque(items, maxlen)

    def __reduce__(self) -> tuple[Any, ...]:
        return deque, (list(self), self.maxlen)


def _recast(model: Any, kind: type) -> Any:
    """The same fields in a new instance of another class."""
    twin: Any = object.__new__(kind)
    for slot in ("__dict__", "__pydantic_fields_set__", "__pydantic_extra__", "__pydantic_private__"):
        if hasattr(model, slot):
            object.__setattr__(twin, slot, copy.copy(getattr(model, slot)))
    for name, child in _fields(model).items():
        object.__setattr__(twin, name, child)
    return twin


def _fields(model: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(model):
        # One with slots has no __dict__.
        names = [field.name for field in dataclasses.fields(model)]
        return {name: getattr(model, name) for name in names if hasattr(model, name)}
    return dict(vars(model))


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
    if dataclasses.is_dataclass(kind):
        methods["__slots__"] = ()
        # dataclasses.replace calls the class of what it is given.
        methods["__new__"] = lambda _cls, *args, **fields: kind(*args, **fields)
    return type(kind.__name__, (kind,), methods)


def _freeze(value: Any) -> Any:
    if isinstance(value, dict):
        return FrozenDict({key: _freeze(child) for key, child in value.items()})
    if isinstance(value, list):
        return FrozenList(map(_freeze, value))
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(_freeze, value))
    if isinstance(value, set):
        return _FrozenSet(value)
    if isinstance(value, deque):
        frozen = deque.__new__(_FrozenDeque)
        deque.__init__(frozen, map(_freeze, value), value.maxlen)
        return frozen
    kind: type = type(value)
    if not hasattr(kind, "model_fields") and not dataclasses.is_dataclass(kind):
        return value
    twin = _recast(value, _frozen_class(kind))
    for name, child in _fields(value).items():
        object.__setattr__(twin, name, _freeze(child))
    if (extra := getattr(value, "__pydantic_extra__", None)) is not None:
        object.__setattr__(twin, "__pydantic_extra__", _freeze(extra))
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


def _refuse_loss(sent: Any, back: Any, name: str, path: tuple[str | int, ...] = ()) -> None:
    """Pydantic masks a secret, and converts what an `Any` field holds with no way to convert it back."""
    if isinstance(sent, dict) and isinstance(back, dict) and sent.keys() <= back.keys():
        for key, child in sent.items():
            _refuse_loss(child, back[key], name, (*path, key))
    elif isinstance(sent, list | tuple | deque) and isinstance(back, list | tuple | deque):
        for index, (child, other) in enumerate(zip(sent, back, strict=False)):
            _refuse_loss(child, other, name, (*path, index))
    elif sent != back and (isinstance(sent, dict) or type(sent) is not type(back) or hasattr(sent, "get_secret_value")):
        plain(sent, repr(name), path)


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
            sent = self._adapter.dump_python(valid, warnings=False)
            _refuse_non_finite(sent, name)
            dumped = self._adapter.dump_python(valid, mode="json", by_alias=True, round_trip=True, warnings=False)
            data = plain(dumped, repr(name))
            # Pydantic trusts an instance, even one that was changed after it was checked.
            back = self._adapter.validate_json(json.dumps(data))
            _refuse_loss(sent, self._adapter.dump_python(back, warnings=False), name)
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
