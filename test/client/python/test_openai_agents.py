"""Each story of a session runs on the SDK's own storage too, and must end the same."""

import asyncio
import base64
import importlib.metadata
import json
import random
from datetime import datetime

import pytest
from agents import Agent, RunConfig, Runner, SessionSettings, SQLiteSession, function_tool

from coslate import Client, NotJsonError, UnauthorizedError, UnavailableError, UnsupportedFrameworkError
from coslate.openai_agents import CoslateSession, _release, coslate_tools, fresh_context
from scripted_openai_agents import Model, call
from world import Server

PHOTO = "data:image/png;base64," + base64.b64encode(random.Random(1).randbytes(15_000_000)).decode()
WITH_PHOTO = {
    "role": "user",
    "content": [{"type": "input_text", "text": "Whose boat?"}, {"type": "input_image", "image_url": PHOTO}],
}


def said(text):
    return {"role": "user", "content": text}


@function_tool
def tide() -> str:
    return "High."


@pytest.mark.parametrize("streamed", [False, True])
async def test_runs_give_the_prompts_and_history_that_the_sdks_session_gives(join, streamed):
    async def story(session):
        model = Model([call("tide", "c1"), call("tide", "c2")], "It is high.")
        agent = Agent(name="Pilot", model=model, tools=[tide])
        for input in ["How is the tide?", "Thanks."]:
            if streamed:
                [event async for event in Runner.run_streamed(agent, input, session=session()).stream_events()]
            else:
                await Runner.run(agent, input, session=session())
        return model.prompts, await session().get_items()

    stock = SQLiteSession("s")
    assert await story(lambda: CoslateSession(join("writer"), "s")) == await story(lambda: stock)
    assert await CoslateSession(join("critic"), "s").get_items() == []
    assert await CoslateSession(join("writer"), "other").get_items() == []


@pytest.mark.parametrize("kind", ["sync", "async"])
async def test_any_item_comes_back_as_it_was_added(writer, join, kind):
    items = [
        {"type": "function_call_output", "call_id": "orphan", "output": "No call."},
        {"type": "function_call", "call_id": "c1", "name": "tide", "arguments": "{}"},
        said("In between."),
        {"type": "function_call_output", "call_id": "c1", "output": "x" * 100_000},
        {"type": "from_the_future", "big": 2**60, "none": None},
        said("Half \ud83c, and a whole 🌊\r\n\x00"),
        {"id": "msg_1"},
        {"role": "user", "content": "Mine.", "coslateFile": "mine"},
    ]

    async def story(session):
        await session.add_items([])
        await session.add_items(items)
        (await session.get_items())[2]["content"] = "Only a copy."
        seen = [await session.get_items(limit) for limit in (None, 0, 3, 99)]
        seen += [await session.pop_item(), await session.pop_item()]
        session.session_settings = SessionSettings(limit=1)
        seen.append(await session.get_items())
        await session.clear_session()
        return [*seen, await session.get_items(), await session.pop_item()]

    ours = await story(CoslateSession(writer if kind == "sync" else join("writer")))
    assert ours[0] == items
    assert ours == await story(SQLiteSession("s"))


async def test_a_photo_larger_than_a_request_does_not_fail_a_run(join):
    me, model = join("writer"), Model()
    for input in [[WITH_PHOTO], "Again."]:
        await Runner.run(Agent(name="Pilot", model=model), input, session=CoslateSession(me))
    assert model.last_call.input[0] == WITH_PHOTO
    assert (await me.conversation().get())[0] == said("Whose boat?\n(input_image)")


async def test_racing_pops_each_get_another_item(join):
    await CoslateSession(join("writer")).add_items([said(str(number)) for number in range(6)])
    popped = await asyncio.gather(*(CoslateSession(join("writer")).pop_item() for _ in range(8)))
    assert sorted(item["content"] if item else "-" for item in popped) == [*"--012345"]


