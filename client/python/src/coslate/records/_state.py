"""Values, machines and changes to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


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
