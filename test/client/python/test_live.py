import asyncio
import random
from functools import partial

import live_agent
import pytest
from pydantic import BaseModel

import coslate
from coslate._adapter import afresh_context, arun
from coslate.live import AsyncReplica
from live_world import Team, heard, settle
from world import node


@pytest.fixture
async def team(server, tokens):
    team = Team(server, tokens)
    yield team
    await team.close()


@pytest.fixture
async def me(team):
    return await team.join("writer")


@pytest.fixture
async def other(team):
    return await team.join("analyst")


class Plan(BaseModel):
    steps: list[str]


async def test_writes_show_at_once_and_reach_the_server_and_other_replicas(me, other, human):
    shared = me.shared
    shared.value("plan", Plan).set(Plan(steps=["read"]))
    shared.map("scores").update({"a": 1, "b": None})
    assert shared.counter("steps").add(2.5) == 2.5
    assert shared.list("todo").append("a", "b", "a") == 3
    assert shared.list("todo").remove(index=-1) == 1
    shared.text("notes").append("Tides")
    me.private.value("secret").set(1)
    assert shared.value("plan", Plan).get() == Plan(steps=["read"])

    assert await me.saved() == human.revision()
    state = human.shared.to_dict()
    assert (state["values"], state["maps"]) == ({"plan": {"steps": ["read"]}}, {"scores": {"a": 1, "b": None}})
    assert (state["counters"], state["lists"], state["texts"]) == (
        {"steps": 2.5},
        {"todo": ["a", "b"]},
        {"notes": "Tides"},
    )
    await other.wait_for(other.shared.text("notes").get)
    assert other.shared.value("plan").author() == other.shared.list("todo").entries()[1].author == "writer"
    assert other.partitions() == ("ledger", "private/analyst", "shared")
    with pytest.raises(coslate.NotFoundError):
        other.partition("private/writer").value("secret").get()
    with pytest.raises(coslate.FrozenError):
        other.shared.value("plan").get()["steps"].append("write")


async def test_calls_to_the_server_see_earlier_local_writes_and_show_their_own(me):
    notes, count = me.shared.text("notes"), me.shared.value("count")
    for step in range(5):
        notes.append(f"<{step}>")
        count.set(step)
        await notes.replace(f"<{step}>", str(step))
        assert await count.update(lambda old: old * 10) == count.get() == step * 10
    assert notes.get() == "01234"
    await notes.rewrite(lambda read: read + ".")
    assert await me.shared.events("log").append("one") == 0
    assert (notes.get(), me.shared.events("log").get()) == ("01234.", ["one"])
    notes.append(" Moonlight")
    assert "Moonlight" in (await me.context()).text
    assert await me.client.shared.text("notes").get() == notes.get()


async def test_concurrent_writes_merge_and_a_loser_is_kept(team, me, other):
    async with team.offline(me, other):
        for one in (me, other):
            one.shared.value("v").set(one.member.name)
            one.shared.counter("c").add()
            one.shared.list("l").append(one.member.name)
            one.shared.document("plan.md").append(one.member.name)
    await settle(me, other)

    value = me.shared.value("v")
    assert {value.get(), value.conflicts()[0].value} == {"writer", "analyst"}
    assert value.conflicts() == await me.client.shared.value("v").conflicts()
    assert me.shared.counter("c").get() == 2
    assert me.shared.list("l").get() == other.shared.list("l").get() == await me.client.shared.list("l").get()
    assert [(one.path, one.bytes) for one in me.shared.documents.list()] == [("plan.md", 13)]


async def test_listeners_hear_whole_commits_once_and_in_order(me, other):
    shared = other.shared
    seen = asyncio.Queue()
    stop = shared.value("a").subscribe(lambda a: seen.put_nowait((a, shared.counter("b").get())))
    keys, totals = heard(shared.map("m").entry("k").subscribe), heard(shared.counter("b").subscribe)
    with me.transact():
        me.shared.value("a").set(1)
        me.shared.map("m").set("unrelated", 1)
        me.shared.counter("b").add(2)
        me.shared.counter("b").add(3)
    assert (await seen.get(), await totals.get()) == ((1, 5), 5)
    me.shared.value("a").set(True)
    assert (await seen.get())[0] is True

    stop()
    me.shared.value("a").set(2)
    me.shared.map("m").set("k", "mine")
    assert await keys.get() == "mine"
    assert seen.empty()