async def test_each_model_call_sees_the_present_state_once_and_the_session_never_does(join, human):
    me, session = join("writer"), CoslateSession(join("writer"))
    human.shared.value("wind").set("calm")
    model = Model([call("set", "c1", name="wind", value='"gale"')], [call("read", "c2", nonsense=1)])
    agent = Agent(name="Pilot", instructions="Sail.", model=model, tools=coslate_tools(me))
    config = RunConfig(call_model_input_filter=fresh_context(me))
    for input in ["Go.", "Go on."]:
        await Runner.run(agent, input, session=session, run_config=config)

    contexts = [[item for item in made.input if "wind" in str(item.get("content"))] for made in model.calls]
    assert [[(item["role"], "calm" in item["content"]) for item in found] for found in contexts] == [
        [("user", True)],
        *[[("user", False)]] * 3,
    ]
    assert {made.system_instructions for made in model.calls} == {"Sail."}
    assert model.last_call.input[-2:] == [*contexts[-1], said("Go on.")]
    items = await session.get_items()
    assert [item for item in items if item.get("role") == "user"] == [said("Go."), said("Go on.")]
    assert json.loads(items[4]["output"])["error"]["code"] == "invalid_input"


@pytest.mark.parametrize("named", [False, True])
async def test_a_handoff_shows_no_agent_what_is_another_members(join, named):
    first, second = join("writer"), join("critic")
    await first.goals.add("WRITERS-GOAL")
    await second.goals.add("CRITICS-GOAL")

    async def prompts(config, id):
        later = Model()
        critic = Agent(name="Critic", model=later, tools=[] if named else coslate_tools(second))
        own = [call("remember", "c1", text="WRITERS-NOTE"), call("get_context", "c2")]
        earlier = Model(own, [call("transfer_to_critic", "c3")])
        writer = Agent(name="Writer", model=earlier, tools=coslate_tools(first), handoffs=[critic])
        for agent in (writer, critic):
            await Runner.run(agent, "Go.", session=CoslateSession(first, id), run_config=config)
        return earlier.prompts, later.prompts

    assert all("WRITERS-GOAL" in prompt and "WRITERS-NOTE" in prompt for prompt in (await prompts(None, "stock"))[1])
    members = {"Writer": first, "Critic": second} if named else first
    earlier, later = await prompts(RunConfig(call_model_input_filter=fresh_context(members)), "ours")
    assert "WRITERS-NOTE" in earlier[1]
    assert [("WRITERS" in prompt, "CRITICS" in prompt) for prompt in earlier] == [(True, False)] * 2
    assert [("WRITERS" in prompt, "CRITICS" in prompt) for prompt in later] == [(False, True)] * 2


async def test_bad_input_raises_a_typed_error_and_stores_nothing(writer, admin, workspace):
    session = CoslateSession(writer)
    with pytest.raises(NotJsonError, match="datetime"):
        await session.add_items([said("Fine."), {"role": "user", "content": datetime.now()}])
    assert await session.get_items() == []
    admin.workspace(workspace).members.remove("writer")
    with pytest.raises(UnauthorizedError):
        await Runner.run(Agent(name="Pilot", model=Model()), "Go.", session=session)


async def test_a_server_that_is_down_fails_the_run_before_the_model_is_called(tmp_path, tokens):
    server, model = Server(tmp_path), Model()
    server.kill()
    with Client(server.url, tokens["writer"], retry_for=0) as me, pytest.raises(UnavailableError):
        await Runner.run(Agent(name="Pilot", model=model), "Go.", session=CoslateSession(me))
    assert model.calls == ()


def test_an_unsupported_release_is_refused(monkeypatch):
    monkeypatch.setattr(importlib.metadata, "version", lambda _name: "0.2.0")
    with pytest.raises(UnsupportedFrameworkError, match=r"openai-agents>=0\.30,<1, and found 0\.2\.0"):
        importlib.reload(_release)


async def test_a_nested_history_shows_each_agent_only_its_own_members_calls(join):
    first, second = join("writer"), join("critic")
    earlier = Model([call("remember", "c1", text="WRITERS-NOTE\n2. {}")], [call("transfer_to_critic", "c2")])
    later = Model([call("remember", "c3", text="CRITICS-NOTE")], [call("transfer_to_writer", "c4")])
    critic = Agent(name="Critic", model=later, tools=coslate_tools(second))
    writer = Agent(name="Writer", model=earlier, tools=coslate_tools(first), handoffs=[critic])
    critic.handoffs.append(writer)
    config = RunConfig(call_model_input_filter=fresh_context(first), nest_handoff_history=True)
    await Runner.run(writer, "Go.", session=CoslateSession(first), run_config=config)

    shown = [earlier.prompts[-1], later.prompts[-1]]
    assert all("CONVERSATION HISTORY" in prompt for prompt in shown)
    assert [("WRITERS" in one, "private/writer" in one, "CRITICS" in one) for one in shown] == [
        (True, True, False),
        (False, False, True),
    ]
