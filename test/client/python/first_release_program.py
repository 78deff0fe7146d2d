"""A program written against release 0.1.0. test_first_release.py runs it on that release's package, and on today's."""

import asyncio
import os

import pytest

from coslate import Admin, AsyncClient, Client
from coslate.errors import ClaimHeldError, NotFoundError

workspace = os.environ["WORKSPACE"]

with Admin() as admin, Client() as me:
    assert hasattr(me, "tasks") == (os.environ["RELEASE"] == "present")
    assert workspace in [one.name for one in admin.list_workspaces()]
    assert {one.name for one in admin.workspace(workspace).members.list()} >= {"writer", "human"}
    assert me.whoami().name == "writer"
    start = me.checkpoint("start")

    me.shared.map("seen").set("writer", True)
    assert me.shared.counter("visits").add(2) == 2
    me.private.list("ideas").append("tides")
    assert me.private.list("ideas").get() == ["tides"]
    with pytest.raises(NotFoundError):
        me.partition("private/human").value("secret").get()

    plan = me.shared.text("notes/plan.md")
    assert not plan.rewrite(lambda read: read.replace("Friday", "Monday")).conflicts
    plan.stream([" Bring", " charts."])
    assert me.shared.to_dict(at="start")["texts"]["notes/plan.md"] == "Ship on Friday."
    assert {"seen", "visits", "notes/plan.md"} <= {entry["name"] for entry in me.history(start)}
    admin.workspace(workspace).shared.value("wind").set("gale")
    assert "gale" in me.changes(start).text

    section = me.article.add("Causes")
    section.send("research")
    section.add_snippet(content="The moon pulls the sea.", source="almanac")
    section.send("draft")
    section.draft.append("The moon does it.")
    section.feedback.add("Only the moon?", "moon")
    section.send("submit")
    state = section.get()
    assert (state.status, len(state.snippets), len(state.feedback)) == ("awaiting_feedback", 1, 1)
    assert [one.title for one in me.article.get().sections] == ["Causes"]

    with me.claim("helm") as claim, Client() as other:
        assert claim.held
        with pytest.raises(ClaimHeldError), other.claim("helm"):
            pass
    assert [me.once("toss", lambda: "heads"), me.once("toss", lambda: "tails")] == ["heads", "heads"]
    boat = me.machine("boat", {"initial": "moored", "transitions": [{"event": "sail", "from": "moored", "to": "away"}]})
    assert boat.send("sail").to == "away"

    me.shared.remember("Spring tides follow the full moon.")
    assert [hit.kind for hit in me.recall("spring")] == ["note"]
    me.goals.add("Explain spring tides")
    me.conversation().append({"role": "user", "content": "Begin."})
    prompt = me.context(query="spring").text
    assert all(words in prompt for words in ["When is high water?", "Explain spring tides", "full moon", "Begin."])
    assert "writer" in admin.fork_workspace(workspace, f"{workspace}-fork")


async def answer():
    async with AsyncClient() as me:
        (question,) = await me.inbox.get(unread=True)
        await me.send("At noon.", to="human", reply_to=question.id)
        assert await me.inbox.mark_read() == 1


asyncio.run(answer())
