"""Tools and fresh context, in LangChain's agent and in a plain graph."""

import pytest
from langchain.agents import create_agent
from langchain_core.messages import HumanMessage, SystemMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from coslate import InvalidInputError, UnauthorizedError
from coslate.langgraph import CoslateMiddleware, coslate_tools, fresh_context
from scripted_langgraph import Model, call

THREAD = {"configurable": {"thread_id": "t"}}
GO = {"messages": [("user", "go")]}


def with_middleware(model, me):
    middleware = [CoslateMiddleware(me)]
    return create_agent(model, system_prompt="Be brief.", middleware=middleware, checkpointer=InMemorySaver())


def plain_graph(model, me):
    tools = coslate_tools(me)
    chain = (lambda state: [("system", "Be brief."), *state["messages"]]) | fresh_context(me) | model.bind_tools(tools)
    graph = StateGraph(MessagesState).add_node("model", chain | (lambda reply: {"messages": [reply]}))
    graph.add_node("tools", ToolNode(tools)).add_edge(START, "model").add_edge("tools", "model")
    return graph.add_conditional_edges("model", tools_condition).compile(checkpointer=InMemorySaver())


def test_a_stock_agent_keeps_every_stale_copy_of_the_state_that_it_is_given():
    model = Model()
    agent = create_agent(model, checkpointer=InMemorySaver())
    for weather in ("calm", "stormy"):
        agent.invoke({"messages": [("user", f"The sea is {weather}.")]}, THREAD)
    assert "calm" in repr(model.prompts[-1])


@pytest.mark.parametrize("build", [with_middleware, plain_graph])
@pytest.mark.parametrize("how", ["invoke", "ainvoke"])
async def test_each_prompt_has_the_present_state_once_and_no_checkpoint_has_it(build, how, writer, join, human):
    sea = human.shared.value("sea")
    sea.set("calm")
    append = call("append", path="log.md", text="Sailed.", suggest=None)
    model = Model(scripts={"go": [lambda: (sea.set("stormy"), append)[1], call("edit", path="log.md", quote="x")]})
    # Each kind of client serves the other kind of call too.
    agent = build(model, join("writer") if how == "invoke" else writer)
    for _ in range(2):
        state = agent.invoke(GO, THREAD) if how == "invoke" else await agent.ainvoke(GO, THREAD)

    seen = [(repr(prompt).count("calm"), repr(prompt).count("stormy")) for prompt in model.prompts]
    assert seen == [(1, 0), (0, 1), (0, 1), (0, 1)]
    for prompt in model.prompts:
        assert [message.text for message in prompt if message.type == "system"] == ["Be brief."]
    assert not any(word in repr(list(agent.get_state_history(THREAD))) for word in ("calm", "stormy"))
    assert [message.status for message in state["messages"] if message.type == "tool"] == ["success", "error"]
    assert [(span.author, span.text) for span in human.shared.document("log.md").blame()] == [("writer", "Sailed.")]
    shown = {tool["name"]: tool for tool in (convert_to_openai_tool(tool)["function"] for tool in model.bound)}
    assert "quote" in shown["edit"]["parameters"]["properties"]


def test_the_context_joins_a_picture_or_stands_alone(writer):
    writer.shared.value("sea").set("calm")
    picture = {"type": "image", "base64": "AA==", "mime_type": "image/png"}
    [asked] = fresh_context(writer).invoke([HumanMessage([picture])])
    assert ("calm" in asked.content[0]["text"], asked.content[1:]) == (True, [picture])
    assert [one.type for one in fresh_context(writer).invoke([SystemMessage("Be brief.")])] == ["system", "human"]
    assert [one.type for one in fresh_context(writer).invoke("Hello")] == ["human"]


def test_an_unknown_tool_and_a_revoked_token_raise(writer, admin, workspace):
    with pytest.raises(InvalidInputError, match="no tool 'raed'"):
        CoslateMiddleware(writer, only=["raed"])
    agent = with_middleware(Model(), writer)
    admin.workspace(workspace).call("member.remove", {"name": "writer"})
    with pytest.raises(UnauthorizedError):
        agent.invoke(GO, THREAD)
