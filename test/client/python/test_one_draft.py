import json

from coslate.autogen import CoslateAgent, coslate_tools
from scripted_autogen import Model, call
from world import node


async def test_a_python_agent_a_typescript_agent_and_a_stock_client_write_one_draft(server, workspace, tokens, join):
    me = join("writer")
    draft = (await me.article.add("Intro")).draft
    await draft.append("Tides rise. Boats wait. Gulls cry.")
    read = await draft.read()

    others = {"AGENT_TOKEN": tokens["analyst"], "STOCK_TOKEN": tokens["human"]}
    with node("draft-peers.mjs", COSLATE_URL=server.url, WORKSPACE=workspace, **others) as peers:
        try:

            async def both_have_written():
                return "twice" in await draft.get()

            await me.wait_for(both_have_written, timeout=60)
            proposed = read.text.replace("wait", "leave the café")
            model = Model([call("rewrite", section="intro", revision=read.revision, text=proposed)])
            await CoslateAgent("writer", model, me, tools=await coslate_tools(me)).run(task="Revise the intro.")
            await draft.stream([" F", "in", "."])
            theirs = json.loads(peers.communicate(timeout=60)[0])
        finally:
            peers.kill()

    assert [await draft.get(), *theirs] == ["Tides rise twice. Boats leave the café. 🐦 Gulls cry. Fin."] * 3
