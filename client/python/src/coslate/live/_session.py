"""The client's side of the replica's protocol, with no I/O."""

import secrets
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, Literal, TypeAlias

from ..errors import CoslateError, ForbiddenError, InvalidInputError
from ._awareness import Awareness
from ._catalog import lost_words
from ._mirror import Mirror, no_such_partition
from ._notifier import Notifier, Poll, Subscription, Unsubscribe, log
from ._outbox import Outbox, Push, UnsavedWrite, Update, with_unsaved, writes_in
from ._protocol import NO_LOAN, continues, encode_message, error_from

Status: TypeAlias = Literal["connected", "offline", "closed"]
PRESENCE = "presence"


def closed() -> CoslateError:
    return CoslateError("This replica is closed. Connect a new one.", code="closed")


class Session:
    """Keeps a replica's partitions in step with the server. Whoever uses it or its parts holds `lock`.

    A subscription's topic is a partition with a root, where None stands for any. `wake` asks the socket to call
    `outgoing`.
    """

    def __init__(self, deliver: Callable[[Subscription, Any], None], wake: Callable[[], None]) -> None:
        self.lock = threading.RLock()
        self.notifier = Notifier(deliver)
        self.awareness = Awareness()
        self.outbox = Outbox()
        self.wake = wake
        self.status: Status = "offline"
        self.member: Mapping[str, Any] = {}
        self.limits: Mapping[str, int] = {}
        self.head: Mapping[str, Any] = {"revision": 0}
        self.mirrors: dict[str, Mirror] = {}
        self.last_error: CoslateError | None = None
        """Why the socket was last lost."""
        self.failures = 0
        """How many connections have failed since the server last did useful work."""
        self.changes = 0
        """Goes up whenever something that can be read has changed."""
        self.closing: CoslateError | None = None
        """Why no more writes are taken."""
        self._id = secrets.token_hex(16)
        self._epoch: str | None = None
        self._client = NO_LOAN
        self._control: list[bytes] = []
        # From a `hello` to its `welcome`, which makes up for all that comes in between: whether it asked for all.
        self._hello: bool | None = None
        # Writes are known to be stored only from a welcome that was not applied, so `head` may be before them.
        self._behind_saved = False
        # The last of `caught_up`'s requests that was wanted, sent and answered.
        self._asked = self._sent = self._answered = 0
        # The last push that carried edits to a moved passage. Whoever waits for those edits waits for it too.
        self._carried = 0
        self._topics: set[Hashable] = set()
        # Refusals that no call has raised: those that no listener has heard either, and the latest one.
        self._unheard: CoslateError | None = None
        self._latest: CoslateError | None = None
        self._final: CoslateError | None = None

    def me(self) -> Mapping[str, Any]:
        if not self.member:
            raise self.closing or CoslateError(
                "The replica is not connected yet. Use it in a with block, or call connect().", code="closed"
            )
        return self.member

    def full_name(self, partition: str) -> str:
        name = self.me()["name"]
        return f"private/{name}" if partition == "private" else partition

    def mirror(self, partition: str) -> Mirror:
        name = self.full_name(partition)
        if name not in self.mirrors:
            raise no_such_partition(name)
        return self.mirrors[name]

    def assert_open(self) -> None:
        if self.closing:
            raise with_unsaved(self.closing, [])

    def write(self, write: UnsavedWrite, change: Callable[[], bytes | None], *, replaces: bool = False) -> None:
        """`change` edits the partition's store, and gives the update."""
        self.assert_open()
        mirror = self.mirror(write.partition)
        if not mirror.writable:
            raise ForbiddenError(f"You may read {mirror.name!r}, but not change it. Ask an owner for another role.")
        if data := change():
            self._latest = None
            self.outbox.add(Update(write, mirror.generation, data, replaces))
            self.changed()

    @contextmanager
    def grouped(self) -> Iterator[None]:
        with self.lock:
            self.outbox.grouping += 1
            try:
                yield
            finally:
                self.outbox.end_group()
                self.changed()

    def changed(self, *topics: Hashable) -> None:
        """Follows every local change."""
        self._topics.update(topics)
        if not self.outbox.grouping:
            self._notify()
            self.wake()

    def subscribe(
        self, topics: Iterable[Hashable], poll: Poll, listener: Callable[[Any], object], *, now: bool = False
    ) -> Unsubscribe:
        subscription = Subscription(poll, listener, hears_errors=topics == ["error"])
        remove = self.notifier.add(topics, subscription)
        if now:
            self.notifier.poll(subscription)

        def unsubscribe() -> None:
            with self.lock:
                remove()

        return unsubscribe

    def until(self, outcome: Callable[[], Any], seq: float = -1, *, reports: bool = False) -> "Future[Any]":
        """Waits for an outcome, which is asked for after each message. It fails when the session ends."""
        with self.lock:
            if self.outbox.grouping:
                raise InvalidInputError("Nothing is sent until transact() ends. Wait for the server after its block.")

            def while_open() -> Any:
                result = outcome()
                if not result and self.status == "closed":
                    self.assert_open()
                return result

            return self.notifier.until(while_open, seq, reports)

    def stored(self, *, patient: bool = True) -> "Future[Any]":
        """Waits until the writes so far are stored. Unless `patient`, it fails with the next attempt to connect."""
        with self.lock:
            seq, failures = self.outbox.last_seq, self.failures

            def outcome() -> bool:
                done = self.outbox.is_saved(max(seq, self._carried)) and not self._behind_saved
                if not done and not patient and self.failures > failures and self.last_error:
                    raise with_unsaved(self.last_error, [])
                return done

            return self.until(outcome, seq, reports=patient)

    def changed_since(self, changes: int) -> "Future[Any]":
        return self.until(lambda: self.changes > changes)

    def caught_up(self) -> "Future[Any]":
        """Waits until the replica holds all that the server has now. A reply follows the commits before it."""
        with self.lock:
            self._asked = seq = self._asked + 1
            self.wake()
            return self.until(lambda: self._answered >= seq)

    def raise_refusal(self, *, unheard_only: bool = False) -> None:
        """Sees to it that every refused write reaches the program, through `saved`, `close` or a listener."""
        refusal = self._unheard or (None if unheard_only else self._final or self._latest)
        self._unheard = self._latest = None
        if refusal:
            raise refusal

    def opened(self) -> None:
        self._control.clear()
        self._hello = None
        self._say_hello()

    def say_goodbye(self) -> None:
        """Gives back the lent client id. The server then closes the connection."""
        self._control.append(encode_message({"type": "close"}))
        self.wake()

    def outgoing(self) -> list[bytes]:
        frames = []
        if self.status == "connected" and self._hello is None:
            if self._client == NO_LOAN and self.outbox:
                self._say_hello()
            else:
                frames = self.awareness.messages()
                for frame in self.outbox.frames(self.limits["frameBytes"]):
                    if frame:
                        frames.append(frame)
                    else:
                        self._say_hello()
                if self._sent < self._asked:
                    self._sent = self._asked
                    request = {"name": "workspace.head", "input": {}}
                    frames.append(encode_message({"type": "request", "seq": self._sent, "request": request}))
        frames, self._control = frames + self._control, []
        return frames

    def _say_hello(self) -> None:
        """After a refusal it asks for every partition whole, since those with dropped writes must be made anew."""
        if self._hello is not None:
            return
        self._hello = self.outbox.has_refusal or self._epoch is None
        mirrors = [] if self._hello else list(self.mirrors.values())
        parts = [{"partition": one.name, "generation": one.generation} for one in mirrors]
        hello: dict[str, Any] = {"type": "hello", "session": self._id, "carries": True, "parts": parts}
        if self._epoch is not None:
            hello["known"] = {"epoch": self._epoch, "head": self.head}
        if self._client == NO_LOAN:
            # A loan is a commit, so while the server cannot store one the replica reads without.
            can_store = not (self.last_error and self.last_error.code == "storage_failed")
            hello["unlent"] = {"borrow": can_store and (not self.member or bool(self.outbox))}
            if self.member:
                hello["unlent"]["member"] = self.member["name"]
        self._control.append(encode_message(hello, [one.store.doc.get_state() for one in mirrors]))
        self.wake()

    def receive(self, message: Mapping[str, Any]) -> None:
        kind = message["type"]
        if kind == "welcome":
            self._welcome(message)
        elif kind == "ping":
            self.awareness.renew()
            self.wake()
        elif kind == "awareness":
            self.awareness.receive(message["partition"], message["entries"])
            self._topics.add(PRESENCE)
        elif kind == "refused":
            error = error_from(message["error"])
            # A push that met a compaction is rebased at the welcome, and sent again.
            if not (isinstance(error.details, dict) and error.details.get("compacted")):
                self.outbox.refuse(message["seq"], error)
            self._say_hello()
        elif self._hello is None and kind == "commit":
            self._commit(message)
        elif self._hello is None and kind in ("saved", "reply"):
            self.head, self.failures = message["head"], 0
            if kind == "saved":
                self._tell_lost_words(self.outbox.saved(message["seq"]))
            else:
                self._answered = max(self._answered, message["seq"])
        self._notify()

    def _commit(self, commit: Mapping[str, Any]) -> None:
        if access := commit.get("access"):
            now = {one["name"]: one["generation"] for one in access["partitions"]}
            if any(now.get(name) != one.generation and self.outbox.updates(name) for name, one in self.mirrors.items()):
                # The welcome will bring this commit too, and say which of those writes were stored before it.
                self._say_hello()
                return
            self._follow(access, commit["parts"], set(), ())
        else:
            for change in commit["parts"]:
                mirror = self.mirrors[change["partition"]]
                self._update(mirror, change, mirror.generation, ())
        self.head = commit["head"]

    def _welcome(self, welcome: Mapping[str, Any]) -> None:
        whole, self._hello = self._hello, None
        saved = self.outbox.saved(welcome["saved"])
        partitions = {one["name"]: one for one in welcome["access"]["partitions"]}

        def stranded(update: Update) -> CoslateError | None:
            name = update.write.partition
            if name not in partitions:
                return no_such_partition(name)
            reason = f"{name!r} was started anew after this write was made. Make the write again."
            return None if continues(partitions[name], update.generation) else CoslateError(reason, code="stale")

        self.outbox.strand(stranded)
        self._behind_saved = self.outbox.has_refusal and not whole
        if self._behind_saved:
            self._say_hello()
            return
        self.head, self.limits = welcome["head"], welcome["limits"]
        self._epoch, self._client, self.last_error = welcome["epoch"], welcome["client"], None
        self._sent = self._answered
        self.outbox.rewind()
        cut = self.outbox.cut_refused()
        self._follow(welcome["access"], welcome["parts"], {write.partition for write in writes_in(cut)}, saved)
        if cut and cut[0].refusal:
            self._refuse(cut[0].refusal, cut, cut[0].seq)
        self._tell_lost_words(saved)
        if not self.outbox:
            self.failures = 0
        self._set_status("connected")

    def _follow(
        self, access: Mapping[str, Any], changes: Iterable[Mapping[str, Any]], redo: set[str], saved: Sequence[Update]
    ) -> None:
        """Comes to hold exactly what `access` lists. `redo` has the partitions that have lost writes."""
        before, self.mirrors, self.member = self.mirrors, {}, access["member"]
        by_name = {change["partition"]: change for change in changes}
        for partition in access["partitions"]:
            name, generation = partition["name"], partition["generation"]
            mirror = before.get(name)
            if not mirror or not continues(partition, mirror.generation) or name in redo:
                store = Mirror.load(by_name[name], generation, self._writer(), self.outbox.updates(name), mirror)
                mirror = Mirror(name, generation, store)
            elif name in by_name:
                mirror.writable = partition["writable"]
                self._update(mirror, by_name[name], generation, saved)
            mirror.writable = partition["writable"]
            self.mirrors[name] = mirror
        self.awareness.follow(access["partitions"])
        # Roots may have gone with their store, which leaves no trace of a change.
        held = {None, *self.mirrors}
        self._topics.update(one for one in self.notifier.topics() if isinstance(one, tuple) and one[0] in held)
        self._topics.add(PRESENCE)
        self.wake()

    def _writer(self) -> int:
        return secrets.randbits(32) if self._client == NO_LOAN else self._client

    def _update(self, mirror: Mirror, change: Mapping[str, Any], generation: int, saved: Sequence[Update]) -> None:
        """`saved` was stored while the replica heard nothing, so possibly after a move that it learns of only now."""
        name = mirror.name
        late = mirror.late_edits(
            change["bytes"],
            lambda: [*(one for one in saved if one.write.partition == name), *self.outbox.updates(name)],
        )
        if generation == mirror.generation:
            mirror.apply(change)
        else:
            mirror.store = Mirror.load(change, generation, self._writer(), self.outbox.updates(name), mirror)
            mirror.generation = generation
        if late and mirror.writable:
            self.outbox.grouping += 1
            try:
                for text, edits in late.items():
                    for content, data in edits.carry(mirror.store):
                        self.outbox.add(
                            Update(UnsavedWrite(name, "text", text, "edit", content), generation, data, False)
                        )
                        self._carried = self.outbox.last_seq
            finally:
                self.outbox.end_group()
            self.wake()

    def _tell_lost_words(self, saved: list[Update]) -> None:
        writes = [update.write for update in saved if update.write.partition in self.mirrors]
        for error in lost_words(writes, lambda name: self.mirrors[name].store):
            self.notifier.report(error)

    def _notify(self) -> None:
        topics, self._topics = self._topics, set()
        for name, mirror in self.mirrors.items():
            if changed := mirror.store.changed:
                topics.update([(name, None)], *(((name, root), (None, root)) for root in changed))
                changed.clear()
        if topics:
            self.changes += 1
            self.notifier.changed(topics)
        self.notifier.wake()

    def _refuse(self, reason: CoslateError, cut: list[Push], seq: int) -> CoslateError:
        error = with_unsaved(reason, writes_in(cut))
        raised = self.notifier.reject(error, seq)
        self._latest = None if raised else error
        if not self.notifier.emit("error", error) and not raised and cut:
            earlier = list(self._unheard.unsaved) if self._unheard else []
            self._unheard = with_unsaved(self._unheard or error, [*earlier, *error.unsaved])
            log.error("%d write(s) were not saved: %s", len(error.unsaved), error)
        return error

    def lost(self, error: CoslateError) -> None:
        """The socket will try again."""
        self._hello, self.last_error = None, error
        self.failures += 1
        # A lost connection and an expired token are everyday things. A failing store or token function is not.
        if self.member and error.code != "unavailable" and (error.code != "unauthorized" or error.__cause__):
            self.notifier.emit("error", error)
        self._set_status("offline")
        self._notify()

    def end(self, reason: CoslateError) -> None:
        if self.status == "closed":
            return
        self.closing = self.closing or reason
        cut = self.outbox.cut_all()
        if cut or reason.code != "closed":
            self._final = self._refuse(reason, cut, 0)
        self._set_status("closed")
        self._notify()

    def _set_status(self, status: Status) -> None:
        if status != self.status and self.status != "closed":
            self.status = status
            if status != "connected":
                self.awareness.forget_others()
            self._topics.add(PRESENCE)
            self.notifier.emit("status", status)
