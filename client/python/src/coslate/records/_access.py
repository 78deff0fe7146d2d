"""Workspaces, their members and their tokens."""

from dataclasses import dataclass
from typing import Literal

Role = Literal["owner", "editor", "commenter", "viewer"]
MemberKind = Literal["agent", "human"]


@dataclass(frozen=True)
class Member:
    name: str
    role: Role
    kind: MemberKind
    display_name: str | None = None
    """What people see in place of the name."""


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
