"""Each scenario runs on AutoGen's own storage, to record what that does, and then on ours."""

import asyncio
import json
import re

import httpx
import pytest
from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.teams import RoundRobinGroupChat, Swarm
from autogen_core import CancellationToken, FunctionCall, Image
from autogen_core.memory import ListMemory, MemoryContent, MemoryMimeType
from autogen_core.model_context import UnboundedChatCompletionContext
from autogen_core.models import (
    AssistantMessage,
    FunctionExecutionResult,
    FunctionExecutionResultMessage,
    SystemMessage,
    UserMessage,
)
from PIL import Image as Picture

from coslate import CoslateError, InvalidInputError
from coslate.autogen import CoslateAgent, CoslateContext, CoslateMemory, coslate_tools
from scripted_autogen import Model, call


def note(text):
    return MemoryContent(content=text, mime_type=MemoryMimeType.TEXT)


async def test_an_agent_made_anew_each_turn_remembers(join):
    async def last_prompt(make):
        model = Model()
        for task in ("My name is Ada.", "I like tea.", "Who am I?"):
            await make(model).run(task=task)
        return model.prompts[-1]

    assert "Ada" not in await last_prompt(lambda model: AssistantAgent("writer", model))
    ours = await last_prompt(
        lambda model: AssistantAgent("writer", model, model_context=CoslateContext(join("writer")))
    )
    assert (ours.count("Ada"), ours.count("I like tea.")) == (1, 1)


async def test_a_value_that_changed_three_times_is_in_the_prompt_once(join):
    async def last_prompt(set_price, **options):
        model = Model()
        agent = AssistantAgent("writer", model, **options)
        for price in ("price-10", "price-20", "price-30"):
            await set_price(price)
            await agent.run(task="What does it cost?")
        return [model.prompts[-1].count(f"price-{n}") for n in (10, 20, 30)]

    stock = ListMemory()

    async def replace_stock(price):
        await stock.clear()
        await stock.add(note(price))

    assert await last_prompt(replace_stock, memory=[stock]) == [1, 1, 1]
    price = join("human").shared.value("price")
    assert await last_prompt(price.set, model_context=CoslateContext(join("writer"))) == [0, 0, 1]


async def test_a_model_rewrites_a_text_with_the_version_in_its_view(join):
    me, theirs = join("writer"), join("human").shared.text("notes")
    await theirs.append("Tides rise. Boats wait.")
    (view,) = await CoslateContext(me).get_messages()
    version = re.search(r'pass the version "(.+)"', view.content)[1]
    await theirs.replace("rise", "rise twice")

    model = Model([call("rewrite", name="notes", version=version, text="Tides rise. Boats leave.")])
    await CoslateAgent("writer", model, me, tools=await coslate_tools(me)).run(task="Revise the notes.")
    assert await theirs.get() == "Tides rise twice. Boats leave."


@pytest.mark.parametrize("on_coslate", [False, True], ids=["AutoGen's context", "our context"])
async def test_recalled_notes_do_not_pile_up(join, on_coslate):
    async def last_prompt(memory, context):
        await memory.add(note("Ada drinks oat milk"))
        await memory.add(note("The boat is blue"))
        model = Model()
        agent = AssistantAgent("writer", model, memory=[memory], model_context=context)
        for task in ("Which boat?", "Which milk?", "Which milk, again?"):
            await agent.run(task=task)
        return model.prompts[-1].count("oat milk"), model.prompts[-1].count("is blue")

    assert await last_prompt(ListMemory(), UnboundedChatCompletionContext()) == (3, 3)
    me = join("writer")
    context = CoslateContext(me) if on_coslate else UnboundedChatCompletionContext()
    assert await last_prompt(CoslateMemory(me), context) == (1, 0)


async def test_memory_gives_back_what_it_took_and_clears_only_that(join):
    me = join("writer")
    memory = CoslateMemory(me)
    await me.private.remember("A milk note kept by other code")
    await memory.add(MemoryContent(content={"milk": "oat"}, mime_type=MemoryMimeType.JSON, metadata={"from": "chat"}))
    (found,) = (await memory.query("oat")).results
    assert (found.content, found.mime_type, found.metadata["from"]) == ({"milk": "oat"}, MemoryMimeType.JSON, "chat")
    assert (await CoslateMemory(join("human")).query("oat")).results == []
    with pytest.raises(InvalidInputError, match="Only text and JSON"):
        await memory.add(MemoryContent(content=b"\xff", mime_type=MemoryMimeType.BINARY))
    await memory.clear()
    assert [one.content for one in (await memory.query("milk")).results] == ["A milk note kept by other code"]


