"""CoslateSaver under LangGraph's own suite, and in real graphs beside InMemorySaver."""

import asyncio
import hashlib
import importlib
import os
import random
import socket
import subprocess
import sys
import threading
import uuid
from base64 import b64encode
from pathlib import Path
from typing import Annotated, TypedDict

import httpx
import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.channels.delta import DeltaChannel
from langgraph.channels.transcript import TranscriptChannel
from langgraph.checkpoint.base import TranscriptConflictError, empty_checkpoint
from langgraph.checkpoint.conformance import checkpointer_test, validate
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.serde.types import _TranscriptEntry, _TranscriptRef, _TranscriptWrite
from langgraph.graph import START, MessagesState, StateGraph

from coslate.errors import (
    AlreadyExistsError,
    ConflictError,
    InvalidInputError,
    UnauthorizedError,
    UnavailableError,
    UnsupportedFrameworkError,
)
from coslate.langgraph import CoslateSaver, _release
from coslate.langgraph._held import Held, decode, encode
from world import KEY, Relay, operation_of


@pytest.fixture
def new_saver(server, workspace):
    made = []

    def new_saver(**options):
        made.append(CoslateSaver(**{"url": server.url, "admin_key": KEY, "workspace": workspace, **options}))
        return made[-1]

    yield new_saver
    for saver in made:
        saver.close()


@pytest.fixture
def saver(new_saver):
    return new_saver()