async def test_async_listeners_run_in_turn_and_a_failing_one_is_reported(me):
    errors, calls = heard(partial(me.on, "error")), []

    async def slow(text):
        calls.append(text)
        await me.saved()
        calls.append("done")
        if text == "ab":
            raise KeyError("mine")

    me.shared.text("t").subscribe(slow)
    me.shared.text("t").append("a")
    me.shared.text("t").append("b")
    assert isinstance(await errors.get(), KeyError)
    assert calls == ["a", "done", "ab", "done"]


async def test_an_event_listener_gets_each_entry_once(me, human, admin, workspace):
    log = human.shared.events("log")
    log.append("first")
    before = human.revision()
    log.append("second")
    await me.revision()
    entries = heard(me.shared.events("log").subscribe, from_=1)
    log.append("third")
    assert [await entries.get(), await entries.get()] == log.entries(1)
    admin.workspace(workspace).shared.restore(before)
    log.append("again")
    assert await entries.get() == log.entries(1)[0]
    assert me.shared.events("log").fold(lambda text, event: text + event, "") == "firstagain"


async def test_random_edits_by_python_index_agree_with_a_string_and_the_server(me, other):
    rng, model = random.Random(1), ""
    for _ in range(30):
        one = rng.choice([me, other])
        for _ in range(10):
            index, count = rng.randint(0, len(model)), rng.choice([0, 0, 1, 3])
            text = "".join(rng.choices("aé漢🌊\u0301\n", k=rng.randint(0, 4)))
            one.shared.text("t").splice(index, count, text)
            model = model[:index] + text + model[index + count :]
            assert one.shared.text("t").get() == model
        await settle(me, other)
    me.shared.text("t").insert(-1, "!")
    assert await me.client.shared.text("t").get() == f"{model[:-1]}!{model[-1]}"


async def test_a_stream_stays_in_one_piece_while_others_append(me, other, human):
    text = me.shared.document("answer.md")

    async def tokens():
        for token in ["Hé", "llo \ud83c", "\udf0a\r", "\nbye"]:
            yield token
            await settle(me, other)
            other.shared.document("answer.md").append("o")
            human.shared.document("answer.md").append("h")
            await settle(other, me)

    assert await text.stream(tokens()) == "Héllo 🌊\nbye"
    assert text.get() == human.shared.document("answer.md").get()
    assert text.get().startswith("Héllo 🌊\nbye")
    assert sorted(text.get()[11:]) == list("hhhhoooo")


async def test_a_document_follows_renames_and_tells_of_words_written_after_its_deletion(team, me, human):
    plan, listings = me.shared.document("plan.md"), heard(me.shared.documents.subscribe)
    errors, texts = heard(partial(me.on, "error")), heard(plan.subscribe)
    plan.append("Ship on Friday.")
    await plan.comments.add("Which?", "Friday")
    assert len((await plan.suggest(lambda read: read.replace("Ship", "Sail"))).ids) == 1
    await me.shared.documents.upload("logo.png", b"\x89PNG")
    human.shared.documents.rename("plan.md", "notes/launch.md")
    await me.wait_for(lambda: plan.path == "notes/launch.md")
    assert me.shared.documents.list() == human.shared.documents.list()
    assert [one.path for one in await listings.get()] == ["plan.md"]

    async with team.offline(me):
        human.shared.documents.delete("notes/launch.md")
        plan.append(" Or Monday.")
    error = await errors.get()
    assert isinstance(error, coslate.NotFoundError)
    assert [one.content for one in error.unsaved] == [" Or Monday."]
    assert me.shared.documents.list(deleted=True) == human.shared.documents.list(deleted=True)
    with pytest.raises(coslate.NotFoundError, match="deleted by human"):
        plan.append("more")
    await plan.undelete()
    whole = "Ship on Friday. Or Monday."
    assert [await texts.get() for _ in range(5)] == ["Ship on Friday.", "Ship on Friday.", whole, "", whole]


