"""A member's messages, goals, observations and prompts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

GoalStatus = Literal["pending", "active", "done", "failed", "skipped"]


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
    """Something that a prompt left out or cut short."""

    part: str
    name: str
    reason: str
    count: int | None = None
    """If it stands for the far end of something long: how many entries that is."""


@dataclass(frozen=True)
class Context:
    """A prompt. `reads` names what it shows, for `if_unchanged`, and `unread` the ids of its unread messages."""

    text: str
    messages: Sequence[Mapping[str, Any]]
    """The same, as Chat Completions messages."""
    tokens: int
    omitted: Sequence[Omission]
    unread: Sequence[str]
    reads: Sequence[str]
    revision: int
    version: str | None = None
    """If it shows texts: what a model passes to the tools to rewrite or approve one."""
    over_budget: int | None = None
    """If signed reasoning, which cannot be cut, takes `messages` over `max_tokens`: by how many tokens."""


@dataclass(frozen=True)
class Changes:
    """What others have changed, as `text` for a model. Pass `next` as `since` the next time."""

    text: str
    changed: Sequence[str]
    unread: Sequence[str]
    next: int
    omitted: Sequence[Omission] = ()


@dataclass(frozen=True)
class Spending:
    input_tokens: int
    output_tokens: int
    cost: float
    errors: int


@dataclass(frozen=True)
class UsageReport:
    total: Spending
    members: Mapping[str, Spending]
