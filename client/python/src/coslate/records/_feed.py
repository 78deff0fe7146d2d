"""Events of the feed, and webhooks."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class FeedEventData:
    """Where an event happened and who did it. It lies after revision `since`, and no later than `revision`."""

    workspace: str
    epoch: str
    partition: str
    author: str
    since: int
    revision: int
    kind: str | None = None
    name: str | None = None
    document: str | None = None
    path: str | None = None
    section: str | None = None
    task: str | None = None
    status: str | None = None
    assignee: str | None = None


@dataclass(frozen=True)
class FeedEvent:
    """Something that happened, such as `task.ready`. It carries no content. `timestamp` is in ISO 8601."""

    id: str
    type: str
    timestamp: str
    data: FeedEventData


@dataclass(frozen=True)
class FeedPage:
    """Some events, the oldest first. Pass `cursor` on to the next read."""

    events: Sequence[FeedEvent]
    cursor: str
    more: bool


@dataclass(frozen=True)
class NewWebhook:
    """Its `secret` verifies its signatures, and is shown only this once."""

    id: str
    url: str
    secret: str = field(repr=False)


@dataclass(frozen=True)
class WebhookFailure:
    time: float
    reason: str


@dataclass(frozen=True)
class WebhookInfo:
    """A webhook, and how its deliveries are going. `pending` and `missed` are upper bounds if it has filters."""

    id: str
    url: str
    created_at: float
    status: Literal["ok", "failing"]
    delivered: int
    pending: int
    missed: int
    last_delivered_at: float | None
    last_failure: WebhookFailure | None
    next_retry_at: float | None
    types: Sequence[str] | None = None
    workspaces: Sequence[str] | None = None
    prefix: str | None = None
