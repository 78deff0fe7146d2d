"""What reads return. All of it is immutable, and times are milliseconds since 1970."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cache
from typing import Any, Literal, TypeVar, get_args, get_type_hints

from ._json import FrozenList
from ._wire import json_name

Role = Literal["owner", "editor", "commenter", "viewer"]
MemberKind = Literal["agent", "human"]
TextFormat = Literal["prose", "code"]
TaskStatus = Literal["blocked", "ready", "active", "review", "done", "failed", "cancelled"]
Review = Literal["human", "peer"]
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
    """A write that lost to a concurrent one."""

    author: str
    value: Any = None


@dataclass(frozen=True)
class Reading:
    """A text as it was at a revision."""

    text: str
    revision: int


@dataclass(frozen=True)
class TextConflict:
    """A passage as you read it (`base`), as it is now (`current`), and as you wanted it (`proposed`)."""

    base: str
    current: str
    proposed: str


@dataclass(frozen=True)
class Removal:
    """How many of one member's words a change deleted or replaced."""

    author: str
    words: int


@dataclass(frozen=True)
class RewriteResult:
    conflicts: Sequence[TextConflict]
    """Passages that someone else changed too. The present text stayed. With `code`, nothing else landed."""
    revision: int
    merged: bool = False
    """Whether it was merged with changes made since the text was read. False when `code` lands nothing."""
    removed: Sequence[Removal] = ()
    """The other members whose words it deleted or replaced. Moved words do not count."""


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
class Approval:
    """Who approved a section or a document, and when. `changed` says that its text is no longer the approved one."""

    by: str
    time: float
    changed: bool


@dataclass(frozen=True)
class Heading:
    """A section in the outline. `allowed` lists the events that may be sent now."""

    id: str
    title: str
    level: int
    description: str
    status: str
    allowed: Sequence[str]
    claim_name: str
    approval: Approval | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class Outline:
    status: str
    allowed: Sequence[str]
    sections: Sequence[Heading]
    revision: int
    topic: str | None = None


@dataclass(frozen=True)
class Snippet:
    """A passage of a section's research."""

    id: str
    source: str
    content: str
    author: str
    time: float


@dataclass(frozen=True)
class Version:
    """A text as it was submitted, saved or approved."""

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
class Passage:
    """What a comment or a suggestion is on now. `from_` and `to` count UTF-16 units."""

    from_: int
    to: int
    text: str


@dataclass(frozen=True)
class Thread:
    id: str
    comments: Sequence[Comment]
    resolved: bool
    quote: str | None = None
    passage: Passage | None = None
    resolved_by: str | None = None


@dataclass(frozen=True)
class Suggestion:
    """A change that waits for a decision: `proposed` in place of `base`, the passage as its author read it."""

    id: str
    author: str
    time: float
    base: str
    current: str
    proposed: str
    conflict: bool
    """Whether its author had not seen a change to the same passage."""
    stale: bool
    """Whether its passage has changed since it was stored."""
    passage: Passage | None = None
    note: str | None = None
    group: str | None = None


@dataclass(frozen=True)
class SuggestResult:
    """The suggestions of one `suggest`. Pass `group` to accept or dismiss them together."""

    group: str
    ids: Sequence[str]
    conflicts: Sequence[TextConflict]
    revision: int


@dataclass(frozen=True)
class Span:
    """A run of text by one member."""

    text: str
    author: str


@dataclass(frozen=True)
class Deletion:
    by: str
    time: float


@dataclass(frozen=True)
class DocumentEntry:
    """A row of a listing. No rename changes its `id`. A binary file has a media `type`, and its SHA-256 as `hash`."""

    id: str
    path: str
    bytes: int
    binary: bool
    type: str | None = None
    hash: str | None = None
    deleted: Deletion | None = None


@dataclass(frozen=True, kw_only=True)
class DocumentState(DocumentEntry):
    comments: Sequence[Thread]
    suggestions: Sequence[Suggestion]
    versions: Sequence[Version]
    revision: int
    approval: Approval | None = None
    approved_version: int | None = None


@dataclass(frozen=True)
class Upload:
    """A binary file as it was stored. `hash` is its SHA-256."""

    path: str
    hash: str
    bytes: int
    type: str
    revision: int


@dataclass(frozen=True)
class Match:
    """A line that `grep` found, counted from 1, with the lines around it."""

    path: str
    line: int
    text: str
    before: Sequence[str]
    after: Sequence[str]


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


@dataclass(frozen=True)
class SectionState(Heading):
    plan: Sequence[str]
    draft: str
    snippets: Sequence[Snippet]
    feedback: Sequence[Thread]
    versions: Sequence[Version]
    revision: int
    approved_version: int | None = None
    suggestions: Sequence[Suggestion] = ()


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


@dataclass(frozen=True)
class Hit:
    """One result of `recall` or `search`. A higher `score` is a better match."""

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
    path: str | None = None
    """A document's present path."""
    line: int | None = None
    """From `search`: the line on which the passage starts, counted from 1."""
    heading: str | None = None
    metadata: Mapping[str, Any] | None = None
    expires_at: float | None = None
    """In milliseconds since 1970."""
    superseded_by: str | None = None
    """The id of the note that has taken this one's place."""
    thread: str | None = None
    """The conversation that a turn belongs to."""
    position: int | None = None
    """How many messages were appended to that conversation before the turn."""
    role: str | None = None
    speaker: str | None = None
    """The `name` in a turn's message."""


@dataclass(frozen=True)
class Note:
    id: str
    text: str
    tags: Sequence[str]
    author: str
    time: float
    source: str | None = None
    metadata: Mapping[str, Any] | None = None
    expires_at: float | None = None
    """In milliseconds since 1970."""
    superseded_by: str | None = None
    """The id of the note that has taken this one's place."""


_R = TypeVar("_R")


@cache
def _layout(record: Any) -> list[tuple[str, str, Any]]:
    """For each field: its name here, its name in JSON, and the record that it holds, as a list or optionally."""
    hints = get_type_hints(record)
    layout = []
    for one in fields(record):
        item = next(iter(get_args(hints[one.name])), None)
        layout.append((one.name, json_name(one.name), item if is_dataclass(item) else None))
    return layout


def _parse(record: type[_R], data: Mapping[str, Any]) -> _R:
    """Fields that a newer server adds are left out."""
    known = [(name, data[key], item) for name, key, item in _layout(record) if key in data]  # type: ignore[arg-type]
    return record(**{name: _parse_held(item, value) if item else value for name, value, item in known})


def _parse_held(record: type[_R], data: Any) -> _R | Sequence[_R]:
    return _parse(record, data) if isinstance(data, Mapping) else _parse_all(record, data)


def _parse_all(record: type[_R], data: Sequence[Mapping[str, Any]]) -> Sequence[_R]:
    return FrozenList(_parse(record, one) for one in data)
