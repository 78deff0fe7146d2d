"""Today's package and server read what each release's package wrote. Never change an expected value here."""

import json
import shutil

import pytest

from coslate import AsyncClient, Client
from coslate.adk import CoslateArtifactService, CoslateSessionService
from coslate.langgraph import CoslateSaver, CoslateStore
from coslate.live import Replica
from coslate.openai_agents import CoslateSession
from fixture_story import ADK_SESSION, GREETING, SESSION_ITEMS, THREAD, VALUE, counter_graph, pattern
from world import KEY, ROOT, Server

# The fixtures of 0.1.0 have nothing from Python.
RELEASES = sorted(folder for folder in (ROOT / "test/fixtures").glob("[0-9]*") if folder.name != "0.1.0")


@pytest.fixture(scope="module", params=RELEASES, ids=lambda folder: folder.name)
def released(request, tmp_path_factory):
    """A server on a copy of a release's data folder. It has the real clock, so read nothing that expires."""
    folder = tmp_path_factory.mktemp("released")
    shutil.copytree(request.param / "sqlite", folder / "data")
    server = Server(folder)
    server.token = json.loads((request.param / "sqlite.tokens.json").read_text())["snake"]
    yield server
    server.kill()


@pytest.mark.parametrize("reader", [Client, Replica])
def test_both_clients_read_what_both_wrote_and_what_typescript_did(released, reader):
    with reader(released.url, released.token) as me:
        shared = me.shared
        for writer in ["http", "live"]:
            value = shared.value(f"{writer}/value")
            assert (value.get(), value.author()) == (VALUE, "snake")
            assert shared.list(f"{writer}/list").get() == ["one", {"three": [3]}]
            assert shared.map(f"{writer}/map").to_dict() == {"clé: 鍵": True}
            assert shared.counter(f"{writer}/counter").get() == 2.5
        assert shared.document("python/live.md").get() == "Café 🌊 high tide. 🐚 Shells."
        assert shared.document("python/plan.md").get() == "🐍 Molt on Monday."
        assert shared.documents.download("python/shot.png") == pattern(17)
        assert me.tasks.get("molt").result == {"skins": 1}

        assert shared.document("default").get() == "We sail at **noon**.\n\n## Packing"
        assert shared.document("log.md").get() == "Calm at noon. Rain at nine."
        assert shared.documents.download("shots/chart.png") == pattern(5)


def test_comments_suggestions_notes_and_store_items_are_there(released):
    with Client(released.url, released.token) as me:
        plan = me.shared.document("python/plan.md")
        assert [(one.quote, one.comments[0].text) for one in plan.comments.get()] == [("Monday", "So soon?")]
        assert [(one.author, one.proposed) for one in plan.suggestions.get()] == [("snake", "Rest")]
        assert [(one.text, list(one.tags)) for one in me.recall("saffron")] == [("Cooks with saffron", ["food"])]
        store = CoslateStore(me)
        assert store.search(("users",), query="rice")[0].value == {"text": "Likes rice", "bowls": 2}
        assert store.get(("users", "ada"), "home").value == {"text": "Lives in Brest", "floor": 2}


def test_a_langgraph_thread_goes_on(released):
    with CoslateSaver(url=released.url, admin_key=KEY, workspace="studio") as saver:
        graph = counter_graph(saver)
        assert [len(state.values["messages"]) for state in graph.get_state_history(THREAD)] == [4, 3, 2, 2, 1, 0]
        messages = graph.invoke({"messages": ["Still there?"]}, THREAD)["messages"]
    assert [one.content for one in messages] == [GREETING, "Read 1.", "And now?", "Read 3.", "Still there?", "Read 5."]


async def test_sessions_and_artifacts_are_there(released):
    async with AsyncClient(released.url, released.token) as me:
        assert await CoslateSession(me, "terrarium").get_items() == SESSION_ITEMS

    session = await CoslateSessionService(url=released.url, admin_key=KEY).get_session(**ADK_SESSION)
    assert dict(session.state) == {"skins": 2, "user:name": "Ann", "app:open": True}
    assert [(event.id, event.content.parts[0].text) for event in session.events] == [("p1", "Hiss 🐍")]
    artifacts = CoslateArtifactService(url=released.url, admin_key=KEY)
    photo = await artifacts.load_artifact(**ADK_SESSION, filename="photo")
    assert (photo.inline_data.data, photo.inline_data.mime_type) == (pattern(19), "image/png")
