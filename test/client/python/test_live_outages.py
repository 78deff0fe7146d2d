"""A replica through lost connections, restarts, compactions, refusals and changes of access."""

import asyncio
import random
from functools import partial

import pytest

import coslate
from coslate.live import AsyncReplica, UnsavedWrite
from live_world import Team, heard, settle
from world import Server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """It compacts a partition at 250 tombstones."""
    limits = ["partitionItems=1000", "partitionBytes=1MiB", "frameBytes=2MiB"]
    server = Server(tmp_path_factory.mktemp("small"), *(flag for limit in limits for flag in ("--limit", limit)))
    yield server
    server.kill()


@pytest.fixture
async def team(server, tokens):
    team = Team(server, tokens)
    yield team
    await team.close()


async def compact(me):
    """Leaves tombstones until `shared` is compacted."""
    mirror = me._session.mirror("shared")
    generation = mirror.generation
    while mirror.generation == generation:
        for step in range(20):
            me.shared.value("churn").set(step)
            me.shared.counter("churn").add()
        await me.saved()


async def test_writes_around_a_killed_server_are_each_stored_once(server, team):
    me, other = await team.join("writer"), await team.join("analyst")
    statuses, items = heard(partial(me.on, "status")), me.shared.list("items")
    for step in range(60):
        items.append(step)
        await asyncio.sleep(0)
        if step == 30:
            server.kill()
    assert await statuses.get() == "offline"
    with pytest.raises(coslate.WaitTimeoutError, match="still waiting"):
        await me.saved(timeout=0)
    call = asyncio.create_task(me.client.shared.list("items").append("last"))
    await asyncio.to_thread(server.start)
    await call
    await settle(me, other)
    assert items.get() == other.shared.list("items").get() == [*range(60), "last"]
    assert await statuses.get() == "connected"


async def test_a_write_whose_answer_was_lost_counts_once_even_across_a_compaction(team):
    me, other = await team.join("writer"), await team.join("analyst")
    team.cables[me].deaf = True
    me.shared.text("t").append("once")
    await other.wait_for(other.shared.text("t").get)
    async with team.offline(me):
        me.shared.text("t").append(" more")
        await compact(other)
    await settle(me, other)
    assert me.shared.text("t").get() == other.shared.text("t").get() == "once more"


async def test_unsaved_writes_are_rebased_over_a_compaction(team):
    me, other = await team.join("writer"), await team.join("analyst")
    text, theirs = me.shared.text("t"), other.shared.text("t")
    text.append("keep 🌊 drop this end")
    me.shared.map("m").update({"contested": 0, "deleted": 0})
    me.shared.list("l").append("a", "b", "c")
    await settle(me, other)
    errors, unchanged = heard(partial(me.on, "error")), heard(me.shared.value("never").subscribe)

    async with team.offline(me):
        text.insert(text.get().index(" this"), "[mine]")
        text.splice(-3, 3, "END")
        me.shared.map("m").update({"contested": "mine", "deleted": "mine"})
        me.shared.list("l").remove("a")
        me.shared.list("l").append("d")
        me.shared.counter("churn").add(0.5)
        theirs.splice(7, 10)
        theirs.insert(0, "Do ")
        other.shared.map("m").set("contested", "theirs")
        other.shared.map("m").delete("deleted")
        other.shared.list("l").remove("c")
        await compact(other)
        await compact(other)
    await settle(me, other)

    for one in (me, other):
        assert one.shared.text("t").get() == await me.client.shared.text("t").get() == "Do keep 🌊 [mine]END"
        assert one.shared.list("l").get() == ["b", "d"]
        assert one.shared.counter("churn").get() % 1 == 0.5
        for key, written in {"contested": {"mine", "theirs"}, "deleted": {"mine", None}}.items():
            entry = one.shared.map("m").entry(key)
            assert {entry.get(), entry.conflicts()[0].value} == written
    assert errors.empty()
    assert unchanged.empty()


