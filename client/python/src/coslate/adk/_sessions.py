"""ADK's sessions on a Coslate server, which merges each state change against what its writer read."""

import asyncio
import copy
import logging
import uuid
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from google.adk.errors import already_exists_error, session_not_found_error
from google.adk.events import Event
from google.adk.sessions import BaseSessionService, Session
from google.adk.sessions.base_session_service import GetSessionConfig, ListSessionsResponse

from .._sync.admin import Admin
from .._wire import given
from ..errors import AlreadyExistsError, CoslateError, InvalidInputError, NotFoundError
from ._events import dump_event, load_event, pack_event
from ._journal import Journal, Write, checked, is_temp
from ._lines import Lines
from ._state import LiveState, applied, watch_contexts, watch_wrappers
from ._workspaces import Workspaces, app_workspace, user_prefix, user_workspace

logger = logging.getLogger("coslate.adk")
Key = tuple[str, str, str]


class _SessionExistsError(AlreadyExistsError, already_exists_error.AlreadyExistsError):
    """Code that was written for ADK's own services catches it too."""


class _SessionMissingError(NotFoundError, session_not_found_error.SessionNotFoundError):
    """Code that was written for ADK's own services catches it too."""


class _FetchedSession(Session):
    def __setattr__(self, name: str, value: Any) -> None:
        if name == "state" and isinstance(self.state, LiveState) and value is not self.state:
            raise InvalidInputError("A session's state cannot be replaced as a whole. Set its keys.")
        super().__setattr__(name, value)


def _log_conflict(conflict: Mapping[str, Any]) -> None:
    path = [conflict["key"], *conflict["path"]]
    logger.warning("Conflict at %r: %s. The later write stands.", path, conflict["reason"])


def _session_of(record: Mapping[str, Any], state: Mapping[str, Any]) -> Session:
    ids = {"id": record["id"], "app_name": record["app"], "user_id": record["user"]}
    return _FetchedSession(**ids, state=copy.deepcopy(dict(state)), last_update_time=record["updatedAt"] / 1000)


