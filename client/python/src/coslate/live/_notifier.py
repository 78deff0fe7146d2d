"""Tells listeners of whole commits, and wakes the calls that wait for something."""

import logging
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeAlias

from .._json import same
from ..errors import InvalidInputError

log = logging.getLogger("coslate")

Unsubscribe: TypeAlias = Callable[[], None]
Poll: TypeAlias = Callable[[], Iterable[Any]]
"""Gives what a listener has yet to hear."""


@dataclass(eq=False)
class Subscription:
    poll: Poll
    listener: Callable[[Any], object]
    hears_errors: bool = False
    active: bool = True
    turn: Any = None
    """The runner's own, with which it keeps an asynchronous listener's calls in order."""


def changes_of(read: Callable[[], Any]) -> Poll:
    """Polls for a reading that differs from the last one."""
    seen: Any = object()
    # What does not fit a schema now is reported at the next change, if it still does not.
    with suppress(Exception):
        seen = read()

    def poll() -> Iterable[Any]:
        nonlocal seen
        before, seen = seen, read()
        return () if before == seen and same(before, seen) else (seen,)

    return poll


class Notifier:
    """It is used under the session's lock. `deliver` calls a listener later, outside that lock."""

    def __init__(self, deliver: Callable[[Subscription, Any], None]) -> None:
        self._deliver = deliver
        self._subscriptions: dict[Hashable, dict[Subscription, None]] = {}
        self._waiters: dict[Future[Any], tuple[Callable[[], Any], float, bool]] = {}

    def add(self, topics: Iterable[Hashable], subscription: Subscription) -> Unsubscribe:
        if not callable(subscription.listener):
            raise InvalidInputError("Give a function as the listener.")
        topics = set(topics)
        for topic in topics:
            self._subscriptions.setdefault(topic, {})[subscription] = None

        def remove() -> None:
            if subscription.active:
                subscription.active = False
                for topic in topics:
                    del self._subscriptions[topic][subscription]
                    if not self._subscriptions[topic]:
                        del self._subscriptions[topic]

        return remove

    def topics(self) -> list[Hashable]:
        return list(self._subscriptions)

    def changed(self, topics: Iterable[Hashable]) -> None:
        due = {one: None for topic in topics for one in self._subscriptions.get(topic, ())}
        for subscription in due:
            self.poll(subscription)

    def poll(self, subscription: Subscription) -> None:
        try:
            for news in subscription.poll():
                self._deliver(subscription, news)
        except Exception as error:
            self.report(error)

    def emit(self, event: str, news: Any) -> bool:
        """Gives whether anyone listens."""
        for subscription in self._subscriptions.get(event, ()):
            self._deliver(subscription, news)
        return event in self._subscriptions

    def report(self, error: Exception) -> None:
        if not self.emit("error", error):
            log.error("%s", error, exc_info=error)

    def until(self, outcome: Callable[[], Any], seq: float, reports: bool) -> "Future[Any]":
        """Ends when `outcome` gives something or raises, or when a push up to `seq` is refused.

        `reports` says that such a refusal is sure to reach the program. A request may be a worker's, which goes on.
        """
        future: Future[Any] = Future()
        self._waiters[future] = (outcome, seq, reports)
        self._check(future)
        return future

    def wake(self) -> None:
        for future in list(self._waiters):
            self._check(future)

    def _check(self, future: "Future[Any]") -> None:
        try:
            result = future.cancelled() or self._waiters[future][0]()
        except Exception as error:
            self._settle(future, error)
        else:
            if result:
                self._settle(future, result)

    def _settle(self, future: "Future[Any]", outcome: Any) -> bool:
        del self._waiters[future]
        if not future.set_running_or_notify_cancel():
            return False
        (future.set_exception if isinstance(outcome, Exception) else future.set_result)(outcome)
        return True

    def reject(self, error: Exception, seq: int) -> bool:
        """Fails the calls that wait for this push or a later one, and gives whether one of them reports that."""
        due = [(future, reports) for future, (_, last, reports) in self._waiters.items() if last >= seq]
        return any([self._settle(future, error) and reports for future, reports in due])
