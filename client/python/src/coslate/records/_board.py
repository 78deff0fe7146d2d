"""Tasks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ._texts import Comment

TaskStatus = Literal["blocked", "ready", "active", "review", "done", "failed", "cancelled"]
Review = Literal["human", "peer"]


@dataclass(frozen=True)
class Holding:
    """A claim, as others see it."""

    member: str
    fence: int
    since: float


@dataclass(frozen=True)
class Blocker:
    id: str
    status: TaskStatus


@dataclass(frozen=True)
class TaskComment(Comment):
    event: str | None = None
    """The move that it came with, if any."""


@dataclass(frozen=True)
class TaskMove:
    event: str
    to: TaskStatus
    by: str
    time: float
    revision: int


@dataclass(frozen=True, kw_only=True)
class TaskInfo:
    """A task's fields."""

    id: str
    title: str
    description: str
    status: TaskStatus
    after: Sequence[str]
    blocked_by: Sequence[Blocker]
    priority: float
    labels: Sequence[str]
    attempts: int
    """How often it has been taken, not counting the times that it was given back or handed over."""
    max_attempts: int
    documents: Sequence[str]
    comment_count: int
    moves: Sequence[TaskMove]
    created_by: str
    time: float
    archived: bool
    reason: str | None = None
    """Why it is blocked, has failed or was cancelled, or why its last attempt came to nothing."""
    assignee: str | None = None
    holder: Holding | None = None
    review: Review | None = None
    input: Any = None
    result: Any = None
    large: Mapping[str, Any] | None = None
    """Names `input` or `result` if it is too large for a listing. `get`, `take` and `load` give it."""
    worker: str | None = None
    taken_at: int | None = None
    finished_at: int | None = None
    note: TaskComment | None = None
    """What its next worker must read: the note of a hand-over, or the changes that were requested."""
