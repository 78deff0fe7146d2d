"""Shared memory for teams of LLM agents and people. `Client` and `AsyncClient` have the same methods."""

from . import records
from ._async.access import AsyncMembers, AsyncTeams, AsyncTokens
from ._async.admin import AsyncAdmin
from ._async.article import AsyncArticle, AsyncFeedback, AsyncSection
from ._async.client import AsyncClient
from ._async.context import AsyncConversation, AsyncGoals, AsyncInbox, AsyncObservations, AsyncPresence
from ._async.state import AsyncCounter, AsyncList, AsyncMap, AsyncPartition, AsyncValue
from ._async.text import AsyncText
from ._async.workflow import AsyncClaim, AsyncMachine
from ._async.workspace import AsyncWorkspace
from ._names import name_for
from ._sync.access import Members, Teams, Tokens
from ._sync.admin import Admin
from ._sync.article import Article, Feedback, Section
from ._sync.client import Client
from ._sync.context import Conversation, Goals, Inbox, Observations, Presence
from ._sync.state import Counter, List, Map, Partition, Value
from ._sync.text import Text
from ._sync.workflow import Claim, Machine
from ._sync.workspace import Workspace
from .errors import (
    AlreadyExistsError,
    ClaimHeldError,
    ClaimLostError,
    ConflictError,
    CoslateError,
    ForbiddenError,
    FrozenError,
    InvalidDataError,
    InvalidInputError,
    InvalidTransitionError,
    NotFoundError,
    NotJsonError,
    UnauthorizedError,
    UnavailableError,
    WaitTimeoutError,
)
from .records import Member

__all__ = [
    "Admin",
    "AlreadyExistsError",
    "Article",
    "AsyncAdmin",
    "AsyncArticle",
    "AsyncClaim",
    "AsyncClient",
    "AsyncConversation",
    "AsyncCounter",
    "AsyncFeedback",
    "AsyncGoals",
    "AsyncInbox",
    "AsyncList",
    "AsyncMachine",
    "AsyncMap",
    "AsyncMembers",
    "AsyncObservations",
    "AsyncPartition",
    "AsyncPresence",
    "AsyncSection",
    "AsyncTeams",
    "AsyncText",
    "AsyncTokens",
    "AsyncValue",
    "AsyncWorkspace",
    "Claim",
    "ClaimHeldError",
    "ClaimLostError",
    "Client",
    "ConflictError",
    "Conversation",
    "CoslateError",
    "Counter",
    "Feedback",
    "ForbiddenError",
    "FrozenError",
    "Goals",
    "Inbox",
    "InvalidDataError",
    "InvalidInputError",
    "InvalidTransitionError",
    "List",
    "Machine",
    "Map",
    "Member",
    "Members",
    "NotFoundError",
    "NotJsonError",
    "Observations",
    "Partition",
    "Presence",
    "Section",
    "Teams",
    "Text",
    "Tokens",
    "UnauthorizedError",
    "UnavailableError",
    "Value",
    "WaitTimeoutError",
    "Workspace",
    "name_for",
    "records",
]
