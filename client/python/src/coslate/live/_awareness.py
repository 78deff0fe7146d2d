"""Who is online. It is never stored, and ends with the connection."""

import json
import secrets
from collections.abc import Mapping, Sequence
from typing import Any

from .._json import freeze
from ._layout import parse_stored
from ._protocol import encode_message, first_generation

SHARED = "shared"
LINES = ("status", "task", "error")


def _activity(state: object) -> Mapping[str, Any]:
    said = state.get("presence") if isinstance(state, dict) else None
    return said if isinstance(said, dict) and all(isinstance(said.get(line, ""), str) for line in LINES) else {}


class Awareness:
    """Our state in each partition, and the others' in `shared`."""

    def __init__(self) -> None:
        # A lent client id is lent again to later replicas, whose clocks would start behind this one's.
        self._client = secrets.randbits(32)
        self._clock = 0
        self.own: dict[str, dict[str, Any]] = {SHARED: {}}
        self._due: set[str] = set()
        self._generations: dict[str, int] = {}
        # By client id, in the order of their last change. Our own entry has no member.
        self._states: dict[int, tuple[Mapping[str, Any] | None, Any]] = {self._client: (None, None)}

    def set(self, partition: str, fields: Mapping[str, Any]) -> None:
        self.own[partition] = {**self.own.get(partition, {}), **fields}
        self._due.add(partition)
        if partition == SHARED:
            self._states[self._client] = self._states.pop(self._client)

    def renew(self) -> None:
        """Stock clients drop a state that they have not heard for 30 seconds."""
        self._due.update(self.own)

    def follow(self, partitions: Sequence[Mapping[str, Any]]) -> None:
        """The server puts us into a partition's channel anew whenever that starts anew."""
        before, self._generations = self._generations, {one["name"]: first_generation(one) for one in partitions}
        if before.get(SHARED) != self._generations.get(SHARED):
            self.forget_others()
        self.renew()

    def forget_others(self) -> None:
        self._states = {self._client: (None, None)}

    def receive(self, partition: str, entries: Sequence[Mapping[str, Any]]) -> None:
        for entry in entries if partition == SHARED else ():
            if entry["client"] != self._client:
                self._states.pop(entry["client"], None)
                if (state := parse_stored(entry["state"])) is not None:
                    self._states[entry["client"]] = (entry["member"], state)

    def messages(self) -> list[bytes]:
        """The states that have yet to be sent."""
        due, self._due = self._due & self._generations.keys(), set()
        self._clock += bool(due)
        entry = {"client": self._client, "clock": self._clock}
        return [
            encode_message({"type": "awareness", "partition": name, "entries": [{**entry, "state": self.text(name)}]})
            for name in due
        ]

    def text(self, partition: str, **fields: Any) -> str:
        return json.dumps({**self.own.get(partition, {}), **fields}, ensure_ascii=False, separators=(",", ":"))

    def present(self, me: Mapping[str, Any]) -> Sequence[Mapping[str, Any]]:
        """One entry for each member. Where a member has several states, later ones win."""
        present: dict[str, dict[str, Any]] = {}
        for member, state in self._states.values():
            member, state = (member, state) if member else (me, self.own[SHARED])
            known = present.get(member["name"], {})
            vouched = {"name": member["name"], "kind": member["kind"], "connections": known.get("connections", 0) + 1}
            present[member["name"]] = {**known, **_activity(state), **vouched}
        entries: Sequence[Mapping[str, Any]] = freeze([present[name] for name in sorted(present)])
        return entries
