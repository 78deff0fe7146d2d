"""LangGraph's checkpointer. The server's `langgraph.*` operations hold the logic, and this translates."""

import asyncio
import builtins
from base64 import b64decode
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

import httpx
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    DeltaChannelHistory,
    PendingWrite,
    TranscriptConflictError,
    get_checkpoint_metadata,
)
from langgraph.checkpoint.serde.base import SerializerProtocol
from langgraph.checkpoint.serde.types import _Transcript, _TranscriptEntry, _TranscriptRef

from .._sync.admin import Admin
from .._wire import given
from ..errors import CoslateError, InvalidInputError, NotFoundError
from ._held import Held, HeldValues, decode, encode
from ._message_lists import Item, dump_list, load_item
from ._serializing import Dumped, config_of, dump, escape_thread, labels_of, place_of, query_of, transcript_of

P = ParamSpec("P")
T = TypeVar("T")
Row = Mapping[str, Any]
Known = Mapping[str, Held]
# A value to store, with the slot in which it is held and its messages. One with no slot is sent whole.
Outgoing = tuple[str | None, Dumped, Sequence[Item]] | None

PAGE, THREADS = 50, 32
# The server keeps a smaller write whole.
SMALL_WRITE = 16 * 1024


def _in_thread(
    method: Callable[Concatenate["CoslateSaver", P], T],
) -> Callable[Concatenate["CoslateSaver", P], Coroutine[Any, Any, T]]:
    """The asynchronous twin of a method. Serializing a long history would otherwise block the event loop."""

    @wraps(method)
    async def twin(self: "CoslateSaver", /, *args: P.args, **options: P.kwargs) -> T:
        return await asyncio.wrap_future(self._pool.submit(getattr(self, method.__name__), *args, **options))

    return twin


