"""The state of a fetched session, as user code and ADK's contexts see it. Both report to its journal."""

import asyncio
import copy
import functools
import threading
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

from google.adk.agents.context import Context
from google.adk.events import Event
from google.adk.sessions import BaseSessionService, Session

from .._json import same
from ..errors import NotJsonError
from ._journal import MISSING, Journal, Write, checked, is_temp
from ._watched import watched


def _strand() -> object:
    try:
        return asyncio.current_task() or threading.current_thread()
    except RuntimeError:
        return threading.current_thread()


class LiveState(dict[str, Any]):
    """What `session.state` is. A direct change to it, or to anything inside it, is sent to the server at once."""

    def __init__(self, initial: Mapping[str, Any], complete: bool, on_change: Callable[[], None]) -> None:
        super().__init__({key: value for key, value in initial.items() if is_temp(key)})
        stored = {key: checked(key, value) for key, value in initial.items() if not is_temp(key)}
        self.journal = Journal(stored, complete, self._show)
        self.on_change = on_change
        # The ids of the events that a wrapping service has applied here and not yet passed on.
        self.buffered: set[str] = set()
        # What each task has read and not yet written, in case another changes the key while it awaits something.
        self._readings: WeakKeyDictionary[object, dict[str, Any]] = WeakKeyDictionary()
        # The copy whose change is being reported. It stays in place, so that its holder can go on with it.
        self._changing: Any = MISSING
        for key, value in stored.items():
            self._show(key, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def _show(self, key: str, value: Any) -> None:
        def changed() -> None:
            nonlocal value
            with self.journal.lock:
                try:
                    now = checked(key, shown)
                except NotJsonError:
                    self._show(key, self.journal.last(key).shown)
                    raise
                if same(now, value):
                    return
                before, value, self._changing = value, now, shown
                self.journal.add(Write(key, now, [before], direct=True))
                self._changing = MISSING
            self.on_change()

        shown = watched(value, changed) if self._changing is MISSING else self._changing
        if value is MISSING:
            super().pop(key, None)
        else:
            super().__setitem__(key, shown)

    def _see(self, key: object) -> None:
        if isinstance(key, str) and not is_temp(key):
            with self.journal.lock:
                self._readings.setdefault(_strand(), {})[key] = self.journal.see(key)

    def __getitem__(self, key: str) -> Any:
        self._see(key)
        return super().__getitem__(key)

    def __contains__(self, key: object) -> bool:
        self._see(key)
        return super().__contains__(key)

    def get(self, key: str, default: Any = None) -> Any:
        self._see(key)
        return super().get(key, default)

    def __setitem__(self, key: str, given: Any) -> None:
        if is_temp(key):
            return super().__delitem__(key) if given is MISSING else super().__setitem__(key, given)
        value = checked(key, given)
        with self.journal.lock:
            last, read = self.journal.last(key), self.journal.known(key)
            readings = self._readings.get(_strand(), {})
            if key in readings and last.direct:
                read = [readings[key]]
            readings.pop(key, None)
            # A copy that was handed out has reported its own changes.
            if not (hasattr(given, "_changed") and last.direct and same(last.value, value)):
                self.journal.add(Write(key, value, read, direct=True))
        return self.on_change()

    def __delitem__(self, key: str) -> None:
        if key not in self:
            raise KeyError(key)
        self[key] = MISSING

    def pop(self, key: str, default: Any = MISSING) -> Any:
        if key not in self and default is not MISSING:
            return default
        value = self[key]
        del self[key]
        return value if is_temp(key) else copy.deepcopy(value)

    def setdefault(self, key: str, default: Any = None) -> Any:
        if key not in self:
            self[key] = default
        return self[key]

    # Those of dict would go past the methods above.
    popitem = MutableMapping.popitem
    clear = MutableMapping.clear
    update = MutableMapping.update

    def __ior__(self, entries: Any) -> "LiveState":  # type: ignore[override,misc]
        self.update(entries)
        return self


class ContextView(MutableMapping[str, Any]):
    """The state for one tool call, callback or node. It gets copies of its own, and its writes go with its event."""

    def __init__(self, state: LiveState, context: Context) -> None:
        self._state = state
        self._journal = state.journal
        self._context = context
        self._read: dict[str, Any] = {}
        self._copies: dict[str, Any] = {}

    def _see(self, key: str) -> Any:
        with self._journal.lock:
            value = self._journal.see(key)
        if key not in self._context._event_actions.state_delta and self._read.get(key, self) is not value:
            self._read[key] = value
            self._copies.pop(key, None)
        return self._read.setdefault(key, value)

    def __contains__(self, key: object) -> bool:
        if isinstance(key, str) and not is_temp(key):
            return self._see(key) is not MISSING
        return key in self._state

    def __getitem__(self, key: str) -> Any:
        if is_temp(key):
            return self._state[key]
        value = self._see(key)
        if value is MISSING:
            raise KeyError(key)
        if not isinstance(value, dict | list):
            return value
        if key not in self._copies:
            self._copies[key] = self._lend(key, value)
        return self._copies[key]

    def _lend(self, key: str, value: Any) -> Any:
        """A change in place counts as an assignment. Only some releases of ADK would notice it by themselves."""

        def changed() -> None:
            nonlocal value
            before, value = value, checked(key, lent)
            with self._journal.lock:
                self._journal.add(Write(key, value, [before], self._context))
            self._read[key] = value
            self._copies[key] = self._context._event_actions.state_delta[key] = lent

        lent = watched(value, changed)
        return lent

    def __setitem__(self, key: str, given: Any) -> None:
        if is_temp(key):
            self._state[key] = given
            return
        value = checked(key, given)
        with self._journal.lock:
            read = [self._read[key]] if key in self._read else self._journal.known(key)
            self._journal.add(Write(key, value, read, self._context))
        self._read[key] = value
        self._copies.pop(key, None)

    def __delitem__(self, key: str) -> None:
        del self._state[key]

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._state))

    def __len__(self) -> int:
        return len(self._state)


@functools.cache
def watch_contexts() -> None:
    """Gives each of ADK's contexts on a Coslate session a view of its own. Other services' sessions are left alone.

    ADK has no hook for this, and without it the writes of parallel tools cannot be matched with what each had read.
    """
    initialize = Context.__init__

    @functools.wraps(initialize)
    def with_view(self: Context, *args: Any, **options: Any) -> None:
        initialize(self, *args, **options)
        if isinstance(self._state._value, LiveState):
            # ADK uses only what any mutable mapping has.
            self._state._value = ContextView(self._state._value, self)  # type: ignore[assignment]

    Context.__init__ = with_view  # type: ignore[method-assign]


# By app, user, session and event id, the state to which a wrapping service has applied that event.
applied: WeakValueDictionary[tuple[str, str, str, str], LiveState] = WeakValueDictionary()


@functools.cache
def watch_wrappers() -> None:
    """A service that wraps ours, such as ADK's buffered one, applies an event to the session and passes on copies.

    Its assignments would count as direct changes, and the event's as more. So the journal gets the event instead.
    """
    update = BaseSessionService._update_session_state

    @functools.wraps(update)
    def through_journal(self: BaseSessionService, session: Session, event: Event) -> None:
        state = session.state
        if not isinstance(state, LiveState):
            return update(self, session, event)
        with state.journal.lock:
            state.journal.reserve_for(event)
            state.buffered.add(event.id)
        applied[session.app_name, session.user_id, session.id, event.id] = state

    BaseSessionService._update_session_state = through_journal  # type: ignore[method-assign]
