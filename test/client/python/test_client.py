import asyncio
import copy
import json
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone

import httpx
import pytest
from pydantic import BaseModel

from coslate import (
    AsyncClient,
    ClaimHeldError,
    ClaimLostError,
    Client,
    ConflictError,
    FrozenError,
    InvalidDataError,
    InvalidInputError,
    NotFoundError,
    WaitTimeoutError,
)
from world import Relay


class Item(BaseModel):
    name: str
    count: int = 1


class Order(BaseModel):
    items: list[Item]
    due: datetime


ORDER = Order(items=[Item(name="tea")], due=datetime(2030, 1, 2))


@pytest.mark.parametrize(
    "change",
    [
        lambda cart: cart.update(total=1),
        lambda cart: cart.pop("items"),
        lambda cart: cart["items"].append("milk"),
        lambda cart: cart["items"].sort(),
        lambda cart: cart["items"][0].__setitem__("name", "milk"),
    ],
)
def test_changing_a_read_raises(writer, change):
    writer.shared.value("cart").set({"items": [{"name": "tea"}]})
    with pytest.raises(FrozenError, match="Change a copy"):
        change(writer.shared.value("cart").get())


def test_a_read_equals_plain_data_and_its_copies_can_be_changed(writer):
    cart = {"items": [{"name": "tea"}], "__proto__": None}
    writer.shared.value("cart").set(cart)
    read = writer.shared.value("cart").get()
    assert read == cart == json.loads(json.dumps(read))
    for twin in (copy.deepcopy(read), pickle.loads(pickle.dumps(read))):
        twin["items"][0]["name"] = "milk"
    assert read == cart


def test_a_pydantic_model_is_a_schema_and_is_read_frozen(writer, human):
    order = writer.shared.value("order", Order)
    order.set(ORDER)
    read = order.get()
    assert isinstance(read, Order)
    assert read == ORDER
    assert read == pickle.loads(pickle.dumps(read))
    assert human.shared.value("order").get() == {"items": [{"name": "tea", "count": 1}], "due": "2030-01-02T00:00:00"}
    with pytest.raises(FrozenError):
        read.items[0].count = 2
    with pytest.raises(FrozenError):
        read.items.append(Item(name="milk"))

    mine = read.model_copy(deep=True)
    mine.items[0].count = 2
    order.set(mine)
    more = order.update(lambda old: old.model_copy(update={"items": [*old.items, Item(name="milk")]}))
    assert more.items == [Item(name="tea", count=2), Item(name="milk")]


def test_what_does_not_fit_a_schema_is_refused_on_writing_and_named_on_reading(writer, human):
    items = writer.shared.list("items", Item)
    spoiled = Item(name="tea")
    spoiled.count = "many"
    for bad in ({"count": 1}, spoiled):
        with pytest.raises(InvalidInputError, match="does not fit the schema"):
            items.append(Item(name="milk"), bad)
    assert items.get() == []

    human.shared.list("items").append({"name": 5})
    with pytest.raises(InvalidDataError, match=r"'items/0', written by 'human', .*name"):
        items.get()


async def test_parallel_tasks_lose_no_update(join):
    async def work(index):
        shared = join("writer").shared
        await shared.map("keys").set(str(index), index)
        await shared.counter("count").add()
        await shared.list("items").append(index)
        await shared.value("sum").update(lambda old: old + 1, default=0)

    await asyncio.gather(*map(work, range(20)))
    state = await join("human").shared.to_dict()
    assert (len(state["maps"]["keys"]), state["counters"]["count"], state["values"]["sum"]) == (20, 20, 20)
    assert sorted(state["lists"]["items"]) == list(range(20))


def test_threads_share_one_client(writer):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: writer.private.value("n").update(lambda old: old + 1, default=0), range(24)))
    assert writer.private.value("n").get() == 24


def test_an_async_client_outlives_its_event_loops(server, tokens):
    me = AsyncClient(server.url, tokens["writer"])
    assert [asyncio.run(me.shared.counter("runs").add()) for _ in range(3)] == [1, 2, 3]


