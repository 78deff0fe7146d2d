"""The events of all workspaces: sent to a URL, or read with a cursor."""

from collections.abc import AsyncIterator, Sequence

from .._tasks import sleep
from .._wire import backoff, given, milliseconds
from ..errors import CoslateError
from ..records import FeedPage, NewWebhook, WebhookInfo, _parse, _parse_all
from .link import POLL_SECONDS, AsyncTransport


class AsyncWebhooks:
    """The server's webhooks. Each is sent the feed's events as signed Standard Webhooks."""

    def __init__(self, transport: AsyncTransport) -> None:
        self._transport = transport

    async def create(
        self,
        url: str,
        *,
        types: Sequence[str] | None = None,
        workspaces: Sequence[str] | None = None,
        prefix: str | None = None,
    ) -> NewWebhook:
        """Has events sent to a URL from now on. An event must pass every filter that is given. Keep the `secret`."""
        input = given(url=url, types=types, workspaces=workspaces, prefix=prefix)
        while (made := await self._transport.send("v1/webhook.create", input))["secret"] is None:
            # The answer that showed the secret was lost, and a retry got this one.
            await self.delete(made["id"])
        return _parse(NewWebhook, made)

    async def delete(self, id: str) -> None:
        """Deletes a webhook. What it has not delivered stays in the feed."""
        await self._transport.send("v1/webhook.delete", {"id": id})

    async def list(self) -> Sequence[WebhookInfo]:
        """The oldest first, each with how its deliveries are going."""
        return _parse_all(WebhookInfo, (await self._transport.send("v1/webhook.list", {}))["webhooks"])


class AsyncFeed:
    """The events of all workspaces in one order."""

    def __init__(self, transport: AsyncTransport) -> None:
        self._transport = transport

    async def read(
        self,
        cursor: str | None = None,
        *,
        limit: int | None = None,
        wait: float | None = None,
        types: Sequence[str] | None = None,
        workspaces: Sequence[str] | None = None,
        prefix: str | None = None,
    ) -> FeedPage:
        """A page after a cursor, or after `"now"`, or from the oldest event. It waits up to `wait` seconds for one.

        A cursor that has fallen behind what the server keeps raises an error with the code `stale`.
        """
        filters = given(types=types, workspaces=workspaces, prefix=prefix)
        input = given(cursor=cursor, limit=limit, waitMs=milliseconds(wait), **filters)
        return _parse(FeedPage, await self._transport.send("v1/feed.read", input))

    async def follow(
        self,
        cursor: str | None = None,
        *,
        limit: int | None = None,
        types: Sequence[str] | None = None,
        workspaces: Sequence[str] | None = None,
        prefix: str | None = None,
    ) -> AsyncIterator[FeedPage]:
        """Each page that has events, as they come. It waits for a server that is down."""
        failures = 0
        while True:
            # "now" becomes a cursor at once, or a request that broke off would lose what happened since.
            wait = None if cursor == "now" else POLL_SECONDS
            try:
                page = await self.read(
                    cursor, limit=limit, wait=wait, types=types, workspaces=workspaces, prefix=prefix
                )
            except CoslateError as error:
                if not error.retryable:
                    raise
                await sleep(backoff(failures, 0.5, 10))
                failures += 1
                continue
            cursor, failures = page.cursor, 0
            if page.events:
                yield page