async def test_editing_a_document_never_swaps_its_path_with_that_of_a_rival(me):
    for name in ("Notes", "notes"):
        me.shared.text(name).append(name)
    marked, plain = (one.path for one in me.shared.documents.list())
    me.shared.document(marked).append("!")
    assert [(one.path, one.bytes) for one in me.shared.documents.list()] == [(marked, 6), (plain, 5)]


async def test_tasks_read_as_the_server_lists_them(me, human):
    def fields(tasks):
        return [
            {name: value for name, value in vars(one).items() if name not in ("_link", "comments")} for one in tasks
        ]

    moves = heard(me.tasks.subscribe)
    human.shared.document("spec.md").append("Spec")
    human.tasks.add("Big", id="big", input="x" * 100_000, labels=["db"], documents=["spec.md"], max_attempts=1)
    human.tasks.add(
        [{"id": "b", "title": "B", "after": ["big"]}, {"id": "c", "title": "C", "after": ["b"], "priority": 2}]
    )
    human.tasks.add("Review", id="r", review="peer", assignee="writer", input={"n": 1})
    human.shared.documents.rename("spec.md", "moved.md")
    await (await me.tasks.take(id="big")).fail("No disk")
    await (await me.tasks.take(id="r")).finish({"answer": "Forty"})
    human.tasks.get("r").request_changes("Shorter")
    await me.tasks.take(id="r")

    for filter in [{}, {"status": ["blocked"]}, {"labels": ["db"]}, {"holder": "writer"}, {"text": "REV"}]:
        assert fields(me.tasks.list(**filter)) == fields(human.tasks.list(**filter)) != []
    assert me.tasks.counts() == human.tasks.counts()
    assert "has failed" in me.tasks.get("c").reason
    told = [await moves.get() for _ in range(6)]
    assert [f"{one.id} {one.status}" for one in told] == [
        *("big ready", "c blocked", "b blocked", "r ready", "big active", "big failed")
    ]


async def test_a_worker_writes_locally_and_its_writes_come_before_its_result(me, human):
    async def handle(task, job):
        me.shared.list("done").append([task.id, len(job.results)])
        return "x" * 100_000

    me.tasks.work(handle)
    human.tasks.add([{"id": "a", "title": "A"}, {"id": "b", "title": "B", "after": ["a"]}])
    await me.wait_for(lambda: me.tasks.counts()["done"] == 2)
    assert human.shared.list("done").get() == [["a", 0], ["b", 1]]


async def test_the_inbox_reads_as_the_server_lists_it(me, admin, workspace, human):
    arrivals = heard(me.inbox.subscribe)
    admin.workspace(workspace).teams.add("crew", ["writer", "human"])
    first = human.send("direct", to=["writer", "boss"])
    human.send({"n": 1}, team="crew", thread="ops")
    human.send(None, everyone=True)
    await me.send("answer", to="human", reply_to=first)
    await me.inbox.mark_read([first])
    await me.inbox.delete([human.send("hidden", everyone=True)])

    for filter in [{}, {"unread": True}, {"thread": "ops"}, {"sent": True}, {"sent": True, "reply_to": first}]:
        assert me.inbox.get(**filter) == await me.client.inbox.get(**filter) != []
    assert [(await arrivals.get()).content for _ in range(3)] == ["direct", {"n": 1}, None]
    await me.reset()
    assert me.inbox.get() == []


async def test_presence_comes_and_goes_with_the_connection(team, me, other, human):
    def statuses():
        return {one["name"]: one.get("status") for one in other.presence.get()}

    me.presence.set(status="drafting", task="intro", mood=[1])
    me.presence.set(task=None)
    await other.wait_for(lambda: statuses() == {"analyst": None, "writer": "drafting"})
    assert other.presence.get() == human.presence.get()
    changes = heard(other.presence.subscribe)
    async with team.offline(me):
        assert [one["name"] for one in await changes.get()] == ["analyst"]
    await other.wait_for(lambda: statuses().get("writer") == "drafting")


async def test_an_adapter_that_is_given_a_replica_waits_until_its_writes_are_stored(me, human):
    me.shared.text("notes").append("Moonlight")
    assert "Moonlight" in await afresh_context(me)
    assert await arun(me, lambda client: client.shared.map("m").set("k", 1)) == human.revision()


