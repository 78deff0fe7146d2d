"""The article and its sections."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ._board import Holding
from ._state import Transition
from ._texts import Approval, Suggestion, Thread, Version


@dataclass(frozen=True)
class Failure:
    """Why a member gave up its work on a section."""

    member: str
    status: str
    message: str
    attempts: int
    time: float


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
    holder: Holding | None = field(default=None, kw_only=True)
    failure: Failure | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class Outline:
    status: str
    allowed: Sequence[str]
    sections: Sequence[Heading]
    revision: int
    topic: str | None = None
    human_approval: bool = False
    transitions: Sequence[Transition] = ()


@dataclass(frozen=True)
class Snippet:
    """A passage of a section's research."""

    id: str
    source: str
    content: str
    author: str
    time: float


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
    transitions: Sequence[Transition] = ()
