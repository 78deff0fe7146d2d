"""A replica and the past: views of it, restores and purges."""

import pytest

import coslate
from live_world import Team, heard, settle


@pytest.fixture
async def team(server, tokens):
    team = Team(server, tokens)
    yield team
    await team.close()


async def test_a_view_of_the_past_has_a_replicas_reads_and_nothing_else(team):
    me, other = await team.join("writer"), await team.join("analyst")
    other.shared.list("facts").append(1)
    me.shared.document("plan.md").append("Sail 🌊")
    me.private.value("mood").set("calm")
    await settle(me, other)
    revision = await me.checkpoint("good")
    me.shared.list("facts").clear()
    await me.shared.document("plan.md").rename("old.md")

    past = await me.at("good")
    assert (past.revision, past.partitions()) == (revision, me.partitions())
    assert past.shared.list("facts", int).entries() == [coslate.records.ListEntry(1, "analyst")]
    assert (past.shared.document("plan.md").get(), past.private.value("mood").get()) == ("Sail 🌊", "calm")
    with pytest.raises(coslate.InvalidInputError, match="past"):
        past.shared.list("facts").append(2)
    with pytest.raises(coslate.InvalidInputError, match="past"):
        await past.shared.document("plan.md").blame()
    with pytest.raises(coslate.InvalidInputError, match="past"):
        await past.private.notes()
    assert (await me.at(revision, partitions=[me.private])).partitions() == ("private/writer",)


async def test_a_restore_is_heard_and_a_purge_reports_the_unsaved_writes_that_it_drops(team, admin, workspace):
    me, operator = await team.join("writer"), admin.workspace(workspace)
    notes = me.shared.text("notes")
    notes.append("潮 rises.")
    await me.checkpoint("good")
    notes.splice(0, 1, "🌊")
    await me.saved()
    texts = heard(notes.subscribe)
    operator.restore("good")
    assert await texts.get() == "潮 rises."

    async with team.offline(me):
        notes.append(" Unsaved.")
        operator.purge("shared")
    with pytest.raises(coslate.CoslateError) as caught:
        await me.saved()
    assert (caught.value.code, [one.content for one in caught.value.unsaved]) == ("stale", [" Unsaved."])
    notes.append(" Again.")
    assert await me.client.shared.text("notes").get() == notes.get() == "潮 rises. Again."
    with pytest.raises(coslate.InvalidInputError, match="purged"):
        (await me.at("good")).shared.text("notes").get()


async def test_conflicted_keys_lists_a_key_until_it_is_set_again(team):
    me, other = await team.join("writer"), await team.join("analyst")
    async with team.offline(me, other):
        me.shared.map("m").update({"a": 1, "same": 1, "mine": 1})
        other.shared.map("m").update({"a": 2, "same": 1})
    await settle(me, other)
    assert me.shared.map("m").conflicted_keys() == ["a"]
    me.shared.map("m").set("a", 3)
    assert me.shared.map("m").conflicted_keys() == []