def payroll() -> str:
    return "salary-4711"


@pytest.mark.parametrize("reflect", [True, False])
async def test_a_private_task_and_its_tool_results_stay_out_of_a_group_of_three(join, reflect):
    async def heard(make, task):
        models = {"analyst": Model([call("payroll")], "My part is done."), "engineer": Model(), "critic": Model()}
        agents = [make(name, model, tools=[payroll]) for name, model in models.items()]
        await RoundRobinGroupChat(agents, max_turns=6).run(task=task)
        assert len(models["critic"].prompts) == 2
        words = ("audit-0815", "salary-4711")
        return {name: [word for word in words if word in "".join(model.prompts)] for name, model in models.items()}

    both = ["audit-0815", "salary-4711"]
    assert await heard(AssistantAgent, "Analyst only: audit-0815") == {
        "analyst": both,
        "engineer": both,
        "critic": both,
    }

    def ours(name, model, **options):
        return CoslateAgent(name, model, join(name), reflect_on_tool_use=reflect, **options)

    await join("boss").send("audit-0815", to="analyst")
    assert await heard(ours, "Begin.") == {"analyst": both, "engineer": [], "critic": []}
    engineer = join("engineer")
    everything = [
        await engineer.context(),
        await engineer.recall("audit salary"),
        [h async for h in engineer.history()],
    ]
    assert not any(word in repr(everything) for word in both)


async def test_a_handoff_carries_no_tool_results(join):
    async def engineer_prompt(make):
        model = Model()
        analyst = Model([call("payroll"), call("transfer_to_engineer")])
        agents = [make("analyst", analyst, tools=[payroll], handoffs=["engineer"]), make("engineer", model)]
        await Swarm(agents, max_turns=2).run(task="Begin.")
        return model.prompts[0]

    assert "salary-4711" in await engineer_prompt(AssistantAgent)
    assert "salary-4711" not in await engineer_prompt(
        lambda name, model, **o: CoslateAgent(name, model, join(name), **o)
    )


async def test_parallel_tool_calls_lose_no_update(join):
    stock = UnboundedChatCompletionContext()
    state = {"items": [], "keys": {}, "count": 0}
    all_read = asyncio.Event()
    readers = []

    async def record(name: str) -> str:
        """AutoGen has no shared state, so a tool loads and saves its own."""
        read = json.loads(json.dumps(state))
        readers.append(name)
        if len(readers) == 3:
            all_read.set()
        await all_read.wait()
        state.update(items=[*read["items"], name], keys={**read["keys"], name: 1}, count=read["count"] + 1)
        return "ok"

    model = Model([call("record", name=name) for name in "abc"])
    await AssistantAgent("writer", model, tools=[record], model_context=stock).run(task="Go.")
    assert (len(state["items"]), len(state["keys"]), state["count"]) == (1, 1, 1)

    async def work(member, names):
        me = join(member)
        calls = [
            one
            for name in names
            for one in (
                call("add", kind="list", name="items", value=name),
                call("set", name="keys", key=name, json="1"),
                call("add", kind="counter", name="count", amount=1),
            )
        ]
        await CoslateAgent(member, Model(calls), me, tools=await coslate_tools(me)).run(task="Go.")

    await asyncio.gather(work("analyst", "ab"), work("engineer", "c"))
    ours = await join("human").shared.to_dict()
    assert (sorted(ours["lists"]["items"]), ours["counters"]["count"]) == (["a", "b", "c"], 3)
    assert ours["maps"]["keys"] == {"a": 1, "b": 1, "c": 1}


async def test_the_servers_tools_run_in_order_and_explain_a_refusal(join):
    me = join("writer")
    tools = await coslate_tools(me, only=["set", "read"])
    assert "name" in tools[0].schema["parameters"]["properties"]
    model = Model([call("set", name="x", value="new"), call("read", kind="value", name="x"), call("set", nome="x")])
    result = await CoslateAgent("writer", model, me, tools=tools).run(task="Go.")
    written, read, refused = next(m.content for m in result.messages if m.type == "ToolCallExecutionEvent")
    assert json.loads(written.content)["revision"] > 0
    assert '"value":"new"' in read.content
    assert refused.is_error
    assert "Correct the arguments" in refused.content
    with pytest.raises(InvalidInputError, match="no tool 'sett'"):
        await coslate_tools(me, only=["sett"])


