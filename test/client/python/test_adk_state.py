"""Each scenario runs on ADK's own storage, to record what that does, and then on ours."""

import asyncio

import pytest
from google.adk.agents import LlmAgent, LoopAgent, ParallelAgent, SequentialAgent
from google.adk.auth import AuthCredential
from google.adk.sessions import InMemorySessionService
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.adk.tools import ToolContext
from google.adk.workflow import START, JoinNode, Workflow

from coslate.adk import CoslateSessionService
from scripted_adk import Chat, Custom, Meeting, Model, call
from world import KEY

EMPTY = {"items": [], "keys": {}, "count": 0}


@pytest.fixture
def stock(workspace):
    return Chat(InMemorySessionService(), workspace)


@pytest.fixture
def anew(server, workspace):
    """The same session, as another process would have it."""
    counters = ["count", "user:count", "app:count"]
    return lambda **ids: Chat(CoslateSessionService(server.url, KEY, counters=counters), workspace, **ids)


@pytest.fixture
def ours(anew):
    return anew()


async def test_a_change_to_a_fetched_session_is_there_in_the_next_run(stock, ours):
    async def prompt(chat):
        await chat.create({"topic": "boats", "cart": {"items": []}})
        session = await chat.get()
        session.state["topic"] = "tides"
        session.state["cart"]["items"].append("tea")
        model = Model()
        await chat.run(LlmAgent(name="writer", model=model, instruction="Topic: {topic}. Cart: {cart}."))
        return model.prompts[0]

    assert "Topic: boats. Cart: {'items': []}." in await prompt(stock)
    assert "Topic: tides. Cart: {'items': ['tea']}." in await prompt(ours)


async def changed(state, name, meet, prefix=""):
    items, keys, count = (state[prefix + key] for key in EMPTY)
    await meet()
    return {f"{prefix}items": [*items, name], f"{prefix}keys": {**keys, name: 1}, f"{prefix}count": count + 1}


def recorder(meet, prefix=""):
    async def record(name: str, tool_context: ToolContext):
        tool_context.state.update(await changed(tool_context.state, name, meet, prefix))
        return "ok"

    return record


def caller(names, meet, prefix=""):
    model = Model(answers=[[call("record", name=name) for name in names]])
    return LlmAgent(name=names, model=model, tools=[recorder(meet, prefix)])


def custom(name, meet):
    return Custom(name=name, work=lambda state: changed(state, name, meet))


def direct(name, meet):
    async def work(state):
        delta = await changed(state, name, meet)
        state.update(delta)
        return delta

    return Custom(name=name, work=work)


def workflow(meet):
    def node(name):
        async def step(ctx):
            ctx.state.update(await changed(ctx.state, name, meet))
            return name

        step.__name__ = name
        return step

    nodes = tuple(map(node, "abc"))
    return Workflow(name="all", edges=[(START, nodes), (nodes, JoinNode(name="join"))])


def parallel(make):
    return lambda meet: ParallelAgent(name="all", sub_agents=[make(name, meet) for name in "abc"])


def sizes(state, prefix=""):
    return len(state[f"{prefix}items"]), len(state[f"{prefix}keys"]), state[f"{prefix}count"]


@pytest.mark.parametrize(
    ("make", "on_stock"),
    [
        pytest.param(lambda meet: caller("abc", meet), (1, 3, 1), id="tool calls of one turn"),
        pytest.param(parallel(caller), (1, 1, 1), id="tools of parallel agents"),
        pytest.param(parallel(custom), (1, 1, 1), id="parallel custom agents"),
        pytest.param(parallel(direct), (1, 1, 1), id="custom agents that also set the state"),
        pytest.param(workflow, (1, 1, 1), id="workflow nodes"),
    ],
)
async def test_parallel_updates_to_a_list_a_dict_and_a_counter_all_land(stock, ours, make, on_stock):
    for chat in (stock, ours):
        await chat.create(EMPTY)
        await chat.run(make(Meeting(3)))
    assert sizes(await stock.state()) == on_stock
    state = await ours.state()
    assert (sorted(state["items"]), state["keys"], state["count"]) == (["a", "b", "c"], {"a": 1, "b": 1, "c": 1}, 3)
    assert await ours.service.conflicts(app_name=ours.ids["app_name"], user_id=ours.ids["user_id"]) == []


