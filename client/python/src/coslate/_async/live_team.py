"""A replica's tasks, inbox and presence. Reads are local, and never wait."""

# mypy: disable-error-code="override"

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from .._json import FrozenDict, FrozenList, plain
from ..errors import InvalidInputError, NotFoundError
from ..live._awareness import LINES, SHARED
from ..live._board import PROGRESS, SPECS, Board
from ..live._mailbox import MESSAGES, messages
from ..live._notifier import Unsubscribe, changes_of
from ..live._session import PRESENCE, Session
from ..records import Message, TaskStatus
from .context import AsyncInbox
from .link import AsyncLink
from .task import AsyncTakenTask, AsyncTask
from .tasks import AsyncTasks


class AsyncLiveTasks(AsyncTasks):
    """The board. It is read from the replica, and the server decides every move."""

    def __init__(self, link: AsyncLink, session: Session, remote: AsyncTasks) -> None:
        # Both share the workers and the held tasks, so that closing either ends them all.
        vars(self).update(vars(remote))
        self._session = session
        self._remote = remote

    def get(self, id: str) -> AsyncTask:
        """A task on the board, as it is now. `load` fetches a large input or result. Raises `NotFoundError`."""
        with self._session.lock:
            board = Board(self._session)
            if not isinstance(id, str) or id not in board.specs:
                raise NotFoundError(f"There is no task {id!r} on the board. Ask .client.tasks.get for an archived one.")
            return AsyncTask(self._link, board.info(id))

    def list(
        self,
        *,
        status: TaskStatus | Sequence[TaskStatus] | None = None,
        labels: Sequence[str] | None = None,
        assignee: str | None = None,
        holder: str | None = None,
        text: str | None = None,
    ) -> Sequence[AsyncTask]:
        """The tasks on the board that fit every condition, the highest priority and then the oldest first."""
        with self._session.lock:
            board = Board(self._session)
            ids = board.select(status, labels, assignee, holder, text)
            return FrozenList(AsyncTask(self._link, board.info(id)) for id in ids)

    def counts(self) -> Mapping[str, int]:
        """How many tasks have each status, and how many are `archived`."""
        with self._session.lock:
            return FrozenDict(Board(self._session).counts())

    def subscribe(self, listener: Callable[[AsyncTask], object]) -> Unsubscribe:
        """Calls `listener` with each task that is added, updated or moved. Gives a function that stops the calls."""
        seen: dict[str, Any] = {}

        def read(board: Board) -> dict[str, Any]:
            return {id: (spec, board.progress(id), board.status(id)) for id, spec in board.specs.items()}

        def poll() -> Iterator[AsyncTask]:
            nonlocal seen
            board = Board(self._session)
            before, seen = seen, read(board)
            for id in board.ranked([id for id, now in seen.items() if before.get(id) != now]):
                yield AsyncTask(self._link, board.info(id))

        with self._session.lock:
            seen = read(Board(self._session))
            return self._session.subscribe([("ledger", SPECS), ("ledger", PROGRESS)], poll, listener)

    async def _take_now(self, wanted: Mapping[str, Any], ttl: float) -> AsyncTakenTask | None:
        return await self._remote._take_now(wanted, ttl)


class AsyncLiveInbox(AsyncInbox):
    """The messages that were sent to you, to your teams or to everyone."""

    def __init__(self, link: AsyncLink, session: Session) -> None:
        super().__init__(link)
        self._session = session

    def get(
        self,
        *,
        unread: bool = False,
        thread: str | None = None,
        from_: str | None = None,
        reply_to: str | None = None,
        sent: bool = False,
    ) -> Sequence[Message]:
        """The messages that fit every condition, oldest first. `sent` adds your own. It marks nothing as read."""
        with self._session.lock:
            return FrozenList(
                one
                for one in messages(self._session, sent=sent)
                if not (unread and one.read)
                and thread in (None, one.thread)
                and from_ in (None, one.from_)
                and reply_to in (None, one.reply_to)
            )

    def subscribe(self, listener: Callable[[Message], object]) -> Unsubscribe:
        """Calls `listener` with each message that arrives, in order. Gives a function that stops the calls."""
        seen: set[str] = set()

        def poll() -> Sequence[Message]:
            nonlocal seen
            now = self.get()
            before, seen = seen, {one.id for one in now}
            return [one for one in now if one.id not in before]

        with self._session.lock:
            seen = {one.id for one in self.get()}
            return self._session.subscribe([(None, MESSAGES)], poll, listener)


class AsyncLivePresence:
    """Who is online and what each is doing. It is never stored, and ends with the connection."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def get(self) -> Sequence[Mapping[str, Any]]:
        """One entry for each member that is online, by name, you included. While offline, only you."""
        with self._session.lock:
            return self._session.awareness.present(self._session.me())

    def set(self, **fields: Any) -> None:
        """Changes what every member sees about you: `status`, `task`, `error` or any JSON. None removes a field."""
        session = self._session
        with session.lock:
            session.assert_open()
            session.me()
            merged = {**session.awareness.own[SHARED].get("presence", {}), **plain(fields, "presence")}
            said = {name: value for name, value in merged.items() if value is not None}
            if wrong := [line for line in LINES if not isinstance(said.get(line, ""), str)]:
                raise InvalidInputError(f"Cannot set presence: give {wrong[0]} as a string.")
            limit = session.limits["awarenessBytes"]
            if len(session.awareness.text(SHARED, presence=said).encode()) > limit:
                raise InvalidInputError(
                    f"Presence is limited to {limit} bytes (awarenessBytes). Say less.", code="too_large"
                )
            session.awareness.set(SHARED, {"presence": said})
            session.changed(PRESENCE)

    def subscribe(self, listener: Callable[[Sequence[Mapping[str, Any]]], object]) -> Unsubscribe:
        """Calls `listener` when a member comes, goes or says something new. Gives a function that stops the calls."""
        with self._session.lock:
            return self._session.subscribe([PRESENCE], changes_of(self.get), listener)
