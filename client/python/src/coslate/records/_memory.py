"""Notes, and what a search finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any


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
