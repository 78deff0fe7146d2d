"""Rewinding, and ADK's buffered service: first on ADK's own storage, to record what that does, and then on ours."""

import asyncio

import pytest
from google.adk.agents import LlmAgent
from google.adk.events import Event, EventActions
from google.adk.runners import Runner
from google.adk.sessions import BufferedSessionService, InMemorySessionService
from google.adk.tools import ToolContext

from coslate.adk import CoslateSessionService
from scripted_adk import Chat, Custom, Meeting, Model, call
from world import KEY

COUNTERS = ["orders", "user:orders", "app:orders"]


@pytest.fixture
def stock(workspace):
    return Chat(InMemorySessionService(), workspace)


@pytest.fixture
def anew(server, workspace):
    return lambda: Chat(CoslateSessionService(server.url, KEY, counters=COUNTERS, lists=["cart"]), workspace)


async def nobody():
    pass


def by_tool(item, meet=nobody):
    async def order(tool_context: ToolContext):
        state = tool_context.state
        read = {key: state[key] for key in ["cart", *COUNTERS]}
        await meet()
        state.update({"cart": [*read.pop("cart"), item], **{key: count + 1 for key, count in read.items()}})
        return "ok"

    return LlmAgent(name="waiter", model=Model(answers=[[call("order")]]), tools=[order])


def by_event(item, meet=nobody):
    async def order(state):
        delta = {"cart": [*state["cart"], item], **{key: state[key] + 1 for key in COUNTERS}}
        await meet()
        return delta

    return Custom(name="waiter", work=order)


def setting(**delta):
    async def work(_state):
        return delta

    return Custom(name="waiter", work=work)


async def begin(chat, **more):
    await chat.create({"cart": [], **dict.fromkeys(COUNTERS, 0), **more})


async def rewind(chat, events):
    runner = Runner(app_name=chat.ids["app_name"], agent=setting(), session_service=chat.service)
    ids = {"user_id": chat.ids["user_id"], "session_id": chat.ids["session_id"]}
    await runner.rewind_async(**ids, rewind_before_invocation_id=events[0].invocation_id)
    return await chat.state()


@pytest.mark.parametrize("agent", [by_tool, by_event])
@pytest.mark.parametrize("last", [by_tool, lambda mood: setting(mood=mood)], ids=["same key", "other key"])
async def test_a_rewind_keeps_what_two_runs_added_at_once(stock, anew, agent, last):
    async def story(chat):
        await begin(chat)
        meet = Meeting(2)
        await asyncio.gather(chat.run(agent("tea", meet)), chat.run(agent("jam", meet)))
        state = await rewind(chat, await chat.run(last("milk")))
        return sorted(state["cart"]), state["orders"], state.get("mood")

    assert await story(stock) in [(["tea"], 1, None), (["jam"], 1, None)]
    assert await story(anew()) == (["jam", "tea"], 2, None)


async def test_a_rewind_keeps_earlier_direct_changes_and_first_values_and_undoes_later_ones(stock, anew):
    async def story(chat):
        await begin(chat, table=4, gone=True)
        await chat.run(by_tool("tea"))
        session = await chat.get()
        session.state["cart"].append("jam")
        del session.state["gone"]
        events = await chat.run(by_tool("milk"))
        await chat.run(setting(table=9, new=1))
        (await chat.get()).state["late"] = True
        return await rewind(chat, events)

    shared = {"orders": 1, "user:orders": 2, "app:orders": 2, "new": None}
    assert await story(stock) == {**shared, "cart": ["tea"], "table": None, "gone": True}
    assert await story(anew()) == {**shared, "cart": ["tea", "jam"], "table": 4, "late": None}


async def test_a_rewind_can_be_rewound_past_and_is_not_made_twice(anew):
    chat = anew()
    await begin(chat)
    await chat.run(by_tool("tea"))
    (await chat.get()).state["cart"].append("jam")
    await rewind(chat, await chat.run(by_tool("milk")))
    first_rewind = (await chat.get()).events[-1]
    await chat.run(by_tool("salt"))
    await chat.service.append_event(await chat.get(), first_rewind)
    assert (await chat.state())["cart"] == ["tea", "jam", "salt"]
    assert (await rewind(chat, [first_rewind]))["cart"] == ["tea", "jam", "milk"]


def buffered(chat):
    return Chat(BufferedSessionService(chat.service), chat.ids["app_name"])


async def totals(chat):
    state = await chat.state()
    return [len(state["cart"]), *(state[key] for key in COUNTERS)]


@pytest.mark.filterwarnings("ignore:.*EXPERIMENTAL")
@pytest.mark.parametrize("agent", [by_tool, by_event])
@pytest.mark.parametrize("at_once", [False, True])
async def test_four_orders_through_the_buffered_service_are_four(stock, anew, agent, at_once):
    async def story(chat):
        await begin(chat)
        if at_once:
            meet = Meeting(4)
            await asyncio.gather(*(chat.run(agent("tea", meet)) for _ in range(4)))
        else:
            for _ in range(4):
                await chat.run(agent("tea"))
        await chat.service.close()

    await story(buffered(stock))
    assert await totals(stock) == [1 if at_once else 4] * 4
    await story(buffered(anew()))
    assert await totals(anew()) == [4] * 4


@pytest.mark.filterwarnings("ignore:.*EXPERIMENTAL")
async def test_a_direct_change_lands_after_the_events_that_the_buffer_holds(anew):
    chat = buffered(anew())
    await begin(chat)
    session = await chat.get()
    for item in ["tea", "jam"]:
        delta = {"cart": [*session.state["cart"], item], "orders": session.state["orders"] + 1, "last": item}
        await chat.service.append_event(session, Event(author="user", actions=EventActions(state_delta=delta)))
    session.state["cart"].append("milk")
    session.state["last"] = "milk"
    await chat.service.flush()

    for state in (session.state, await anew().state()):
        assert (state["cart"], state["orders"], state["last"]) == (["tea", "jam", "milk"], 2, "milk")
    assert await anew().service.conflicts(app_name=chat.ids["app_name"], user_id=chat.ids["user_id"]) == []