def text(seed, length=2000):
    return hashlib.shake_256(str(seed).encode()).hexdigest(length // 2)


def on(thread, **more):
    return {"configurable": {"thread_id": thread, **more}}


def ask(turn):
    return {"messages": [HumanMessage(text(turn), id=f"q{turn}")]}


def answer(state):
    asked = state["messages"][-1].id
    return {"messages": [AIMessage(text(asked), id=f"to-{asked}")]}


class Transcribed(TypedDict):
    messages: Annotated[list, TranscriptChannel(list)]


class Replayed(TypedDict):
    messages: Annotated[list, DeltaChannel(lambda old, writes: [*old, *sum(writes, [])], snapshot_frequency=7)]  # noqa: RUF017


def chat(saver, state=MessagesState, node=answer):
    return StateGraph(state).add_node("agent", node).add_edge(START, "agent").compile(checkpointer=saver)


def history(graph, thread="t"):
    return [(one.values, one.next, one.metadata["source"]) for one in graph.get_state_history(on(thread))]


def put(saver, config, values, **metadata):
    versions = dict.fromkeys(values, random.random())
    return saver.put(
        config, {**empty_checkpoint(), "channel_values": values, "channel_versions": versions}, metadata, versions
    )


async def test_langgraphs_own_suite_passes_with_every_optional_capability(new_saver):
    @checkpointer_test(name="CoslateSaver")
    async def fresh():
        yield new_saver(workspace=f"w{uuid.uuid4().hex}")

    results = (await validate(fresh)).results
    assert {name: (one.passed, one.failures) for name, one in results.items()} == dict.fromkeys(results, (True, []))
    assert {"put", "prune", "copy_thread", "delete_for_runs"} <= results.keys()


@pytest.mark.parametrize("state", [MessagesState, Replayed, Transcribed])
async def test_a_thread_with_edits_and_branches_is_as_in_memory_also_when_copied_and_pruned(new_saver, state):
    async def converse(one, other):
        for turn in range(6):
            one.invoke(ask(turn), on("t")) if turn % 3 else await other.ainvoke(ask(turn), on("t"))
        if state is not Replayed:
            other.update_state(on("t"), {"messages": [RemoveMessage("q1"), AIMessage("Edited.", id="to-q3")]})
        past = [one.config async for one in one.aget_state_history(on("t"))]
        other.update_state(past[5], None, "__copy__")
        one.invoke(ask("branch"), past[3])
        one.invoke(ask("last"), on("t"), durability="exit")
        return history(other)

    memory, saver = InMemorySaver(), new_saver()
    expected = await converse(chat(memory, state), chat(memory, state))
    assert await converse(chat(saver, state), chat(new_saver(), state)) == expected

    saver.copy_thread("t", "copy")
    with pytest.raises(AlreadyExistsError):
        saver.copy_thread("t", "copy")
    saver.delete_thread("t")
    assert history(chat(new_saver(), state), "copy") == expected
    saver.prune(["copy"])
    assert len([*saver.list(on("copy"))]) < (len(expected) / 2 if state is Replayed else 2)
    after = chat(new_saver(), state).invoke(ask("more"), on("copy"))["messages"]
    assert after[:-2] == expected[0][0]["messages"]


@pytest.mark.parametrize(("nested", "times"), [(False, 6), (True, 14)])
def test_a_turn_sends_and_receives_only_what_it_adds(new_saver, nested, times):
    sizes = []
    relay = Relay(lambda request, response: sizes.append(len(request.content) + len(response.content)))
    graph = chat(new_saver(http=httpx.Client(transport=relay)), node=chat(None) if nested else answer)
    for turn in range(30):
        sizes.clear()
        graph.invoke(ask(turn), on("t"))
    assert sum(sizes) < 4000 * times
    messages = chat(new_saver()).get_state(on("t")).values["messages"]
    assert [one.content for one in messages] == [text(seed) for turn in range(30) for seed in (turn, f"q{turn}")]


@pytest.mark.parametrize("seed", range(12))
def test_a_difference_gives_the_value_back_and_holds_little_but_what_is_new(seed):
    chance = random.Random(seed)
    some = chance.randbytes if seed % 3 else lambda length: bytes([chance.randrange(2)]) * length
    last = some(chance.randrange(5000, 30_000))
    for step in range(20):
        at, added = chance.randrange(len(last)), some(chance.randrange(500))
        data = bytes([step]) + last[1:at] + added + last[at + chance.randrange(500) :]
        slots = {"log": Held("old", last)}
        sent = encode(slots, "log", "bytes", data)
        assert decode(slots, [{**sent, "id": "new"}])["new"].data == data
        assert seed % 3 == 0 or len(str(sent)) < len(b64encode(added)) + 1200
        last = data


@pytest.mark.parametrize("state", [MessagesState, Transcribed])
def test_two_runs_at_once_on_one_thread_each_keep_their_own_branch(new_saver, state):
    first = chat(new_saver(), state)
    first.invoke(ask(0), on("t"))
    start, both = first.get_state(on("t")).config, threading.Barrier(2, timeout=30)

    def meet(request, _response):
        if operation_of(request) == ("langgraph.transcript" if state is Transcribed else "langgraph.list"):
            both.wait()

    graphs = [chat(new_saver(http=httpx.Client(transport=Relay(meet))), state) for _ in range(2)]
    runs = [threading.Thread(target=graph.invoke, args=(ask(turn), start)) for turn, graph in enumerate(graphs, 1)]
    for run in runs:
        run.start()
    for run in runs:
        run.join()
    ends = {tuple(one.id for one in values["messages"]) for values, waiting, _ in history(first) if not waiting}
    assert ends >= {("q0", "to-q0", "q1", "to-q1"), ("q0", "to-q0", "q2", "to-q2")}


def test_a_transcript_refuses_what_inmemorysaver_refuses(saver):
    def entries(*seqs):
        return [_TranscriptEntry(seq, f"m{seq}", seq) for seq in seqs]

    writes = [
        _TranscriptWrite("a", 2, 3, entries(3)),
        _TranscriptWrite("a", 2, 3, entries(3)),
        _TranscriptWrite("a", 3, 4, entries(4)),
        _TranscriptWrite("a", 2, 4, entries(4)),
        _TranscriptWrite("a", 2, 2, [], "b", 1),
        _TranscriptWrite("b", 3, 4, entries(4), "a", 3),
        _TranscriptWrite("b", 1, 2, entries(2)),
        _TranscriptWrite("b", 1, 2, [_TranscriptEntry(2, "", 2)], "a", 1),
        _TranscriptWrite("b", 1, 2, entries(2), "a", 1),
        _TranscriptWrite("c", 2, 2, [], "a", 2),
    ]

    def outcomes(saver):
        parent = put(saver, on("t", checkpoint_ns=""), {"log": _TranscriptWrite("a", 0, 2, entries(1, 2))})
        for write in writes:
            try:
                config = put(saver, parent, {"log": write})
                yield saver.get_transcript(config=config, ref=saver.get(config)["channel_values"]["log"])
            except (ValueError, TranscriptConflictError) as error:
                yield isinstance(error, ValueError)
        yield [saver.get_transcript(config=parent, ref=_TranscriptRef(*ref)) for ref in (("a", 2), ("b", 0), ("c", 1))]

    assert [*outcomes(saver)] == [*outcomes(InMemorySaver())]


@pytest.mark.parametrize("state", [MessagesState, Replayed, Transcribed])
def test_deleting_the_last_run_takes_the_thread_back_but_a_replayed_run_stays(saver, state):
    graph = chat(saver, state)
    for turn in range(3):
        graph.invoke(ask(turn), {**on("t"), "metadata": {"run_id": f"run{turn}"}})
    if state is Replayed:
        with pytest.raises(ConflictError, match="DeltaChannel"):
            saver.delete_for_runs(["run1"])
    else:
        saver.delete_for_runs(["run1"])
    assert len(graph.get_state(on("t")).values["messages"]) == 6
    saver.delete_for_runs(["run1", "run2"])
    assert [one.id for one in graph.invoke(ask(3), on("t"))["messages"]] == ["q0", "to-q0", "q3", "to-q3"]


@pytest.mark.parametrize("state", [MessagesState, Transcribed])
def test_a_lost_answer_stores_nothing_twice(new_saver, state):
    seen = set()

    def lose_the_first(request, _response):
        if (key := request.headers["idempotency-key"]) not in seen and "put" in operation_of(request):
            seen.add(key)
            raise httpx.ReadError("Lost.")

    graphs = [chat(InMemorySaver(), state), chat(new_saver(http=httpx.Client(transport=Relay(lose_the_first))), state)]
    for graph in graphs:
        for turn in range(2):
            graph.invoke(ask(turn), on("t"))
    assert history(graphs[1]) == history(graphs[0])


async def test_any_id_is_a_thread_of_its_own_and_many_run_at_once(saver):
    ids = ["a", "A", "a/b", "../x", "\0", '"', "😀", "x" * 5000, 7, uuid.UUID(int=1)]
    graph = chat(saver)
    await asyncio.gather(*(graph.ainvoke(ask(turn), on(id)) for turn, id in enumerate(ids)))
    assert [graph.get_state(on(id)).values["messages"][0].id for id in ids] == [f"q{turn}" for turn in range(len(ids))]
    put(saver, on("\ud800"), {}, big=2**60, odd=float("inf"))
    assert {one.config["configurable"]["thread_id"] for one in saver.list(None)} == {*map(str, ids), "\ud800"}
    assert len([*saver.list(None, filter={"big": 2**60})]) == 1


def test_a_saver_carries_on_when_another_has_erased_what_it_holds(saver, new_saver):
    config = put(saver, on("t"), {"log": text(1)})
    new_saver().delete_thread("t")
    assert new_saver().get(put(saver, config, {"log": text(1) + "!"}))["channel_values"] == {"log": text(1) + "!"}


def test_it_takes_another_serializer_and_a_thread_from_another_saver(new_saver):
    class Reversing:
        def encrypt(self, plaintext):
            return "reversed", plaintext[::-1]

        def decrypt(self, _name, ciphertext):
            return ciphertext[::-1]

    memory, saver = InMemorySaver(), new_saver(serde=EncryptedSerializer(Reversing()))
    chat(memory).invoke(ask(0), on("t"))
    for one in reversed([*memory.list(on("t"))]):
        saver.put(one.parent_config or on("t"), one.checkpoint, one.metadata, {})
    assert len(chat(saver).invoke(ask(1), on("t"))["messages"]) == 4
    assert len([*saver.list(on("t"), filter={"source": "input"})]) == 2


CHANGES = [
    lambda messages: setattr(messages[0], "content", "Edited."),
    lambda messages: messages[1].additional_kwargs.update(deep={"seen": [1]}),
    lambda messages: messages[1].additional_kwargs["deep"]["seen"].__setitem__(0, True),
    lambda messages: messages[1].additional_kwargs["deep"]["seen"].__setitem__(0, 1.0),
    lambda messages: setattr(messages[2], "extra", "field"),
    lambda messages: messages[3].response_metadata.update(ids={1}, run=uuid.UUID(int=1)),
    lambda messages: messages[3].response_metadata["ids"].add(2),
    lambda messages: messages.extend([messages[0], None, ("user", "Plain."), *messages * 2]),
    lambda messages: messages.__setitem__(0, AIMessage("Edited.", id="0")),
]


@pytest.mark.parametrize("reloading", [False, True])
def test_a_message_that_is_changed_in_place_is_stored_as_it_is_then(saver, new_saver, reloading):
    messages = [HumanMessage(text(n), id=f"{n}") for n in range(5)]
    config, stock = put(saver, on("t"), {"messages": messages}), JsonPlusSerializer()
    loaded = lambda one: one.get_tuple(config).checkpoint["channel_values"]["messages"]  # noqa: E731
    for change in CHANGES:
        if reloading:
            loaded(saver)[4].additional_kwargs["never"] = "stored"
            messages = loaded(saver)
        change(messages)
        expected = stock.loads_typed(stock.dumps_typed(messages))
        config = put(saver, config, {"messages": messages})
        for found in map(loaded, (new_saver(), saver, saver)):
            assert (found, repr(found)) == (expected, repr(expected))
    assert "never" not in repr(expected)


def test_a_turn_serializes_and_loads_only_its_own_messages(saver, monkeypatch):
    graph, handled = chat(saver), []
    for turn in range(20):
        graph.invoke(ask(turn), on("t"))
    dumps, loads = JsonPlusSerializer.dumps_typed, JsonPlusSerializer.loads_typed
    count = lambda typed: (handled.append(len(typed[1])), typed)[1]  # noqa: E731
    monkeypatch.setattr(JsonPlusSerializer, "dumps_typed", lambda self, value: count(dumps(self, value)))
    monkeypatch.setattr(JsonPlusSerializer, "loads_typed", lambda self, typed: loads(self, count(typed)))
    assert len(graph.invoke(ask(20), on("t"))["messages"]) == 42
    assert 4000 < sum(handled) < 25_000


@pytest.mark.parametrize("found", ["4.4.1", "5.0.0"])
def test_an_unsupported_release_is_refused(monkeypatch, found):
    real = importlib.metadata.version
    monkeypatch.setattr(importlib.metadata, "version", lambda name: found if "checkpoint" in name else real(name))
    with pytest.raises(UnsupportedFrameworkError, match=f"needs langgraph-checkpoint>=4.4.2,<5, and found {found}"):
        importlib.reload(_release)


def test_bad_input_is_refused_by_name_and_stores_nothing(saver, new_saver):
    config = put(saver, on("t"), {"good": 1})
    values = {"good": text(1), "bad": threading.Lock()}
    with pytest.raises(InvalidInputError, match=r"'bad'.*lock"):
        put(saver, config, values)
    with pytest.raises(InvalidInputError, match=r"'bad'.*lock"):
        saver.put_writes(config, [*values.items()], "task")
    with pytest.raises(InvalidInputError, match="thread_id"):
        put(saver, {}, {})
    with pytest.raises(InvalidInputError, match="list of ids"):
        saver.prune("t", strategy="delete")
    with pytest.raises(InvalidInputError, match="strategy"):
        saver.prune(["t"], strategy="all")
    assert [(one.config, one.pending_writes) for one in saver.list(None)] == [(config, [])]

    with pytest.raises(UnauthorizedError):
        chat(new_saver(admin_key="wrong")).invoke(ask(0), on("t"))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(UnavailableError, match="Cannot reach"):
            chat(new_saver(url=f"http://127.0.0.1:{deaf.getsockname()[1]}", retry_for=0)).invoke(ask(0), on("t"))


def test_a_graph_killed_at_an_interrupt_and_again_within_a_step_is_finished_by_another_process(server, workspace):
    said = []
    for mode in ("begin", "crash", "resume"):
        with subprocess.Popen(
            [sys.executable, Path(__file__).with_name("interrupted_graph.py"), mode, workspace],
            env={**os.environ, "COSLATE_URL": server.url, "COSLATE_ADMIN_KEY": KEY},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as process:
            said.append(process.stdout.readline().strip())
            process.kill()
    assert said == ["Send it?", "sending", "drafted in begin, approved in crash, sent in resume"]