def test_long_lists_and_maps_are_read_whole(writer):
    writer.shared.list("long").append(*range(2500))
    writer.shared.map("wide").update({str(index): index for index in range(1500)})
    assert writer.shared.list("long").get() == list(range(2500))
    assert sorted(writer.shared.map("wide").to_dict().values()) == list(range(1500))


def test_a_private_partition_is_its_members_alone(writer, human):
    writer.private.value("plan").set("secret")
    assert human.private.value("plan").get() is None
    with pytest.raises(NotFoundError):
        human.partition("private/writer").value("plan").get()


async def test_a_slow_rewrite_keeps_what_a_person_typed_meanwhile(join):
    mine, theirs = join("writer").shared.text("intro"), join("human").shared.text("intro")
    await mine.append("Tides rise. Boats wait. Gulls cry.")

    async def model(read):
        await theirs.replace("rise", "rise twice")
        await theirs.replace("cry", "sleep")
        return read.replace("wait", "leave").replace("cry", "dive")

    merged = await mine.rewrite(model)
    assert await mine.get() == "Tides rise twice. Boats leave. Gulls sleep."
    assert [(one.current, one.proposed) for one in merged.conflicts] == [("Gulls sleep.", "Gulls dive.")]
    assert (merged.merged, [(one.author, one.words) for one in merged.removed]) == (True, [])


def test_a_rewrite_says_whose_words_it_removed(writer, human):
    human.shared.text("intro").append("Tides rise. Boats wait.")
    done = writer.shared.text("intro").rewrite(lambda read: "Tides rise.")
    assert (done.merged, [(one.author, one.words) for one in done.removed]) == (False, [("human", 2)])


def test_code_lands_whole_or_not_at_all(writer, human):
    text = writer.shared.text("app")
    text.append("name: api\nimage: v1\n")
    reading = text.read()
    human.shared.text("app").append("timeout: 5\n")

    merged = text.merge(reading, "name: web\nimage: v1\ntimeout: 60\n", format="code")
    spliced = text.splice(reading, len(reading.text), 0, "timeout: 60\n", format="code")
    assert (len(merged.conflicts), len(spliced.conflicts)) == (1, 1)
    assert text.get() == "name: api\nimage: v1\ntimeout: 5\n"


def test_an_unknown_format_is_refused_before_the_writer_is_called(writer):
    with pytest.raises(InvalidInputError, match='"prose" or "code"'):
        writer.shared.text("app").rewrite(pytest.fail, format="yaml")


def test_a_splice_counts_as_python_does(writer):
    text = writer.shared.text("intro")
    text.append("🌊 é 😀 end")
    reading = text.read()
    text.splice(reading, reading.text.index("😀"), 1, "😁")
    assert text.get() == "🌊 é 😁 end"


def test_a_stream_shows_as_it_goes_and_stays_in_one_piece(writer, human):
    theirs = human.shared.text("intro")

    def tokens():
        yield "One \ud83c"
        human.wait_for(lambda: "One " in theirs.get(), timeout=30)
        theirs.append(" [typed]")
        yield "\udf0a two\r"
        human.wait_for(lambda: "two" in theirs.get(), timeout=30)
        yield "\nthree"

    writer.shared.text("intro").stream(tokens())
    assert theirs.get() == "One 🌊 two\nthree [typed]"


async def test_a_stream_that_fails_keeps_what_came(join):
    async def tokens():
        yield "So far"
        raise RuntimeError("the model fell over")

    text = join("writer").shared.text("intro")
    with pytest.raises(RuntimeError, match="fell over"):
        await text.stream(tokens())
    assert await text.get() == "So far"


def test_a_claim_is_exclusive_and_is_released_even_by_an_exception(writer, human):
    def work():
        with writer.claim("tides"):
            with pytest.raises(ClaimHeldError, match="claimed by 'writer'"), human.claim("tides"):
                pytest.fail("the block ran")
            raise KeyError

    with pytest.raises(KeyError):
        work()
    with human.claim("tides") as claim:
        assert claim.held
    assert not claim.held