class CoslateSaver(BaseCheckpointSaver[Any]):
    """Keeps LangGraph's checkpoints on a Coslate server. What one shares with earlier ones is sent and stored once.

    `url` and `admin_key` default to `COSLATE_URL` and `COSLATE_ADMIN_KEY`. The threads are in `workspace`, which the
    first write makes. One saver serves synchronous and asynchronous graphs, on any thread or event loop:

        graph = builder.compile(checkpointer=CoslateSaver())
        graph.invoke(input, {"configurable": {"thread_id": "ann"}})
    """

    def __init__(
        self,
        url: str | None = None,
        admin_key: str | None = None,
        *,
        workspace: str = "langgraph",
        serde: SerializerProtocol | None = None,
        timeout: float = 30,
        retry_for: float = 10,
        http: httpx.Client | None = None,
    ) -> None:
        super().__init__(serde=serde)
        self._admin = Admin(url, admin_key, timeout=timeout, retry_for=retry_for, http=http)
        self._workspace = workspace
        self._held = HeldValues()
        self._pool = ThreadPoolExecutor(THREADS, "coslate-langgraph")

    def __enter__(self) -> "CoslateSaver":
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    async def __aenter__(self) -> "CoslateSaver":
        return self

    async def __aexit__(self, *_exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes its connections. A later call opens new ones."""
        self._admin.close()

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        """The checkpoint that `config` names, or the thread's latest, with its pending writes."""
        page, known = self._read("list", **place_of(config), limit=1)
        for row in page.get("checkpoints", ()):
            self._hold(row["thread"], {one["name"]: one["value"] for one in row["channels"]}, known)
            return self._tuple(row, known)
        return None

    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        """Checkpoints, newest first: those of a namespace, of a thread, or with no config of all threads."""
        wanted = filter or {}
        query = given(**query_of(config), before=query_of(before).get("id"), labels=labels_of(wanted))
        count = 0
        while limit is None or count < limit:
            page, known = self._read("list", **query, limit=PAGE if limit is None else min(PAGE, limit - count))
            for row in page.get("checkpoints", ()):
                metadata = self._load(row["metadata"], known)
                if all(metadata.get(key) == value for key, value in wanted.items()):
                    count += 1
                    yield self._tuple(row, known)
            if not page.get("next"):
                return
            query["after"] = page["next"]

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        """Stores a checkpoint, whole or not at all."""
        place = place_of(config)
        parent = place.pop("id", None)
        values, versions = dict(checkpoint["channel_values"]), checkpoint["channel_versions"]
        metadata = get_checkpoint_metadata(config, metadata)
        about = given(
            **place,
            id=checkpoint["id"],
            parent=parent,
            checkpoint=dump(self.serde, {**checkpoint, "channel_values": {}}, "the checkpoint").inline(),
            metadata=dump(self.serde, metadata, "the checkpoint's metadata").inline(),
            labels=labels_of(metadata),
            replays=[*metadata.get("counters_since_delta_snapshot", ())],
        )
        channels = [
            given(
                name=name,
                version=str(versions[name]) if name in versions else None,
                transcript=transcript_of(self.serde, value, carried=name not in new_versions),
            )
            for name, value in values.items()
        ]

        def outgoing(whole: bool) -> Iterator[Outgoing]:
            slots = self._held.of(place["thread"])
            for (name, value), channel in zip(values.items(), channels, strict=True):
                same = parent and name in versions and name not in new_versions and "transcript" not in channel
                if same and not whole:
                    yield None
                else:
                    before = slots[name].items if name in slots else ()
                    yield name, *dump_list(self.serde, value, f"the channel {name!r}", before)

        def send(sent: Sequence[Row | None]) -> Row:
            filled = [given(**channel, value=value) for channel, value in zip(channels, sent, strict=True)]
            return self._write("put", **about, channels=filled)

        try:
            self._store(place["thread"], outgoing, send)
        except CoslateError as error:
            if error.code == "conflict":
                # LangGraph answers this by forking the transcript.
                raise TranscriptConflictError(str(error)) from error
            raise
        return config_of(**place, id=checkpoint["id"])

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        """Stores what one task wrote after a checkpoint, all of it or none."""
        place = place_of(config)
        if "id" not in place:
            raise InvalidInputError("Writes need a checkpoint. Pass the config that `put` gave.")
        dumped = [(channel, dump(self.serde, value, f"a write to {channel!r}")) for channel, value in writes]
        values = [(f">{channel}" if len(one.data) > SMALL_WRITE else None, one, ()) for channel, one in dumped]

        def send(sent: Sequence[Row | None]) -> Row:
            rows = [
                {"index": WRITES_IDX_MAP.get(channel, index), "channel": channel, "value": sent[index]}
                for index, (channel, _) in enumerate(dumped)
            ]
            return self._write("putWrites", **place, task=task_id, path=task_path, writes=rows)

        self._store(place["thread"], lambda _whole: values, send)

    def get_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        """What each `DeltaChannel` is rebuilt from, in one request."""
        place = place_of(config)
        found, known = self._read("replay", **place, channels=[*channels])
        histories = {name: DeltaChannelHistory(writes=[]) for name in channels}
        for row in found.get("channels", ()):
            histories[row["name"]]["writes"] = self._writes(row["writes"], known)
            if "seed" in row:
                histories[row["name"]]["seed"] = self._load(row["seed"], known)
                self._hold(place["thread"], {row["name"]: row["seed"]}, known)
        return histories

    def get_transcript(self, *, config: RunnableConfig, ref: _TranscriptRef) -> _Transcript:
        """The messages of a `TranscriptChannel`, up to a checkpoint's pointer."""
        found = self._call("transcript", **{**place_of(config), "id": ref.transcript_id}, head=ref.head)
        entries = [
            _TranscriptEntry(seq, one["message"], self._load(one["value"], {}))
            for seq, one in enumerate(found["entries"], 1)
        ]
        return _Transcript(ref.transcript_id, entries, found["later"])

    def delete_thread(self, thread_id: str) -> None:
        """Erases a thread's checkpoints and writes from the server's storage."""
        self.prune([thread_id], strategy="delete")

    def delete_for_runs(self, run_ids: Sequence[str]) -> None:
        """Erases the checkpoints with these `run_id`s. It refuses if a later one rebuilds a channel from them."""
        self._if_there("deleteRuns", runs=_each(run_ids, str))

    def copy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        """Copies a thread with all its history to one that has no checkpoints."""
        self._if_there("copy", thread=escape_thread(source_thread_id), target=escape_thread(target_thread_id))

    def prune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        """Erases all but each namespace's latest checkpoint and what that is rebuilt from, or with "delete" all."""
        if strategy not in ("keep_latest", "delete"):
            raise InvalidInputError(f'There is no strategy {strategy!r}. Give "keep_latest" or "delete".')
        for thread in _each(thread_ids, escape_thread):
            self._held.forget(thread)
            self._if_there("delete", thread=thread, keepLatest=strategy == "keep_latest")

    def get_next_version(self, current: Any, channel: None) -> Any:
        """Versions count from 1. A thread that was copied from a saver whose versions are strings keeps that form."""
        return f"{int(current.split('.')[0]) + 1:032}" if isinstance(current, str) else (current or 0) + 1

    aget_tuple = _in_thread(get_tuple)
    aput = _in_thread(put)
    aput_writes = _in_thread(put_writes)
    aget_delta_channel_history = _in_thread(get_delta_channel_history)
    aget_transcript = _in_thread(get_transcript)
    adelete_thread = _in_thread(delete_thread)
    adelete_for_runs = _in_thread(delete_for_runs)
    acopy_thread = _in_thread(copy_thread)
    aprune = _in_thread(prune)

    async def alist(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        """As `list`."""
        found = self.list(config, filter=filter, before=before, limit=limit)
        while one := await asyncio.wrap_future(self._pool.submit(lambda: next(found, None))):
            yield one

    def _call(self, operation: str, /, **input: Any) -> Row:
        return cast(Row, self._admin.workspace(self._workspace).call(f"langgraph.{operation}", input))

    def _if_there(self, operation: str, /, **input: Any) -> Row:
        """Gives an empty answer if the workspace does not exist."""
        try:
            return self._call(operation, **input)
        except NotFoundError:
            return {}

    def _write(self, operation: str, /, **input: Any) -> Row:
        if answer := self._if_there(operation, **input):
            return answer
        self._admin.create_workspace(self._workspace, exist_ok=True)
        return self._call(operation, **input)

    def _read(self, operation: str, /, **input: Any) -> tuple[Row, Known]:
        slots = self._held.of(input.get("thread"))
        answer = self._if_there(operation, **input, held=[held.id for held in slots.values()])
        return answer, decode(slots, answer.get("values", ()))

    def _store(
        self,
        thread: str,
        outgoing: Callable[[bool], Iterable[Outgoing]],
        send: Callable[[Sequence[Row | None]], Row],
        whole: bool = False,
    ) -> None:
        """Sends values as differences. If the server no longer has what they build on, it sends all of them whole."""
        values = [*outgoing(whole)]
        slots = {} if whole else self._held.of(thread)
        try:
            ids = send([one and encode(slots, one[0], *one[1]) for one in values])["ids"]
        except CoslateError as error:
            if whole or error.code != "stale":
                raise
            self._held.forget(thread)
            return self._store(thread, outgoing, send, whole=True)
        stored = zip(values, ids, strict=True)
        self._held.keep(thread, {one[0]: Held(id, one[1].data, one[2]) for one, id in stored if one and one[0] and id})

    def _hold(self, thread: str, values: Mapping[str, Row], known: Known) -> None:
        self._held.keep(thread, {name: known[one["id"]] for name, one in values.items() if "id" in one})

    def _load(self, value: Row, known: Known) -> Any:
        held = known[value["id"]] if "id" in value else None
        if held and held.items:
            return [load_item(self.serde, item) for item in held.items]
        return self.serde.loads_typed((value["type"], held.data if held else b64decode(value["data"])))

    def _writes(self, rows: Iterable[Row], known: Known) -> builtins.list[PendingWrite]:
        return [(row["task"], row["channel"], self._load(row["value"], known)) for row in rows]

    def _tuple(self, row: Row, known: Known) -> CheckpointTuple:
        checkpoint = self._load(row["checkpoint"], known)
        checkpoint["channel_values"] = {one["name"]: self._load(one["value"], known) for one in row["channels"]}
        return CheckpointTuple(
            config_of(row["thread"], row["namespace"], row["id"]),
            checkpoint,
            self._load(row["metadata"], known),
            config_of(row["thread"], row["namespace"], row["parent"]) if "parent" in row else None,
            self._writes(row["writes"], known),
        )


def _each(ids: Sequence[str], name: Callable[[Any], str]) -> list[str]:
    if isinstance(ids, str):
        # Its letters would be taken for ids, and their checkpoints erased.
        raise InvalidInputError(f"Give a list of ids, such as [{ids!r}].")
    return [name(one) for one in ids]
