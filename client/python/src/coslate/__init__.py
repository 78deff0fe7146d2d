"""Shared memory for teams of LLM agents and people. `Client` and `AsyncClient` have the same methods."""

from . import records
from ._async.access import AsyncMembers, AsyncTeams, AsyncTokens
from ._async.admin import AsyncAdmin
from ._async.annotations import AsyncFeedback, AsyncSuggestions
from ._async.article import AsyncArticle, AsyncSection
from ._async.client import AsyncClient
from ._async.context import AsyncConversation, AsyncGoals, AsyncInbox, AsyncObservations, AsyncPresence
from ._async.documents import AsyncDocument, AsyncDocuments
from ._async.events import AsyncEventLog
from ._async.feed import AsyncFeed, AsyncWebhooks
from ._async.signal import AsyncSignal
from ._async.state import AsyncCounter, AsyncList, AsyncMap, AsyncPartition, AsyncValue
from ._async.task import AsyncTakenTask, AsyncTask, AsyncTaskComments
from ._async.tasks import AsyncTasks
from ._async.text import AsyncText
from ._async.usage import AsyncUsage
from ._async.worker import AsyncJob, AsyncWorker
from ._async.workflow import AsyncClaim, AsyncMachine
from ._async.workspace import AsyncWorkspace
from ._names import memory_workspace, name_for
from ._sync.access import Members, Teams, Tokens
from ._sync.admin import Admin
from ._sync.annotations import Feedback, Suggestions
from ._sync.article import Article, Section
from ._sync.client import Client
from ._sync.context import Conversation, Goals, Inbox, Observations, Presence
from ._sync.documents import Document, Documents
from ._sync.events import EventLog
from ._sync.feed import Feed, Webhooks
from ._sync.signal import Signal
from ._sync.state import Counter, List, Map, Partition, Value
from ._sync.task import TakenTask, Task, TaskComments
from ._sync.tasks import Tasks
from ._sync.text import Text
from ._sync.usage import Usage
from ._sync.worker import Job, Worker
from ._sync.workflow import Claim, Machine
from ._sync.workspace import Workspace
from ._wire import invite_link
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
    UnsupportedFrameworkError,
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
    "AsyncDocument",
    "AsyncDocuments",
    "AsyncEventLog",
    "AsyncFeed",
    "AsyncFeedback",
    "AsyncGoals",
    "AsyncInbox",
    "AsyncJob",
    "AsyncList",
    "AsyncMachine",
    "AsyncMap",
    "AsyncMembers",
    "AsyncObservations",
    "AsyncPartition",
    "AsyncPresence",
    "AsyncSection",
    "AsyncSignal",
    "AsyncSuggestions",
    "AsyncTakenTask",
    "AsyncTask",
    "AsyncTaskComments",
    "AsyncTasks",
    "AsyncTeams",
    "AsyncText",
    "AsyncTokens",
    "AsyncUsage",
    "AsyncValue",
    "AsyncWebhooks",
    "AsyncWorker",
    "AsyncWorkspace",
    "Claim",
    "ClaimHeldError",
    "ClaimLostError",
    "Client",
    "ConflictError",
    "Conversation",
    "CoslateError",
    "Counter",
    "Document",
    "Documents",
    "EventLog",
    "Feed",
    "Feedback",
    "ForbiddenError",
    "FrozenError",
    "Goals",
    "Inbox",
    "InvalidDataError",
    "InvalidInputError",
    "InvalidTransitionError",
    "Job",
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
    "Signal",
    "Suggestions",
    "TakenTask",
    "Task",
    "TaskComments",
    "Tasks",
    "Teams",
    "Text",
    "Tokens",
    "UnauthorizedError",
    "UnavailableError",
    "UnsupportedFrameworkError",
    "Usage",
    "Value",
    "WaitTimeoutError",
    "Webhooks",
    "Worker",
    "Workspace",
    "invite_link",
    "memory_workspace",
    "name_for",
    "records",
]
