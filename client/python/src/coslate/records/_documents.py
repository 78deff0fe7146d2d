"""Documents and binary files."""

from collections.abc import Sequence
from dataclasses import dataclass

from ._texts import Approval, Suggestion, Thread, Version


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
class UploadedFile:
    """A binary file as it was stored. `hash` is its SHA-256."""

    path: str
    hash: str
    bytes: int
    type: str
    revision: int


@dataclass(frozen=True)
class GrepMatch:
    """A line that `grep` found, counted from 1, with the lines around it."""

    path: str
    line: int
    text: str
    before: Sequence[str]
    after: Sequence[str]
