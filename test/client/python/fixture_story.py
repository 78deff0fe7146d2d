"""What Python writes into a release's fixtures, when `npm run fixtures` runs this file.

Only add to it: test_fixtures.py and test/compatibility/studio/contents.ts expect the same of every release's.
"""

import asyncio

from google.adk.events import Event, EventActions
from google.genai import types
from langgraph.graph import START, MessagesState, StateGraph

from coslate import AsyncClient, Client
from coslate.adk import CoslateArtifactService, CoslateSessionService
from coslate.langgraph import CoslateSaver, CoslateStore
from coslate.live import Replica
from coslate.openai_agents import CoslateSession

VALUE = {"big": 2**53 - 1, "part": 0.1, "none": None, "text": "é🐍"}
THREAD = {"configurable": {"thread_id": "python"}}
GREETING = "Ahoy, 船長! " * 200
"""Long enough that the later checkpoints store their messages as differences."""
ADK_SESSION = {"app_name": "shop", "user_id": "ann@example.com", "session_id": "python"}
SESSION_ITEMS = [
    {"role": "user", "content": "How long is a python?"},
    {"type": "function_call", "call_id": "c1", "name": "measure", "arguments": "{}"},
    {"type": "function_call_output", "call_id": "c1", "output": "4 m"},
]


def pattern(step):
    return bytes(at * step % 251 for at in range(300))


def counter_graph(saver):
    """Answers with the number of messages that it has read."""
    builder = StateGraph(MessagesState).add_edge(START, "count")
    builder.add_node("count", lambda state: {"messages": [("ai", f"Read {len(state['messages'])}.")]})
    return builder.compile(checkpointer=saver)


def write_handles(shared, prefix):
    shared.value(f"{prefix}/value").set(VALUE)
    for item in ["one", "two", {"three": [3]}]:
        shared.list(f"{prefix}/list").append(item)
    shared.list(f"{prefix}/list").remove("two")
    for key in ["clé: 鍵", "dropped"]:
        shared.map(f"{prefix}/map").set(key, True)
    shared.map(f"{prefix}/map").delete("dropped")
    counter = shared.counter(f"{prefix}/counter")
    counter.add(7)
    counter.reset()
    counter.add(2.5)


def write_over_http(me):
    write_handles(me.shared, "http")
    plan = me.shared.documents.create("python/draft.md", "🐍 Molt on Monday.")
    plan.comments.add("So soon?", "Monday")
    plan.suggest(lambda read: read.replace("Molt", "Rest"))
    plan.rename("python/plan.md")
    me.shared.documents.upload("python/shot.png", pattern(17))
    me.shared.remember("Cooks with saffron", tags=["food"])
    me.tasks.add("Shed a skin", id="molt", labels=["python"])
    with me.tasks.take(labels=["python"]) as task:
        task.finish({"skins": 1})
    CoslateStore(me).put(("users", "snake"), "dish", {"text": "Likes rice", "bowls": 2})


def write_live(me):
    """These Yjs updates are made by pycrdt, where the others are made by the server."""
    write_handles(me.shared, "live")
    notes = me.shared.document("python/live.md")
    notes.append("Café 🌊 low tide.")
    notes.splice(notes.get().index("low"), 3, "high")
    notes.stream([" 🐚", " Shells."])
    me.saved()


async def write_sessions():
    async with AsyncClient() as me:
        await CoslateSession(me, "terrarium").add_items(SESSION_ITEMS)
    sessions = CoslateSessionService()
    session = await sessions.create_session(**ADK_SESSION, state={"skins": 1})
    content = types.Content(role="user", parts=[types.Part(text="Hiss 🐍")])
    event = Event(id="p1", author="user", content=content, actions=EventActions(state_delta={"skins": 2}))
    await sessions.append_event(session, event)
    photo = types.Part.from_bytes(data=pattern(19), mime_type="image/png")
    await CoslateArtifactService().save_artifact(**ADK_SESSION, filename="photo", artifact=photo)


if __name__ == "__main__":
    with Client() as client, Replica() as replica, CoslateSaver(workspace="studio") as saver:
        write_over_http(client)
        write_live(replica)
        for said in [GREETING, "And now?"]:
            counter_graph(saver).invoke({"messages": [said]}, THREAD)
    asyncio.run(write_sessions())