class CoslateSessionService(BaseSessionService):
    """`url` and `admin_key` default to `COSLATE_URL` and `COSLATE_ADMIN_KEY`.

    The rules name state keys with their prefix, such as `user:visits`, and cover everything inside a key's value:
    in `counters` numbers add up, `lists` keep even equal additions, and `whole` values are never combined.
    `on_conflict` hears of each change that overwrote another. By default that is logged as a warning.
    """

    def __init__(
        self,
        url: str | None = None,
        admin_key: str | None = None,
        *,
        counters: Sequence[str] = (),
        lists: Sequence[str] = (),
        whole: Sequence[str] = (),
        on_conflict: Callable[[Mapping[str, Any]], None] = _log_conflict,
        timeout: float = 30,
        retry_for: float = 10,
    ) -> None:
        self._workspaces = Workspaces(Admin(url, admin_key, timeout=timeout, retry_for=retry_for))
        self._rules = {"counters": counters, "lists": lists, "whole": whole}
        self._on_conflict = on_conflict
        self._lines: Lines[Key] = Lines(self._workspaces.pool)
        # Direct changes that were not stored, until a caller has been told.
        self._failures: dict[Key, Exception] = {}
        watch_contexts()
        watch_wrappers()

    async def create_session(
        self, *, app_name: str, user_id: str, state: dict[str, Any] | None = None, session_id: str | None = None
    ) -> Session:
        """Creates a session, with a random id if none is given. An id that is taken raises `AlreadyExistsError`."""
        initial = {key: checked(key, value) for key, value in (state or {}).items() if not is_temp(key)}
        name = user_workspace(app_name, user_id)
        input = {"id": session_id or str(uuid.uuid4()), "app": app_name, "user": user_id, "state": initial}
        try:
            return await self._workspaces.run(
                lambda: self._open(self._workspaces.made(name, "session.create", **input))
            )
        except AlreadyExistsError as error:
            raise _SessionExistsError(str(error)) from None

    async def get_session(
        self, *, app_name: str, user_id: str, session_id: str, config: GetSessionConfig | None = None
    ) -> Session | None:
        """The session with its events and state, or `None`. A direct change to that state is stored too."""
        await self.flush_session(app_name=app_name, user_id=user_id, session_id=session_id)
        config = config or GetSessionConfig()
        filter = given(last=config.num_recent_events, after=config.after_timestamp and config.after_timestamp * 1000)

        def get() -> Session | None:
            found = self._workspaces.if_there(user_workspace(app_name, user_id), "session.get", id=session_id, **filter)
            return self._open(found) if found else None

        return await self._workspaces.run(get) if session_id else None

    async def list_sessions(self, *, app_name: str, user_id: str | None = None) -> ListSessionsResponse:
        """Oldest change first, without events. Each has a copy of its state, the user's and the app's included."""
        if user_id is None:
            prefix = user_prefix(app_name)
            every = await self._workspaces.run(self._workspaces.admin.list_workspaces, prefix=prefix)
            names = [one.name for one in every if one.name.startswith(prefix)]
        else:
            names = [user_workspace(app_name, user_id)]
        await self._lines.wait(lambda key: key[0] == app_name and user_id in (None, key[1]))
        found = await asyncio.gather(*(self._workspaces.run(self._list, name) for name in names))
        app = (await self._read(app_workspace(app_name), "session.appState")).get("state", {})
        sessions = [
            _session_of(record, {**record["state"], **answer["userState"], **app})
            for answer in found
            for record in answer.get("sessions", ())
        ]
        return ListSessionsResponse(sessions=sorted(sessions, key=lambda s: (s.last_update_time, s.user_id, s.id)))

    def _list(self, name: str) -> Any:
        found = self._workspaces.if_there(name, "session.list", state=True)
        if found.get("outbox") and found["sessions"]:
            self._deliver(found["sessions"][0]["app"], found["sessions"][0]["user"], found["outbox"])
        return found

    async def delete_session(self, *, app_name: str, user_id: str, session_id: str) -> None:
        """Deletes a session after its pending writes. One that does not exist is no error."""
        key, name = (app_name, user_id, session_id), user_workspace(app_name, user_id)
        deleted = self._lines.add(key, lambda: self._workspaces.if_there(name, "session.delete", id=session_id))
        await asyncio.wrap_future(deleted)
        self._failures.pop(key, None)

    async def get_user_state(self, *, app_name: str, user_id: str) -> dict[str, Any]:
        """A copy of the user's `user:` state, with keys that lack the prefix."""
        await self._wait(lambda key: key[:2] == (app_name, user_id))
        stored = self._workspaces.admin.workspace(user_workspace(app_name, user_id)).shared.map("adk/user")
        try:
            state = await self._workspaces.run(stored.to_dict)
        except NotFoundError:
            return {}
        return {key.removeprefix("user:"): copy.deepcopy(value) for key, value in state.items()}

    async def append_event(self, session: Session, event: Event) -> Event:
        """Returns once the event and its state changes are on disk. Appending one event again changes nothing."""
        if event.partial:
            return event
        key = (session.app_name, session.user_id, session.id)
        self._raise_failure(lambda other: other == key)
        state = applied.get((*key, event.id), session.state)
        if not isinstance(state, LiveState):
            state = self._attach(session, state, False)
        delta = event.actions.state_delta
        if temporary := {name: value for name, value in delta.items() if is_temp(name)}:
            state.update(temporary)
            event.actions.state_delta = {name: value for name, value in delta.items() if not is_temp(name)}
        data = dump_event(event)
        with state.journal.lock:
            writes = state.journal.take_for(event)
            stored = self._lines.add(key, lambda: self._store(key, state.journal, writes, event, data))
            state.buffered.discard(event.id)
            state.on_change()
        await asyncio.wrap_future(stored)
        applied.pop((*key, event.id), None)
        known = next((i for i in reversed(range(len(session.events))) if session.events[i].id == event.id), None)
        if known is None:
            session.events.append(event)
        else:
            session.events[known] = event
        session.last_update_time = event.timestamp
        return event

    async def flush(self) -> None:
        """Returns once all direct changes to sessions' state are on disk, and raises if one was not stored."""
        await self._wait(lambda _key: True)

    async def flush_session(self, *, app_name: str, user_id: str, session_id: str) -> None:
        """As `flush`, for one session."""
        await self._wait(lambda key: key == (app_name, user_id, session_id))

    async def close(self) -> None:
        """Flushes, and then closes its connections."""
        try:
            await self.flush()
        finally:
            self._workspaces.admin.close()

    async def conflicts(self, *, app_name: str, user_id: str | None = None) -> Sequence[Mapping[str, Any]]:
        """The changes that overwrote another, oldest first: in a user's sessions and state, or else in the app's."""
        name = app_workspace(app_name) if user_id is None else user_workspace(app_name, user_id)
        found: Sequence[Mapping[str, Any]] = (await self._read(name, "session.conflicts")).get("conflicts", ())
        return found

    async def _read(self, name: str, operation: str) -> Any:
        return await self._workspaces.run(self._workspaces.if_there, name, operation)

    def _open(self, found: Mapping[str, Any]) -> Session:
        session = _session_of(found["session"], {})
        if found["outbox"]:
            app = self._deliver(session.app_name, session.user_id, found["outbox"])
        else:
            app = self._workspaces.if_there(app_workspace(session.app_name), "session.appState").get("state", {})
        download = partial(self._workspaces.download, user_workspace(session.app_name, session.user_id))
        session.events = [load_event(event, download) for event in found["events"]]
        self._attach(session, {**found["state"], **app}, True)
        return session

    def _attach(self, session: Session, initial: Mapping[str, Any], complete: bool) -> LiveState:
        key = (session.app_name, session.user_id, session.id)

        def store(writes: list[Write]) -> None:
            try:
                self._store(key, state.journal, writes)
            except Exception as error:
                self._failures[key] = error
                logger.error("A change to the state of session %r was not stored: %s", session.id, error)

        def on_change() -> None:
            with state.journal.lock:
                # A direct change must not overtake the events that a wrapping service still holds.
                if not state.buffered and (writes := state.journal.take_direct()):
                    self._lines.add(key, lambda: store(writes))

        session.state = state = LiveState(initial, complete, on_change)
        return state

    def _store(
        self, key: Key, journal: Journal, writes: list[Write], event: Event | None = None, data: Any = None
    ) -> None:
        app, user, id = key
        changes = [write.change() for write in writes]
        try:
            packed = data and pack_event(data, partial(self._workspaces.stage, user_workspace(app, user)))
            input = given(id=id, event=packed, changes=changes, rules=self._rules)
            answer = self._workspaces.call(user_workspace(app, user), "session.append", **input)
        except CoslateError as error:
            with journal.lock:
                # The request may have landed. Only an event's id makes it safe to send its changes again.
                journal.failed(writes, event if error.retryable else None)
            if isinstance(error, NotFoundError):
                raise _SessionMissingError(f"There is no session {id!r}. Create it first.") from None
            raise
        of_app: Mapping[str, Any] = {w.key: w.value for w in writes if w.key.startswith("app:")}
        try:
            if answer["outbox"]:
                of_app = self._deliver(app, user, answer["outbox"])
        except CoslateError as error:
            logger.warning("The app's state will change when this user's sessions are next used: %s", error)
        with journal.lock:
            journal.stored(writes, {**answer["state"], **of_app})
        for conflict in answer["conflicts"]:
            self._on_conflict(conflict)

    def _deliver(self, app: str, user: str, outbox: Sequence[Mapping[str, Any]]) -> Mapping[str, Any]:
        """Carries a user's changes over to the app's workspace, and gives the app's state. Anyone may repeat it."""
        answer = self._workspaces.made(app_workspace(app), "session.deliver", outbox=outbox)
        for conflict in answer["conflicts"]:
            self._on_conflict(conflict)
        through = max(delivery["sequence"] for delivery in outbox)
        self._workspaces.call(user_workspace(app, user), "session.settle", through=through)
        state: Mapping[str, Any] = answer["state"]
        return state

    async def _wait(self, wanted: Callable[[Key], bool]) -> None:
        # A wrapping service flushes its own events first, so any that it still holds were dropped.
        for key, state in list(applied.items()):
            if wanted(key[:3]):
                state.buffered.clear()
                state.on_change()
        await self._lines.wait(wanted)
        self._raise_failure(wanted)

    def _raise_failure(self, wanted: Callable[[Key], bool]) -> None:
        for key in list(self._failures):
            if wanted(key) and (failure := self._failures.pop(key, None)):
                raise failure
