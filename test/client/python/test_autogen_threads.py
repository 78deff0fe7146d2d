"""AgentChat on threads and clients that other code made."""

from autogen_core.models import UserMessage

from coslate.autogen import CoslateAgent, CoslateContext
from coslate.live import AsyncReplica
from scripted_autogen import Model


async def test_an_agent_goes_on_with_a_thread_that_has_another_apis_tool_calls(join):
    me, model = join("writer"), Model()
    await me.conversation().append(
        {"role": "user", "content": "How is the tide?"},
        {"type": "function_call", "call_id": "1", "name": "gauge", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "1", "output": "4 metres"},
    )
    await CoslateAgent("writer", model, me).run(task="Can we sail?")
    assert "4 metres" in model.prompts[-1]


async def test_a_context_on_a_replica_can_be_saved_cleared_and_loaded(server, tokens):
    async with AsyncReplica(server.url, tokens["writer"]) as me:
        context = CoslateContext(me, parts=())
        await context.add_message(UserMessage(content="I am Ada.", source="user"))
        state = await context.save_state()
        await context.clear()
        assert await context.get_messages() == []
        await context.load_state(state)
        assert [one.content for one in await context.get_messages()] == ["I am Ada."]
