"""Rich text, which an editor keeps in a fragment, as a replica reads it."""

import asyncio

import pytest

import coslate
from coslate.live import AsyncReplica
from live_world import heard
from world import node


@pytest.fixture
async def me(server, tokens):
    async with AsyncReplica(server.url, tokens["writer"]) as me:
        yield me


async def test_it_reads_the_markdown_that_the_server_gives_while_someone_types(server, workspace, tokens, me):
    plan, remote = me.shared.document("default"), me.client.shared.document("default")
    of_document, of_text = heard(plan.subscribe), heard(me.shared.text("default").subscribe)
    with node("editor-peer.mjs", URL=server.url, WORKSPACE=workspace, TOKEN=tokens["human"]) as editor:
        for blocks in (600, 0, 0, 3):
            print(blocks, file=editor.stdin, flush=True)
            assert await asyncio.to_thread(editor.stdout.readline) == "saved\n"
            markdown = await remote.get()
            assert plan.get().split("\n") == markdown.split("\n")
            assert await of_document.get() == await of_text.get() == markdown
            assert me.shared.documents.list() == await me.client.shared.documents.list()


async def test_nodes_that_are_nested_deeper_than_any_stack_are_cut_off(server, workspace, tokens, me):
    with node("editor-peer.mjs", URL=server.url, WORKSPACE=workspace, TOKEN=tokens["human"], DEPTH="30000") as editor:
        await asyncio.to_thread(editor.communicate, "9\n")
    assert await me.client.shared.text("deep").get() == me.shared.text("deep").get() == "> " * 65 + "…"


async def test_a_local_write_never_hides_a_fragment(server, tokens, me):
    schemas = me.shared.map("@rich/schemas")
    schemas.set("default", {"nodes": ["paragraph"], "marks": ["bold"]})
    await me.client.shared.text("default").append("We sail at **dawn**.")
    for declared in (True, False):
        for plan in (me.shared.document("default"), me.shared.text("default")):
            with pytest.raises(coslate.InvalidInputError, match="rich text"):
                plan.append("Bring charts.")
            with pytest.raises(coslate.InvalidInputError, match="rich text"):
                plan.insert(0, "So ")
            with pytest.raises(coslate.InvalidInputError, match="rich text"):
                await plan.stream(["Bring charts."])
            assert plan.get() == "We sail at **dawn**."
        assert (me.shared.document("default").rich(), await me.client.shared.document("default").rich()) == (True, True)
        if declared:
            schemas.delete("default")

    me.shared.document("plain.md").append("Ebb.")
    assert (me.shared.document("plain.md").rich(), await me.client.shared.document("plain.md").rich()) == (False, False)

    await me.shared.document("default").replace("dawn", "noon")
    async with AsyncReplica(server.url, tokens["analyst"]) as late:
        assert late.shared.document("default").get() == me.shared.text("default").get() == "We sail at **noon**."


async def test_it_follows_a_text_that_moves_into_the_editor(server, workspace, tokens, me):
    await me.client.shared.text("default").append("We sail at **dawn**.")
    with node("editor-peer.mjs", URL=server.url, WORKSPACE=workspace, TOKEN=tokens["human"]) as editor:
        await asyncio.to_thread(editor.communicate, "9\n")
    markdown = await me.client.shared.text("default").get()
    assert markdown.startswith("We sail at **dawn**.\n\n")
    assert me.shared.text("default").get() == me.shared.document("default").get() == markdown
