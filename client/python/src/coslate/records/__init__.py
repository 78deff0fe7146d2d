"""What reads return. All of it is immutable, and times are milliseconds since 1970."""

from ._access import Member, MemberKind, Role, TokenInfo, WorkspaceInfo
from ._article import Heading, Outline, SectionState, Snippet
from ._board import Blocker, Holding, Review, TaskComment, TaskInfo, TaskMove, TaskStatus
from ._context import Changes, Context, Goal, GoalStatus, Message, Observation, Omission, Step
from ._documents import Deletion, DocumentEntry, DocumentState, Match, Upload
from ._memory import Hit, Note
from ._parsing import _parse as _parse
from ._parsing import _parse_all as _parse_all
from ._state import Conflict, MachineState, Moved, Transition, WaitResult
from ._texts import (
    Approval,
    Comment,
    Passage,
    Reading,
    Removal,
    RewriteResult,
    Span,
    Suggestion,
    SuggestResult,
    TextConflict,
    TextFormat,
    Thread,
    Version,
)

__all__ = [
    "Approval",
    "Blocker",
    "Changes",
    "Comment",
    "Conflict",
    "Context",
    "Deletion",
    "DocumentEntry",
    "DocumentState",
    "Goal",
    "GoalStatus",
    "Heading",
    "Hit",
    "Holding",
    "MachineState",
    "Match",
    "Member",
    "MemberKind",
    "Message",
    "Moved",
    "Note",
    "Observation",
    "Omission",
    "Outline",
    "Passage",
    "Reading",
    "Removal",
    "Review",
    "RewriteResult",
    "Role",
    "SectionState",
    "Snippet",
    "Span",
    "Step",
    "SuggestResult",
    "Suggestion",
    "TaskComment",
    "TaskInfo",
    "TaskMove",
    "TaskStatus",
    "TextConflict",
    "TextFormat",
    "Thread",
    "TokenInfo",
    "Transition",
    "Upload",
    "Version",
    "WaitResult",
    "WorkspaceInfo",
]
