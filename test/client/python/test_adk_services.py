import asyncio
import copy
import json
import math
import sys
from datetime import datetime

import pytest
from google.adk.agents import LlmAgent
from google.adk.errors.already_exists_error import AlreadyExistsError
from google.adk.errors.session_not_found_error import SessionNotFoundError
from google.adk.events import Event, EventActions
from google.adk.memory.memory_entry import MemoryEntry
from google.adk.sessions import InMemorySessionService, Session
from google.adk.sessions.base_session_service import GetSessionConfig
from google.adk.tools import load_memory
from google.genai import types

from coslate import InvalidInputError, NotJsonError, UnauthorizedError, UnavailableError
from coslate.adk import (
    CoslateArtifactService,
    CoslateMemoryService,
    CoslateSessionService,
    app_workspace,
    user_workspace,
)
from scripted_adk import Chat, Model, call
from world import KEY, node


@pytest.fixture
def chat(server, workspace):
    return Chat(CoslateSessionService(server.url, KEY, counters=["count"]), workspace)


def event(text="", timestamp=1.0, **delta):
    content = types.Content(role="user", parts=[types.Part(text=text)])
    return Event(author="user", content=content, timestamp=timestamp, actions=EventActions(state_delta=delta))


async def test_scopes_filters_listing_and_deleting_are_as_in_adk(chat, workspace):
    async def story(service):
        ada, again, other = (
            Chat(service, workspace, user, id) for user, id in [("a@b.c", "1"), ("a@b.c", "2"), ("A@b.c", "1")]
        )
        session = await ada.create({"own": 1, "user:name": "Ada", "app:mode": "on", "temp:gone": 1})
        for chat in (again, other):
            await chat.create()
        with pytest.raises(AlreadyExistsError):
            await ada.create()
        for second in (1, 2, 3):
            await service.append_event(session, event(str(second), 4e9 + second, **{"temp:t": 1, "n": None}))
        await service.append_event(session, Event(author="model", partial=True))
        seen = [dict(session.state), [await chat.state() for chat in (ada, again, other)]]
        for config in [{}, {"num_recent_events": 0}, {"num_recent_events": 2}, {"after_timestamp": 4e9 + 3}]:
            seen.append(
                [(e.timestamp, e.actions.state_delta) for e in (await ada.get(GetSessionConfig(**config))).events]
            )
        for user in ("a@b.c", "nobody", None):
            listed = await service.list_sessions(app_name=workspace, user_id=user)
            seen.append([(one.user_id, one.id, one.state, one.events) for one in listed.sessions])
        await service.delete_session(**ada.ids)
        with pytest.raises(SessionNotFoundError):
            await service.append_event(session, event())
        users = [await service.get_user_state(app_name=workspace, user_id=user) for user in ("a@b.c", "nobody")]
        return [*seen, await ada.get(), users]

    assert await story(chat.service) == await story(InMemorySessionService())


async def test_an_event_with_bytes_comes_back_whole(chat):
    raw = bytes(range(256))
    result = {"file": raw, "nested": [{"more": b"text"}], "id": 2**63, "n": 3, "none": None, "far": math.inf}
    parts = [
        types.Part(inline_data=types.Blob(mime_type="image/png", data=raw)),
        types.Part(text="Hm 🌊", thought=True, thought_signature=raw[::-1]),
        types.Part(function_response=types.FunctionResponse(id="1", name="fetch", response=result)),
    ]
    sent = Event(
        author="writer",
        content=types.Content(role="model", parts=parts),
        finish_reason=types.FinishReason.STOP,
        long_running_tool_ids={"1"},
        output=raw,
        actions=EventActions(state_delta={"snake_key": {"innerKey": 1}}, artifact_delta={"a.png": 0}),
    )
    await chat.service.append_event(await chat.create(), sent)
    assert (await chat.get()).events == [sent]


async def test_a_tool_may_return_what_is_not_json(chat):
    def clock():
        return {"now": datetime(2030, 1, 2), "tags": {"a"}, "cut": "\ud83c"}

    await chat.create()
    await chat.run(LlmAgent(name="writer", model=Model(answers=[[call("clock")]]), tools=[clock]))
    (response,) = (await chat.get()).events[2].get_function_responses()
    assert response.response == {"now": "2030-01-02T00:00:00", "tags": ["a"], "cut": "\ufffd"}


