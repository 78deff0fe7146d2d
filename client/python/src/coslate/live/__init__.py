"""A live replica: a member's state in local memory, kept in step with the server. It needs the extra `live`."""

# ruff: noqa: E402

from .._adapter import require

require("coslate.live", "pycrdt", "0.14", "0.15")
require("coslate.live", "websockets", "15", "18")

from .._async.live_documents import AsyncLiveDocument, AsyncLiveDocuments, AsyncLiveText
from .._async.live_partition import AsyncLivePartition
from .._async.live_past import AsyncPastView
from .._async.live_state import (
    AsyncLiveCounter,
    AsyncLiveEventLog,
    AsyncLiveList,
    AsyncLiveMap,
    AsyncLiveValue,
)
from .._async.live_team import AsyncLiveInbox, AsyncLivePresence, AsyncLiveTasks
from .._async.replica import AsyncReplica
from .._sync.live_documents import LiveDocument, LiveDocuments, LiveText
from .._sync.live_partition import LivePartition
from .._sync.live_past import PastView
from .._sync.live_state import LiveCounter, LiveEventLog, LiveList, LiveMap, LiveValue
from .._sync.live_team import LiveInbox, LivePresence, LiveTasks
from .._sync.replica import Replica
from ._outbox import UnsavedWrite

__all__ = [
    "AsyncLiveCounter",
    "AsyncLiveDocument",
    "AsyncLiveDocuments",
    "AsyncLiveEventLog",
    "AsyncLiveInbox",
    "AsyncLiveList",
    "AsyncLiveMap",
    "AsyncLivePartition",
    "AsyncLivePresence",
    "AsyncLiveTasks",
    "AsyncLiveText",
    "AsyncLiveValue",
    "AsyncPastView",
    "AsyncReplica",
    "LiveCounter",
    "LiveDocument",
    "LiveDocuments",
    "LiveEventLog",
    "LiveInbox",
    "LiveList",
    "LiveMap",
    "LivePartition",
    "LivePresence",
    "LiveTasks",
    "LiveText",
    "LiveValue",
    "PastView",
    "Replica",
    "UnsavedWrite",
]