async def test_a_tool_whose_answer_is_lost_is_retried_and_takes_effect_once(join):
    answers = []

    async def lose_the_first(response):
        if b"tools/call" in response.request.content:
            answers.append(await response.aread())
            if len(answers) == 1:
                raise httpx.ReadError("the answer was lost")

    async with httpx.AsyncClient(event_hooks={"response": [lose_the_first]}) as http:
        me = join("writer", http=http)
        [add] = await coslate_tools(me, only=["add"])
        await add.run_json({"kind": "counter", "name": "n"}, CancellationToken())
        assert (len(answers), await me.shared.counter("n").get()) == (2, 1)


async def test_a_tool_is_fenced_by_the_claim_of_its_block(join):
    me = join("writer")
    [add] = await coslate_tools(me, only=["add"])
    async with me.claim("count") as claim:
        await add.run_json({"kind": "counter", "name": "n"}, CancellationToken())
        await me.call("claim.release", {"fence": claim.fence})
        with pytest.raises(CoslateError, match="claim_lost"):
            await add.run_json({"kind": "counter", "name": "n"}, CancellationToken())
    assert await me.shared.counter("n").get() == 1


async def test_a_job_goes_on_after_a_restart_in_the_middle_of_a_tool_call(server, join):
    async def prompt_after(make, restart):
        running = asyncio.Event()

        async def ship() -> str:
            running.set()
            return await asyncio.Future()

        first = make(Model([call("payroll")], [call("ship")]), tools=[payroll, ship], max_tool_iterations=3)
        job = asyncio.create_task(first.run(task="Order order-99."))
        await running.wait()
        job.cancel()
        await asyncio.wait([job])
        restart()
        model = Model()
        await make(model).run(task="Go on.")
        return [word for word in ("order-99", "salary-4711", "was interrupted") if word in model.prompts[0]]

    assert await prompt_after(lambda model, **o: AssistantAgent("writer", model, **o), lambda: None) == []
    ours = await prompt_after(lambda model, **o: CoslateAgent("writer", model, join("writer"), **o), server.restart)
    assert ours == ["order-99", "salary-4711", "was interrupted"]


async def test_every_kind_of_message_comes_back_as_it_went(join):
    picture = Image(Picture.new("RGB", (2, 2), "blue"))
    calls = [FunctionCall(id="", name="a", arguments="{}"), FunctionCall(id="", name="b", arguments="not JSON")]
    results = [FunctionExecutionResult(call_id="", name=name, content=name, is_error=name == "b") for name in "ab"]
    messages = [
        SystemMessage(content="Be brief."),
        UserMessage(content=["Look 🌊", picture], source="ada"),
        AssistantMessage(content=calls, thought="Hm.", source="writer"),
        FunctionExecutionResultMessage(content=results),
        AssistantMessage(content="Blue.", source="writer"),
    ]
    context = CoslateContext(join("writer"), parts=())
    for message in messages:
        await context.add_message(message)
    assert [one.model_dump() for one in await context.get_messages()] == [one.model_dump() for one in messages]
    assert await CoslateContext(join("writer"), parts=(), last=2).get_messages() == messages[2:]

    other = CoslateContext(join("writer"), "other", parts=())
    saved = await context.save_state()
    await other.load_state(saved)
    await context.clear()
    assert await context.get_messages() == []
    assert await other.save_state() == saved


async def test_the_token_is_in_no_dumped_configuration(join):
    for component in (CoslateContext(join("writer")), CoslateMemory(join("writer"))):
        with pytest.raises((NotImplementedError, AttributeError)):
            component.dump_component()


def test_a_synchronous_client_is_refused(writer):
    with pytest.raises(InvalidInputError, match="Give it an AsyncClient"):
        CoslateContext(writer)