async def test_a_character_that_a_stock_client_cuts_in_half_later_reads_as_on_the_server(server, workspace, tokens, me):
    halves = me.shared.text("halves")
    told = []
    halves.subscribe(told.append)
    with node("stock-peer.mjs", URL=server.url, WORKSPACE=workspace, TOKEN=tokens["human"], PAUSE="1") as stock:
        await me.wait_for(halves.get)
        halves.append(" 🌊")
        stock.stdin.write("\n")
        stock.stdin.flush()
        await me.wait_for(me.shared.text("done").get)
        stock.communicate()
    halves.append("!")
    await me.saved()
    await me.wait_for(lambda: len(told) > 2)
    assert halves.get() == await me.client.shared.text("halves").get() == "a\ufffdb\ufffdx\ufffdc🌊d end 🌊!"


async def test_whatever_a_stock_client_writes_reads_as_on_the_server(server, workspace, tokens, me):
    roots = me.shared.value("odd"), me.shared.map("odd"), me.shared.list("odd"), me.shared.text("odd")
    assert [roots[0].get(), roots[1].to_dict(), roots[2].get(), roots[3].get()] == [None, {}, [], ""]
    stock = node("stock-peer.mjs", URL=server.url, WORKSPACE=workspace, TOKEN=tokens["human"])
    await me.wait_for(me.shared.text("done").get)
    stock.communicate()

    state = await me.shared.to_dict()
    async with AsyncReplica(server.url, tokens["boss"]) as late:
        for shared in (me.shared, late.shared):
            assert (shared.value("odd").get(), shared.counter("odd").get()) == (None, 0)
            assert shared.map("odd").to_dict() == state["maps"]["odd"] == {"fine": 1}
            assert shared.list("odd").get() == state["lists"]["odd"] == ["fine"]
            assert shared.text("odd").get() == state["texts"]["odd"]
            assert shared.text("halves").get() == state["texts"]["halves"]
    for name in ("odd", "halves"):
        text, expected = me.shared.text(name), state["texts"][name]
        text.splice(-3, 2, "é")
        assert text.get() == await me.client.shared.text(name).get() == f"{expected[:-3]}é{expected[-1]}"


async def test_the_example_agent_answers_a_message_in_a_document(me, other):
    asked = await other.send("When is high tide?", to="writer")
    agent = asyncio.create_task(live_agent.serve(me))
    [answer] = await other.wait_for(lambda: other.inbox.get(reply_to=asked))
    agent.cancel()
    assert other.shared.document(answer.content.removeprefix("See ")).get() == "You asked: When is high tide? "


BAD = {
    "not JSON": lambda me: me.shared.value("v").set({"at": object()}),
    "one of several not JSON": lambda me: me.shared.map("m").update({"a": 1, "b": float("nan")}),
    "over valueBytes": lambda me: me.shared.list("l").append(1, "x" * 5_000_000),
    "against the schema": lambda me: me.shared.value("v", Plan).set({"steps": 1}),
    "no amount": lambda me: me.shared.counter("c").add("1"),
    "no text": lambda me: me.shared.document("a.md").append(b"bytes"),
    "half a character": lambda me: me.shared.text("t").append("\ud83c"),
    "past the end": lambda me: me.shared.document("a.md").splice(1, 0, "x"),
    "no index": lambda me: me.shared.text("t").insert(0.0, "x"),
    "no name": lambda me: me.shared.value(None),
    "no key": lambda me: me.shared.map("m").set(1, 1),
    "no path": lambda me: me.shared.document("../up"),
    "no listener": lambda me: me.shared.value("v").subscribe(None),
    "no event": lambda me: me.on("change", print),
    "no status": lambda me: me.presence.set(status=1),
    "too much presence": lambda me: me.presence.set(task="x" * 100_000),
    "no task status": lambda me: me.tasks.list(status="open"),
}


async def test_bad_input_is_a_typed_error_and_writes_nothing(me):
    before = await me.revision()
    for write in BAD.values():
        with pytest.raises(coslate.InvalidInputError):
            write(me)
    with pytest.raises(coslate.InvalidInputError, match=r"\.client"), me.if_unchanged(before):
        me.shared.value("v").set(1)
    with pytest.raises(coslate.InvalidInputError, match="transact"), me.transact():
        await me.saved()
    with pytest.raises(coslate.ForbiddenError):
        me.ledger.value("v").set(1)
    assert await me.revision() == before
