"""Who read and wrote what in one fetched session.

All agents of a run share one state, and ADK hands over only the values that they wrote. The server can merge those
only against what each writer had read, and this keeps that. It merges nothing itself.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from google.adk.agents.context import Context
from google.adk.events import Event
from pydantic import BaseModel

from .._json import plain, same
from ..errors import NotJsonError

MISSING: Any = object()
# How far back a parallel branch's reading is looked for. It is also the most readings that the server takes.
VERSIONS = 32


def is_temp(key: object) -> bool:
    return isinstance(key, str) and key.startswith("temp:")


def _dumped(value: Any) -> Any:
    """ADK puts models of its own in the state, such as credentials, and expects storage to give them back as dicts."""
    return value.model_dump(mode="json") if isinstance(value, BaseModel) else value


def checked(key: str, value: Any) -> Any:
    if not isinstance(key, str):
        raise NotJsonError(f"Cannot store the state key {key!r}. Use a string.")
    return MISSING if value is MISSING else plain(value, f"state[{plain(key, 'a state key')!r}]", convert=_dumped)


def _concurrent(a: str | None, b: str | None) -> bool:
    return bool(a and b) and not f"{a}.".startswith(f"{b}.") and not f"{b}.".startswith(f"{a}.")


def _slot(value: Any) -> dict[str, Any]:
    return {} if value is MISSING else {"value": value}


@dataclass(eq=False)
class Write:
    key: str
    value: Any
    read: list[Any]
    # The tool call, callback or node that made it. A direct change has none, and neither has an event's own delta.
    context: Context | None = None
    direct: bool = False
    sent: bool = False
    # The event whose delta stands for it.
    event: Event | None = None
    # What the key showed while this was its last write, and which of that was read.
    shown: Any = MISSING
    seen: list[Any] = field(default_factory=list)

    def change(self) -> dict[str, Any]:
        return {"key": self.key, **_slot(self.value), "read": [_slot(value) for value in self.read[:VERSIONS]]}


class Journal:
    """Tools may run in threads and answers arrive in threads, so callers hold `lock`."""

    def __init__(self, stored: Mapping[str, Any], complete: bool, show: Callable[[str, Any], None]) -> None:
        """Unless `stored` is `complete`, a key that it lacks may still have a value on the server."""
        self.lock = threading.RLock()
        self._stored = dict(stored)
        self._complete = complete
        self._show = show
        self._recent: dict[str, deque[Write]] = {}
        # Those not yet sent, and those of contexts whose event has not come, oldest first.
        self._open: list[Write] = []
        # By event id, what is reserved, or may or may not have been stored. It goes with that event, and with no other.
        self._unconfirmed: dict[str, list[Write]] = {}

    def _history(self, key: str) -> deque[Write]:
        if key not in self._recent:
            value = self._stored.get(key, MISSING)
            self._recent[key] = deque([Write(key, value, [], sent=True, shown=value)], VERSIONS)
        return self._recent[key]

    def last(self, key: str) -> Write:
        return self._history(key)[-1]

    def see(self, key: str) -> Any:
        last = self.last(key)
        if not last.seen or last.seen[-1] is not last.shown:
            last.seen.append(last.shown)
        return last.shown

    def known(self, key: str) -> list[Any]:
        """What a writer that has read nothing is taken to replace."""
        shown = self.last(key).shown
        return [] if shown is MISSING and not self._complete else [shown]

    def add(self, write: Write) -> Write:
        last = self.last(write.key)
        continued = len(write.read) == 1 and write.read[0] is last.value
        if write.context and write.context is last.context and continued and not last.sent:
            # A loop that appends a thousand items sends its list once.
            last.value, write = write.value, last
        else:
            self._history(write.key).append(write)
            self._open.append(write)
        write.shown = write.value
        self._show(write.key, write.value)
        return write

    def take_direct(self) -> list[Write]:
        return self._take([write for write in self._open if write.direct])

    def take_for(self, event: Event) -> list[Write]:
        """The writes that go with an event. If its delta is not JSON, this raises and sends none."""
        delta = {key: checked(key, value) for key, value in event.actions.state_delta.items() if not is_temp(key)}
        if event.id in self._unconfirmed:
            return self._unconfirmed.pop(event.id)
        own = [write for key, value in delta.items() for write in self._behind(event, key, value)]
        for write in own:
            write.event = event
        return self._take([*own, *(write for write in self._open if write.direct)])

    def reserve_for(self, event: Event) -> None:
        """Takes an event's writes now, and keeps them for `take_for` of that event or of a copy."""
        self._unconfirmed[event.id] = self.take_for(event)

    def _take(self, wanted: Iterable[Write]) -> list[Write]:
        """Each comes with the earlier writes of its key, on which it may rest."""
        chosen = set(wanted)
        keys: set[str] = set()
        taken = []
        for write in reversed(self._open):
            if write in chosen:
                keys.add(write.key)
            if write.key in keys and not write.sent:
                write.sent = True
                taken.append(write)
        self._open = [write for write in self._open if not write.sent or (write.context and not write.event)]
        return taken[::-1]

    def _behind(self, event: Event, key: str, value: Any) -> list[Write]:
        """The writes that one entry of an event's delta stands for. If there were none, the entry is a write."""
        waiting = [(write, write.context) for write in self._open if write.key == key and write.context]
        calls = {response.id for response in event.get_function_responses() if response.id}
        # ADK folds the deltas of one turn's tool calls into one, in which only the last value survives.
        owners = {id(c): c for _, c in waiting if c._event_actions is event.actions or c.function_call_id in calls}
        if not owners:
            # A workflow node's delta is copied to its event.
            copied = [c for w, c in waiting if same(w.value, value) and not _concurrent(c.branch, event.branch)]
            owners = {id(context): context for context in copied[-1:]}
        own: list[Write] = []
        for context in owners.values():
            own += [write for write, by in waiting if by is context]
            # The writer may have changed its object after it set it.
            final = checked(key, context._event_actions.state_delta.get(key, own[-1].value))
            if not same(final, own[-1].value):
                own.append(self.add(Write(key, final, [own[-1].value], context)))
        folded = len(calls) > 1 and isinstance(value, dict)
        if own and (folded or any(same(write.value, value) for write in own)):
            return own

        history = self._history(key)
        # ADK may put one delta on several events.
        if any(w.event and w.event.actions is event.actions and same(w.value, value) for w in history):
            return own
        read: list[Any] = []
        for write in reversed(history):
            if write.direct and not write.event and same(write.value, value):
                return [*own, write]
            read += reversed(write.seen)
            # The author saw this write or a later one, unless a branch beside its own made it.
            beside = _concurrent(write.event.branch, event.branch) if write.event else write is not history[0]
            if not event.branch or not beside:
                break
        if not read:
            repeated = write.event and write.event.author == event.author and not write.context
            read = [write.value] if repeated else self.known(key) if write is history[-1] else [write.shown]
        return [*own, self.add(Write(key, value, read))]

    def stored(self, writes: list[Write], merged: Mapping[str, Any]) -> None:
        for key, write in {write.key: write for write in writes}.items():
            self._stored[key] = merged.get(key, MISSING)
            self._reveal(write)

    def failed(self, writes: list[Write], retry: Event | None) -> None:
        if retry:
            self._unconfirmed[retry.id] = writes
        for write in {write.key: write for write in writes}.values():
            write.direct = False
            self._reveal(write)

    def _reveal(self, write: Write) -> None:
        """Shows what is stored under its key. A later write that is still on its way stays in view."""
        value = self._stored.get(write.key, MISSING)
        if self.last(write.key) is write and not same(write.shown, value):
            write.shown = value
            self._show(write.key, value)
