"""Texts, and what reviewing adds to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

TextFormat = Literal["prose", "code"]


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
class Span:
    """A run of text by one member."""

    text: str
    author: str


@dataclass(frozen=True)
class Approval:
    """Who approved a section or a document, and when. `changed` says that its text is no longer the approved one."""

    by: str
    time: float
    changed: bool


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