async def test_a_second_agent_on_one_members_thread_is_refused_before_it_reads_it(join):
    analyst = CoslateAgent("analyst", Model([call("payroll")]), join("writer"), tools=[payroll])
    await analyst.run(task="Begin.")
    model = Model()
    with pytest.raises(InvalidInputError, match=r"'critic'.*'analyst'.*token of its own"):
        await CoslateAgent("critic", model, join("writer")).run(task="Begin.")
    assert model.prompts == []

    await CoslateAgent("critic", model, join("writer"), thread="critic").run(task="Begin.")
    assert "salary-4711" not in model.prompts[0]
    me = join("writer")
    await CoslateAgent("heir", model, me, model_context=CoslateContext(me)).run(task="Go on.")
    assert "salary-4711" in model.prompts[1]


@pytest.mark.parametrize("on_coslate", [False, True], ids=["AutoGen's context", "our context"])
async def test_two_memories_each_keep_their_notes_in_the_prompt_once(join, on_coslate):
    me, model = join("writer"), Model()
    await me.private.remember("Ada drinks oat milk")
    await me.shared.remember("The shop sells goat milk")
    context = CoslateContext(me) if on_coslate else UnboundedChatCompletionContext()
    for _ in range(2):
        memories = [CoslateMemory(me, search=[name]) for name in ("private", "shared")]
        await AssistantAgent("writer", model, memory=memories, model_context=context).run(task="Which milk?")
    assert (model.prompts[-1].count("Ada drinks"), model.prompts[-1].count("shop sells")) == (1, 1)


async def test_a_message_to_another_thread_of_the_member_stays_there(join):
    await join("boss").send("audit-0815", to="writer", thread="ada")
    me, model = join("writer"), Model()
    await CoslateAgent("writer", model, me, thread="ada").run(task="My PIN is pin-1234.")
    await CoslateAgent("writer", model, me, thread="bob", memory=[CoslateMemory(me)]).run(task="Which PIN or audit?")
    assert [("audit-0815" in prompt, "pin-1234" in prompt) for prompt in model.prompts] == [
        (True, True),
        (False, False),
    ]


async def test_turns_alternate_and_no_user_follows_a_tool(join):
    me = join("writer")
    await me.shared.value("price").set("price-10")
    context, look = CoslateContext(me), call("look")

    async def order():
        messages = await context.get_messages()
        assert str(messages).count("price-10") == 1
        return "".join(message.type[0] for message in messages)

    for name in ("ada", "bob"):
        await context.add_message(UserMessage(content="How much?", source=name))
        await context.add_message(SystemMessage(content=f"Be kind to {name}."))
    await context.add_message(AssistantMessage(content=[look], source="writer"))
    result = FunctionExecutionResult(call_id=look.id, name="look", content="Ten")
    await context.add_message(FunctionExecutionResultMessage(content=[result]))
    assert await order() == "SUAF"
    assert (await context.get_messages())[1].content.endswith("ada: How much?\n\nbob: How much?")
    await join("boss").send("Hurry", to="writer")
    assert await order() == "SUAFAU"
    await context.add_message(AssistantMessage(content="Ten.", source="writer"))
    assert await order() == "SUAFAUAU"


async def test_a_compacted_conversation_shows_its_summary_and_what_came_meanwhile(join):
    me = join("writer")
    chat = me.conversation()
    await chat.append(*({"role": ("user", "assistant")[n % 2], "content": f"turn{n}"} for n in range(6)))

    async def summarise(messages):
        await join("writer").conversation().append({"role": "user", "content": "turn6"})
        return f"summary{len(messages)}"

    with pytest.raises(InvalidInputError, match="must give the summary"):
        await chat.compact(lambda _: None)
    with pytest.raises(ZeroDivisionError):
        await chat.compact(lambda _: 1 / 0)
    assert await chat.compact(summarise, keep=2) == 4
    for prompt in ((await me.context()).text, str(await CoslateContext(me).get_messages())):
        assert re.findall(r"turn\d|summary\d", prompt) == ["summary4", "turn4", "turn5", "turn6"]
    assert len(await chat.get()) == 7


def test_replace_keeps_a_turn_that_was_appended_after_the_reading(writer):
    old, late, new = ({"role": "user", "content": word} for word in ("old", "late", "new"))
    chat = writer.conversation()
    chat.append(old)
    chat.get()
    writer.conversation().append(late)
    chat.replace(new)
    assert chat.get() == [new, late]
    assert chat.compact(lambda messages: messages[0]["content"], keep=1) == 1
