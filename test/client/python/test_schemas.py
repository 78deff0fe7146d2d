"""A schema neither drops part of a write nor leaves part of a read open to change."""

import copy
import dataclasses
from collections import deque
from datetime import datetime
from typing import Any, NamedTuple

import pytest
from pydantic import BaseModel, ConfigDict, SecretStr

from coslate import FrozenError, NotJsonError


class Login(BaseModel):
    password: SecretStr


class Loose(BaseModel):
    model_config = ConfigDict(extra="allow")
    about: dict[str, Any] = {}


@dataclasses.dataclass
class Cart:
    items: list[str]


@dataclasses.dataclass(slots=True)
class SlimCart:
    items: list[str]


class Pair(NamedTuple):
    name: str
    items: list[str]


@pytest.mark.parametrize(
    ("value", "where"),
    [
        (Login(password="hunter2"), r"\['password'\].*SecretStr"),
        (Loose(about={"due": datetime(2030, 1, 2)}), r"\['about'\]\['due'\].*datetime"),
        (Loose(about={"tags": [{"a"}]}), r"\['tags'\]\[0\].*set"),
        (Loose(blob=b"abc"), r"\['blob'\].*bytes"),
    ],
)
def test_what_would_come_back_as_something_else_is_refused(writer, value, where):
    handle = writer.shared.value("v", type(value))
    with pytest.raises(NotJsonError, match=where):
        handle.set(value)
    assert handle.get() is None


def test_what_the_schema_can_restore_is_stored(writer):
    class Typed(Loose):
        due: datetime
        tags: set[str]
        blob: bytes

    handle = writer.shared.value("v", Typed)
    fields = {"due": datetime(2030, 1, 2), "tags": {"a", "b"}, "blob": b"abc"}
    handle.set(Typed(about={"pair": (1, 2)}, **fields))
    handle.set(handle.get())
    assert handle.get() == Typed(about={"pair": [1, 2]}, **fields)


@pytest.mark.parametrize(
    ("schema", "value", "change"),
    [
        (Loose, Loose(more=1), lambda read: read.model_extra.update(more=2)),
        (SlimCart, SlimCart(["tea"]), lambda read: read.items.append("milk")),
        (SlimCart, SlimCart(["tea"]), lambda read: setattr(read, "items", [])),
        (Pair, Pair("a", ["tea"]), lambda read: read.items.append("milk")),
        (deque[str], deque(["tea"]), lambda read: read.appendleft("milk")),
    ],
)
def test_every_kind_of_read_is_frozen_and_its_copy_is_not(writer, schema, value, change):
    handle = writer.shared.value("v", schema)
    handle.set(value)
    read = handle.get()
    with pytest.raises(FrozenError):
        change(read)
    change(copy.deepcopy(read))
    handle.set(read)
    assert handle.get() == value


@pytest.mark.parametrize("kind", [Cart, SlimCart])
def test_a_dataclass_is_updated_by_replace(writer, kind):
    handle = writer.shared.value("v", kind)
    handle.set(kind(["tea"]))
    assert handle.update(lambda old: dataclasses.replace(old, items=[*old.items, "milk"])) == kind(["tea", "milk"])


def test_a_shallow_copy_of_a_model_takes_new_extras(writer):
    handle = writer.shared.value("v", Loose)
    handle.set(Loose(more=1))
    assert handle.update(lambda old: old.model_copy(update={"more": 2})) == Loose(more=2)
