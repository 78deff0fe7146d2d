"""One partition, as the handles of both kinds of replica use it."""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from .._json import is_unicode, utf16_length
from ..errors import InvalidInputError
from ._notifier import Poll, Unsubscribe, changes_of
from ._outbox import UnsavedWrite
from ._session import Session
from ._store import Store

T = TypeVar("T")
KEY_LENGTH = 1024


def check_key(key: str, what: str) -> str:
    if isinstance(key, str) and utf16_length(key) <= KEY_LENGTH and is_unicode(key):
        return key
    rule = f"use a well-formed string of at most {KEY_LENGTH} characters (keyLength)"
    raise InvalidInputError(f"{ascii(key)[:80]} is not a valid {what}: {rule}.")


def _depth(data: Any) -> int:
    children = data.values() if isinstance(data, dict) else data if isinstance(data, list) else None
    return 0 if children is None else 1 + max(map(_depth, children), default=0)


class Source:
    """Its store is looked up for each use, so handles outlive compactions and resets. Hold `lock` meanwhile."""

    def __init__(self, session: Session, partition: str, guards: Callable[[], Mapping[str, str]]) -> None:
        self.session = session
        self.lock = session.lock
        self._partition = partition
        self._guards = guards

    @property
    def name(self) -> str:
        return self.session.full_name(self._partition)

    @property
    def store(self) -> Store:
        return self.session.mirror(self._partition).store

    def view(self, kind: Callable[[Store, str], T], root: str) -> T:
        return self.store.view(kind, root)

    def author(self, client: int) -> str:
        """An id that the server has not named can only have been written here."""
        return self.store.authors.get(client) or str(self.session.member["name"])

    def encode(self, data: Any, label: str) -> str:
        """Plain JSON as the text to store. A refusal by the server would take later writes with it, so this checks."""
        self.session.me()
        limits, text = self.session.limits, json.dumps(data, ensure_ascii=False, separators=(",", ":"))
        if len(text.encode()) > limits["valueBytes"]:
            reason = f"it is larger than {limits['valueBytes']} bytes (valueBytes). Store it in smaller parts"
            raise InvalidInputError(f"Cannot write {label!r}: {reason}.", code="too_large")
        if _depth(data) > limits["valueDepth"]:
            reason = f"it is nested deeper than {limits['valueDepth']} levels (valueDepth). Flatten it"
            raise InvalidInputError(f"Cannot write {label!r}: {reason}.", code="too_large")
        return text

    def write(
        self,
        root: str,
        action: str,
        change: Callable[[], bytes | None],
        content: Any = None,
        key: str | None = None,
        replaces: bool = False,
    ) -> None:
        if "coslate-if-unchanged" in self._guards():
            raise InvalidInputError(
                "A local write always merges, so if_unchanged cannot guard it. Write through .client."
            )
        kind, _, name = root.partition(":")
        self.session.write(UnsavedWrite(self.name, kind, name, action, content, key), change, replaces=replaces)

    def subscribe(
        self, roots: Iterable[str | None], poll: Poll, listener: Callable[[Any], object], *, now: bool = False
    ) -> Unsubscribe:
        """None stands for every root."""
        with self.lock:
            name = self.session.mirror(self._partition).name
            return self.session.subscribe([(name, root) for root in roots], poll, listener, now=now)

    def watch(self, root: str | None, read: Callable[[], T], listener: Callable[[T], object]) -> Unsubscribe:
        """Calls `listener` with each reading that differs from the last."""
        with self.lock:
            return self.subscribe([root], changes_of(read), listener)
