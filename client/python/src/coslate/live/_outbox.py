"""The writes that the server has yet to store, in the order in which they were made."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from pycrdt import merge_updates

from ..errors import CoslateError, InvalidInputError
from ._protocol import encode_push

# Frames are kept about this small, so that a long backlog is stored step by step.
TARGET_FRAME_BYTES = 256 * 1024


def _merged(updates: list[bytes]) -> bytes:
    """In rounds of a few, since one merge takes time in the square of its number of updates."""
    while len(updates) > 1:
        updates = [merge_updates(*updates[at : at + 32]) for at in range(0, len(updates), 32)]
    return updates[0]


@dataclass(frozen=True)
class UnsavedWrite:
    """A write that the server did not store, with what you need to make it again. Errors list them in `unsaved`."""

    partition: str
    kind: str
    """The kind of handle: `value`, `map`, `counter`, `list` or `text`."""
    name: str
    action: str
    """What was done, such as `set`, `append` or `splice`."""
    content: Any = None
    """What was written: the value, the amount, the items or the inserted text."""
    key: str | None = None


@dataclass
class Update:
    write: UnsavedWrite
    generation: int
    data: bytes
    replaces: bool
    """Whether it took the place of a value that its writer could read."""


@dataclass
class Push:
    """Updates that are stored together or not at all."""

    seq: int
    updates: list[Update] = field(default_factory=list)
    refusal: CoslateError | None = None
    stranded: bool = False
    """It is refused only because its partition has ended, which is no reason to give up the writes to others."""

    def encode(self) -> bytes:
        parts: dict[tuple[str, int], list[bytes]] = {}
        for update in self.updates:
            parts.setdefault((update.write.partition, update.generation), []).append(update.data)
        merged = [(*where, _merged(data)) for where, data in parts.items()]
        return encode_push(self.seq, merged)


class Outbox:
    def __init__(self) -> None:
        self.last_seq = 0
        self.grouping = 0
        """While it is above 0, updates join one push."""
        self._sent: deque[Push] = deque()
        self._unsent: deque[Push] = deque()
        self._group: Push | None = None

    def __bool__(self) -> bool:
        return bool(self._sent or self._unsent)

    def _pushes(self) -> list[Push]:
        return [*self._sent, *self._unsent]

    def next_seq(self) -> int:
        self.last_seq += 1
        return self.last_seq

    def add(self, update: Update) -> None:
        if not (self._unsent and self._unsent[-1] is self._group):
            self._unsent.append(Push(self.next_seq()))
            self._group = self._unsent[-1] if self.grouping else None
        self._unsent[-1].updates.append(update)

    def end_group(self) -> None:
        self.grouping -= 1
        if not self.grouping:
            self._group = None

    def updates(self, partition: str) -> list[Update]:
        return [one for push in self._pushes() for one in push.updates if one.write.partition == partition]

    def is_saved(self, seq: int) -> bool:
        """Whether every push up to this one is gone."""
        return not self or (self._sent or self._unsent)[0].seq > seq

    @property
    def has_refusal(self) -> bool:
        return any(push.refusal for push in self._pushes())

    def frames(self, frame_bytes: int) -> Iterator[bytes | None]:
        """What has not been sent. At a push that no frame can hold, it refuses that, and ends with None."""
        frame = bytearray()
        fits = True
        while self._unsent and fits:
            message = self._unsent[0].encode()
            if fits := len(message) <= frame_bytes:
                if frame and len(frame) + len(message) > min(frame_bytes, TARGET_FRAME_BYTES):
                    yield bytes(frame)
                    frame.clear()
                frame += message
                self._sent.append(self._unsent.popleft())
        if frame:
            yield bytes(frame)
        if not fits:
            reason = f"The write is larger than {frame_bytes} bytes (frameBytes). Make it in smaller parts."
            self._unsent[0].refusal = InvalidInputError(reason, code="too_large")
            yield None

    def rewind(self) -> None:
        """Everything is to be sent again."""
        self._sent, self._unsent = deque(), deque(self._pushes())

    def saved(self, seq: int) -> list[Update]:
        """Drops the pushes up to this one, and gives their updates."""
        updates: list[Update] = []
        for pushes in (self._sent, self._unsent):
            while pushes and pushes[0].seq <= seq:
                updates += pushes.popleft().updates
        return updates

    def refuse(self, seq: int, refusal: CoslateError) -> None:
        for push in self._sent:
            if push.seq == seq:
                push.refusal = push.refusal or refusal

    def strand(self, reason: Callable[[Update], CoslateError | None]) -> None:
        """Refuses every push with an update for which `reason` gives an error."""
        for push in self._pushes():
            if refusal := next(filter(None, map(reason, push.updates)), None):
                push.refusal, push.stranded = push.refusal or refusal, True

    def cut_refused(self) -> list[Push]:
        """Removes the first refused push, and those behind it that may build on it. Call `rewind` first."""
        kept: deque[Push] = deque()
        cut: list[Push] = []
        partitions: set[str] = set()
        everything = False
        for push in self._unsent:
            touched = {update.write.partition for update in push.updates}
            everything = everything or (push.refusal is not None and not push.stranded)
            if everything or push.refusal or touched & partitions:
                partitions |= touched
                cut.append(push)
            else:
                kept.append(push)
        self._unsent = kept
        return cut

    def cut_all(self) -> list[Push]:
        cut = self._pushes()
        self._sent, self._unsent = deque(), deque()
        return cut


def with_unsaved(error: CoslateError, writes: list[UnsavedWrite]) -> CoslateError:
    """A copy of an error that lists some writes."""
    copy = type(error)(str(error), code=error.code, retryable=error.retryable, details=error.details)
    copy.unsaved, copy.__cause__ = tuple(writes), error.__cause__
    return copy


def writes_in(pushes: list[Push]) -> list[UnsavedWrite]:
    return [update.write for push in pushes for update in push.updates]