async def test_unsaved_words_and_their_stream_follow_a_move_across_a_compaction(team):
    me, other = await team.join("writer"), await team.join("analyst")
    long, short = "## Ebb\nThe water falls for six hours, and the boats lie dry.", "## Flood\nIt rises 🌊."
    text = me.shared.document("tides.md")
    text.append(f"{long}\n\n{short}")
    await settle(me, other)

    async def pieces():
        async with team.offline(me):
            text.insert(text.get().index("rises"), "soon ")
            yield " Boats"
            await other.shared.document("tides.md").rewrite(lambda _: f"{short}\n\n{long}")
            await compact(other)
        await me.saved()
        yield " float."

    await text.stream(pieces())
    await settle(me, other)
    assert other.shared.document("tides.md").get() == f"## Flood\nIt soon rises 🌊. Boats float.\n\n{long}"


async def test_a_stream_goes_on_through_compactions_online_and_offline(team):
    me, other = await team.join("writer"), await team.join("analyst")

    async def tokens():
        yield "one "
        await settle(me, other)
        other.shared.text("t").append("|theirs")
        await compact(other)
        yield "twö "
        async with team.offline(me):
            yield "three "
            await compact(other)
        await me.saved()
        yield "four"

    await me.shared.text("t").stream(tokens())
    assert await me.client.shared.text("t").get() == me.shared.text("t").get() == "one twö three four|theirs"


@pytest.mark.parametrize("seed", range(3))
async def test_random_work_through_outages_and_compactions_converges_with_nothing_lost(team, seed):
    rng = random.Random(seed)
    replicas = [await team.join(name) for name in ("writer", "analyst", "critic")]
    characters, kept, total = map(chr, rng.sample([*range(0x4E00, 0x5E00), *range(0x20000, 0x21000)], 4000)), set(), 0

    def work(me):
        nonlocal total
        text = me.shared.text("t")
        for _ in range(rng.randint(1, 12)):
            index, count = rng.randint(0, len(text.get())), rng.choice([0, 2, 4])
            fresh = "".join(next(characters) for _ in range(rng.randint(0, 3)))
            kept.difference_update(text.get()[index : index + count])
            kept.update(fresh)
            text.splice(index, count, fresh)
            me.shared.map("m").set(rng.choice("abc"), fresh)
            me.shared.map("m").delete(rng.choice("abcdef"))
            me.shared.list("l").append(fresh)
            me.shared.list("l").remove(index=rng.randint(0, 5))
            me.shared.counter("c").add()
            total += 1

    for _ in range(5):
        away, *here = rng.sample(replicas, 3)
        work(away)
        await asyncio.sleep(0)
        async with team.offline(away):
            for me in (away, *here):
                work(me)
            await compact(here[0])
            work(here[1])
        await away.saved()
    await settle(*replicas)

    state = await replicas[0].shared.to_dict()
    assert sorted(state["texts"]["t"]) == sorted(kept)
    for me in [*replicas, await team.join("boss")]:
        assert (me.shared.text("t").get(), me.shared.counter("c").get()) == (state["texts"]["t"], total)
        assert me.shared.map("m").to_dict() == state["maps"].get("m", {})
        assert me.shared.list("l").entries() == await me.client.shared.list("l").entries()


@pytest.mark.parametrize("size", [1_500_000, 3_000_000], ids=["partitionBytes", "frameBytes"])
async def test_a_refused_write_is_taken_back_and_reported_with_those_behind_it(team, size):
    me = await team.join("writer")
    text = me.shared.text("t")
    text.append("stays")
    text.append("x" * size)
    me.private.value("v").set(1)
    with pytest.raises(coslate.InvalidInputError) as caught:
        await me.saved()
    assert caught.value.code == "too_large"
    assert caught.value.unsaved == (
        UnsavedWrite("shared", "text", "t", "append", "x" * size),
        UnsavedWrite("private/writer", "value", "v", "set", 1),
    )
    assert (text.get(), me.private.value("v").get()) == ("stays", None)
    text.append("!")
    assert await me.client.shared.text("t").get() == "stays!"


async def test_a_call_behind_a_refused_write_is_not_sent_and_saved_still_reports_the_write(team, human):
    me = await team.join("writer")
    me.shared.text("t").append("x" * 1_500_000)
    for call in (partial(me.send, "It is written.", to="human"), me.saved):
        with pytest.raises(coslate.InvalidInputError):
            await call()
    assert human.inbox.get() == []


