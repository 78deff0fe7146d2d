"""Values, machines and changes to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

HandleKind = Literal["value", "counter", "list", "map", "text"]
T = TypeVar("T")


@dataclass(frozen=True)
class Conflict:
    """A write that lost to a concurrent one."""

    author: str
    value: Any = None


@dataclass(frozen=True)
class WaitResult:
    changed: Sequence[str]
    """Paths such as `shared:notes`. Empty if the time ran out."""
    next: int
    """Pass it as `since` the next time."""


@dataclass(frozen=True)
class Moved:
    """The states before and after an event."""

    from_: str
    to: str
    revision: int


@dataclass(frozen=True)
class Transition:
    event: str
    from_: str
    to: str
    author: str
    time: float
    payload: Any = None


@dataclass(frozen=True)
class MachineState:
    """`allowed` lists the events that may be sent now, and `mermaid` draws the machine."""

    state: str
    allowed: Sequence[str]
    mermaid: str
    revision: int


@dataclass(frozen=True)
class ListEntry(Generic[T]):
    """An item of a list, with the member who added it."""

    value: T
    author: str


@dataclass(frozen=True)
class EventEntry(Generic[T]):
    """An event, with its place in the log."""

    index: int
    event: T
    author: str
    time: float


@dataclass(frozen=True)
class Problem:
    """Data that is not in the layout that handles read."""

    path: str
    author: str
    reason: str


@dataclass(frozen=True)
class OnceState:
    """A step of `once`. `member` is who runs it now, and `value` its result."""

    status: Literal["done", "running", "open"]
    value: Any = None
    member: str | None = None