async def test_a_second_runner_is_no_error_and_loses_nothing(stock, anew, workspace, tmp_path):
    async def race(first, second):
        await first.create(EMPTY)
        meet, started = Meeting(2), asyncio.Event()

        async def meet_once_started():
            started.set()
            await meet()

        earlier = asyncio.create_task(first.run(caller("a", meet_once_started)))
        await started.wait()
        ends = await asyncio.gather(earlier, second.run(caller("b", meet)), return_exceptions=True)
        return [type(end).__name__ for end in ends if isinstance(end, Exception)], sizes(await first.state())

    on_disk = Chat(SqliteSessionService(str(tmp_path / "adk.db")), workspace)
    assert await race(stock, stock) == ([], (1, 1, 1))
    assert await race(on_disk, on_disk) == (["StaleSessionError"], (1, 1, 1))
    assert await race(anew(), anew()) == ([], (2, 2, 2))


@pytest.mark.parametrize(("prefix", "other"), [("user:", {"session": "s2"}), ("app:", {"user": "bob"})])
async def test_wider_scopes_merge_across_sessions(anew, prefix, other):
    first, second, meet = anew(), anew(**other), Meeting(2)
    await first.create({prefix + key: value for key, value in EMPTY.items()})
    await second.create()
    await asyncio.gather(first.run(caller("a", meet, prefix)), second.run(caller("b", meet, prefix)))
    assert sizes(await second.state(), prefix) == (2, 2, 2)


async def test_state_from_every_source_is_stored(stock, ours):
    def setter(key):
        def callback(**given):
            (given.get("callback_context") or given["tool_context"]).state[key] = True

        return callback

    def first(tool_context: ToolContext):
        tool_context.state["x"] = 1
        tool_context.state["temp:scratch"] = {1, 2}
        tool_context.state["cart"]["items"].append("tea")
        tool_context.state["late"] = late = []
        late.append("changed after it was set")

    def second(tool_context: ToolContext):
        tool_context.state["y"] = tool_context.state["x"] + len(tool_context.state["temp:scratch"])

    async def work(state):
        state["set directly"] = True
        return {"custom": state["summary"]}

    hooks = [f"{when}_{what}_callback" for when in ("before", "after") for what in ("agent", "model", "tool")]

    async def state(chat):
        model = Model(answers=[[call("first"), call("second")], "Done."])
        callbacks = {hook: setter(hook) for hook in hooks}
        writer = LlmAgent(name="writer", model=model, tools=[first, second], output_key="summary", **callbacks)
        await chat.create({"cart": {"items": []}})
        await chat.run(SequentialAgent(name="all", sub_agents=[writer, Custom(name="custom", work=work)]))
        return await chat.state()

    expected = {"x": 1, "y": 3, "cart": {"items": ["tea"]}, "late": ["changed after it was set"]}
    expected |= {"summary": "Done.", "custom": "Done.", **dict.fromkeys(hooks, True)}
    # Whether ADK's own service keeps a change in place depends on its release.
    assert {**await state(stock), "cart": expected["cart"]} == expected
    assert await state(ours) == {**expected, "set directly": True}


