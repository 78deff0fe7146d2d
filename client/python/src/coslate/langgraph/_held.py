"""The latest large values of recent threads, as the server has them. So only differences go either way."""

import threading
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ._message_lists import Item

# What a saver holds of all its threads. Forgetting a value costs only the time to send it whole.
MOST_BYTES, MOST_THREADS, MOST_SLOTS = 64 * 2**20, 10_000, 256
# How many earlier values a new one is compared with.
TRIES = 3
# The shortest stretch that is looked for in a base. After so many misses, only the near part of the base is searched.
PROBE, MISSES, NEAR = 96, 48, 16 * 1024
# Saving one byte is worth searching so many.
GAIN = 32


class Held(NamedTuple):
    id: str
    data: bytes
    # A list's messages. They take its bytes twice more: serialized, and packed.
    items: Sequence[Item] = ()


Slots = Mapping[str, Held]
"""One thread's values by slot, such as a channel, the most recent last. It never changes."""

Part = bytes | tuple[int, int]
"""New bytes, or the start and length of a stretch of the base."""


def _agreeing(data: bytes, at: int, base: memoryview, start: int) -> int:
    most = min(len(data) - at, len(base) - start)
    length, step = 0, 2**16
    while step:
        while length + step <= most and data.startswith(base[start + length : start + length + step], at + length):
            length += step
        step //= 4
    return length


def diff(base: bytes, data: bytes) -> Iterator[Part]:
    """Probes ever more thinly while it finds nothing, and widens each find both ways, all with native searches."""
    at = done = reached = misses = 0
    while at + PROBE <= len(data):
        probe = data[at : at + PROBE]
        start = base.find(probe, reached, reached + NEAR)
        # The first probe after a find covers the change itself, and a short rest cannot repay a long search.
        if start < 0 and at > done and (len(data) - done) * GAIN > len(base) and misses < MISSES:
            start = base.find(probe)
            misses += start < 0
        if start < 0:
            at += max(PROBE, (at - done) // 2)
            continue
        end = at + _agreeing(data, at, memoryview(base), start)
        while at > done and start > 0 and data[at - 1] == base[start - 1]:
            at, start = at - 1, start - 1
        if at > done:
            yield data[done:at]
        yield start, end - at
        reached = start + end - at
        at = done = end
    if done < len(data):
        yield data[done:]


def _new_bytes(parts: Sequence[Part]) -> int:
    return sum(len(part) for part in parts if isinstance(part, bytes))


def encode(slots: Slots, slot: str | None, kind: str, data: bytes) -> dict[str, Any]:
    """A value against its slot's last one. A subgraph's input or a `Send` repeats other slots, so those come next."""
    own = [slots[slot]] if slot is not None and slot in slots else []
    alike = [held for name, held in reversed(list(slots.items())) if name != slot and 2 * len(held.data) >= len(data)]
    bases = [held for held in own + alike if slot is not None and len(held.data) <= 4 * len(data)]
    best: Sequence[Part] = [data]
    sent: dict[str, Any] = {"type": kind}
    for base in bases[:TRIES]:
        if _new_bytes(best) <= len(data) / 8:
            break
        parts = list(diff(base.data, data))
        if _new_bytes(parts) < _new_bytes(best):
            best, sent["base"] = parts, base.id
    return {**sent, "parts": [b64encode(part).decode() if isinstance(part, bytes) else part for part in best]}


def decode(slots: Slots, values: Iterable[Mapping[str, Any]]) -> dict[str, Held]:
    """By id, what was held when a request was made, and what its answer brings."""
    known = {held.id: held for held in slots.values()}
    for value in values:
        base = memoryview(known[value["base"]].data if "base" in value else b"")
        data = b"".join(
            b64decode(part) if isinstance(part, str) else base[part[0] : part[0] + part[1]] for part in value["parts"]
        )
        known[value["id"]] = Held(value["id"], data)
    return known


def _size(slots: Slots) -> int:
    return sum(len(held.data) * (3 if held.items else 1) for held in slots.values())


class HeldValues:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._threads: dict[str | None, Slots] = {}
        self._bytes = 0

    def of(self, thread: str | None) -> Slots:
        with self._lock:
            return self._threads.get(thread, {})

    def keep(self, thread: str, values: Slots) -> None:
        with self._lock:
            older = [(slot, held) for slot, held in self.of(thread).items() if slot not in values]
            self.forget(thread)
            self._threads[thread] = dict([*older, *values.items()][-MOST_SLOTS:])
            self._bytes += _size(self.of(thread))
            while len(self._threads) > MOST_THREADS or (self._bytes > MOST_BYTES and len(self._threads) > 1):
                self.forget(next(iter(self._threads)))

    def forget(self, thread: str | None) -> None:
        with self._lock:
            self._bytes -= _size(self._threads.pop(thread, {}))