@pytest.mark.parametrize("value", [datetime(2030, 1, 2), {1}, math.nan, 2**53, b"\xff"], ids=repr)
async def test_state_that_is_not_json_is_refused_and_changes_nothing(chat, value):
    with pytest.raises(NotJsonError, match=r"state\['bad'\]"):
        await chat.create({"bad": value})
    session = await chat.create({"items": []})
    with pytest.raises(NotJsonError):
        session.state["bad"] = value
    with pytest.raises(NotJsonError):
        session.state["items"].append(value)
    with pytest.raises(NotJsonError):
        await chat.service.append_event(session, event(good=1, bad=value))
    await chat.service.append_event(session, event(good=2))
    assert session.state == await chat.state() == {"items": [], "good": 2}
    assert len((await chat.get()).events) == 1


async def test_every_kind_of_direct_change_is_stored_or_raises(chat):
    session = await chat.create({"a": 1, "b": 2, "count": 0, "deep": {}})
    del session.state["a"]
    assert session.state.pop("b") == 2
    session.state.setdefault("items", []).append(1)
    session.state["items"] += [2]
    session.state["deep"].setdefault("inner", []).append({"k": 1})
    session.state["deep"]["inner"][0]["k"] = 2
    session.state |= {"c": 3}
    for _ in range(20):
        session.state["count"] += 1
    with pytest.raises(InvalidInputError, match="Set its keys"):
        session.state = {}
    copy.deepcopy(session).state["items"].append("only in the copy")
    expected = {"count": 20, "deep": {"inner": [{"k": 2}]}, "items": [1, 2], "c": 3}
    assert await chat.state() == session.state == json.loads(session.model_dump_json())["state"] == expected


def test_a_direct_change_outlives_its_event_loop(chat):
    session = asyncio.run(chat.create())
    session.state["late"] = True
    assert asyncio.run(chat.state()) == {"late": True}


async def test_direct_changes_are_stored_before_the_process_ends(server, chat):
    await chat.create({"count": 0})
    script = f"""if True:
        import asyncio, coslate.adk
        session = asyncio.run(coslate.adk.CoslateSessionService({server.url!r}, {KEY!r}).get_session(**{chat.ids!r}))
        for _ in range(20):
            session.state["count"] += 1
    """
    process = await asyncio.create_subprocess_exec(sys.executable, "-c", script)
    assert (await process.wait(), await chat.state()) == (0, {"count": 20})


async def test_a_direct_change_that_is_refused_raises_at_the_next_call(chat):
    session = await chat.create()
    session.state["big"] = "x" * 5_000_000
    with pytest.raises(InvalidInputError, match="valueBytes"):
        await chat.get()
    assert session.state == await chat.state() == {}


async def test_an_event_that_comes_twice_counts_once(server, chat, workspace):
    hasty = Chat(CoslateSessionService(server.url, KEY, counters=["count"], retry_for=0), workspace)
    session = await hasty.create({"count": 0})
    counted = event(count=session.state["count"] + 1)
    server.kill()
    try:
        with pytest.raises(UnavailableError):
            await hasty.service.append_event(session, counted)
    finally:
        server.start()
    assert (session.state, session.events) == ({"count": 0}, [])
    for _ in range(2):
        await hasty.service.append_event(session, counted)
    assert (await chat.state(), len((await chat.get()).events), len(session.events)) == ({"count": 1}, 1, 1)


async def test_a_session_that_the_caller_built_can_be_appended_to(chat):
    await chat.create({"count": 5, "kept": True})
    built = Session(id="s1", app_name=chat.ids["app_name"], user_id=chat.ids["user_id"])
    await chat.service.append_event(built, event(count=1))
    assert await chat.state() == {"count": 1, "kept": True}


async def test_a_wrong_key_is_named(server, workspace):
    with pytest.raises(UnauthorizedError):
        await Chat(CoslateSessionService(server.url, "wrong"), workspace).get()


