"""A workspace's past."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class CheckpointInfo:
    """A revision that has a name."""

    name: str
    revision: int
    author: str
    time: float


@dataclass(frozen=True)
class Reverted:
    changed: Sequence[str]
    """What was changed back, such as `value:tone` or `text:notes/plan.md`."""
    machines: Sequence[str]
    """The machines that moved."""
    revision: int
    approvals: Sequence[str] = ()
    """The texts whose approvals changed."""
    versions: Sequence[str] = ()
    """The texts whose saved versions changed."""
    tasks: bool = False
    """Whether any task changed."""


@dataclass(frozen=True)
class Snapshot:
    """A whole workspace, as the files of a snapshot folder by their paths."""

    files: Mapping[str, bytes] = field(repr=False)
    revision: int