async def test_a_claim_is_renewed_past_its_ttl(join):
    async with join("writer").claim("tides", ttl=1.5) as claim:
        with pytest.raises(ClaimHeldError):
            await join("human").claim("tides", wait=2).__aenter__()
        assert claim.held


def test_a_write_after_the_claim_was_lost_is_refused(server, tokens, writer, human):
    with writer.claim("tides") as claim, Client(server.url, tokens["writer"]) as elsewhere:
        elsewhere.call("claim.release", {"fence": claim.fence})
        with human.claim("tides"), pytest.raises(ClaimLostError):
            writer.shared.value("result").set("late")
    assert writer.shared.value("result").get() is None


async def test_a_cancelled_task_gives_its_claim_back(join):
    inside = asyncio.Event()

    async def work():
        async with join("writer").claim("tides"):
            inside.set()
            await asyncio.Future()

    task = asyncio.create_task(work())
    await inside.wait()
    task.cancel()
    await asyncio.wait([task])
    async with join("human").claim("tides") as claim:
        assert claim.held


async def test_rivals_do_a_step_once(join):
    runs = []

    async def step():
        runs.append(1)
        return {"paid": True}

    assert await asyncio.gather(*(join("writer").once("pay", step) for _ in range(4))) == [{"paid": True}] * 4
    assert runs == [1]


def test_a_write_that_rests_on_a_stale_prompt_is_refused(writer, human):
    human.shared.value("price").set(1)
    prompt = writer.context()
    human.shared.value("price").set(2)
    with pytest.raises(ConflictError), writer.if_unchanged(prompt):
        writer.shared.value("order").set("buy at 1")
    with writer.if_unchanged(writer.context()):
        writer.shared.value("order").set("buy at 2")


def test_waiting_ends_with_the_change_or_the_time(writer, human):
    since = writer.revision()
    assert writer.wait(since, timeout=0.05).changed == []
    with pytest.raises(WaitTimeoutError):
        writer.wait_for(writer.shared.value("topic").get, timeout=0.05)

    other = threading.Thread(target=human.shared.value("topic").set, args=["tides"])
    other.start()
    assert writer.wait_for(writer.shared.value("topic").get) == "tides"
    other.join()
    assert next(writer.watch(since)).changed == ["shared:topic"]


def test_a_note_expires_carries_metadata_and_supersedes_another(writer):
    until = datetime(2999, 1, 1, tzinfo=timezone.utc)
    old = writer.private.remember("Lives in Leeds")
    new = writer.private.remember("Lives in York", metadata={"user_id": 7}, expires_at=until, supersedes=old)

    [hit] = writer.recall("lives")
    assert (hit.id, hit.metadata, hit.expires_at) == (new, {"user_id": 7}, until.timestamp() * 1000)
    assert {hit.superseded_by for hit in writer.recall("lives", superseded=True)} == {new, None}
    assert writer.search("lives", metadata={"user_id": 8}) == []
    assert writer.private.forget(expired=True) == 0

    writer.call("conversation.append", {"thread": "chat", "messages": [{"role": "user", "content": "No peanuts"}]})
    assert [(hit.kind, hit.thread, hit.position) for hit in writer.search("peanuts")] == [("turn", "chat", 0)]
    assert writer.search("peanuts", thread="other") == []


def test_many_notes_are_read_as_of_one_revision_while_another_member_forgets(server, tokens, human):
    ids = [f"{n:04}" for n in range(1200)]
    for half in (ids[:600], ids[600:]):
        notes = [{"partition": "shared", "id": id, "text": "Tides."} for id in half]
        human.call("workspace.batch", {"steps": [{"operation": "memory.remember", "input": one} for one in notes]})

    relay = Relay(lambda _request, _response: human.shared.forget(ids[0]))
    with httpx.Client(transport=relay) as http:
        assert [note.id for note in Client(server.url, tokens["writer"], http=http).shared.notes()] == ids