async def test_an_agent_recalls_an_earlier_session_of_its_own_user_only(server, chat, workspace):
    memory = CoslateMemoryService(server.url, KEY)
    ada = {"app_name": workspace, "user_id": chat.ids["user_id"]}
    await chat.create()
    await chat.run(LlmAgent(name="waiter", model=Model()), "I drink oat milk.")
    for _ in range(2):
        await memory.add_session_to_memory(await chat.get())

    async def recalled(user):
        model = Model(answers=[[call("load_memory", query="milk")]])
        agent = LlmAgent(name="waiter", model=model, tools=[load_memory])
        await Chat(chat.service, workspace, user, "s2").run(agent, memory_service=memory, auto_create_session=True)
        return model.prompts[-1].count("oat milk")

    assert (await recalled(ada["user_id"]), await recalled("bob")) == (1, 0)
    await memory.add_memory(**ada, memories=[MemoryEntry(content=event("Sails on Sundays").content, author="ada")])
    (found,) = (await memory.search_memory(**ada, query="sails")).memories
    assert found.author == "ada"
    await memory.delete_memory(**ada, memory_id=found.id)
    assert (await memory.search_memory(**ada, query="sails")).memories == []


async def test_the_typescript_services_share_the_session_the_artifacts_and_the_memories(server, workspace):
    ids = ["ada", "Ada", "zoë@example.com", '名前 "x"\n\x7f\u2028', "🌊", "\ud83c", "ǅ" * 50]
    app, raw = f"Shop {workspace}", bytes(range(256)) * 300
    chat = Chat(CoslateSessionService(server.url, KEY, counters=["count"]), app, "zoë@example.com")
    session = await chat.create({"items": [], "count": 0, "app:mode": "on"})
    picture = types.Part(inline_data=types.Blob(mime_type="image/png", data=raw))
    await chat.service.append_event(session, Event(author="user", content=types.Content(parts=[picture])))
    artifacts = CoslateArtifactService(server.url, KEY)
    await artifacts.save_artifact(**chat.ids, filename="Shot.png", artifact=picture)

    peer = node("adk-peer.mjs", COSLATE_URL=server.url, COSLATE_ADMIN_KEY=KEY)
    seen = json.loads(peer.communicate(json.dumps({"app": app, "user": "zoë@example.com", "ids": ids}))[0])
    await chat.service.append_event(session, event(items=["python"], count=1))

    assert seen["names"] == [[app_workspace(id), user_workspace(id, id)] for id in ids]
    assert (seen["mode"], bytes(seen["bytes"])) == ("on", raw)
    assert await chat.state() == {"items": ["typescript", "python"], "count": 2, "app:mode": "on"}
    turned = await artifacts.load_artifact(**chat.ids, filename="Shot.png", version=1)
    assert turned == types.Part.from_bytes(data=raw[::-1], mime_type="image/png")
    theirs = (await chat.get()).events[1]
    assert (theirs.timestamp, theirs.content.parts[1].inline_data.data) == (1_900_000_000.5, raw)
    memory = CoslateMemoryService(server.url, KEY)
    await memory.add_session_to_memory(await chat.get())
    (found,) = (await memory.search_memory(app_name=app, user_id="zoë@example.com", query="tides")).memories
    assert (found.author, found.content.role, found.timestamp) == ("peer", "model", "2030-03-17T17:46:40.500+00:00")


async def test_whole_floats_in_an_event_stay_floats(chat):
    session = await chat.create({"count": 0})
    sent = event(ratio=1.0, count=session.state["count"] + 1.0)
    sent.content.parts = [call("scale", factor=2.0, times=2)]
    await chat.service.append_event(session, sent)
    (back,) = (await chat.get()).events
    assert repr(back.content.parts[0].function_call.args) == "{'factor': 2.0, 'times': 2}"
    assert repr(back.actions.state_delta) == "{'ratio': 1.0, 'count': 1.0}"


async def test_a_photo_larger_than_a_value_does_not_fail_a_run_and_outlasts_a_purge(chat, admin):
    photo = types.Part.from_bytes(data=bytes(range(256)) * 20_000, mime_type="image/png")
    result = types.Part.from_function_response(name="look", response={"page": "\ufeffé" * 50_000, "size": 2.0})
    sent = Event(author="user", content=types.Content(role="user", parts=[photo, result, photo]))
    session = await chat.create()
    for _ in range(2):
        await chat.service.append_event(session, sent)
    home = admin.workspace(user_workspace(chat.ids["app_name"], chat.ids["user_id"]))
    home.call("partition.purge", {"partition": "shared"})

    assert (await chat.get()).events == [sent]
