"""What reads return. All of it is immutable, and times are milliseconds since 1970."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from ._json import FrozenList

Role = Literal["owner", "editor", "viewer"]
MemberKind = Literal["agent", "human"]
GoalStatus = Literal["pending", "active", "done", "failed", "skipped"]


@dataclass(frozen=True)
class Member:
    name: str
    role: Role
    kind: MemberKind


@dataclass(frozen=True)
class TokenInfo:
    id: str
    member: str
    created_at: float
    expires_at: float | None


@dataclass(frozen=True)
class WorkspaceInfo:
    name: str
    epoch: str
    revision: int
    created_at: float
    updated_at: float


@dataclass(frozen=True)
class Conflict:
    author: str
    value: Any = None


@dataclass(frozen=True)
class Reading:
    """A text as it was at a revision."""

    text: str
    revision: int


@dataclass(frozen=True)
class TextConflict:
    base: str
    current: str
    proposed: str


@dataclass(frozen=True)
class RewriteResult:
    conflicts: Sequence[TextConflict]
    """Passages that someone else changed too. The present text stayed."""
    revision: int


@dataclass(frozen=True)
class WaitResult:
    changed: Sequence[str]
    """Paths such as `shared:notes`. Empty if the time ran out."""
    next: int
    """Pass it as `since` the next time."""


@dataclass(frozen=True)
class Moved:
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
    state: str
    allowed: Sequence[str]
    mermaid: str
    revision: int


@dataclass(frozen=True)
class Heading:
    id: str
    title: str
    level: int
    description: str
    status: str
    allowed: Sequence[str]
    claim_name: str


@dataclass(frozen=True)
class Outline:
    status: str
    allowed: Sequence[str]
    sections: Sequence[Heading]
    revision: int
    topic: str | None = None


@dataclass(frozen=True)
class Snippet:
    id: str
    source: str
    content: str
    author: str
    time: float


@dataclass(frozen=True)
class Version:
    """A draft as it was submitted."""

    number: int
    text: str
    author: str
    time: float


@dataclass(frozen=True)
class Comment:
    text: str
    author: str
    time: float


@dataclass(frozen=True)
class Thread:
    id: str
    comments: Sequence[Comment]
    resolved: bool
    quote: str | None = None


@dataclass(frozen=True)
class SectionState(Heading):
    plan: Sequence[str]
    draft: str
    snippets: Sequence[Snippet]
    feedback: Sequence[Thread]
    versions: Sequence[Version]
    revision: int


@dataclass(frozen=True)
class Message:
    id: str
    from_: str
    content: Any
    thread: str
    time: float
    revision: int
    read: bool
    to: Sequence[str] | None = None
    team: str | None = None
    everyone: bool = False
    reply_to: str | None = None


@dataclass(frozen=True)
class Step:
    id: str
    text: str
    status: GoalStatus
    note: str | None = None


@dataclass(frozen=True)
class Goal:
    id: str
    text: str
    status: GoalStatus
    steps: Sequence[Step]
    note: str | None = None


@dataclass(frozen=True)
class Observation:
    content: Any
    time: float
    source: str | None = None


@dataclass(frozen=True)
class Omission:
    part: str
    name: str
    reason: str


@dataclass(frozen=True)
class Context:
    text: str
    messages: Sequence[Mapping[str, Any]]
    """The same, as Chat Completions messages."""
    tokens: int
    omitted: Sequence[Omission]
    unread: Sequence[str]
    reads: Sequence[str]
    revision: int


@dataclass(frozen=True)
class Changes:
    text: str
    changed: Sequence[str]
    unread: Sequence[str]
    next: int


@dataclass(frozen=True)
class Hit:
    id: str
    kind: str
    text: str
    partition: str
    author: str
    score: float
    match: str
    """What found it: `keyword`, `meaning` or `both`."""
    tags: Sequence[str]
    section: str | None = None
    source: str | None = None
    time: float | None = None


@dataclass(frozen=True)
class Note:
    id: str
    text: str
    tags: Sequence[str]
    author: str
    time: float
    source: str | None = None


_R = TypeVar("_R")


@cache
def _layout(record: Any) -> list[tuple[str, str, Any]]:
    """For each field: its name here, its name in JSON, and the record of its items if it is a list of records."""
    hints = get_type_hints(record)
    layout = []
    for one in fields(record):
        item = get_args(hints[one.name])[0] if get_origin(hints[one.name]) is Sequence else None
        key = re.sub(r"_(.?)", lambda found: found[1].upper(), one.name)
        layout.append((one.name, key, item if is_dataclass(item) else None))
    return layout


def _parse(record: type[_R], data: Mapping[str, Any]) -> _R:
    """Fields that a newer server adds are left out."""
    known = [(name, data[key], item) for name, key, item in _layout(record) if key in data]  # type: ignore[arg-type]
    return record(**{name: _parse_all(item, value) if item else value for name, value, item in known})


def _parse_all(record: type[_R], data: Sequence[Mapping[str, Any]]) -> Sequence[_R]:
    return FrozenList(_parse(record, one) for one in data)
