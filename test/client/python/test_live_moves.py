"""A rewrite moves the passage that a replica is editing or streaming into."""

import random

import pytest

from live_world import Team, settle

ADULTS = "## Adults 🌊\nGive 10 mg 每天 twice. Watch the pulse."
CHILDREN = "## Children\nGive 2 mg once 🧒 a day. Weigh them first."
ELDERS = "## Elders\nHalve the dose. Check the kidneys 腎."


@pytest.fixture
async def team(server, tokens):
    team = Team(server, tokens)
    yield team
    await team.close()


def sections(text):
    return [part.strip() for part in ("\n" + text).replace("\n## ", "\0## ").split("\0") if part.strip()]


async def reorder(client, *order):
    done = await client.shared.text("doses").rewrite(lambda read: "\n\n".join(sections(read)[at] for at in order))
    assert not done.conflicts


async def started(team):
    me = await team.join("writer")
    me.shared.text("doses").append(f"{ADULTS}\n\n{CHILDREN}\n\n{ELDERS}")
    await me.saved()
    return me, me.shared.text("doses")


@pytest.mark.parametrize("seed", range(12))
async def test_offline_edits_stay_under_their_headings_through_moves(team, join, seed):
    chance, boss = random.Random(seed), join("boss")
    me, text = await started(team)
    async with team.offline(me):
        for word in chance.sample(["10", "每天", "twice", "once", "🧒", "first", "dose", "腎", "pulse"], 5):
            text.splice(text.get().index(word), chance.choice([0, len(word)]), chance.choice(["<🦀>", "新", "x y"]))
        text.append(" Ask 🩺.")
        wanted = sections(text.get())
        for _ in range(chance.randint(1, 2)):
            order = chance.choice([(2, 0, 1), (1, 2, 0), (2, 1, 0), (1, 0, 2), (0, 2, 1)])
            await reorder(boss, *order)
            wanted = [wanted[at] for at in order]
    await me.saved()
    assert sections(await boss.shared.text("doses").get()) == wanted
    assert sections(text.get()) == wanted


async def test_edits_whose_answer_was_lost_follow_a_move_and_closing_waits_for_that(team, join):
    boss = join("boss")
    me, text = await started(team)
    team.cables[me].deaf = True
    await reorder(boss, 2, 0, 1)
    text.insert(text.get().index("kidneys"), "two ")
    await boss.wait_for(lambda: contains(boss, "two"))
    async with team.offline(me):
        pass
    await me.close()
    assert sections(await boss.shared.text("doses").get()) == [ELDERS.replace("kid", "two kid"), ADULTS, CHILDREN]


async def contains(client, word):
    return word in await client.shared.text("doses").get()


@pytest.mark.parametrize("order", [(2, 0, 1), (0, 2, 1), (1, 2, 0), (2, 1, 0)])
@pytest.mark.parametrize("offline", [False, True])
@pytest.mark.parametrize("space", ["", " "])
async def test_a_stream_goes_on_in_its_moved_section(team, join, order, offline, space):
    boss = join("boss")
    me, text = await started(team)

    async def pieces():
        yield " Then 🧪"
        await me.saved()
        if offline:
            async with team.offline(me):
                yield " test"
                await reorder(boss, *order)
                yield f" the{space}"
        else:
            yield f" test the{space}"
            await me.saved()
            await reorder(boss, *order)
        await settle(me)
        yield "blood" if space else " blood"
        await boss.shared.text("doses").append("\n\n## Notes")
        await settle(me)
        yield " again."

    await text.stream(pieces())
    await me.saved()
    wanted = [ADULTS, CHILDREN, f"{ELDERS} Then 🧪 test the blood again."]
    assert sections(await boss.shared.text("doses").get()) == [*(wanted[at] for at in order), "## Notes"]
    assert not me._session.mirror("shared").streams
