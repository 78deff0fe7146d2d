"""The calls of the client that take several requests, such as those that wait for what others do."""

import asyncio
from datetime import datetime, timedelta

import pytest
from pydantic import BaseModel

import coslate
from coslate import (
    AsyncAdmin,
    ConflictError,
    InvalidDataError,
    InvalidInputError,
    NotFoundError,
    memory_workspace,
)
from world import KEY


class Order(BaseModel):
    amount: int


@pytest.mark.parametrize(
    ("which", "removed", "left"),
    [
        ({"index": 0}, 1, ["b", "a"]),
        ({"index": 2}, 1, ["a", "b"]),
        ({"index": -1}, 1, ["a", "b"]),
        ({"item": "a", "index": 2}, 1, ["a", "b"]),
        ({"item": "a"}, 2, ["b"]),
        ({"item": None}, 0, ["a", "b", "a"]),
        ({"index": 3}, 0, ["a", "b", "a"]),
        ({"index": -4}, 0, ["a", "b", "a"]),
    ],
)
def test_one_of_two_equal_items_is_removed_by_its_index(writer, which, removed, left):
    items = writer.shared.list("items")
    items.append("a", "b", "a")
    assert (items.remove(**which), items.get()) == (removed, left)


def test_an_item_that_has_moved_is_not_removed_by_its_old_index(writer, human):
    items = writer.shared.list("items")
    items.append("a", "b", "a")
    human.shared.list("items").remove(index=0)
    with pytest.raises(ConflictError):
        items.remove("b", index=1)
    for which in ({}, {"index": "0"}, {"index": True}):
        with pytest.raises(InvalidInputError):
            items.remove(**which)
    assert items.get() == ["b", "a"]


async def test_a_watched_log_gives_old_events_and_then_new_ones(join):
    mine, theirs = join("writer").shared.events("orders", Order), join("human").shared.events("orders")
    await mine.append(Order(amount=1))
    watching = mine.watch()
    assert (await anext(watching)).event == Order(amount=1)
    entry, _ = await asyncio.wait_for(asyncio.gather(anext(watching), theirs.append({"amount": 2})), 20)
    assert (entry.index, entry.event, entry.author) == (1, Order(amount=2), "human")
    await theirs.append("nonsense")
    with pytest.raises(InvalidDataError, match="written by 'human'"):
        await anext(watching)


async def test_a_followed_history_goes_on_with_new_changes(join):
    me, other = join("writer"), join("human")
    following = me.history(await me.revision(), name="price", follow=True)
    for price in (1, 2):
        await other.shared.value("noise").set(price)
        entry, _ = await asyncio.gather(anext(following), other.shared.value("price").set(price))
        assert (entry["author"], entry["after"]) == ("human", price)


async def test_two_readers_of_one_inbox_never_get_the_same_message(join):
    readers = [asyncio.create_task(join("writer").inbox.next()) for _ in range(2)]
    for number in range(2):
        await join("human").send(number, to="writer")
    assert sorted(message.content for message in await asyncio.gather(*readers)) == [0, 1]


def test_a_time_is_a_point_in_the_past(writer):
    writer.shared.value("price").set(1)
    assert writer.shared.to_dict(at=datetime.now() + timedelta(hours=1))["values"] == {"price": 1}


def test_a_refused_batch_changes_nothing(writer):
    with pytest.raises(ConflictError):
        writer.batch(("counter.add", {"name": "n"}), ("events.append", {"name": "log", "event": 1, "ifLength": 3}))
    with pytest.raises(InvalidInputError, match="each step as an argument"):
        writer.batch([("counter.add", {"name": "n"})])
    assert writer.shared.counter("n").get() == 0


async def test_each_user_has_a_memory_that_is_made_once(server, workspace):
    user = f"{workspace}@example.com"
    async with AsyncAdmin(server.url, KEY) as admin:
        first, second = await asyncio.gather(*(admin.connect_memory(user, "assistant") for _ in range(2)))
        async with first, second, await admin.connect_memory(f"not-{user}", "assistant") as stranger:
            await first.private.remember("Likes oat milk")
            assert (len(await second.recall("milk")), await stranger.recall("milk")) == (1, [])
            await admin.delete_workspace(memory_workspace(user))
            with pytest.raises(NotFoundError):
                await first.recall("milk")


def test_pending_gives_the_tool_calls_that_have_no_result(writer):
    calls = [{"id": id, "type": "function", "function": {"name": "look", "arguments": "{}"}} for id in "ab"]
    chat = writer.conversation()
    chat.append({"role": "assistant", "content": None, "tool_calls": calls})
    chat.append({"role": "tool", "tool_call_id": "a", "content": "Seen."}, {"role": "user", "content": "Well?"})
    assert chat.pending() == calls[1:]


def test_partitions_are_those_that_a_member_may_read(writer, admin, workspace):
    admin.workspace(workspace).teams.add("crew", ["writer"])
    assert writer.partitions() == ("ledger", "private/writer", "shared", "team/crew")


def test_an_invitation_keeps_its_token_in_the_fragment():
    link = coslate.invite_link("wss://example.com/team/", "tides", "cos_a&b")
    assert link == "https://example.com/team/#workspace=tides&token=cos_a%26b"