async def test_writes_in_sequence_mean_what_they_mean_in_adk(stock, ours):
    def grow(name: str, tool_context: ToolContext):
        tool_context.state["items"].append(name)
        tool_context.state["count"] += 1

    async def in_place(state):
        items = state["items"]
        items.append("x")
        items.append("x")
        state["count"] += 1
        return {"items": items, "count": state["count"]}

    async def reset(_state):
        return {"items": ["only"], "count": 1}

    async def state(chat):
        model = Model(answers=[[call("grow", name="a"), call("grow", name="a")], "Done."] * 2)
        steps = [LlmAgent(name="tools", model=model, tools=[grow]), Custom(name="in_place", work=in_place)]
        await chat.create(EMPTY)
        await chat.run(LoopAgent(name="twice", sub_agents=steps, max_iterations=2))
        grown = await chat.state()
        again = [parallel(custom)(Meeting(3)), Custom(name="reset", work=reset)]
        await chat.run(SequentialAgent(name="then", sub_agents=again))
        return grown, (await chat.state())["items"], (await chat.state())["count"]

    expected = {"items": ["a", "a", "x", "x"] * 2, "keys": {}, "count": 6}, ["only"], 1
    assert await state(stock) == expected
    assert await state(ours) == expected


async def test_parallel_changes_in_place_all_land(ours):
    meet = Meeting(3)

    async def record(name: str, tool_context: ToolContext):
        items = tool_context.state["items"]
        await meet()
        for index in range(50):
            items.append(f"{name}{index}")
            await asyncio.sleep(0)

    await ours.create(EMPTY)
    await ours.run(LlmAgent(name="all", model=Model(answers=[[call("record", name=n) for n in "abc"]]), tools=[record]))
    assert sorted((await ours.state())["items"]) == sorted(f"{name}{index}" for name in "abc" for index in range(50))


async def test_a_model_in_the_state_is_stored_as_json(ours):
    def sign_in(tool_context: ToolContext):
        tool_context.state["credential"] = AuthCredential(auth_type="apiKey", api_key="made-up")

    await ours.create()
    await ours.run(LlmAgent(name="door", model=Model(answers=[[call("sign_in")]]), tools=[sign_in]))
    assert AuthCredential.model_validate((await ours.state())["credential"]).api_key == "made-up"


async def test_what_cannot_be_merged_is_recorded_and_logged(ours, caplog):
    meet = Meeting(2)

    async def choose(color: str, tool_context: ToolContext):
        tool_context.state.get("color")
        await meet()
        tool_context.state["color"] = color

    await ours.create()
    model = Model(answers=[[call("choose", color="red"), call("choose", color="blue")]])
    await ours.run(LlmAgent(name="painter", model=model, tools=[choose]))
    (conflict,) = await ours.service.conflicts(app_name=ours.ids["app_name"], user_id=ours.ids["user_id"])
    assert {conflict["overwritten"], (await ours.state())["color"]} == {"red", "blue"}
    assert "Conflict at ['color']" in caplog.text


async def test_an_agent_and_its_service_made_anew_each_turn_remember(anew, workspace):
    def count(callback_context):
        callback_context.state["count"] = callback_context.state.get("count", 0) + 1

    async def after_five(make):
        for turn in range(5):
            chat, model = make(), Model()
            agent = LlmAgent(name="writer", model=model, before_agent_callback=count)
            await chat.run(agent, f"turn-{turn}", auto_create_session=True)
        return (await chat.state())["count"], "turn-0" in model.prompts[0]

    assert await after_five(lambda: Chat(InMemorySessionService(), workspace)) == (1, False)
    assert await after_five(anew) == (5, True)


async def test_a_job_goes_on_after_a_restart_in_the_middle(server, anew, workspace):
    async def after(make, restart):
        stuck = asyncio.Event()

        async def step(name: str, tool_context: ToolContext):
            tool_context.state["done"] = [*tool_context.state.get("done", []), name]
            if name == "stuck":
                stuck.set()
                await asyncio.Future()

        def run(*names):
            model = Model(answers=[[call("step", name=name)] for name in names])
            return make().run(LlmAgent(name="worker", model=model, tools=[step]), auto_create_session=True)

        job = asyncio.create_task(run("research", "stuck"))
        await stuck.wait()
        job.cancel()
        await asyncio.wait([job])
        restart()
        events = await run("write")
        return next(event.actions.state_delta["done"] for event in events if event.actions.state_delta)

    assert await after(lambda: Chat(InMemorySessionService(), workspace), lambda: None) == ["write"]
    assert await after(anew, server.restart) == ["research", "write"]