async def test_a_refusal_that_nobody_heard_is_raised_by_close(team, admin, workspace):
    me = await team.join("writer")
    async with team.offline(me):
        me.shared.value("v").set(1)
        admin.workspace(workspace).members.set_role("writer", "viewer")
    await me.wait_for(lambda: me.shared.value("v").get() is None)
    with pytest.raises(coslate.ForbiddenError):
        me.shared.value("v").set(2)
    with pytest.raises(coslate.ForbiddenError) as caught:
        await me.close()
    assert [one.content for one in caught.value.unsaved] == [1]


async def test_leaving_a_team_drops_only_the_writes_to_it_and_its_handles_work_on_return(team, admin, workspace):
    teams = admin.workspace(workspace).teams
    teams.add("crew", ["writer", "human"])
    me = await team.join("writer")
    value = me.team("crew").value("v")
    async with team.offline(me):
        value.set("lost")
        me.shared.value("v").set("kept")
        teams.remove("crew", ["writer"])
    with pytest.raises(coslate.NotFoundError) as caught:
        await me.saved()
    assert [one.content for one in caught.value.unsaved] == ["lost"]
    assert await me.client.shared.value("v").get() == "kept"
    teams.add("crew", ["writer"])
    await me.wait_for(lambda: "team/crew" in me.partitions())
    assert value.get() is None


async def test_an_erased_partition_is_emptied_and_its_listeners_told(team):
    me = await team.join("writer")
    values = heard(me.private.value("v").subscribe)
    me.private.value("v").set(1)
    await me.reset()
    me.private.value("v").set(2)
    assert [await values.get() for _ in range(3)] == [1, None, 2]
    assert await me.client.private.value("v").get() == 2


async def test_a_revoked_token_ends_the_replica_with_its_unsaved_writes(team, admin, workspace):
    me = await team.join("writer")
    tokens = admin.workspace(workspace).tokens
    waiting = asyncio.create_task(me.wait_for(lambda: False))
    async with team.offline(me):
        me.shared.text("t").append("words")
        tokens.revoke(tokens.list("writer")[0].id)
    for call in (me.saved, me.saved, lambda: waiting, me.revision, partial(team.join, "writer")):
        with pytest.raises(coslate.UnauthorizedError) as caught:
            await call()
        assert call != me.saved or [one.content for one in caught.value.unsaved] == ["words"]
    with pytest.raises(coslate.UnauthorizedError):
        me.shared.text("t").append("more")
    assert (me.status, me.shared.text("t").get()) == ("closed", "words")


async def test_a_token_function_replaces_a_revoked_token(team, admin, workspace):
    tokens = admin.workspace(workspace).tokens
    me = await team.join("writer", lambda: tokens.create("writer"))
    for step in range(2):
        for one in tokens.list("writer"):
            tokens.revoke(one.id)
        me.shared.list("l").append(step)
        await me.saved()
    assert await me.client.shared.list("l").get() == [0, 1]


async def test_a_workspace_that_was_made_anew_is_not_merged_into(team, admin, workspace):
    me = await team.join("writer", lambda: team.tokens["writer"])
    async with team.offline(me):
        me.shared.value("v").set(1)
        admin.delete_workspace(workspace)
        team.tokens = admin.create_workspace(workspace, members=["writer"])
    with pytest.raises(coslate.CoslateError) as caught:
        await me.saved()
    assert (caught.value.code, len(caught.value.unsaved)) == ("stale", 1)


async def test_a_server_that_is_down_is_a_typed_error_at_connect_at_a_call_and_at_close(team, tokens):
    me = await team.join("writer", retry_for=0)
    async with team.offline(me):
        with pytest.raises(coslate.UnavailableError, match="Check that it is running"):
            await AsyncReplica(team.cables[me].url, tokens["human"], retry_for=0).connect()
        me.shared.value("v").set(1)
        with pytest.raises(coslate.UnavailableError):
            await me.send("hello", everyone=True)
        with pytest.raises(coslate.UnavailableError) as caught:
            await me.close(timeout=0)
    assert [one.content for one in caught.value.unsaved] == [1]


async def test_a_long_download_comes_in_pieces(team, human):
    human.shared.text("long").append("🌊" * 200_000)
    assert (await team.join("writer")).shared.text("long").get() == "🌊" * 200_000
